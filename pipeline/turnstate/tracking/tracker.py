"""The tracker that programs use."""

import itertools
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime, tzinfo
from pathlib import Path
from typing import Any

import attrs
import torch

from turnstate.assembly.directory import model_path, open_model
from turnstate.assembly.model import Model
from turnstate.assembly.other_schema import on_schema
from turnstate.assembly.registry import Registry
from turnstate.data.database import Database
from turnstate.data.dialogue import Dialogue, split_turns
from turnstate.data.edits import Rejection
from turnstate.data.language_model import LanguageModel
from turnstate.data.message import Message
from turnstate.data.schema import Schema
from turnstate.data.state import DialogueState
from turnstate.errors import TurnstateError, located
from turnstate.io.messages import parse_correction
from turnstate.io.reading import SchemaSource, read_database, read_schema
from turnstate.stages import Extractor
from turnstate.tracking.corrections import Corrected
from turnstate.tracking.handover import Handover
from turnstate.tracking.lookup import Lookup
from turnstate.tracking.rollout import Conversation, Rollout
from turnstate.tracking.session import Session, TrackedTurn, parse_messages
from turnstate.tracking.timestamps import stamped


class Tracker:
    """Follows conversations with one model. It keeps nothing of them: each lives in its `Session`."""

    def __init__(
        self, model: Model, model_id: str = "", database: Database | None = None, llm: LanguageModel | None = None
    ) -> None:
        if llm is not None and not isinstance(llm, LanguageModel):
            raise TurnstateError("llm must be a language model, such as turnstate_llm.Endpoint(URL, MODEL)")
        self.model, self._llm = model, llm
        self.rollout = Rollout(model, model_id, database, Lookup.of(model, database))
        for extractor in model.of_type(Extractor):  # type: ignore[type-abstract]
            llm = extractor.language_model(llm)
        if llm:
            self.rollout = attrs.evolve(self.rollout, handover=Handover(llm, self.rollout.corrector))
        self._identity = object()

    @property
    def schema(self) -> Schema:
        return self.model.schema

    @property
    def database(self) -> Database | None:
        return self.rollout.database

    @property
    def model_id(self) -> str:
        """The id that a session's turns record. For a saved model, it is a hash of its files."""
        return self.rollout.model_id

    def with_schema(self, schema: SchemaSource, database: Database | None = None) -> "Tracker":
        """A tracker for another schema. It shares this one's weights, so it takes little time and memory."""
        model = on_schema(self.model, read_schema(schema, self.model.registry))
        return Tracker(model, model.id, database, self._llm)

    def for_services(self, services: Collection[str]) -> "Tracker":
        """The tracker for a schema-guided dialogue. It has only those services' slots, if the model allows that."""
        domains = {slot.domain for slot in self.schema} if services else set()
        offered = frozenset(domains.intersection(services))
        if not offered or offered == domains or self.database or not self.model.follows_any_schema:
            return self
        return self.with_schema(self.schema.within(offered))

    def start(self) -> Session:
        """An empty conversation."""
        return Session(summary=self.rollout.summary)

    def warm_up(self) -> None:
        """Read one message and forget it, so that the first real one pays for no set-up. No language model is asked."""
        attrs.evolve(self.rollout, handover=None).advance([Conversation((Message("user", "Hello"),))])

    def step(
        self,
        session: Session,
        *,
        user: str | None = None,
        assistant: str | None = None,
        messages: Iterable[Mapping[str, Any] | Message] = (),
        correction: Mapping[str, Any] | None = None,
        time: datetime | date | str | None = None,
        zone: tzinfo | str | None = None,
    ) -> Session:
        """Apply `correction`, then read `messages`, `assistant` and `user`, in that order.

        Dates such as "tomorrow" count from a message's own time, or else from `time`, or else from the clock.
        `zone`, such as "Europe/London", is the user's time zone.
        """
        if isinstance(messages, str | Mapping):
            raise TurnstateError("messages must be a list of messages")
        said = [("assistant", assistant), ("user", user)]
        spoken = [{"role": role, "content": text} for role, text in said if text is not None]
        new = list(parse_messages([*messages, *spoken], first=len(session.messages)))
        if changes := parse_correction(correction):
            first = new[0] if new else Message("system")
            new[:1] = [attrs.evolve(first, correction={**changes, **first.correction})]
        new = stamped(new, session.messages, time=time, zone=zone, needs_dates="date" in self.schema.kinds)
        conversation = self._resume(session, new)
        self.rollout.advance([conversation])
        return self._finish(conversation, len(session.turns))

    def track(self, dialogues: Iterable[Dialogue], *, batch: int = 32) -> Iterator[tuple[Dialogue, Session]]:
        """Track whole dialogues, `batch` at a time and in order. Their labels are not read.

        If one cannot be read, all those before it are given before the error is raised.
        """
        for services, alike in itertools.groupby(dialogues, lambda dialogue: set(dialogue.services)):
            yield from self.for_services(services)._track_in_batches(alike, batch)

    def _track_in_batches(self, dialogues: Iterable[Dialogue], batch: int) -> Iterator[tuple[Dialogue, Session]]:
        waiting: list[tuple[Dialogue, Conversation]] = []
        try:
            for dialogue in dialogues:
                with located(f"dialogue {dialogue.id}"):
                    waiting.append((dialogue, self._resume(Session(), dialogue.messages)))
                if len(waiting) >= batch:
                    full, waiting = waiting, []
                    yield from self._track_together(full)
        except TurnstateError:
            yield from self._track_together(waiting)
            raise
        yield from self._track_together(waiting)

    def _track_together(self, batch: Sequence[tuple[Dialogue, Conversation]]) -> Iterator[tuple[Dialogue, Session]]:
        self.rollout.advance([conversation for _, conversation in batch])
        for dialogue, conversation in batch:
            yield dialogue, attrs.evolve(self._finish(conversation, 0), cache=None)

    def _resume(self, session: Session, new: Sequence[Message]) -> Conversation:
        """A session and its new messages, ready for the turn loop."""
        held, corrector = session.whole.wishes, self.rollout.corrector
        checked = [corrector.checked(message, index, held) for index, message in enumerate(new, len(session.messages))]
        conversation = Conversation((*session.messages, *checked), list(session.turns), session.unread)
        split_turns(conversation.messages, session.unread)  # refuses oversized input before the model runs
        if session.cache and session.cache[0] is self._identity:
            _, conversation.memories, conversation.invalid = session.cache
        else:
            conversation.invalid = self._forbidden(conversation.state)
        return conversation

    def _forbidden(self, state: DialogueState) -> tuple[Rejection, ...]:
        """The values of a stored state that this schema forbids. Slots that it lacks are not its business."""
        rejections = []
        for name in filter(self.schema.__contains__, state.wishes):
            slot, wish = self.schema[name], state.wish(name)
            for value in wish.wanted:
                if not self.model.known.allows(slot, value):
                    reason = Rejection.of(slot, value).reason
                elif not slot.many and value in wish.values[:-1]:
                    reason = "the slot holds one value"
                else:
                    reason = slot.why_forbidden(value, day=state.day(name, value))
                if reason:
                    rejections.append(Rejection(name, value, reason, source="correction"))
        return tuple(rejections)

    def _finish(self, conversation: Conversation, known_turns: int) -> Session:
        """The session after the turn loop, with what the database says of its new turns and of its state."""
        messages, turns, lookup = conversation.messages, conversation.turns, self.rollout.lookup
        if lookup.searches:
            turns[known_turns:] = map(self._looked_up, turns[known_turns:])
        corrected = self.rollout.corrections(conversation, len(messages))
        if len(turns) > known_turns and not corrected.edits:
            findings, choices = turns[-1].findings, turns[-1].choices
        else:
            state = self.rollout.corrected_state(conversation, corrected)
            findings, choices = lookup.inspect(state), lookup.choices(state)
        cache = (self._identity, conversation.memories, conversation.invalid)
        has_pending = corrected != Corrected() or any(message.correction for message in messages[conversation.unread :])
        pending = corrected if has_pending else None
        return Session(messages, tuple(turns), findings, cache, pending, self.rollout.summary, choices)

    def _looked_up(self, turn: TrackedTurn) -> TrackedTurn:
        """The turn with what the database says of its state."""
        lookup = self.rollout.lookup
        whole = attrs.evolve(turn.whole, open_choices=lookup.choices(turn.whole))
        return attrs.evolve(turn, whole=whole, findings=lookup.inspect(whole))


def load(
    model: str | Path | None = None,
    *,
    schema: SchemaSource | None = None,
    database: str | Path | Database | None = None,
    device: str = "cpu",
    registry: Registry | None = None,
    fast: bool = True,
    stand_ins: Sequence[str] = (),
    llm: LanguageModel | None = None,
) -> Tracker:
    """Open a model directory, or the shipped model, with a database if one is given.

    Given a `schema` (a path, a `Schema`, Pydantic models or tool definitions), the model tracks that one with no
    training. A model whose weights belong to its own slots refuses a schema with other slots.

    On a CPU, a model with int8 weights also computes in int8, unless `fast` is false. A plugin's faster component
    then replaces one of the model's only if `stand_ins` or the model's recipe names it.
    `llm` is a language model, such as a `turnstate_llm.Endpoint`, for the turns of which the model is unsure.
    """
    try:
        torch.empty(0, device=device)
    except (RuntimeError, AssertionError, ImportError) as error:
        raise TurnstateError(f"device {device!r} cannot be used: {str(error).splitlines()[0]}") from None
    registry = registry or Registry()
    slots = None if schema is None else read_schema(schema, registry)
    if isinstance(database, str | Path):
        database = read_database(database, registry)
    fast = fast and torch.device(device).type == "cpu"
    opened, _ = open_model(model_path(model), registry, fast=fast, stand_ins=stand_ins, schema=slots)
    return Tracker(opened.to(device), opened.id, database, llm)
