"""The recent turns that slots attend to and copy from."""

import bisect
import itertools
from collections.abc import Iterable, Sequence

import attrs
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from turnstate.kit import Turn, Words, words_of
from turnstate.stages import Tokens

_PADDING = -1_000_000
"""The turn of a padding position: too far back for any window."""


def word_places(turn: Turn, tokens: Tokens) -> tuple[list[tuple[int, Words]], list[tuple[int, int, int]]]:
    """What `ReadTurn` holds as `passages` and as `words`."""
    passages = [(utterance.message, words_of(utterance.text)) for utterance in turn.utterances]
    words = []
    for index, (_, text) in enumerate(passages):
        own = [position for position, owner in enumerate(tokens.utterance) if owner == index] or [0]
        ends = [tokens.offsets[position][1] for position in own[:-1]]
        for n, (start, end) in enumerate(text.spans, 1):
            first, last = own[bisect.bisect_right(ends, start)], own[bisect.bisect_left(ends, end)]
            words.append((first, last, len(text.spans) - n))
    return passages, words


@attrs.frozen(eq=False)
class ReadTurn:
    """One turn, encoded once and then remembered."""

    vectors: Tensor
    """(tokens, width)"""
    from_user: Tensor
    """(tokens,)"""
    words: Tensor
    """(words, 3): each word's first token, its last token, and how many words of its message follow it."""
    passages: Sequence[tuple[int, Words]]
    """Each message's index and words."""

    @classmethod
    def of(cls, turn: Turn, tokens: Tokens, vectors: Tensor) -> "ReadTurn":
        passages, words = word_places(turn, tokens)
        table = torch.tensor(words, dtype=torch.long, device=vectors.device).view(-1, 3)
        return cls(vectors, torch.tensor(tokens.from_user, dtype=torch.long, device=vectors.device), table, passages)


@attrs.frozen
class Passage:
    """A message within a window."""

    turn: int
    """Counted from the first new turn, so negative for remembered ones."""
    message: int
    words: Words
    first_word: int


def laid_out(turns: Iterable[tuple[int, Sequence[tuple[int, Words]]]]) -> list[Passage]:
    """The messages of some numbered turns, with their words counted end to end."""
    said = [(n, message, text) for n, passages in turns for message, text in passages]
    firsts = itertools.accumulate((len(text.spans) for _, _, text in said), initial=0)
    return [Passage(*passage, first) for passage, first in zip(said, firsts, strict=False)]


class Window:
    """A batch's remembered and new turns, laid end to end for each dialogue."""

    def __init__(self, remembered: Sequence[Sequence[ReadTurn]], new: Sequence[Sequence[ReadTurn]], size: int) -> None:
        self.size = size
        self.passages: list[list[Passage]] = []
        vectors, places, words = [], [], []
        for old, fresh in zip(remembered, new, strict=True):
            turns = list(enumerate([*old, *fresh], -len(old)))
            starts = itertools.accumulate((len(turn.vectors) for _, turn in turns), initial=0)
            vectors.append(torch.cat([turn.vectors for _, turn in turns]))
            places.append(torch.cat([turn.from_user - 2 * n for n, turn in turns]))
            shifted = [t.words + t.words.new_tensor([at, at, 0]) for (_, t), at in zip(turns, starts, strict=False)]
            # One word of padding keeps every tensor non-empty when nobody has said a word.
            words.append(torch.cat([*shifted, shifted[0].new_full((1, 3), -1)]))
            self.passages.append(laid_out((n, turn.passages) for n, turn in turns))

        self.vectors = pad_sequence(vectors, batch_first=True)
        """(batch, tokens, width)"""
        first, last, self.words_after = pad_sequence(words, batch_first=True, padding_value=-1).unbind(-1)
        self.first_token, self.last_token = first.clamp_min(0), last.clamp_min(0)
        """(batch, words)"""

        now = torch.arange(max(map(len, new)), device=first.device)
        buckets = pad_sequence(places, batch_first=True, padding_value=_PADDING)[:, None] + 2 * now[:, None]
        self.token_buckets = buckets.masked_fill((buckets < 0) | (buckets >= 2 * size), 2 * size)
        """(batch, turns, tokens): twice the turns back, plus one for the user; `2 * size` if out of sight."""
        self.word_buckets = self.token_buckets.gather(2, self.first_token[:, None].expand(-1, len(now), -1))
        self.word_buckets.masked_fill_((self.words_after < 0)[:, None], 2 * size)
        """(batch, turns, words)"""

    def visible(self, dialogue: int, turn: int) -> list[Passage]:
        return [passage for passage in self.passages[dialogue] if 0 <= turn - passage.turn < self.size]
