"""The application's own changes to a state, held to the schema."""

import itertools
from collections import defaultdict
from collections.abc import Container, Mapping, Sequence

import attrs

from turnstate.data.corrections import Change, operations
from turnstate.data.edits import Edit, Rejection
from turnstate.data.intent import IntentChoice
from turnstate.data.message import SPEAKERS, Message
from turnstate.data.schema import Schema, Slot
from turnstate.data.state import DialogueState
from turnstate.errors import TurnstateError, located
from turnstate.support.pausing import pause
from turnstate.text.known import KnownValues
from turnstate.tracking.admission import admit, agree_on, changes, time_of
from turnstate.tracking.intents import derive_intent
from turnstate.tracking.lookup import Lookup
from turnstate.tracking.ranges import range_ends
from turnstate.values.dayparts import MESSAGES_REMEMBERED
from turnstate.values.sameness import DONTCARE, squash
from turnstate.values.spans import Span

_READ_KINDS = ("time", "number")
_WORDS_FOR_ANY = ("any", "anything", "anywhere", "anytime", "either", "whatever", "nopreference")


@attrs.frozen
class Corrected:
    """What the corrections of some messages did."""

    edits: tuple[Edit, ...] = ()
    rejections: tuple[Rejection, ...] = ()
    intent: IntentChoice | None = None
    """The intent that they turned to, if any."""


def checked_change(slot: Slot, change: Change) -> Change:
    """A change with its values in the schema's spelling. Several values for a slot that holds one are an error."""
    made = [operation for operation, _ in operations(change)]
    if not slot.many and made.count("set") + made.count("add") > 1:
        raise TurnstateError(f"{slot.id!r} holds one value, not a list; set `many = true` in the schema")

    def respelt(given: str | tuple[str, ...] | None) -> str | tuple[str, ...] | None:
        if given is None:
            return None
        return slot.standard_form(given) if isinstance(given, str) else tuple(map(slot.standard_form, given))

    return {key: respelt(given) for key, given in change.items()} if isinstance(change, Mapping) else respelt(change)


@attrs.frozen
class Corrector:
    """Turns the corrections of messages into edits.

    A time or a number is read as if it had been said at that point, and written as `known` asks.
    """

    schema: Schema
    known: KnownValues
    lookup: Lookup

    def checked(self, message: Message, index: int, held: Container[str] = ()) -> Message:
        """The message, with its correction in the schema's spelling. Any slot that is held can be cleared."""
        if not message.correction:
            return message
        pause()
        correction: dict[str, Change] = {}
        for name, value in message.correction.items():
            if value is None and name in held:
                correction[name] = None
                continue
            with located(f"message {index}: correction"):
                slot = self.schema[name]
                correction[slot.id] = checked_change(slot, value)
        return attrs.evolve(message, correction=correction)

    def apply(self, state: DialogueState, messages: Sequence[Message], span: range) -> Corrected:
        """What the corrections of the messages in `span` do to a state."""
        by_slot: dict[str, list[Edit]] = defaultdict(list)
        rejections, corrected = [], state
        for index in span:
            changed: list[Edit] = []
            for slot in sorted(messages[index].correction, key=self._waits):
                edits, refused = self._change(slot, corrected, messages, index, span.stop)
                changed += edits if changes(corrected, edits) else ()
                corrected = corrected.after(edits)
                by_slot[slot] += edits
                rejections += refused
            if changed:
                corrected = corrected.after((), derive_intent(self.schema, corrected, changed))
        needed = (edit for edits in by_slot.values() for edit in _needed(state, edits))
        intent = corrected.choice if corrected.choice != state.choice else None
        return Corrected(tuple(needed), tuple(rejections), intent)

    def last_corrected(self, messages: Sequence[Message], span: range) -> dict[str, int]:
        """For each of the schema's slots, the last message in `span` with a correction of it that is not rejected."""
        asked = ((slot, index) for index in span for slot in messages[index].correction if slot in self.schema)
        empty = DialogueState()
        return {slot: index for slot, index in asked if self._change(slot, empty, messages, index, span.stop)[0]}

    def _waits(self, slot: str) -> bool:
        return slot in self.schema and self.lookup.waits(self.schema[slot])

    def _change(
        self, slot: str, state: DialogueState, messages: Sequence[Message], index: int, stop: int
    ) -> tuple[list[Edit], list[Rejection]]:
        """The edits and rejections of one message's change to one slot."""
        edits: list[Edit] = []
        rejections = []
        for operation, value in operations(messages[index].correction[slot]):
            pause()
            extends_list = operation == "set" and bool(edits)  # the first value that stands replaced the old ones
            asked = Edit(slot, "add" if extends_list else operation, value, source="correction")
            outcome = self._admit(asked, state, messages, index, stop)
            if isinstance(outcome, Rejection):
                rejections.append(outcome)
            else:
                edits += outcome
                state = state.after(outcome)
        return edits, rejections

    def _admit(
        self, edit: Edit, state: DialogueState, messages: Sequence[Message], index: int, stop: int
    ) -> list[Edit] | Rejection:
        if edit.value is None or edit.slot not in self.schema:  # another model's session may have other slots
            return [edit]
        slot = self.schema[edit.slot]
        time = time_of(messages, index, stop) if slot.kind == "date" else None
        if edit.value == DONTCARE:
            return admit(slot, edit, state, time)
        if slot.read(Span.whole(edit.value)).value is None:
            return _unreadable(slot, edit.value)
        earlier, held = said_before(messages, index), state.wish(slot.id).text
        as_written = self.known.with_earliest(slot, edit.value)
        if ends := range_ends(as_written, edit, Span.whole(edit.value, earlier), held, time):
            return admit(slot, ends[0], state, time, upper=ends[1])
        if slot.kind in _READ_KINDS:
            edit = attrs.evolve(edit, value=self.known.write(slot, edit.value, earlier, held) or edit.value)
        return self.lookup.admit(slot, edit, state, time)


def _unreadable(slot: Slot, value: str) -> Rejection:
    """The rejection of a correction that is no value of the slot. One that means "any" is told how to write that."""
    rejection = Rejection.of(slot, value, source="correction")
    if squash(value) in _WORDS_FOR_ANY:
        return attrs.evolve(rejection, reason=f"{rejection.reason}; for any value, write {DONTCARE}")
    return rejection


def _needed(state: DialogueState, edits: Sequence[Edit]) -> list[Edit]:
    """Of some edits of one slot: none if they cancel out, the last if it does as much alone, else all that act."""
    if not changes(state, edits):
        return []
    if agree_on(edits[0].slot, state.after(edits), state.after(edits[-1:])):
        return [edits[-1]]
    needed = []
    for edit in edits:
        if changes(state, [edit]):
            needed.append(edit)
            state = state.after([edit])
    return needed


def said_before(messages: Sequence[Message], index: int) -> tuple[str, ...]:
    """The last few texts of the user and the assistant before a message, oldest first."""
    texts = (messages[n].text for n in range(index - 1, -1, -1) if messages[n].role in SPEAKERS)
    return tuple(itertools.islice(texts, MESSAGES_REMEMBERED))[::-1]
