"""The last turns of one dialogue, as the extractor remembers them, and the states that they were read on."""

import functools
from collections.abc import Mapping, Sequence

import attrs

from turnstate import Evidence, Schema, Slot
from turnstate.kit import DONTCARE, KnownValues, Turn, Wish
from turnstate_anyschema.inputs import WINDOW, History, HistoryInput
from turnstate_anyschema.outline import Outline
from turnstate_anyschema.past import Past
from turnstate_anyschema.tokens import TurnTokens


@attrs.frozen(eq=False)
class ReadTurn:
    """A turn that the encoder has read. It is never read again."""

    turn: Turn
    tokens: TurnTokens
    encoded: HistoryInput
    """As a batch of one."""
    wishes: Mapping[str, Wish]
    intent: str | None
    """The state before the turn."""
    _wordings: dict[tuple[str, str], list[str]] = attrs.field(factory=dict, init=False)

    def wordings(self, slot: Slot, value: str, known: KnownValues) -> list[str]:
        """How the turn's last message that gives a value words it, the longest first."""
        if (slot.id, value) not in self._wordings:
            self._wordings[slot.id, value] = self._search(slot, value, known)
        return self._wordings[slot.id, value]

    def _search(self, slot: Slot, value: str, known: KnownValues) -> list[str]:
        if slot.kind in ("text", "date") and self.tokens.find(value):
            return [value]
        for said in reversed(self.turn.utterances):
            if wordings := known.wordings(slot, value, said.text):
                return wordings
        return []


class Window:
    """Some remembered turns, followed by new ones."""

    def __init__(self, remembered: Sequence[ReadTurn], new: Sequence[ReadTurn]) -> None:
        self.turns = [*remembered, *new]
        self.new = range(len(remembered), len(self.turns))
        self.history = History([each.tokens for each in self.turns])

    def remembered(self) -> tuple[ReadTurn, ...]:
        """The turns that a later one can read."""
        return tuple(self.turns[1 - WINDOW :])

    def in_reach(self, number: int) -> Sequence[ReadTurn]:
        """The turns that one turn's queries can read, from the earliest to itself."""
        return self.turns[max(0, number - WINDOW + 1) : number + 1]

    def past(self, number: int, outline: Outline, schema: Schema, known: KnownValues) -> Past:
        """The state before a turn, in the conversation's own words, with what the turns in reach did to it."""
        in_reach = self.in_reach(number)
        past = Past(turn=number - len(in_reach) + 1, wishes=_numbered(in_reach[0].wishes, outline))
        for later in in_reach[1:]:
            past = past.followed_by(_numbered(later.wishes, outline), None)

        def as_said(slot: int, value: str) -> str:
            return next(iter(self.wordings(number, schema.slots[slot], value, known)), value)

        return attrs.evolve(
            past,
            wishes={slot: wish.respelt(functools.partial(as_said, slot)) for slot, wish in past.wishes.items()},
            former={slot: tuple(as_said(slot, value) for value in values) for slot, values in past.former.items()},
            intent=outline.intent_numbers.get(in_reach[-1].intent or ""),
        )

    def wordings(self, number: int, slot: Slot, value: str, known: KnownValues) -> list[str]:
        """How the latest message in reach that gives a value words it: `half seven` for `19:30`."""
        if slot.kind == "category" or value == DONTCARE:
            return []
        by_turn = (read.wordings(slot, value, known) for read in reversed(self.in_reach(number)))
        return next(filter(None, by_turn), [])

    def evidence(self, first: int, last: int) -> Evidence | None:
        """The characters of these tokens, and of the rest of their words. None for [CLS] and [SEP]."""
        number = self.history.turn_of[first]
        read, offset = self.turns[number], self.history.starts[number]
        first, last = first - offset, last - offset
        if read.tokens.places[first] is None:
            return None
        while not read.tokens.can_start[first] and read.tokens.places[first - 1]:
            first -= 1
        while not read.tokens.can_end[last] and read.tokens.places[last + 1]:
            last += 1
        message, start, end = read.tokens.characters(first, last)
        # The tokens have an empty message where the assistant said nothing, so messages are counted from the last.
        return Evidence(message=read.turn.utterances[message - len(read.tokens.messages)].message, start=start, end=end)


def _numbered(wishes: Mapping[str, Wish], outline: Outline) -> dict[int, Wish]:
    return {outline.slot_numbers[slot]: wish for slot, wish in wishes.items() if slot in outline.slot_numbers}


def history_input(windows: Sequence[Window]) -> HistoryInput:
    """The windows' turns end to end, padded into one batch."""
    by_window = [HistoryInput.end_to_end([read.encoded for read in window.turns]) for window in windows]
    return HistoryInput.batch_of(by_window)
