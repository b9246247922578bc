"""Running a model over new turns, each on the state that the turn before left."""

from collections.abc import Sequence

import attrs
import torch

from turnstate.assembly.model import TURNS_PER_PASS, DialogueMemory, Model
from turnstate.data.database import Database
from turnstate.data.dialogue import State, Turn, split_turns
from turnstate.data.edits import Edit, apply_edits
from turnstate.data.message import Message
from turnstate.stages import Update
from turnstate.tracking.session import TrackedTurn, correction_edits


@attrs.define
class Progress:
    """One dialogue on its way through the model."""

    messages: tuple[Message, ...]
    done: list[TrackedTurn]
    unread: int
    """The index of the first message that no turn in `done` covers."""
    memory: DialogueMemory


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
        before = [dialogue.done[-1].state if dialogue.done else {} for dialogue in dialogues]
        corrections = [
            correction_edits(state, dialogue.messages[dialogue.unread : turn.user.message + 1])
            for state, dialogue, turn in zip(before, dialogues, turns, strict=True)
        ]
        previous = [apply_edits(state, edits) for state, edits in zip(before, corrections, strict=True)]
        update, memories = self._run([[t] for t in turns], [[s] for s in previous], [d.memory for d in dialogues])
        for n, (dialogue, turn) in enumerate(zip(dialogues, turns, strict=True)):
            edits = self._respect_corrections(update.edits[n][0], dialogue, turn, previous[n])
            dialogue.done.append(TrackedTurn((*corrections[n], *edits), self.model_id, apply_edits(previous[n], edits)))
            dialogue.unread, dialogue.memory = turn.user.message + 1, memories[n]

    def _run(
        self, turns: Sequence[Sequence[Turn]], previous: Sequence[Sequence[State]], memories: Sequence[DialogueMemory]
    ) -> tuple[Update, list[DialogueMemory]]:
        outputs, after = self.model(self.model.context(turns, previous, self.database), memories)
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
        return [apply_edits(state, changes) for state, changes in zip(previous, edits, strict=True)]

    def _respect_corrections(self, edits: Sequence[Edit], dialogue: Progress, turn: Turn, state: State) -> list[Edit]:
        """Decide a corrected slot again from the messages since its correction, so that no earlier one undoes it."""
        messages = dialogue.messages[: turn.user.message + 1]
        latest = {slot: (n, value) for n, message in enumerate(messages) for slot, value in message.correction.items()}
        replays: dict[int, Sequence[Edit]] = {}
        allowed = []
        for edit in edits:
            if edit.slot not in latest or latest[edit.slot][1] != state.get(edit.slot):
                allowed.append(edit)
                continue
            since = latest[edit.slot][0]
            if since not in replays:
                turns = split_turns(messages, since)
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
