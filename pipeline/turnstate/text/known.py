"""What the training labels teach about how values are spelt."""

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence

import attrs
from rapidfuzz.distance import OSA

from turnstate.data.dialogue import Dialogue
from turnstate.data.schema import Schema, Slot
from turnstate.text.mentions import closest_run, words_of
from turnstate.text.privacy import shareable_values
from turnstate.values.guesses import USUAL_HOURS
from turnstate.values.sameness import DONTCARE, squash, value_key
from turnstate.values.spans import ReadValue, Span
from turnstate.values.times import parse_time

VERY_COMMON = 100
"""A public value of this many dialogues, such as a main station, is what its near miss means."""

_LETTERS_FOR_A_SLIP = 9
_EARLY = re.compile(rf"0[1-{USUAL_HOURS[0] - 1}]:[0-5]\d")
_ON_THE_CLOCK = re.compile(r"\d:\d\d")

IsARow = Callable[[str], bool]
"""Whether a database has some words as a value of their own. If so, they never take another's usual form."""


@attrs.frozen(slots=False)
class KnownValues:
    """The values of the training labels, and other ways in which the training text says them."""

    counts: dict[str, dict[str, int]] = attrs.field(factory=dict)
    """For each slot, in how many dialogues each value was labelled."""
    aliases: dict[str, dict[str, str]] = attrs.field(factory=dict)
    """For each public slot, squashed mentions and the label that they stood for."""
    normalised: tuple[str, ...] = ()
    """The time and number slots whose labels are in normal form."""
    lower_case: bool = False

    @classmethod
    def learn(cls, dialogues: Sequence[Dialogue], schema: Schema) -> "KnownValues":
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        inexact: dict[str, Counter[str]] = defaultdict(Counter)
        for dialogue in dialogues:
            counted = set()
            for turn, name, value in dialogue.new_values():
                if value == DONTCARE or name not in schema or (name, value) in counted:
                    continue
                counted.add((name, value))
                counts[name][value] += 1
                if schema[name].kind == "text" and schema[name].public:
                    texts = [said.text for past in dialogue.turns[: turn + 1] for said in past.utterances]
                    if (run := _inexact_mention(value, texts)) is not None:
                        inexact[run][value] += 1
        numeric = [slot for slot in schema if slot.kind in ("time", "number")]
        return cls(
            counts={name: dict(values.most_common()) for name, values in counts.items()},
            aliases=_aliases(_telling(inexact, dialogues), counts, schema),
            normalised=tuple(slot.id for slot in numeric if _mostly_normal(slot, counts.get(slot.id, Counter()))),
            lower_case=bool(counts) and all(value == value.lower() for values in counts.values() for value in values),
        )

    def after(self, earlier: "KnownValues", schema: Schema) -> "KnownValues":
        """These values together with those that a parent model knew for the same slots."""
        counts = {slot.id: Counter(earlier.counts.get(slot.id)) + Counter(self.counts.get(slot.id)) for slot in schema}
        aliases = {slot.id: earlier.aliases.get(slot.id, {}) | self.aliases.get(slot.id, {}) for slot in schema}
        return attrs.evolve(self, counts={name: dict(values) for name, values in counts.items()}, aliases=aliases)

    def only_for(self, kept: Collection[str], schema: Schema) -> "KnownValues":
        """What is known of the slots with these ids. The schema's other slots have no labels to follow."""
        unlabelled = KnownValues.learn([], schema)
        normalised = [name for name in unlabelled.normalised if name not in kept or name in self.normalised]
        return KnownValues(
            counts={name: values for name, values in self.counts.items() if name in kept},
            aliases={name: aliases for name, aliases in self.aliases.items() if name in kept},
            normalised=tuple(normalised),
            lower_case=self.lower_case and all(slot.id in kept for slot in schema),
        )

    def shareable(self, schema: Schema, *, ranked: bool = False) -> "KnownValues":
        """These values without any that may be one customer's details. `ranked` is as for `shareable_values`."""
        counts = {slot.id: shareable_values(slot, self.counts.get(slot.id, {}), ranked=ranked) for slot in schema}
        aliases = {
            slot.id: {run: label for run, label in self.aliases.get(slot.id, {}).items() if label in counts[slot.id]}
            for slot in schema
            if slot.public
        }
        return attrs.evolve(self, counts=counts, aliases=aliases)

    @functools.cached_property
    def _labels(self) -> dict[str, dict[str, str]]:
        """For each slot, its labels by their keys. Of two that are the same value, the more frequent stays."""
        return {
            name: {value_key(value): value for value, _ in reversed(Counter(values).most_common())}
            for name, values in self.counts.items()
        }

    @functools.cached_property
    def _usual_forms(self) -> dict[str, dict[str, str]]:
        """For each slot, the aliases that are forms of their label. One that misspells it is never applied."""
        return {
            name: {run: label for run, label in aliases.items() if _is_form_of(run, label)}
            for name, aliases in self.aliases.items()
        }

    @functools.cached_property
    def _mentions(self) -> dict[tuple[str, str], list[str]]:
        mentions = defaultdict(list)
        for name, aliases in self.aliases.items():
            for run, label in aliases.items():
                mentions[name, value_key(label)].append(run)
        return dict(mentions)

    @functools.cached_property
    def _earliest(self) -> dict[str, str | None]:
        """For each slot, its first label among the morning's hours that a guess would take for the evening's."""
        return {name: min(filter(_EARLY.fullmatch, values), default=None) for name, values in self.counts.items()}

    def with_earliest(self, slot: Slot, written: str = "") -> Slot:
        """The slot with an `earliest` time in place of guesses, if its labels or a `written` value call for one.

        Labels do if they have early hours, as those of trains may. A value outside any message does if it has `H:MM`.
        """
        if slot.kind != "time" or slot.earliest:
            return slot
        earliest = "00:00" if _ON_THE_CLOCK.search(written) else self._earliest.get(slot.id)
        return attrs.evolve(slot, earliest=earliest) if earliest else slot

    def keys(self, slot: Slot, value: str) -> set[str]:
        """The keys of the mentions that stand for `value`."""
        has_aliases = slot.kind == "text" and slot.spelling == "labels"
        return {slot.key(value), *(self._mentions.get((slot.id, value_key(value)), ()) if has_aliases else ())}

    def wordings(self, slot: Slot, value: str, text: str) -> list[str]:
        """The ways in which a text says a value, the longest first."""
        words = words_of(text)
        said = {words.said(run) for key in self.keys(slot, value) for run in words.find(slot, key)}
        return sorted(said, key=lambda wording: (-len(wording), wording))

    def allows(self, slot: Slot, value: str) -> bool:
        """Whether a model may give the slot this value: the slot allows it, or a training label has it."""
        return slot.allows(value) or value_key(value) in self._labels.get(slot.id, ())

    def as_said(self, slot: Slot) -> bool:
        """Whether the slot is a time or a number that keeps the words said, and not their normal form."""
        normalised = slot.spelling == "normalised" or (slot.spelling == "labels" and slot.id in self.normalised)
        return slot.kind in ("time", "number") and not normalised

    def read(self, slot: Slot, span: Span, held: str | None = None, is_a_row: IsARow | None = None) -> ReadValue:
        """What `Slot.read` gives, with the value written as the slot's `spelling` asks."""
        reading = self.with_earliest(slot).read(span, held)
        words = " ".join(span.text[reading.start : reading.end].split())
        if reading.value is None:
            labelled = (
                (slot.kind == "date" or self.as_said(slot)) and not slot.allows(words) and self.allows(slot, words)
            )
            return ReadValue(words, reading.start, reading.end) if labelled else reading
        if self.as_said(slot) and slot.allows(words):
            return attrs.evolve(reading, value=words)
        if slot.kind == "text" and slot.spelling == "labels":
            return attrs.evolve(reading, value=self._as_labelled(slot, words, is_a_row))
        return reading

    def write(self, slot: Slot, said: str, earlier: tuple[str, ...] = (), held: str | None = None) -> str | None:
        """The value that words outside any message give the slot, or None if its kind or its list forbids them.

        `earlier` and `held` are as for a span. A time in normal form stays: there, `10:30` is the morning's.
        """
        if slot.kind == "time" and parse_time(said) == said:
            return said
        return self.read(self.with_earliest(slot, said), Span.whole(said, earlier), held).value

    def _as_labelled(self, slot: Slot, said: str, is_a_row: IsARow | None) -> str:
        """The spelling that the schema or the labels have for this very value, or a public name's usual form."""
        if listed := slot.listed(said):
            return listed
        key = value_key(said)
        usual = self._usual_form(slot, key) if slot.public else None
        if usual and not (is_a_row and is_a_row(said)):
            return usual
        return self._labels.get(slot.id, {}).get(key) or (said.lower() if self.lower_case else said)

    def _usual_form(self, slot: Slot, key: str) -> str | None:
        if usual := self._usual_forms.get(slot.id, {}).get(key):
            return usual
        if slot.identifies or self.counts.get(slot.id, {}).get(self._labels.get(slot.id, {}).get(key, ""), 0) > 2:
            return None
        common = [label for label, dialogues in self.counts.get(slot.id, {}).items() if dialogues >= VERY_COMMON]
        return next((label for label in common if _is_slip(key, value_key(label))), None)


def _is_form_of(run: str, label: str) -> bool:
    """Whether a squashed mention is some of the label's words in order, each with or without a final `s`.

    It has all of the label's numbers, and may write `street` as `st`.
    """

    def pattern(word: str) -> str:
        if not word.isalpha():
            return re.escape(word)
        return "(?:st(?:reet)?)?" if word == "street" else f"(?:{word.removesuffix('s') or word}s?)?"

    return re.fullmatch("".join(pattern(value_key(word)) for word in label.split()), run) is not None


def _is_slip(said: str, meant: str) -> bool:
    """Whether two long keys differ by one slip of the finger, which is not in the first letter or the last."""
    long_words = said.isalpha() and meant.isalpha() and len(meant) >= _LETTERS_FOR_A_SLIP
    return long_words and (said[0], said[-1]) == (meant[0], meant[-1]) and OSA.distance(said, meant) == 1


def _inexact_mention(value: str, texts: Sequence[str]) -> str | None:
    """The run of words that stands for a value which no run spells."""
    key = squash(value)
    if any(key in squash(text) and key in words_of(text).runs for text in reversed(texts)):
        return None
    return closest_run(value, map(words_of, texts))


def _mostly_normal(slot: Slot, values: Counter[str]) -> bool:
    return sum(count for value, count in values.items() if slot.normalise(value) == value) >= 0.9 * values.total()


def _telling(inexact: Mapping[str, Counter[str]], dialogues: Sequence[Dialogue]) -> dict[str, Counter[str]]:
    """Leave out mentions such as "a guest house", which are mostly said without the label following."""
    texts = [squash("".join(message.text for message in dialogue.messages)) for dialogue in dialogues]
    labelled = [{value for _, _, value in dialogue.new_values()} for dialogue in dialogues]
    kept = {}
    for run, labels in inexact.items():
        ((label, count),) = labels.most_common(1)
        if count >= 2:
            followed = [label in values for text, values in zip(texts, labelled, strict=True) if run in text]
            if sum(followed) >= 0.4 * len(followed):
                kept[run] = labels
    return kept


def _aliases(
    inexact: Mapping[str, Counter[str]], counts: Mapping[str, Counter[str]], schema: Schema
) -> dict[str, dict[str, str]]:
    """Keep a mention that stood for one label again and again, and more often than it was a label itself."""
    own: Counter[str] = Counter()
    for values in counts.values():
        for value, count in values.items():
            own[squash(value)] += count
    aliases: dict[str, dict[str, str]] = defaultdict(dict)
    for run, labels in sorted(inexact.items()):
        ((label, count),) = labels.most_common(1)
        if count >= 0.75 * (labels.total() + own[run]):
            for name, values in counts.items():
                if label in values and schema[name].kind == "text" and schema[name].public:
                    aliases[name][run] = label
    return dict(aliases)
