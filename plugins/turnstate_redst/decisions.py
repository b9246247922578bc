"""What a learned updater may do with each slot, what it does, and its loss."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import attrs
import torch
from torch import Tensor

from turnstate import Edit
from turnstate.kit import Label
from turnstate.stages import Cell, Context, Gold

IMPOSSIBLE = -1e9
"""The logit of a choice that a cell lacks."""

FLOOR = -6.0
"""The lowest log-probability that a choice starts from, so that training can overrule the extractor."""


class Choice(NamedTuple):
    """One thing that can be done with a slot."""

    edit: Edit | None
    """None keeps the slot as it is."""
    value: str | None
    """What the slot then holds."""


@attrs.frozen(eq=False)
class Decision:
    """A distribution over the choices of each cell that has several. It is kept in `Update.extras`."""

    choices: Mapping[Cell, Sequence[Choice]]
    log_probs: Tensor
    """(cells, most choices), in the order of `choices`."""
    by_rule: Sequence[int]
    """For each cell, the place of the extractor's likeliest candidate."""
    margin: float = 0.0
    """By how much another choice's log-probability must beat that one's."""

    def chosen(self) -> list[int]:
        """For each cell, the place of the choice that is made."""
        places = []
        for log_probs, by_rule in zip(self.log_probs.tolist(), self.by_rule, strict=True):
            best = max(log_probs)
            places.append(log_probs.index(best) if best > log_probs[by_rule] + self.margin else by_rule)
        return places

    def edits(self, context: Context, places: Sequence[int]) -> list[list[list[Edit]]]:
        """The edits of one choice for each cell, by dialogue and turn."""
        edits: list[list[list[Edit]]] = [[[] for _ in turns] for turns in context.turns]
        for cell, place, chances in zip(self.choices, places, self.log_probs.exp().tolist(), strict=True):
            if edit := self.choices[cell][place].edit:
                edits[cell[0]][cell[1]].append(attrs.evolve(edit, confidence=round(chances[place], 4)))
        return edits

    def right(self, cell: Cell, context: Context, label: Label | None) -> list[int]:
        """The places of the choices that make a slot agree with its label. Only plain single values are judged."""
        slot, choices = context.schema.slots[cell[2]], self.choices[cell]
        if label is None or slot.many or any(edit and edit.op not in ("set", "clear") for edit, _ in choices):
            return []
        return [n for n, choice in enumerate(choices) if slot.agrees(choice.value, label.get(slot.id))]

    def loss(self, context: Context, gold: Gold, wrong_turn_weight: float) -> Tensor:
        """Cross-entropy of the right choices. A slot that no choice can put right adds nothing.

        A cell has `wrong_turn_weight` if another slot of its turn is wrong, since no choice then makes the turn right.
        """
        right = [self.right(cell, context, gold[cell[0]][cell[1]]) for cell in self.choices]
        wrong = self._wrong_slots(context, gold, right)
        weights = self.log_probs.new_tensor([wrong_turn_weight if wrong[b, t] - {s} else 1 for b, t, s in self.choices])
        width = self.log_probs.shape[1]
        flags = [[n in places for n in range(width)] for places in right]
        is_right = torch.tensor(flags, dtype=torch.bool, device=context.device).view(-1, width)
        is_right &= self.log_probs > IMPOSSIBLE / 2
        losses = -self.log_probs.masked_fill(~is_right, IMPOSSIBLE).logsumexp(-1)
        return (weights * losses)[is_right.any(-1)].sum()

    def _wrong_slots(
        self, context: Context, gold: Gold, right: Sequence[Sequence[int]]
    ) -> dict[tuple[int, int], set[int]]:
        """By (dialogue, turn): the slots that the choices made leave wrong, and the labelled ones without choices."""
        wrong: dict[tuple[int, int], set[int]] = {}
        for b, labels in enumerate(gold):
            for t, label in enumerate(labels):
                wrong[b, t] = {s for s, slot in enumerate(context.schema) if slot.id in (label or ())}
        for (b, t, s), place, places in zip(self.choices, self.chosen(), right, strict=True):
            wrong[b, t] = wrong[b, t] - {s} if place in places else wrong[b, t] | {s}
        return wrong
