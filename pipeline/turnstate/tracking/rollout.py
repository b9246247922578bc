"""Running a model over new turns, each on the state that the turn before left."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import attrs
import torch

from turnstate.assembly.model import TURNS_PER_PASS, DialogueMemory, Model
from turnstate.data.database import Database
from turnstate.data.dialogue import State, Turn, Utterance, split_turns
from turnstate.data.edits import Edit, Evidence, Rejection, apply_dates, apply_edits
from turnstate.data.message import Message
from turnstate.data.schema import Slot
from turnstate.stages import Update
from turnstate.text.mentions import unlisted_count, words_of
from turnstate.text.values import parse_number
from turnstate.tracking.corrections import Corrected, Latest, correct, dated, latest_corrections
from turnstate.tracking.session import NO_TURN, TrackedTurn

_COUNT = Slot(id="count", kind="number")
_MESSAGES_IN_SIGHT = 24

Refused = tuple[str, str | None, Evidence | None]
"""A slot, the words that it was refused, and their place. An extractor notes `rejected`: dialogue, turn, then these."""


@attrs.define
class Progress:
    """One dialogue on its way through the model."""

    messages: tuple[Message, ...]
    done: list[TrackedTurn]
    unread: int
    """The index of the first message that no turn in `done` covers."""
    memory: DialogueMemory
    corrected: Latest
    """Of the messages before `unread`."""

    @property
    def last(self) -> TrackedTurn:
        return self.done[-1] if self.done else NO_TURN


@attrs.frozen
class Rollout:
    model: Model
    model_id: str
    database: Database | None

    @torch.no_grad()
    def advance(self, dialogues: Sequence[Progress]) -> None:
        """Track every unread turn, one turn of all dialogues at a time."""
        pending = [split_turns(dialogue.messages, dialogue.unread) for dialogue in dialogues]
        for step in range(max(map(len, pending), default=0)):
            active = [
                (dialogue, turns[step]) for dialogue, turns in zip(dialogues, pending, strict=True) if turns[step:]
            ]
            self._step(*zip(*active, strict=True))

    def _step(self, dialogues: Sequence[Progress], turns: Sequence[Turn]) -> None:
        corrections = [self._correct(d, turn.user.message + 1) for d, turn in zip(dialogues, turns, strict=True)]
        previous = [apply_edits(d.last.state, made.edits) for d, made in zip(dialogues, corrections, strict=True)]
        trace: dict[str, list[Any]] = {}
        update, memories = self._run(
            [[turn] for turn in turns], [[state] for state in previous], [d.memory for d in dialogues], trace
        )
        for n, (dialogue, turn, corrected) in enumerate(zip(dialogues, turns, corrections, strict=True)):
            proposed = self._respect_corrections(update.edits[n][0], dialogue, turn, previous[n])
            so_far = range(turn.user.message, -1, -1)
            proposed = [self._as_counted(edit, ((m, dialogue.messages[m]) for m in so_far)) for edit in proposed]
            edits = [self._dated(edit, dialogue, turn, corrected) for edit in proposed if self._allows(edit)]
            refused = [(edit.slot, edit.value, edit.evidence) for edit in proposed if not self._allows(edit)]
            refused += [noted[2:] for noted in trace.get("rejected", ()) if noted[0] == n]
            rejections = (*corrected.rejections, *self._news(refused, edits, dialogue))
            dialogue.done.append(dialogue.last.followed_by((*corrected.edits, *edits), self.model_id, rejections))
            dialogue.unread, dialogue.memory = turn.user.message + 1, memories[n]

    def _correct(self, dialogue: Progress, stop: int) -> Corrected:
        span, schema = range(dialogue.unread, stop), self.model.schema
        if not any(dialogue.messages[n].correction for n in span):
            return Corrected()
        dialogue.corrected = {**dialogue.corrected, **latest_corrections(schema, dialogue.messages, span)}
        return correct(schema, dialogue.last.state, dialogue.messages, span)

    def _as_counted(self, edit: Edit, latest_first: Iterable[tuple[int, Message | Utterance]]) -> Edit:
        """Asked for 9 stars, a model that chooses from a list picks some other number. Put the one said back."""
        slot, number = self.model.schema[edit.slot], parse_number(edit.value or "")
        if slot.kind != "category" or number is None:
            return edit
        for n, said in itertools.islice(latest_first, _MESSAGES_IN_SIGHT):
            if words_of(said.text).find(_COUNT, _COUNT.key(number)):
                break
            if said.role == "user" and (span := unlisted_count(slot, said.text)):
                evidence = Evidence(message=n, start=span[0], end=span[1])
                return attrs.evolve(edit, value=said.text[slice(*span)], evidence=evidence)
        return edit

    def _allows(self, edit: Edit) -> bool:
        """Whichever components made an edit, it is held to the schema."""
        return edit.value is None or self.model.known.allows(self.model.schema[edit.slot], edit.value)

    def _news(self, refused: Sequence[Refused], edits: Sequence[Edit], dialogue: Progress) -> Iterator[Rejection]:
        """Words stay in sight for some turns, but are reported once, and only if their slot is left as it was."""
        for slot, value, evidence in refused:
            rejection = Rejection.of(self.model.schema[slot], value or "", evidence)
            old = evidence is not None and (evidence.message is None or evidence.message < dialogue.unread)
            repeated = old and any(rejection in turn.rejections for turn in reversed(dialogue.done))
            if not repeated and all(edit.slot != slot for edit in edits):
                yield rejection

    def _dated(self, edit: Edit, dialogue: Progress, turn: Turn, corrected: Corrected) -> Edit:
        if self.model.schema[edit.slot].kind != "date":
            return edit
        evidence = edit.evidence or Evidence()
        if evidence.slot and (copied := apply_dates(dialogue.last.dates, corrected.edits).get(evidence.slot)):
            return attrs.evolve(edit, date=copied)
        said_in = turn.user.message if evidence.message is None else evidence.message
        return dated(edit, self.model.schema, dialogue.messages, said_in, turn.user.message + 1)

    def _run(
        self,
        turns: Sequence[Sequence[Turn]],
        previous: Sequence[Sequence[State]],
        memories: Sequence[DialogueMemory],
        trace: dict[str, list[Any]] | None = None,
    ) -> tuple[Update, list[DialogueMemory]]:
        context = attrs.evolve(self.model.context(turns, previous, self.database), trace=trace)
        outputs, after = self.model(context, memories)
        return outputs[self.model.recipe.stages.updater[0]], after

    @torch.no_grad()
    def replay(self, turns: Sequence[Turn], previous: Sequence[State]) -> tuple[list[Sequence[Edit]], DialogueMemory]:
        """Read turns on given states. Returns each turn's edits, and the memory after the last."""
        edits: list[Sequence[Edit]] = []
        memory: DialogueMemory = {}
        for start in range(0, len(turns), TURNS_PER_PASS):
            stretch = slice(start, start + TURNS_PER_PASS)
            update, (memory,) = self._run([turns[stretch]], [previous[stretch]], [memory])
            edits += update.edits[0]
        return edits, memory

    def states_after(self, turns: Sequence[Turn], previous: Sequence[State]) -> list[State]:
        edits, _ = self.replay(turns, previous)
        counted = (
            [
                self._as_counted(edit, ((u.message, u) for t in turns[n::-1] for u in t.utterances[::-1]))
                for edit in made
            ]
            for n, made in enumerate(edits)
        )
        return [apply_edits(state, filter(self._allows, made)) for state, made in zip(previous, counted, strict=True)]

    def _respect_corrections(self, edits: Sequence[Edit], dialogue: Progress, turn: Turn, state: State) -> list[Edit]:
        """Decide a corrected slot again from the messages since its correction, so that no earlier one undoes it."""
        latest = dialogue.corrected
        replays: dict[int, Sequence[Edit]] = {}
        allowed = []
        for edit in edits:
            if edit.slot not in latest or latest[edit.slot][1] != state.get(edit.slot):
                allowed.append(edit)
                continue
            since = latest[edit.slot][0]
            if since not in replays:
                turns = split_turns(dialogue.messages[: turn.user.message + 1], since)
                replays[since] = self.replay(turns, [*previous_states(dialogue.done), state][-len(turns) :])[0][-1]
            allowed += [again for again in replays[since] if again.slot == edit.slot]
        return allowed


def previous_states(turns: Sequence[TrackedTurn]) -> list[State]:
    """The state on which each turn was read: the one before it, with the turn's corrections."""
    before = [{}, *(turn.state for turn in turns)]
    return [
        apply_edits(state, [edit for edit in turn.edits if edit.source == "correction"])
        for state, turn in zip(before, turns, strict=False)
    ]
