"""From a turn's text to pieces that fit the encoder's window, and from pieces to full rows."""

import heapq
from collections.abc import Sequence
from typing import Any

import attrs

from turnstate.kit import Turn
from turnstate.stages import Tokens


@attrs.frozen
class Piece:
    """Token ids that are encoded together. Only those in `keep` are passed on; the rest are context."""

    ids: list[int]
    segments: list[int]
    keep: range


@attrs.frozen
class TurnReader:
    """Lays a turn out as `[CLS] assistant [SEP] user [SEP]`."""

    tokenizer: Any
    opener: int
    separator: int
    window: int

    def __call__(self, turn: Turn) -> tuple[Tokens, list[Piece]]:
        ids, owners, offsets = [self.opener], [-1], [(0, 0)]
        user_start = 0
        for index, utterance in enumerate(turn.utterances):
            if index == 0 and utterance.role == "user":
                ids, owners, offsets = [*ids, self.separator], [*owners, -1], [*offsets, (0, 0)]
            user_start = len(ids)
            text = utterance.text.strip()
            indent = len(utterance.text) - len(utterance.text.lstrip())
            encoded = self.tokenizer.encode(text, add_special_tokens=False)
            ids += [*encoded.ids, self.separator]
            owners += [index] * len(encoded) + [-1]
            offsets += [*((start + indent, end + indent) for start, end in encoded.offsets), (0, 0)]
        from_user = [position >= user_start for position in range(len(ids))]
        return Tokens(owners, offsets, from_user), self._pieces(ids, [int(flag) for flag in from_user])

    def _pieces(self, ids: list[int], segments: list[int]) -> list[Piece]:
        """Overlapping pieces, so that every token is read with context on both sides."""
        if len(ids) <= self.window:
            return [Piece(ids, segments, range(len(ids)))]
        margin = self.window // 8
        stride = self.window - 2 - 2 * margin
        end = len(ids) - 1
        pieces = []
        for first in range(1, end, stride):
            last = min(first + stride, end)
            left, right = max(1, first - margin), min(last + margin, end)
            keep = range(first - left + (first > 1), last - left + 1 + (last == end))
            kinds = [0, *segments[left:right], segments[right - 1]]
            pieces.append(Piece([self.opener, *ids[left:right], self.separator], kinds, keep))
        return pieces


def pack(lengths: Sequence[int], width: int) -> list[list[int]]:
    """Share pieces among rows of about `width` tokens, as evenly as can be. Returns indices into `lengths`."""
    rows: list[tuple[int, int, list[int]]] = [(0, n, []) for n in range(max(1, round(sum(lengths) / width)))]
    for index in sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True):
        filled, n, row = rows[0]
        heapq.heapreplace(rows, (filled + lengths[index], n, [*row, index]))
    return [row for _, _, row in rows if row]
