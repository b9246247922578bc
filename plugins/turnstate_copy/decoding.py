"""From the likely routes to candidates: each route's value, and the evidence for it."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import attrs
import torch
from torch import Tensor

from turnstate import Evidence, Rejection, Slot
from turnstate.kit import DONTCARE, Span, in_database, parse_number
from turnstate.stages import FIRST_VALUE, KEEP, Candidates, Cell, Context, Proposal
from turnstate_copy.routes import Route, first_columns
from turnstate_copy.window import Passage, passage_of


@attrs.frozen
class LikelyRoute:
    cell: Cell
    route: Route
    passages: Sequence[Passage]
    """Those whose words the route's column counts."""
    turn: int
    """The route's turn, as the passages count them."""


class _Outcome(NamedTuple):
    value: str | None
    """None if the slot forbids it."""
    said: str
    """The words that the value came from."""
    evidence: Evidence | None


def decode(context: Context, operations: Tensor, routes: Sequence[LikelyRoute], probabilities: Tensor) -> Candidates:
    """Find each route's value. One that the slot forbids counts as keep, and is a rejection if it was the likeliest.

    The routes of a cell come likeliest first. `operations` and `probabilities` are as for `Candidates.from_routes`.
    """
    columns = first_columns(context.schema)
    proposals, allowed, forbidden = [], [], []
    rejections, cells_seen = {}, set()
    for number, likely in enumerate(routes):
        slot = context.schema.slots[likely.cell[2]]
        value, said, evidence = _follow(context, slot, likely, *columns)
        if value is not None:
            proposals.append((likely.cell, Proposal(value, evidence)))
            allowed.append(number)
        else:
            forbidden.append(number)
            is_likeliest = likely.cell not in cells_seen and probabilities[number] > operations[likely.cell].max()
            if is_likeliest and said != DONTCARE:
                rejections[likely.cell] = Rejection.of(slot, said, evidence)
        cells_seen.add(likely.cell)
    if forbidden:
        keep_places = torch.tensor([(*routes[number].cell, KEEP) for number in forbidden], device=context.device)
        operations = operations.index_put(tuple(keep_places.T), probabilities[forbidden], accumulate=True)
        probabilities = probabilities[allowed]
    return attrs.evolve(Candidates.from_routes(context, operations, proposals, probabilities), rejections=rejections)


def _follow(context: Context, slot: Slot, likely: LikelyRoute, first_slot: int, first_word: int) -> _Outcome:
    """Where a route leads: to a listed value, to another slot's value, or to the value of a span."""
    dialogue, turn, _ = likely.cell
    state, column = context.previous[dialogue][turn], likely.route.column
    if column < first_slot:
        listed = slot.values[column - FIRST_VALUE]
        evidence = _only_mention([passage for passage in likely.passages if passage.turn == likely.turn], slot, listed)
        # A listed number that was said is read like a span, since the words around it can change it.
        if evidence is None or parse_number(listed) is None:
            return _Outcome(listed, listed, evidence)
    elif column < first_word:
        source = context.schema.slots[column - first_slot].id
        copied = state[source] if slot.kind == "text" else context.known.write(slot, state[source])
        return _Outcome(copied, state[source], Evidence(slot=source))
    else:
        evidence = _evidence_of_words(likely.passages, column - first_word, likely.route.words)
    span = _span(likely.passages, evidence)
    is_a_row = functools.partial(in_database, context.database, context.schema, slot)
    reading = context.known.read(slot, span, state.get(slot.id), is_a_row)
    said = span.text[reading.start : reading.end]
    return _Outcome(reading.value, said, Evidence(message=evidence.message, start=reading.start, end=reading.end))


def _span(passages: Sequence[Passage], evidence: Evidence) -> Span:
    """The words of some evidence, with their message and the messages before it."""
    assert evidence.message is not None and evidence.start is not None and evidence.end is not None
    *earlier, text = (passage.words.text for passage in passages if passage.message <= evidence.message)
    return Span(text, evidence.start, evidence.end, tuple(earlier))


def _only_mention(passages: Sequence[Passage], slot: Slot, value: str) -> Evidence | None:
    """Where the last passage that says a listed value does so, if just once. A bare yes or no is no evidence."""
    key = slot.key(value)
    if key in ("yes", "no"):
        return None
    for passage in reversed(passages):
        if runs := passage.words.find(slot, key):
            start, end = passage.words.characters(runs[0])
            return Evidence(message=passage.message, start=start, end=end) if len(runs) == 1 else None
    return None


def _evidence_of_words(passages: Sequence[Passage], word: int, length: int) -> Evidence:
    """The message and the characters of `length` words, from the window's word of this number on."""
    passage = passage_of(passages, word)
    first = word - passage.first_word
    start, end = passage.words.characters((first, first + length - 1))
    return Evidence(message=passage.message, start=start, end=end)
