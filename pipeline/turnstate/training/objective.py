"""Whole dialogues passed through a model at once, on given previous states."""

from collections.abc import Iterator, Sequence
from typing import Any

import attrs
import torch
from torch import Tensor, nn

from turnstate.assembly.model import TURNS_PER_PASS, DialogueMemory, Model
from turnstate.data.database import Database
from turnstate.data.dialogue import Dialogue, State
from turnstate.data.schema import Schema
from turnstate.data.state import DialogueState, SchemaSummary
from turnstate.data.wish import Wish
from turnstate.errors import TurnstateError
from turnstate.scoring.evaluation import labelled_states
from turnstate.stages import Context, Gold

_DIALOGUES_PER_PASS = 16


def passes(
    model: Model,
    until: str,
    dialogues: Sequence[Dialogue],
    previous: Sequence[Sequence[State]],
    database: Database | None,
) -> Iterator[tuple[dict[str, Any], Context, Gold]]:
    """For each stretch of turns, the outputs of the components up to `until`, and the labels."""
    memories: dict[int, DialogueMemory] = {n: {} for n in range(len(dialogues))}
    whole = [whole_states(model.schema, *each) for each in zip(dialogues, previous, strict=True)]
    for start in range(0, max(map(len, previous)), TURNS_PER_PASS):
        stretch = slice(start, start + TURNS_PER_PASS)
        active = [n for n in memories if len(previous[n]) > start]
        context = model.context(
            [dialogues[n].turns[stretch] for n in active], [previous[n][stretch] for n in active], database
        )
        context = attrs.evolve(context, whole_previous=[whole[n][stretch] for n in active])
        outputs, after = model(context, [memories[n] for n in active], until=until)
        memories = dict(zip(active, after, strict=True))
        yield outputs, context, [dialogues[n].labels[stretch] for n in active]


def whole_states(schema: Schema, dialogue: Dialogue, previous: Sequence[State]) -> list[DialogueState]:
    """The previous states with their labels' lists, exclusions and ranges, for each slot that has its label's text."""
    summary, states = SchemaSummary.of(schema), []
    labelled = zip(dialogue.previous_labels(), labelled_states(schema, dialogue), strict=True)
    for texts, (gold_texts, gold) in zip(previous, labelled, strict=False):
        wishes = {slot: Wish((text,)) for slot, text in texts.items()}
        for slot, wish in gold.wishes.items():
            if texts.get(slot) in (gold_texts.get(slot), wish.text):
                wishes[slot] = wish
        states.append(DialogueState(wishes=wishes, summary=summary))
    return states


def outputs_of(
    model: Model, name: str, dialogues: Sequence[Dialogue], database: Database | None
) -> Iterator[tuple[Any, Context, Gold]]:
    """One component's outputs on gold previous states, a few dialogues at a time."""
    for start in range(0, len(dialogues), _DIALOGUES_PER_PASS):
        batch = dialogues[start : start + _DIALOGUES_PER_PASS]
        for outputs, context, gold in passes(model, name, batch, [d.previous_labels() for d in batch], database):
            yield outputs[name], context, gold


class Objective(nn.Module):
    """The loss of the components that learn, summed over the labelled turns."""

    def __init__(self, model: Model, learners: Sequence[str], database: Database | None) -> None:
        super().__init__()
        self.model, self.learners, self.database = model, learners, database

    def forward(self, dialogues: Sequence[Dialogue], previous: Sequence[Sequence[State]]) -> Tensor:
        losses = [
            loss
            for outputs, context, gold in passes(self.model, self.learners[-1], dialogues, previous, self.database)
            for name in self.learners
            if (loss := self.model.components[name].loss(outputs[name], context, gold)) is not None
        ]
        if not losses:
            raise TurnstateError(f"none of the components that learn ({', '.join(self.learners)}) has a loss")
        return torch.stack(losses).sum()
