"""A schema as the network reads it: one query for each slot and each intent, and one for having no intent."""

import functools
import itertools
import re
from collections.abc import Sequence

import attrs

from turnstate.kit import Intent, Operation, parse_number, value_key

KINDS = ("category", "text", "date", "time", "number")

VALUE_OPERATIONS: tuple[Operation, ...] = ("set", "remove", "exclude", "min", "max")
"""What a turn can do with a value. On a slot that holds several, the first one adds."""

IMPLIED_NUMBERS = ("1", "2", "3", "4", "5", "6")
"""Every number slot lists these, since people mean them without saying them: "me and my dad"."""

_NAME_BREAK = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")


@attrs.frozen(kw_only=True, slots=False)
class SlotOutline:
    """All that the network is told of a slot."""

    name: str
    kind: str
    many: bool = False
    values: tuple[str, ...] = ()
    description: str = ""

    @functools.cached_property
    def listed(self) -> tuple[str, ...]:
        """The values that can be chosen without being copied."""
        return tuple(dict.fromkeys(self.values + IMPLIED_NUMBERS)) if self.kind == "number" else self.values

    @functools.cached_property
    def places_by_key(self) -> dict[str, int]:
        """The place in `listed` of each value's key."""
        return {self.key(value): place for place, value in enumerate(self.listed)}

    @property
    def domain(self) -> str:
        return self.name.partition("-")[0] if "-" in self.name else ""

    def key(self, value: str) -> str:
        """What two spellings of one of this slot's values have in common."""
        return _key(value, may_be_a_number=self.kind in ("number", "category"))

    def allows(self, operation: Operation) -> bool:
        if operation in ("min", "max"):
            return self.kind in ("date", "time", "number") and not self.many
        return self.many or operation != "remove"


@attrs.frozen(slots=False)
class Outline:
    """The slots and intents of a schema."""

    slots: tuple[SlotOutline, ...]
    intents: tuple[Intent, ...] = ()

    @functools.cached_property
    def query_texts(self) -> list[str]:
        """The slots' texts, the intents', and last that of having no intent."""
        described: Sequence[SlotOutline | Intent] = [*self.slots, *self.intents]
        return [*(_text(item.name, item.description) for item in described), "no request"]

    @functools.cached_property
    def value_texts(self) -> list[str]:
        """The listed values, slot after slot."""
        return [value.replace("_", " ") for slot in self.slots for value in slot.listed]

    @property
    def query_count(self) -> int:
        return len(self.slots) + len(self.intents) + 1

    @functools.cached_property
    def slot_numbers(self) -> dict[str, int]:
        return {slot.name: number for number, slot in enumerate(self.slots)}

    @functools.cached_property
    def intent_numbers(self) -> dict[str, int]:
        return {intent.name: number for number, intent in enumerate(self.intents)}

    @functools.cached_property
    def most_listed(self) -> int:
        return max(1, *(len(slot.listed) for slot in self.slots))

    @functools.cached_property
    def first_entries(self) -> list[int]:
        """Where each slot's values begin among `value_texts`, and last where they all end."""
        return [0, *itertools.accumulate(len(slot.listed) for slot in self.slots)]

    def takers(self, kind: str, value: str) -> list[int]:
        """The slots that could take over this value from a slot of this kind."""
        key = _key(value, may_be_a_number=True)
        open_kinds = KINDS if kind in ("text", "category") else (kind, "text")
        return [
            number
            for number, slot in enumerate(self.slots)
            if (key in slot.places_by_key if slot.kind == "category" else slot.kind in open_kinds)
        ]

    def place_in_list(self, slot: int, value: str) -> int | None:
        """Which of the slot's listed values this is, if any."""
        return self.slots[slot].places_by_key.get(self.slots[slot].key(value))


def _key(value: str, may_be_a_number: bool) -> str:
    return value_key((may_be_a_number and parse_number(value)) or value)


def _text(name: str, description: str) -> str:
    words = " ".join(_NAME_BREAK.sub(" ", name).split())
    return f"{words}: {description}" if description else words
