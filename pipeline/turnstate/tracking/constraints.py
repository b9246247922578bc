"""The last part of a turn: whichever components made an edit, it is held to the schema."""

import itertools
from collections.abc import Iterator, Sequence

import attrs

from turnstate.data.dialogue import State
from turnstate.data.edits import Edit, Evidence, Rejection
from turnstate.data.message import Message
from turnstate.data.schema import Schema, Slot
from turnstate.data.state import DialogueState
from turnstate.text.known import KnownValues
from turnstate.text.mentions import counts_said, words_of
from turnstate.tracking.admission import admit, changes, time_of
from turnstate.tracking.answers import picked_choice
from turnstate.tracking.corrections import said_before
from turnstate.tracking.lookup import Lookup
from turnstate.tracking.ranges import range_ends
from turnstate.values import dayparts
from turnstate.values.numbers import parse_number
from turnstate.values.sameness import DONTCARE
from turnstate.values.spans import Span
from turnstate.values.times import whole_range

_COUNT = Slot(id="count", kind="number")
_MESSAGES_SEARCHED = 24


@attrs.frozen
class Constraints:
    """Checks a turn's proposed edits against the kinds, lists, bounds and patterns of a schema's slots."""

    schema: Schema
    known: KnownValues
    lookup: Lookup

    def apply(
        self, proposed: Sequence[Edit], messages: Sequence[Message], user_message: int, state: DialogueState
    ) -> tuple[list[Edit], list[Rejection]]:
        """The edits that change the state and those that are rejected. No message after `user_message` is looked at."""
        edits: list[Edit] = []
        rejections, current = [], state
        for edit in sorted(proposed, key=lambda edit: self.lookup.waits(self.schema[edit.slot])):
            as_said = self._with_whole_range(
                self._with_number_said(edit, messages, user_message), messages, user_message
            )
            outcome = self._admit(as_said, messages, user_message, current)
            if isinstance(outcome, Rejection):
                rejections.append(outcome)
            elif changes(current, outcome):
                edits += outcome
                current = current.after(outcome)
        untouched = {slot: wish for slot, wish in state.wishes.items() if current.wish(slot) == wish}
        single = {slot: wish.values[0] for slot, wish in untouched.items() if len(wish.values) == 1}
        for edit in self._moved_times(single, messages, user_message):
            outcome = admit(self.schema[edit.slot], edit, current, None)
            if isinstance(outcome, Rejection):
                rejections.append(outcome)
            else:
                edits += outcome
        open_choices = self.lookup.choices(DialogueState(wishes=untouched))
        if open_choices and (pick := picked_choice(self.schema, open_choices, current, edits, messages, user_message)):
            outcome = self.lookup.admit(self.schema[pick.slot], pick, current, None)
            edits += [] if isinstance(outcome, Rejection) else outcome
        return edits, rejections

    def _admit(
        self, edit: Edit, messages: Sequence[Message], user_message: int, state: DialogueState
    ) -> list[Edit] | Rejection:
        """The edits that carry out one proposed edit, or its rejection."""
        slot, evidence = self.schema[edit.slot], edit.evidence or Evidence()
        held, time = state.wish(slot.id).text, None
        if slot.kind == "date":
            time = time_of(messages, user_message if evidence.message is None else evidence.message, user_message + 1)
        read = self._read(slot, attrs.evolve(edit, slot=slot.id), messages, held)
        if isinstance(read, Rejection):
            return read
        if read.value is None or read.value == DONTCARE:
            return admit(slot, read, state, time)
        if evidence.slot and (copied_day := state.day(evidence.slot, read.value)):
            return admit(slot, attrs.evolve(read, date=copied_day), state, time)
        for span in filter(None, [_marked(edit, messages), Span.whole(edit.value or "")]):
            ends = range_ends(self.known.with_earliest(slot), read, span, held, time)
            if ends and (span.words == edit.value or slot.agrees(ends[0].value, [read.value])):
                return admit(slot, ends[0], state, time, upper=ends[1])
        return self.lookup.admit(slot, read, state, time)

    def _read(self, slot: Slot, edit: Edit, messages: Sequence[Message], held: str | None) -> Edit | Rejection:
        """The edit with its value read as its slot's kind. Words that it only quotes are read where they stand."""
        if edit.value is None or edit.value == DONTCARE or slot.kind == "text":
            return edit
        if not slot.allows(edit.value) and self.known.allows(slot, edit.value):  # a training label
            return edit
        marked = _marked(edit, messages)
        if marked is None or marked.words != edit.value:
            value = self.known.write(slot, edit.value, held=held)
            if value is None:
                return Rejection.of(slot, edit.value, edit.evidence, edit.source)
            return attrs.evolve(edit, value=value)
        read = self.known.read(slot, marked, held)
        evidence = attrs.evolve(edit.evidence or Evidence(), start=read.start, end=read.end)
        if read.value is None:
            return Rejection(slot.id, marked.text[read.start : read.end], read.reason, evidence, edit.source)
        return attrs.evolve(edit, value=read.value, evidence=evidence)

    def _with_number_said(self, edit: Edit, messages: Sequence[Message], user_message: int) -> Edit:
        """Asked for 9 stars, a model that chooses from a list picks some other number. Put the one said back."""
        slot, number = self.schema[edit.slot], parse_number(edit.value or "")
        if slot.kind not in ("category", "number") or number is None or not slot.listed(number):
            return edit
        if edit.op != "set" or (slot.kind == "number" and edit.evidence is not None):
            return edit
        # A category keeps nothing of a number that it rejected, so the model may guess again in a later turn.
        searched = _MESSAGES_SEARCHED if slot.kind == "category" else 1
        for index in itertools.islice(range(user_message, -1, -1), searched):
            said = messages[index]
            if _says(said.text, number):
                break
            counts = counts_said(slot, said.text) if said.role == "user" else []
            if len(counts) == 1 and (slot.kind == "number" or not slot.allows(str(counts[0].value))):
                evidence = Evidence(message=index, start=counts[0].start, end=counts[0].end)
                return attrs.evolve(edit, value=said.text[counts[0].start : counts[0].end], evidence=evidence)
        return edit

    def _with_whole_range(self, edit: Edit, messages: Sequence[Message], user_message: int) -> Edit:
        """A model may mark one end of `7-9pm`. If no other slot could take the other end, the range is meant."""
        slot, marked = self.schema[edit.slot], _marked(edit, messages)
        if slot.kind != "time" or slot.compare != "equal" or edit.op != "set" or marked is None:
            return edit
        has_partner = any(
            other.kind == "time" and other.domain == slot.domain for other in self.schema if other != slot
        )
        is_the_users = edit.evidence is not None and edit.evidence.message == user_message
        if has_partner or not is_the_users or not (whole := whole_range(marked)):
            return edit
        return attrs.evolve(
            edit, value=whole.words, evidence=Evidence(message=user_message, start=whole.start, end=whole.end)
        )

    def _moved_times(self, state: State, messages: Sequence[Message], user_message: int) -> Iterator[Edit]:
        """`In the evening`, as a message of its own, moves the time that the user's last message gave."""
        text = messages[user_message].text
        for slot in self.schema:
            held = state.get(slot.id, "")
            moved = dayparts.by_answer(held, text) if held and slot.kind == "time" else None
            if moved is None or slot.agrees(str(moved), [held]):
                continue
            last = next((messages[n].text for n in range(user_message - 1, -1, -1) if messages[n].role == "user"), "")
            if any(words_of(last).find(slot, slot.key(time)) for time in (held, str(moved))):
                yield Edit(slot.id, "set", str(moved), evidence=Evidence(message=user_message, start=0, end=len(text)))


def _marked(edit: Edit, messages: Sequence[Message]) -> Span | None:
    """The span of an edit's evidence, if that is some characters of a message."""
    evidence = edit.evidence
    if evidence is None or evidence.message is None or evidence.start is None or evidence.end is None:
        return None
    return Span(messages[evidence.message].text, evidence.start, evidence.end, said_before(messages, evidence.message))


def _says(text: str, number: str) -> bool:
    """Whether a text has the number, and not only as a part of another."""
    words = words_of(text)
    spans = (Span(text, *words.characters(run)) for run in words.find(_COUNT, _COUNT.key(number)))
    return any(_COUNT.agrees(_COUNT.read(span).value, [number]) for span in spans)
