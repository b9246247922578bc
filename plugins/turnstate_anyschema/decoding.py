"""From the routes' logits to the edits of a turn."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import attrs
import numpy as np

from turnstate_anyschema.heads import Scores
from turnstate_anyschema.inputs import History
from turnstate_anyschema.network import Network, Opening
from turnstate_anyschema.outline import VALUE_OPERATIONS, Outline, SlotOutline
from turnstate_anyschema.past import Past, Step
from turnstate_anyschema.routes import ANY, CLEAR, FIRST_SOURCE, RouteLayout

_LEAST_LOGIT = -4.0
"""Routes below this add too little to any edit to be looked at."""

_MOST_ROUTES = 24

_ORDER = ("clear", "any", "remove", "exclude", "set", "add", "min", "max")


@attrs.frozen
class Found:
    """A possible edit, its odds against making none, and its evidence."""

    step: Step
    odds: float
    tokens: tuple[int, int] | None = None
    """The first and last token of its words, or the one token that speaks most for a listed value."""
    source: int | None = None
    """The slot whose value it takes over."""
    is_copied: bool = False

    def renumbered(self, slots: Sequence[int]) -> "Found":
        """`slots` has each slot's new number."""
        step = Step(slots[self.step.slot], self.step.operation, self.step.value)
        return Found(step, self.odds, self.tokens, None if self.source is None else slots[self.source], self.is_copied)


def find(
    network: Network, scores: Scores, outline: Outline, histories: Sequence[History], pasts: Sequence[Sequence[Past]]
) -> dict[tuple[int, int, int], list[Found]]:
    """For each dialogue, turn and slot that has any, the possible edits. The likeliest comes first."""
    layout = RouteLayout(len(outline.slots), outline.most_listed, scores.tokens.shape[1])
    routes = [(cell, column, odds) for cell, column, odds in _likely_routes(scores) if cell[1] < len(pasts[cell[0]])]
    spans = [(cell, column - layout.first_span) for cell, column, _ in routes if column >= layout.first_span]
    openings = [Opening(*cell, place % layout.tokens) for cell, place in spans]
    lengths = iter(network.lengths(scores, histories, openings).detach().cpu().numpy().argmax(-1).tolist())

    found = defaultdict(list)
    for cell, column, odds in routes:
        dialogue, turn, slot = cell
        if column in (CLEAR, ANY):
            edit = Found(Step(slot, "clear" if column == CLEAR else "any"), odds)
        elif column < layout.first_listed:
            value = pasts[dialogue][turn].single_values()[column - FIRST_SOURCE]
            edit = Found(_step(outline, slot, 0, value), odds, source=column - FIRST_SOURCE)
        elif column < layout.first_span:
            operation, place = divmod(column - layout.first_listed, layout.most_listed)
            anchor = int(scores.anchors[dialogue, turn, slot, place])
            edit = Found(_step(outline, slot, operation, outline.slots[slot].listed[place]), odds, (anchor, anchor))
        else:
            operation, first = divmod(column - layout.first_span, layout.tokens)
            last = first + next(lengths)
            words = _words(histories[dialogue], first, last)
            edit = Found(_step(outline, slot, operation, words), odds, (first, last), is_copied=True)
        found[cell].append(edit)
    return {cell: _merged(outline.slots[cell[2]], edits) for cell, edits in found.items()}


def _likely_routes(scores: Scores) -> Iterator[tuple[tuple[int, int, int], int, float]]:
    """The cell, the column and the odds of each route that is worth a look. In a cell, the likeliest comes first."""
    logits = scores.routes.detach().cpu().numpy()
    for dialogue, turn, slot in np.argwhere(logits.max(-1) > _LEAST_LOGIT).tolist():
        of_cell = logits[dialogue, turn, slot]
        columns = np.flatnonzero(of_cell > _LEAST_LOGIT).tolist()
        for column in sorted(columns, key=of_cell.item, reverse=True)[:_MOST_ROUTES]:
            yield (dialogue, turn, slot), column, math.exp(min(of_cell.item(column), 50))


def _step(outline: Outline, slot: int, operation: int, value: str) -> Step:
    described = outline.slots[slot]
    if described.kind == "category" and value not in described.values:
        value = described.values[described.places_by_key[described.key(value)]]
    return Step(slot, "add" if operation == 0 and described.many else VALUE_OPERATIONS[operation], value)


def _words(history: History, first: int, last: int) -> str:
    number = history.turn_of[first]
    turn, offset = history.turns[number], history.starts[number]
    message, start, end = turn.characters(first - offset, last - offset)
    return turn.messages[message][start:end]


def _merged(slot: SlotOutline, routes: Iterable[Found]) -> list[Found]:
    """Add up the routes to each edit. It keeps the spelling and the evidence of the first, which is the likeliest."""
    edits: dict[tuple[str, str], Found] = {}
    for route in routes:
        same = (route.step.operation, slot.key(route.step.value))
        edits[same] = attrs.evolve(edits[same], odds=edits[same].odds + route.odds) if same in edits else route
    return sorted(edits.values(), key=lambda edit: -edit.odds)


def choose(slot: SlotOutline, possible: Sequence[Found]) -> list[Found]:
    """The edits to make to one slot, in their order: those likelier than not, unless a likelier one rules them out."""
    chosen: list[Found] = []
    for edit in possible:
        if edit.odds > 1 and not any(conflict(slot, edit, other) for other in chosen):
            chosen.append(edit)
    return sorted(chosen, key=lambda edit: (_ORDER.index(edit.step.operation), edit.tokens or (0, 0)))


def conflict(slot: SlotOutline, one: Found, other: Found) -> bool:
    """Whether one turn cannot make both edits to this slot."""
    operations = {one.step.operation, other.step.operation}
    if one.step.value and slot.key(one.step.value) == slot.key(other.step.value):
        return True
    if one.is_copied and other.is_copied and one.tokens and other.tokens:
        overlap = one.tokens[0] <= other.tokens[1] and other.tokens[0] <= one.tokens[1]
        if overlap:
            return True
    if operations & {"exclude", "remove"}:
        return False
    if slot.many:
        return "any" in operations
    return operations != {"min", "max"}
