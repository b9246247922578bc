"""Training labels, mended by a model that has learnt from them."""

from collections.abc import Sequence

import torch

from turnstate.assembly.model import DialogueMemory, Model
from turnstate.assembly.recipe import Phase
from turnstate.data.database import Database
from turnstate.data.dialogue import Dialogue, Label
from turnstate.data.schema import Slot
from turnstate.stages.belief import Candidates, Cell
from turnstate.text.values import DONTCARE

Labels = tuple[Label | None, ...]

Outcomes = Sequence[tuple[str | None, float]]
"""What a slot may hold after a turn, and how probably. The first is what it held."""

_DIALOGUES_PER_PASS = 64


def mended(model: Model, dialogues: Sequence[Dialogue], database: Database | None, phase: Phase) -> list[Labels]:
    """Each dialogue's labels. The model reads each turn on the mended label of the turn before."""
    order = sorted(range(len(dialogues)), key=lambda n: len(dialogues[n].labels))
    labels: dict[int, Labels] = {}
    for start in range(0, len(order), _DIALOGUES_PER_PASS):
        batch = order[start : start + _DIALOGUES_PER_PASS]
        labels.update(zip(batch, _mend(model, [dialogues[n] for n in batch], database, phase), strict=True))
    return [labels[n] for n in range(len(dialogues))]


def chosen(
    slot: Slot, held: tuple[str, ...], labelled: tuple[str, ...] | None, outcomes: Outcomes, phase: Phase
) -> tuple[str, ...]:
    """The slot's mended values. `labelled` is None unless the labels change the slot in this turn."""
    if labelled is not None:
        keys = {slot.key(value) for value in labelled}
        chance = sum(chance for value, chance in outcomes if value is not None and slot.key(value) in keys)
        # Withdrawals and indifference are so rare that a model doubts the true ones too.
        if not labelled or DONTCARE in keys or chance >= phase.mend_below:
            return labelled
    value, chance = max(outcomes[1:], key=lambda outcome: outcome[1])
    if chance > phase.mend_above:
        return () if value is None else (value,)
    return held


@torch.no_grad()
def _mend(model: Model, dialogues: Sequence[Dialogue], database: Database | None, phase: Phase) -> list[Labels]:
    before_updater = list(model.components)[-2]
    memories: list[DialogueMemory] = [{} for _ in dialogues]
    held: list[dict[str, tuple[str, ...]]] = [{} for _ in dialogues]
    last: list[Label] = [{} for _ in dialogues]
    made: list[list[Label | None]] = [[] for _ in dialogues]
    for turn in range(max(len(dialogue.labels) for dialogue in dialogues)):
        active = [n for n, dialogue in enumerate(dialogues) if turn < len(dialogue.labels)]
        states = [{slot: values[0] for slot, values in held[n].items()} for n in active]
        context = model.context([[dialogues[n].turns[turn]] for n in active], [[state] for state in states], database)
        outputs, after = model(context, [memories[n] for n in active])
        candidates = outputs[before_updater].candidates
        chances = candidates.log_probs[:, 0].exp().tolist()
        for b, n in enumerate(active):
            label = dialogues[n].labels[turn]
            now = last[n] if label is None else label
            values = {}
            for s, slot in enumerate(model.schema):
                labelled = None if now.get(slot.id) == last[n].get(slot.id) else now.get(slot.id, ())
                outcomes = _outcomes(candidates, (b, 0, s), states[b].get(slot.id), chances[b][s])
                values[slot.id] = chosen(slot, held[n].get(slot.id, ()), labelled, outcomes, phase)
            held[n], last[n], memories[n] = {slot: each for slot, each in values.items() if each}, now, after[b]
            made[n].append(None if label is None else held[n])
    return [tuple(labels) for labels in made]


def _outcomes(candidates: Candidates, cell: Cell, held: str | None, chances: Sequence[float]) -> Outcomes:
    values = [held, None, DONTCARE, *(proposal.value for proposal in candidates.proposals.get(cell, ()))]
    return list(zip(values, chances, strict=False))
