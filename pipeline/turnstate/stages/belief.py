"""The one type that passes between the extractor and the updater."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np
import torch
from torch import Tensor

from turnstate.data.corrections import EditOperation
from turnstate.data.edits import Edit, Evidence, Rejection
from turnstate.data.intent import IntentChoice
from turnstate.stages.context import Context
from turnstate.values.sameness import DONTCARE

KEEP = 0
"""The column of `Candidates.log_probs` for leaving the slot as it is."""

CLEAR = 1
"""The column of `Candidates.log_probs` for emptying the slot."""

DONT_CARE = 2
"""The column of `Candidates.log_probs` for setting the slot to `dontcare`."""

FIRST_VALUE = 3
"""The column of `Candidates.log_probs` for a slot's first proposal. Its other proposals follow."""

Cell = tuple[int, int, int]
"""One slot of one turn in a batch: (dialogue, turn, slot)."""

_NEVER = 1e-30

_IDLE = {None: CLEAR, DONTCARE: DONT_CARE}
"""For what a slot holds, the other column that changes nothing."""


@attrs.frozen
class Proposal:
    """A value for a slot."""

    value: str
    evidence: Evidence | None = None
    op: EditOperation = "set"
    """What choosing it does with the value."""


@attrs.frozen(eq=False)
class Candidates:
    """A distribution over what happens to each slot in each turn."""

    log_probs: Tensor
    """(batch, turns, slots, FIRST_VALUE + most proposals). Unused columns have no probability."""
    proposals: Mapping[Cell, Sequence[Proposal]]
    """The values behind the columns from FIRST_VALUE on. Cells without any are left out."""
    rejections: Mapping[Cell, Rejection] = attrs.field(factory=dict)
    """From an extractor: the words that would have been a cell's top candidate, if its slot had allowed them."""

    @classmethod
    def from_routes(
        cls, context: Context, operations: Tensor, routes: Sequence[tuple[Cell, Proposal]], probabilities: Tensor
    ) -> "Candidates":
        """Add up the routes to each outcome and normalise. Gradients flow to both tensors.

        `operations` is (batch, turns, slots, 3): the probabilities of keep, clear and dontcare.
        `probabilities` is (routes,). A route to the value already held counts as keep, as does clearing
        an empty slot. A value takes the evidence of its first route that has any.
        """
        merged: dict[Cell, dict[tuple[str, str], Proposal]] = {}
        places = []
        for cell, proposal in routes:
            slot = context.schema.slots[cell[2]]
            held, key = context.previous[cell[0]][cell[1]].get(slot.id), slot.key(proposal.value)
            sets_what_is_held = proposal.op == "set" and held is not None and key == slot.key(held)
            if key == DONTCARE or sets_what_is_held:
                places.append((*cell, DONT_CARE if key == DONTCARE else KEEP))
                continue
            values, outcome = merged.setdefault(cell, {}), (proposal.op, key)
            if outcome not in values or values[outcome].evidence is None:
                values[outcome] = proposal
            places.append((*cell, FIRST_VALUE + list(values).index(outcome)))
        mass = torch.nn.functional.pad(operations, (0, max(map(len, merged.values()), default=0)))
        if places:
            mass = mass.index_put(tuple(torch.tensor(places, device=mass.device).T), probabilities, accumulate=True)
        idle = context.per_slot(lambda held: _IDLE.get(held, KEEP), torch.long).unsqueeze(-1)
        moved, mass = mass.gather(-1, idle) + _NEVER, mass.scatter(-1, idle, 0.0)
        mass.narrow(-1, KEEP, 1).add_(moved)
        log_probs = mass.clamp_min(_NEVER).log() - mass.sum(-1, keepdim=True).log()
        return cls(log_probs, {cell: list(values.values()) for cell, values in merged.items()})

    def possible(self) -> Tensor:
        """Like `log_probs`: false for the columns that are unused or have no probability."""
        return self.log_probs > math.log(_NEVER) / 2

    def edit(self, cell: Cell, column: int, slot: str, confidence: float | None) -> Edit:
        """The edit that choosing `column`, which is not KEEP, makes."""
        if column == CLEAR:
            return Edit(slot, "clear", None, confidence)
        chosen = Proposal(DONTCARE) if column == DONT_CARE else self.proposals[cell][column - FIRST_VALUE]
        return Edit(slot, chosen.op, chosen.value, confidence, chosen.evidence)

    def changes(self, context: Context) -> list[tuple[Cell, Edit]]:
        """Every cell whose top candidate is not keep, with the edit that it stands for."""
        log_probs = self.log_probs.detach().float().cpu().numpy()
        columns, changes = log_probs.argmax(-1), []
        for dialogue, turn, slot in np.argwhere(columns != KEEP).tolist():
            if turn < len(context.turns[dialogue]):
                cell = dialogue, turn, slot
                column = columns.item(cell)
                confidence = round(math.exp(log_probs.item(*cell, column)), 4)
                changes.append((cell, self.edit(cell, column, context.schema.slots[slot].id, confidence)))
        return changes


@attrs.frozen(eq=False, kw_only=True)
class Belief:
    """What is believed of each slot in each turn. A component fills the parts that it `provides`."""

    features: Tensor | None = None
    """(batch, turns, slots, width)"""
    candidates: Candidates | None = None
    edits: Mapping[Cell, Sequence[Edit]] = attrs.field(factory=dict)
    """Further edits of a cell, such as more values for a list. They are made in order, after its chosen candidate."""
    intents: Mapping[tuple[int, int], IntentChoice] = attrs.field(factory=dict)
    """By (dialogue, turn), the intent pursued from that turn on."""
    credibility: Tensor | None = None
    """(batch, turns, slots, candidates, numbers)"""
    nodes: Tensor | None = None
    """(batch, turns, 3, nodes), over the database's graph: the turn belief, credibility, and the previous state."""
    extras: Mapping[str, Any] = attrs.field(factory=dict)
    """Whatever else a component keeps for its loss or offers to later ones, by name."""
