"""The six routes by which a slot gets its next value, and which of them are likely."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import attrs
import numpy as np
import torch
from torch import Tensor

from turnstate import Schema
from turnstate.kit import MAX_WORDS
from turnstate.stages import FIRST_VALUE, KEEP, Cell
from turnstate_copy.network import CopyNetwork, SlotScores, SpanInput
from turnstate_copy.window import Window

_LEAST_LOG_PROB = math.log(2e-3)
"""Less probable routes are not decoded."""

_MOST_ROUTES = 8
"""Of one slot in one turn, before spans are told apart by length."""


Place = tuple[int, int, int, int]
"""A cell and a column."""

_PADDING = [(0, 0, 0, KEEP)] * 2
"""With fewer than two places, the fast path would export a graph for that number alone."""


class Route(NamedTuple):
    column: int
    """Of `SlotScores.log_probs`."""
    words: int = 1
    """The length of a span, and 1 for any other route."""


def first_columns(schema: Schema) -> tuple[int, int]:
    """The columns of the first slot and of the first word."""
    first_slot = FIRST_VALUE + max(1, *[len(slot.values) for slot in schema.slots])
    return first_slot, first_slot + len(schema)


@attrs.frozen(eq=False)
class Routes:
    """The scores of every route in one pass of the network, and the window whose words they count."""

    network: CopyNetwork
    scores: SlotScores
    window: Window
    first_word: int
    """The column of the window's first word."""

    def log_probs_by_length(self, places: Sequence[Place]) -> Tensor:
        """(places, MAX_WORDS): the log-probability of each route with each length. One that is no span has only one."""
        log_probs, word_vectors = self.scores.log_probs, self.window.length_vectors()
        _, turns, slots, columns = log_probs.shape
        rows = []
        for dialogue, turn, slot, column in places:
            cell, word = (dialogue * turns + turn) * slots + slot, column - self.first_word
            words_after = self.window.words_after(dialogue, word) if word >= 0 else 0
            rows.append((cell * columns + column, cell, dialogue * word_vectors.shape[1] + max(word, 0), words_after))
        indices = np.array(rows, np.int64).T[:, :, None].copy()
        routes, *spans = (torch.from_numpy(each).to(log_probs.device) for each in indices)
        by_length = self.network.score_lengths(self.scores.length_queries, word_vectors, SpanInput(*spans))
        return log_probs.take(routes) + by_length

    def likely(self, turns: Sequence[int]) -> tuple[list[tuple[Cell, Route]], Tensor]:
        """The routes to a value that are worth decoding, likeliest first, and their probabilities.

        `turns` is the number of real turns of each dialogue. The choice is made in NumPy, which is the quicker on
        a live turn's few numbers. Gradients flow to the probabilities.
        """
        places = _likely_places(self.scores.log_probs.numpy(force=True), turns)
        log_probs = self.log_probs_by_length([*places, *_PADDING])
        flat = log_probs.numpy(force=True)[: len(places)].ravel()
        kept = np.flatnonzero(flat > _LEAST_LOG_PROB)
        kept = kept[np.argsort(-flat[kept], kind="stable")]
        routes = []
        for index in kept.tolist():
            (dialogue, turn, slot, column), words = places[index // MAX_WORDS], index % MAX_WORDS + 1
            routes.append(((dialogue, turn, slot), Route(column, words)))
        return routes, log_probs.take(torch.from_numpy(kept).to(log_probs.device)).exp()


def _likely_places(log_probs: np.ndarray, turns: Sequence[int]) -> list[Place]:
    """The likely routes to a value, up to `_MOST_ROUTES` for a cell."""
    by_cell: dict[Cell, list[int]] = {}
    likely = np.flatnonzero(log_probs > _LEAST_LOG_PROB)
    for dialogue, turn, slot, column in np.transpose(np.unravel_index(likely, log_probs.shape)).tolist():
        if column >= FIRST_VALUE and turn < turns[dialogue]:
            by_cell.setdefault((dialogue, turn, slot), []).append(column)
    places = []
    for cell, columns in by_cell.items():
        columns.sort(key=log_probs[cell].item, reverse=True)
        places += [(*cell, column) for column in columns[:_MOST_ROUTES]]
    return places
