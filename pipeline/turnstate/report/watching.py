"""Tracking dialogues while keeping what each component gave."""

import contextlib
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import attrs

from turnstate.data.dialogue import Dialogue
from turnstate.data.edits import Edit
from turnstate.data.state import DialogueState
from turnstate.data.wish import Wish
from turnstate.report.runs import Predicted
from turnstate.stages import FIRST_VALUE, KEEP, Belief, Context, Update
from turnstate.tracking.tracker import Tracker

_BATCH = 32

Ranked = list[tuple[Wish, float | None]]
"""What a slot might hold after a turn, each with its probability, likeliest first."""


@attrs.frozen(eq=False)
class Pass:
    """One turn's way through the model: its row in a batch, and that batch's outputs."""

    context: Context
    outputs: Mapping[str, Any]
    row: int

    def outcomes(self, name: str) -> dict[str, Ranked]:
        """A slot's outcomes from the updater and from each component that makes or weighs candidates.

        There are none if the model lacks the slot.
        """
        if name not in self.context.schema:
            return {}
        slot = self.context.schema[name].id
        found: dict[str, Ranked] = {}
        weighed = None
        for component, output in self.outputs.items():
            if isinstance(output, Update):
                edits = [edit for edit in output.edits[self.row][0] if edit.slot == slot]
                found[component] = [(self._after(slot, edits), edits[-1].confidence if edits else None)]
            elif isinstance(output, Belief) and output.candidates is not None and output.candidates is not weighed:
                found[component], weighed = self._ranked(slot, output), output.candidates
        return found

    def _ranked(self, slot: str, belief: Belief) -> Ranked:
        """Where each of a slot's candidates leads, once the belief's further edits are made too."""
        schema, candidates = self.context.schema, belief.candidates
        assert candidates is not None
        cell = (self.row, 0, schema.slots.index(schema[slot]))
        columns = FIRST_VALUE + len(candidates.proposals.get(cell, ()))
        ranked: Ranked = []
        for column, probability in enumerate(candidates.log_probs[cell][:columns].exp().tolist()):
            chosen = [] if column == KEEP else [candidates.edit(cell, column, slot, None)]
            ranked.append((self._after(slot, [*chosen, *belief.edits.get(cell, ())]), probability))
        return sorted(ranked, key=lambda outcome: outcome[1] or 0, reverse=True)

    def _after(self, slot: str, edits: Sequence[Edit]) -> Wish:
        return DialogueState(wishes=self.context.wishes(self.row, 0)).after(edits).wish(slot)

    def gates(self) -> dict[str, dict[str, float]]:
        """Each slot's share of the previous state, for each gate that a component noted; and its credibility."""
        trace = self.context.trace or {}
        shown = [name for name in trace if name.endswith("-gate") or name == "credibility"]
        gates = {name: trace[name][0] for name in shown}  # (batch, turns, slots)
        slots = [slot.id for slot in self.context.schema]
        return {name: dict(zip(slots, gate[self.row, 0].tolist(), strict=True)) for name, gate in gates.items()}


@contextlib.contextmanager
def model_steps(tracker: Tracker) -> Iterator[list[tuple[Context, Mapping[str, Any]]]]:
    """A list that gets the context and the outputs of each pass that the tracker's model makes meanwhile."""
    steps: list[tuple[Context, Mapping[str, Any]]] = []

    def keep(_: object, given: tuple[Any, ...], returned: tuple[Any, ...]) -> None:
        steps.append((given[0], returned[0]))

    with tracker.model.register_forward_hook(keep):
        yield steps


def watch(tracker: Tracker, dialogues: Sequence[Dialogue]) -> Iterator[Predicted]:
    """Track dialogues, and keep the passes that made each session, since a second run could round otherwise."""
    for services, alike in itertools.groupby(dialogues, lambda dialogue: set(dialogue.services)):
        fitted = tracker.for_services(services)
        while batch := list(itertools.islice(alike, _BATCH)):
            yield from _watch_batch(fitted, batch)


def _watch_batch(tracker: Tracker, batch: Sequence[Dialogue]) -> Iterator[Predicted]:
    with model_steps(tracker) as steps:
        sessions = [session for _, session in tracker.track(batch, batch=_BATCH)]
    passes: list[list[Pass]] = [[] for _ in batch]
    for turn, (context, outputs) in enumerate(steps):
        active = [n for n, dialogue in enumerate(batch) if turn < len(dialogue.turns)]
        assert [batch[n].turns[turn] for n in active] == [turns[0] for turns in context.turns[: len(active)]]
        for row, n in enumerate(active):
            passes[n].append(Pass(context, outputs, row))
    for session, its_passes in zip(sessions, passes, strict=True):
        yield Predicted([turn.state for turn in session.turns], session.turns, its_passes)
