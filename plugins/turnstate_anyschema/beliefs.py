"""From the possible edits of each cell to the candidates and further edits of a `Belief`."""

from collections.abc import Iterable, Sequence

import torch

from turnstate import Edit, Evidence, Slot
from turnstate.kit import DONTCARE, Span
from turnstate.stages import CLEAR, KEEP, Candidates, Cell, Context, Proposal
from turnstate_anyschema.decoding import Found, choose, conflict
from turnstate_anyschema.outline import Outline
from turnstate_anyschema.window import Window


def candidates_and_edits(
    found: Iterable[tuple[Cell, Window, Sequence[Found]]], outline: Outline, context: Context
) -> tuple[Candidates, dict[Cell, list[Edit]]]:
    """A cell's first edit and its rivals are its candidates, which later stages may reweigh. Other edits follow it."""
    operations = torch.zeros(*context.shape, 3)
    operations[..., KEEP] = 1
    routes, odds = [], []
    further: dict[Cell, list[Edit]] = {}
    for cell, window, possible in found:
        slot = outline.slots[cell[2]]
        chosen = choose(slot, possible)
        for edit in possible:
            is_rival = not chosen or edit is chosen[0] or conflict(slot, edit, chosen[0])
            if is_rival and edit.step.operation == "clear":
                operations[(*cell, CLEAR)] = edit.odds
            elif is_rival:
                routes.append((cell, _proposal(edit, cell, window, context)))
                odds.append(edit.odds)
        # Candidates know a slot by its text alone, and would take some changes to a range or to exclusions for none.
        held = context.wishes(cell[0], cell[1]).get(slot.name)
        is_plain = held is None or not (held.ends or held.excluded)
        for edit in chosen[1:] if is_plain else chosen:
            rivals = sum(other.odds for other in possible if other is not edit and conflict(slot, edit, other))
            confidence = round(edit.odds / (1 + edit.odds + rivals), 4)
            further.setdefault(cell, []).append(_edit(edit, cell, window, context, confidence))
    candidates = Candidates.from_routes(
        context, operations.to(context.device), routes, torch.tensor(odds, device=context.device)
    )
    return candidates, further


def _edit(found: Found, cell: Cell, window: Window, context: Context, confidence: float) -> Edit:
    slot = context.schema.slots[cell[2]].id
    if found.step.operation == "clear":
        return Edit(slot, "clear", None, confidence)
    proposal = _proposal(found, cell, window, context)
    return Edit(slot, proposal.op, proposal.value, confidence, proposal.evidence)


def _proposal(found: Found, cell: Cell, window: Window, context: Context) -> Proposal:
    """Times, numbers and dates stay as said here: the turn loop reads them where they stand."""
    slot, operation = context.schema.slots[cell[2]], found.step.operation
    if operation == "any":
        return Proposal(DONTCARE)
    if found.source is not None:
        source = context.schema.slots[found.source].id
        value = context.previous[cell[0]][cell[1]][source]
        return Proposal(_spelt(slot, value, context), Evidence(slot=source), operation)
    evidence = window.evidence(*found.tokens) if found.tokens else None
    return Proposal(_spelt(slot, found.step.value, context), evidence, operation)


def _spelt(slot: Slot, value: str, context: Context) -> str:
    if slot.kind in ("text", "category"):
        return context.known.read(slot, Span.whole(value)).value or value
    return value
