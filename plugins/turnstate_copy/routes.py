"""The six routes by which a slot gets its next value: their loss, and which of them are likely."""

from collections.abc import Iterator, Sequence

import attrs
import torch
from torch import Tensor

from turnstate import Slot
from turnstate.kit import DONTCARE, MAX_WORDS, State, closest_run, squash
from turnstate.stages import CLEAR, DONT_CARE, FIRST_VALUE, KEEP, Candidates, Context, Gold
from turnstate_copy.decoding import FAINTEST, MOST_ROUTES, Taken, written
from turnstate_copy.layers import NEVER
from turnstate_copy.window import Passage, Window

Route = tuple[int, int]
"""A column of `Routes.log_probs` and, for a span, its number of words; otherwise 0."""


@attrs.frozen(eq=False, kw_only=True)
class Routes:
    log_probs: Tensor
    """(batch, turns, slots, columns): keep, clear, dontcare, each listed value, each slot, each first word."""
    first_slot: int
    first_word: int
    """The columns at which those two groups begin."""
    window: Window
    end_queries: Tensor
    """(batch, turns, slots, width)"""
    word_vectors: Tensor
    """(batch, words, 2 * width): what a word adds to the query as a span's start, and its key as a later word."""

    def lengths(self, dialogue: Tensor, turn: Tensor, slot: Tensor, word: Tensor) -> Tensor:
        """(spans, MAX_WORDS): log-probabilities of a span's length, given its first word.

        A length scores its last word as an end, and every word after the first as an inside.
        """
        width = self.end_queries.shape[-1]
        steps = torch.arange(MAX_WORDS, device=word.device)
        following = (word[:, None] + steps).clamp_max(self.word_vectors.shape[1] - 1)
        queries = self.end_queries[dialogue, turn, slot] + self.word_vectors[dialogue, word, :width]
        keys = self.word_vectors[..., width:][dialogue[:, None], following]
        end, inside = ((queries.float()[:, None] * keys).unflatten(-1, (2, -1)).sum(-1) * width**-0.5).unbind(-1)
        logits = end + (inside * (steps > 0)).cumsum(-1)
        return logits.masked_fill(steps > self.window.words_after[dialogue, word, None], NEVER).log_softmax(-1)

    def loss(self, context: Context, gold: Gold) -> Tensor:
        """Minus the log of the summed probability of all routes to the gold value. Unexplained changes are masked."""
        rows: list[tuple[int, ...]] = []
        cells = widest = 0
        for b, labels in enumerate(gold):
            for t, label in enumerate(labels):
                if label is None:
                    continue
                previous, passages = context.previous[b][t], self.window.visible(b, t)
                for s, slot in enumerate(context.schema):
                    if routes := self._explain(context, slot, label.get(slot.id, ()), previous, passages):
                        rows += [(b, t, s, column, length, cells, n) for n, (column, length) in enumerate(routes)]
                        cells, widest = cells + 1, max(widest, len(routes))
        if not rows:
            return self.log_probs.sum() * 0
        dialogue, turn, slots, column, length, cell, rank = torch.tensor(rows, device=context.device).T
        scores = self.log_probs[dialogue, turn, slots, column]
        (spans,) = length.nonzero(as_tuple=True)
        lengths = self.lengths(dialogue[spans], turn[spans], slots[spans], column[spans] - self.first_word)
        scores = scores.index_add(0, spans, lengths.gather(1, length[spans, None] - 1)[:, 0])
        return -scores.new_full((cells, widest), NEVER).index_put((cell, rank), scores).logsumexp(1).sum()

    def _explain(
        self, context: Context, slot: Slot, values: Sequence[str], previous: State, passages: Sequence[Passage]
    ) -> list[Route]:
        held = previous.get(slot.id)
        if not values:
            return [(KEEP if held is None else CLEAR, 0)]
        keys = {slot.key(value) for value in values}
        routes = [(KEEP, 0)] if held is not None and slot.key(held) in keys else []
        if DONTCARE in keys:
            return [*routes, (DONT_CARE, 0)]
        routes += [(FIRST_VALUE + n, 0) for n, listed in enumerate(slot.values) if slot.key(listed) in keys]
        routes += [
            (self.first_slot + n, 0)
            for n, other in enumerate(context.schema)
            if other.id in previous and may_copy(slot, other) and slot.key(previous[other.id]) in keys
        ]
        # Where "11 am" is written as said, the span "11" is the same time but another value.
        verbatim = sorted(set(map(squash, values))) if context.known.as_said(slot) else []
        mentions = sorted({key for value in values for key in context.known.keys(slot, value)})
        routes += list(self._spans(None, verbatim, passages)) or self._spans(slot, mentions, passages)
        if not routes and slot.kind == "text" and (key := closest_run(values[0], (p.words for p in passages))):
            return list(self._spans(slot, [key], passages))
        return routes

    def _spans(self, slot: Slot | None, keys: Sequence[str], passages: Sequence[Passage]) -> Iterator[Route]:
        """The runs that have one of the slot's keys or, without a slot, one of these squashed texts."""
        for passage in passages:
            for key in keys:
                for first, last in passage.words.find(slot, key) if slot else passage.words.runs.get(key, ()):
                    yield self.first_word + passage.first_word + first, last - first + 1

    def candidates(self, context: Context) -> Candidates:
        probabilities = self.log_probs.exp() * context.turn_mask()[:, :, None, None]
        best, columns = probabilities[..., FIRST_VALUE:].topk(min(MOST_ROUTES, probabilities.shape[-1] - FIRST_VALUE))
        likely = best > FAINTEST
        places, column = likely.nonzero()[:, :3], columns[likely] + FIRST_VALUE
        is_span = column >= self.first_word
        lengths = probabilities.new_zeros(len(column), MAX_WORDS)
        lengths[:, 0] = 1
        dialogue, turn, slot = places[is_span].T
        lengths[is_span] = self.lengths(dialogue, turn, slot, column[is_span] - self.first_word).exp()
        whole = best[likely][:, None] * lengths
        chances = whole[whole > FAINTEST]
        route, extra_words = (whole > FAINTEST).nonzero(as_tuple=True)
        order = chances.argsort(descending=True, stable=True)
        found = torch.column_stack([places[route], column[route], extra_words + 1])[order].tolist()

        routes = [Taken((b, t, s), chosen, words, self.window.passages[b], t) for b, t, s, chosen, words in found]
        return written(context, probabilities[..., :FIRST_VALUE], routes, chances[order])


def may_copy(slot: Slot, source: Slot) -> bool:
    """A slot takes values only from other slots of its kind."""
    return slot.kind == source.kind and slot.id != source.id
