"""Which slots there are, what they mean and which values they take."""

import functools
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any, Literal

import attrs

from turnstate import limits
from turnstate.data.bounds import as_bound, check_bounds, why_out_of_bounds
from turnstate.data.intent import Intent
from turnstate.errors import TurnstateError, did_you_mean, raise_all
from turnstate.support.pausing import pause
from turnstate.support.structure import structure, unstructure
from turnstate.values.amounts import read_number
from turnstate.values.dates import date_key, resolve_date
from turnstate.values.days import read_date, speaks_of_a_date
from turnstate.values.numbers import parse_number
from turnstate.values.sameness import DONTCARE, INDIFFERENT, squash, truth_of, value_key
from turnstate.values.spans import ReadValue, Span
from turnstate.values.times import TimeHints, parse_time, read_time

Kind = Literal["category", "time", "date", "number", "text"]

_VALUES_SHOWN = 12
_FLAGS = ("many", "required", "integer")


@attrs.frozen(kw_only=True)
class Slot:
    """One thing that a user can ask for. Its id is `domain-name`."""

    id: str
    description: str = ""
    kind: Kind = "text"
    values: tuple[str, ...] = ()
    """All the values of a category. For other kinds, common values that may be meant without being said."""
    spelling: Literal["labels", "said", "normalised", "database"] = "labels"
    earliest: str | None = None
    """For a time: `7:30` means the evening if the morning would be before this, and else the morning."""
    column: str | None = None
    """The database column, if it is not named like the slot."""
    compare: Literal["equal", "at-least", "at-most"] = "equal"
    """How a row's cell must stand to the slot's value for the row to match."""
    identifies: bool = False
    """Whether the value names one row of the domain's table."""
    public: bool = False
    """Whether the values are public names, such as those of venues or stations, and so may take their usual form."""
    many: bool = False
    """Whether it holds a list of values."""
    required: bool = False
    """Whether every intent that takes the slot needs it filled. If none takes it, it is always needed."""
    min: Any = attrs.field(default=None, converter=as_bound)
    """The lowest value allowed: a number, a time as `HH:MM`, or a date as `YYYY-MM-DD` or `today`."""
    max: Any = attrs.field(default=None, converter=as_bound)
    """The highest value allowed, written like `min`."""
    pattern: str | None = None
    """A regular expression that the whole of a value must match."""
    integer: bool = False
    """Whether a number must be whole."""

    def __attrs_post_init__(self) -> None:
        if self.kind == "category" and not self.values:
            raise ValueError("a category needs a list of values")
        if self.earliest and parse_time(self.earliest) != self.earliest:
            raise ValueError(f"earliest must be a time as HH:MM, not {self.earliest!r}")
        if self.compare != "equal" and self.kind not in ("time", "number"):
            raise ValueError(f"only a time or a number can compare as {self.compare!r}")
        if self.integer and self.kind != "number":
            raise ValueError("only a number can be an integer")
        check_bounds(self.kind, self.min, self.max)
        if self.pattern is not None:
            check_pattern(self.pattern)

    @property
    def domain(self) -> str:
        """The part of the id before the first hyphen; empty if it has none."""
        return self.id.partition("-")[0] if "-" in self.id else ""

    @property
    def name(self) -> str:
        return self.id.split("-", 1)[-1]

    @property
    def is_ordered(self) -> bool:
        """Whether its values can be the ends of a range: times, dates and numbers, listed or not."""
        return all(map(parse_number, self.values)) if self.kind == "category" else self.kind != "text"

    def column_in(self, columns: Iterable[str]) -> str | None:
        """The database column named like the slot or its id, whatever its case, spaces and punctuation."""
        names = list(columns)
        if self.column in names:
            return self.column
        by_squashed_name = {squash(column): column for column in reversed(names)}
        wanted = [self.column] if self.column else [self.name, self.id]
        return next((by_squashed_name[key] for key in map(squash, wanted) if key in by_squashed_name), None)

    def normalise(self, value: str) -> str | None:
        """A time as `19:30` and a number in digits, or None if the value is neither. Other kinds are unchanged."""
        if self.kind == "time":
            return parse_time(value, self.earliest)
        return parse_number(value) if self.kind == "number" else value

    @property
    def about(self) -> str:
        """The slot's name and description, as one text."""
        return f"{self.name.replace('_', ' ')}: {self.description}"

    def read(self, span: Span, held: str | None = None) -> ReadValue:
        """The value that some words of a message give the slot, or why they give none. `held` is its present value.

        Times and numbers come in normal form, a category's values as listed, and dates and text as said.
        """
        words = " ".join(span.words.split())
        if self.kind == "text":
            return ReadValue(words, span.start, span.end)
        if self.kind == "category":
            return self._read_category(span)
        if self.kind == "time":
            hints = TimeHints(
                about=self.about,
                subject=self.domain,
                earliest=self.earliest,
                allows=lambda time: not self.why_forbidden(time),
                held=held,
                is_lower_limit=self.compare == "at-least",
            )
            reading = read_time(span, hints)
        else:
            reading = read_number(span, self.about) if self.kind == "number" else read_date(span)
        if reading.value is None and (self.kind == "date" or self.normalise(words) is None):
            listed = self.listed(words)  # such as "asap"
            return ReadValue(listed, span.start, span.end) if listed else reading
        return reading

    def _read_category(self, span: Span) -> ReadValue:
        """A list of numbers is read as numbers, so that the `2` of `2.5` or `twenty two` is not taken for one."""
        found = ReadValue(span.words.strip(), span.start, span.end)
        if all(map(parse_number, self.values)) and (number := read_number(span, self.about)).value:
            listed = next((value for value in self.values if parse_number(value) == number.value), None)
            found = attrs.evolve(number, value=listed or number.value)
        said = found.value or ""
        digits = parse_number(said)
        if listed := (said and self.listed(said)) or self.answer(truth_of(said)) or (digits and self.listed(digits)):
            return attrs.evolve(found, value=listed)
        shown = ", ".join(self.values[:_VALUES_SHOWN]) + (", ..." if len(self.values) > _VALUES_SHOWN else "")
        return attrs.evolve(found, value=None, reason=f"not one of {shown}")

    def standard_form(self, value: str) -> str:
        """A category's value as it is listed, and any way of writing `dontcare` as that. Others are unchanged."""
        if self.kind == "category":
            value = self.read(Span.whole(value)).value or value
        return DONTCARE if squash(value) in INDIFFERENT and value not in self.values else value

    def resolve(self, value: str, time: datetime | None = None) -> str | None:
        """For a date, the day that the words name when said at `time`, as ISO 8601; None if they name no one day."""
        if self.kind != "date" or value == DONTCARE:
            return None
        return resolve_date(value, time.date() if time else None)

    def allows(self, value: str) -> bool:
        """Whether the value is listed, is `dontcare`, or is of the slot's kind."""
        if self.kind == "text" or value == DONTCARE or value in self.values:
            return True
        if self.kind == "category":
            return self.listed(value) is not None
        fits = speaks_of_a_date(value) if self.kind == "date" else self.normalise(value) is not None
        return fits or self.listed(value) is not None

    def fits_pattern(self, value: str) -> bool:
        """Whether the whole value matches the slot's pattern, if it has one."""
        return self.pattern is None or re.fullmatch(self.pattern, value) is not None

    def why_forbidden(self, value: str, time: datetime | None = None, day: str | None = None) -> str:
        """Why the slot's `min`, `max`, `pattern` or `integer` forbids a value of its kind; empty if none does.

        For a date, `time` is when it was said and `day` is the day that it names, if that is known.
        """
        if value == DONTCARE:
            return ""
        if not self.fits_pattern(value):
            return f"not of the form {self.pattern}"
        if self.integer and "." in (parse_number(value) or ""):
            return "not a whole number"
        if self.min is None and self.max is None:
            return ""
        normal = self.key(value) if self.kind == "time" else day or value
        return why_out_of_bounds(self.kind, normal, self.min, self.max, time.date() if time else None)

    def key(self, value: str) -> str:
        """What two spellings of one value have in common."""
        if self.kind == "date":
            return date_key(value) or value_key(value)
        if self.kind == "time" and parse_time(value) == value:  # `earliest` does not move a time in normal form
            return value
        normal = self.normalise(value) if self.kind in ("time", "number") else None
        if normal and "." in normal:
            return normal.rstrip("0")  # 12.50 is 12.5
        return normal or value_key(value)

    def agrees(self, value: str | None, right: Sequence[str] | None) -> bool:
        """Whether a value is among the right ones. None stands for an empty slot, on either side."""
        return not right if value is None else self.key(value) in map(self.key, right or ())

    def answer(self, truth: bool | None) -> str | None:
        """The listed value that means yes (`yes` or `true`) or no, if there is one."""
        if truth is None:
            return None
        return next((value for value in self.values if truth_of(value) is truth), None)

    def listed(self, value: str) -> str | None:
        """The listed value that `value` spells, if any. One with the very same spelling comes first."""
        if value in self.values:
            return value
        key = self.key(value)
        return next((listed for listed in self.values if self.key(listed) == key), None)


def check_pattern(pattern: str) -> None:
    """Raise ValueError unless the text is a regular expression within the limit. Compiling one can take long."""
    if len(pattern) > limits.PATTERN_CHARACTERS:
        raise ValueError(f"pattern has {len(pattern):,} characters; the limit is {limits.PATTERN_CHARACTERS:,}")
    pause()
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"pattern is not a regular expression: {error}") from None


def _in_order(slots: Iterable[Slot]) -> tuple[Slot, ...]:
    return tuple(slots)


def _intents_in_order(intents: Iterable[Intent]) -> tuple[Intent, ...]:
    return tuple(intents)


@attrs.frozen(slots=False, cache_hash=True)
class Schema:
    """The slots of a tracker, in order, and the intents that take them."""

    slots: tuple[Slot, ...] = attrs.field(converter=_in_order)
    intents: tuple[Intent, ...] = attrs.field(default=(), converter=_intents_in_order)

    def __attrs_post_init__(self) -> None:
        if not self.slots:
            raise TurnstateError("a schema needs at least one slot")
        uses = Counter(squash(slot.id) for slot in self.slots)
        raise_all(f"slot {slot.id!r} is defined more than once" for slot in self.slots if uses[squash(slot.id)] > 1)
        raise_all(self._faults_of_intents())

    def _faults_of_intents(self) -> Iterator[str]:
        for name, count in Counter(intent.name for intent in self.intents).items():
            if count > 1:
                yield f"intent {name!r} is defined more than once"
        for intent in self.intents:
            for slot in dict.fromkeys((*intent.slots, *intent.required)):
                if slot not in self._by_id:
                    yield f"intent {intent.name!r}: unknown slot {slot!r}{did_you_mean(slot, self._by_id)}"
                elif slot not in intent.slots:
                    yield f"intent {intent.name!r}: {slot!r} is required, but is not among its slots"

    @functools.cached_property
    def _by_id(self) -> dict[str, Slot]:
        return {slot.id: slot for slot in self.slots}

    @functools.cached_property
    def numbers(self) -> dict[str, int]:
        """The place of each slot in `slots`, by its id."""
        return {slot.id: number for number, slot in enumerate(self.slots)}

    @functools.cached_property
    def kinds(self) -> frozenset[str]:
        """The kinds that its slots have."""
        return frozenset(slot.kind for slot in self.slots)

    @functools.cached_property
    def _intents_by_name(self) -> dict[str, Intent]:
        return {intent.name: intent for intent in self.intents}

    @functools.cached_property
    def _by_key(self) -> dict[str, Slot]:
        return {squash(slot.id): slot for slot in self.slots}

    def __iter__(self) -> Iterator[Slot]:
        return iter(self.slots)

    def __len__(self) -> int:
        return len(self.slots)

    def __contains__(self, name: str) -> bool:
        return name in self._by_id or squash(name) in self._by_key

    def __getitem__(self, name: str) -> Slot:
        """The slot with this id, whatever its case, spaces and punctuation."""
        if slot := self._by_id.get(name) or self._by_key.get(squash(name)):
            return slot
        raise TurnstateError(f"unknown slot {name!r}{did_you_mean(name, self._by_id)}")

    def within(self, domains: Collection[str]) -> "Schema":
        """The slots of these domains, and the intents that take no others."""
        slots = {slot.id: slot for slot in self if slot.domain in domains}

        def belongs(intent: Intent) -> bool:
            if intent.slots:
                return all(name in slots for name in intent.slots)
            return intent.name.partition("-")[0] in domains

        return Schema(tuple(slots.values()), tuple(filter(belongs, self.intents)))

    def intent(self, name: str) -> Intent:
        """The intent with this name."""
        by_name = self._intents_by_name
        if name not in by_name:
            raise TurnstateError(f"unknown intent {name!r}{did_you_mean(name, by_name)}")
        return by_name[name]

    def required(self, intent: str | None) -> tuple[str, ...]:
        """The ids of the slots that must be filled while an intent, or none, is pursued, in the schema's order."""
        pursued = Intent(name="", slots=()) if intent is None else self.intent(intent)
        of_others = {slot for other in self.intents for slot in other.slots}.difference(pursued.slots)
        return tuple(
            slot.id for slot in self if slot.id in pursued.required or (slot.required and slot.id not in of_others)
        )

    @classmethod
    def from_dict(cls, document: object) -> "Schema":
        """Build a schema from a parsed schema file, which has `[slots.ID]` and `[intents.NAME]` tables."""
        tables = structure(document, _SchemaFile)
        with_ids = {name: {**table, "id": name} for name, table in tables.slots.items()}
        with_names = {name: {**table, "name": name} for name, table in tables.intents.items()}
        slots = structure(with_ids, dict[str, Slot], "slots")
        return cls(slots.values(), structure(with_names, dict[str, Intent], "intents").values())

    def to_dict(self) -> dict[str, Any]:
        """The tables that `from_dict` reads. `many`, `required`, `integer` and `intents` appear only if set."""
        slots = {}
        for slot in self.slots:
            table = unstructure(slot)
            slots[table.pop("id")] = {key: value for key, value in table.items() if value or key not in _FLAGS}
        intents = {table.pop("name"): table for table in map(unstructure, self.intents)}
        return {"slots": slots, "intents": intents} if intents else {"slots": slots}


@attrs.frozen
class _SchemaFile:
    slots: dict[str, dict[str, Any]]
    intents: dict[str, dict[str, Any]] = attrs.field(factory=dict)
