"""A conversation so far: immutable, and stored as JSON."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

import attrs

from turnstate.data.database import Conflict, Findings, Match
from turnstate.data.dialogue import State, split_turns
from turnstate.data.edits import Edit, apply_edits
from turnstate.data.message import Message
from turnstate.errors import TurnstateError, located
from turnstate.structure import structure

FORMAT = 1


@attrs.frozen
class TrackedTurn:
    """What one user message did. `edits` opens with the corrections that came before it."""

    edits: tuple[Edit, ...]
    model: str
    """The id of the model that made the edits."""
    _state: State
    findings: Findings = attrs.field(default=Findings(), eq=False)
    """Not stored with a session, since the database may change."""

    @property
    def state(self) -> dict[str, str]:
        return dict(self._state)

    def to_dict(self) -> dict[str, Any]:
        """The form that `track --json` prints."""
        found = attrs.asdict(self.findings) if self.findings != Findings() else {}
        return {"state": self.state, "edits": [edit.to_dict() for edit in self.edits], **found}


def correction_edits(state: State, messages: Iterable[Message]) -> tuple[Edit, ...]:
    """The changes that the messages' corrections make to a state."""
    wanted = {slot: value for message in messages for slot, value in message.correction.items()}
    return tuple(
        Edit(slot, "clear" if value is None else "set", value, source="correction")
        for slot, value in wanted.items()
        if state.get(slot) != value
    )


@attrs.frozen
class Session:
    """The messages so far and what each turn did. `Tracker.step` returns a new one."""

    messages: tuple[Message, ...] = ()
    turns: tuple[TrackedTurn, ...] = ()
    findings: Findings = attrs.field(default=Findings(), eq=False, repr=False)
    cache: Any = attrs.field(default=None, eq=False, repr=False)
    """The tracker's own. Without it, the next step replays the messages."""

    @property
    def unread(self) -> int:
        """The index of the first message after the last user message."""
        return next((n for n in range(len(self.messages), 0, -1) if self.messages[n - 1].role == "user"), 0)

    def _pending(self) -> tuple[State, tuple[Edit, ...]]:
        state = self.turns[-1].state if self.turns else {}
        return state, correction_edits(state, self.messages[self.unread :])

    @property
    def state(self) -> dict[str, str]:
        """The filled slots now. Changing the dict does not change the session."""
        return apply_edits(*self._pending())

    @property
    def edits(self) -> tuple[Edit, ...]:
        """What the last message did, if it is the user's; otherwise the corrections made since the user spoke."""
        return self.turns[-1].edits if self.turns and self.unread == len(self.messages) else self._pending()[1]

    @property
    def matches(self) -> tuple[Match, ...]:
        """For each domain with a filled slot, the database rows that meet the state."""
        return self.findings.matches

    @property
    def conflicts(self) -> tuple[Conflict, ...]:
        return self.findings.conflicts

    def to_dict(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "messages": [message.to_dict() for message in self.messages],
            "turns": [{"edits": [edit.to_dict() for edit in turn.edits], "model": turn.model} for turn in self.turns],
        }

    def to_json(self) -> str:
        return json.dumps(self.to_dict())

    @classmethod
    def from_dict(cls, data: object) -> "Session":
        with located("session"):
            found = data.get("format") if isinstance(data, Mapping) else None
            if found != FORMAT:
                raise TurnstateError(f"unknown format version {found!r}; this turnstate reads version {FORMAT}")
            stored = structure(data, _Stored)
            messages = parse_messages(stored.messages)
            if (expected := len(split_turns(messages))) != len(stored.turns):
                raise TurnstateError(f"it has {expected} user messages but {len(stored.turns)} turns")
        state: State = {}
        turns = []
        for turn in stored.turns:
            state = apply_edits(state, turn.edits)
            turns.append(TrackedTurn(turn.edits, turn.model, state))
        return cls(messages, tuple(turns))

    @classmethod
    def from_json(cls, text: str | bytes) -> "Session":
        try:
            data = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise TurnstateError(f"session: not JSON: {error}") from None
        return cls.from_dict(data)


def parse_messages(items: Iterable[object]) -> tuple[Message, ...]:
    messages = []
    for index, item in enumerate(items):
        with located(f"message {index}"):
            messages.append(item if isinstance(item, Message) else Message.from_dict(item))
    return tuple(messages)


@attrs.frozen
class _StoredTurn:
    edits: tuple[Edit, ...]
    model: str


@attrs.frozen
class _Stored:
    format: int
    messages: tuple[Any, ...]
    turns: tuple[_StoredTurn, ...]
