"""Other words for the same conversations: swapped values, lower case and slips of the finger."""

import random
import re
import string
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping

import attrs

from turnstate_augment.written.business import Business, Change, Conversation, Field

_CALENDAR_WORD = re.compile(
    r"(?i)(?P<day>\b(?:mon|tues|wednes|thurs|fri|satur|sun)day\b)"
    r"|(?P<month>\b(?:january|february|march|april|may|june|july|august|september|october|november|december)\b)"
    r"|(?P<ordinal>\d+(?:st|nd|rd|th))|(?P<digits>\d+)"
)
_PERSON = re.compile(r"[^\W\d_]+(?:[ '-][^\W\d_]+){0,2}")


class ValuePool:
    """The values of a corpus, grouped so that one can stand in for any other of its group."""

    def __init__(self, businesses: Iterable[Business]) -> None:
        groups: dict[Hashable, set[str]] = defaultdict(set)
        self._people: set[str] = set()
        for business in businesses:
            for line in (line for conversation in business.conversations for line in conversation):
                for change in line.changes:
                    field = business.fields.get(change.slot)
                    if not field or not change.words or field.kind == "category":
                        continue
                    if "name" in line.kinds and "name" in field.name.lower() and _PERSON.fullmatch(change.words):
                        self._people.add(change.words)
                    groups[self._group(field, change.words)].add(change.words)
        self._groups = {group: sorted(values) for group, values in groups.items()}

    def _group(self, field: Field, words: str) -> Hashable:
        if field.kind != "text":
            return field.kind, _CALENDAR_WORD.sub(lambda found: str(found.lastgroup), words.lower())
        if words in self._people:
            return "person", words.count(" ")
        shape = _CALENDAR_WORD.sub(lambda found: str(found.lastgroup), words.lower())
        return field.name, field.description, shape if _CALENDAR_WORD.search(words) and len(words) < 20 else ""

    def other(self, field: Field, words: str, chance: random.Random) -> str:
        """A value that could have been said in place of this one."""
        if field.kind == "text" and len(re.findall(r"\d", words)) >= 4 and ":" not in words:
            return re.sub(r"\d|\b[A-Z]{1,3}(?![a-z])", lambda found: _scrambled(found[0], chance), words)
        return chance.choice(self._groups.get(self._group(field, words), [words]))


def _scrambled(characters: str, chance: random.Random) -> str:
    return "".join(chance.choices(string.digits if characters.isdigit() else string.ascii_uppercase, k=len(characters)))


def with_other_values(
    conversation: Conversation, fields: Mapping[str, Field], pool: ValuePool, chance: random.Random
) -> Conversation:
    """Replace about half of the values, in every message and label. One that overlaps another is left alone."""
    changes = [change for line in conversation for change in line.changes if change.words]
    every_value = {words.lower() for change in changes for words in (change.words, *change.other_words)}
    listed = {value.lower() for field in fields.values() for value in field.values}
    said = " ".join(line.text for line in conversation).lower()
    swaps: dict[str, str] = {}
    for change in changes:
        field, old = fields[change.slot], change.words.lower()
        overlaps = any(old != other and (old in other or other in old) for other in every_value)
        is_fixed = field.kind == "category" or old in listed or len(old) < 2 or change.other_words
        if is_fixed or overlaps or (field.kind == "number" and not old.isdigit()) or chance.random() < 0.5:
            continue
        new = pool.other(field, change.words, chance)
        if new.lower() not in said and new not in swaps.values() and not _is_said_in_part(old, said):
            swaps.setdefault(old, new)
    if not swaps:
        return conversation

    pattern = re.compile("|".join(rf"(?<![\w:.,]){re.escape(old)}(?!\w|[:.,]\d)" for old in swaps), re.IGNORECASE)
    found = {match[0].lower() for line in conversation for match in pattern.finditer(line.text)}

    def relabel(change: Change) -> Change:
        new = swaps.get(change.words.lower()) if change.words.lower() in found else None
        return attrs.evolve(change, words=new, value=new) if new else change

    return tuple(
        attrs.evolve(
            line,
            text=pattern.sub(lambda match: swaps.get(match[0].lower(), match[0]), line.text),
            changes=tuple(map(relabel, line.changes)),
        )
        for line in conversation
    )


def _is_said_in_part(value: str, said: str) -> bool:
    """Whether one of the value's words also stands alone, as in "Leeds Central" and "Central, then"."""
    rest = said.replace(value, " ")
    return " " in value and any(len(word) > 3 and word in rest for word in value.split())


def as_typed(conversation: Conversation, fields: Mapping[str, Field], chance: random.Random) -> Conversation:
    """The user's messages in lower case, perhaps without closing marks, or with slips in words that are not copied."""
    lower, bare, slips = (chance.random() < share for share in (0.2, 0.2, 0.15))
    changes = [change for line in conversation for change in line.changes]
    values = " ".join(change.words for change in changes).lower()
    copied = " ".join(change.words for change in changes if fields[change.slot].kind != "category").lower()

    def slip(word: re.Match[str]) -> str:
        is_listed = len(word[0]) > 4 and word[0].lower() in values
        share = 0 if word[0].lower() in copied else 0.35 if is_listed else 0.08
        return _mistyped(word[0], chance) if chance.random() < share else word[0]

    def typed(text: str) -> str:
        text = text.lower() if lower else text
        text = text.rstrip(".!?") or text if bare else text
        return re.sub(r"[A-Za-z]{4,}", slip, text) if slips else text

    return tuple(attrs.evolve(line, text=typed(line.text)) if line.role == "user" else line for line in conversation)


def _mistyped(word: str, chance: random.Random) -> str:
    """The word with one letter dropped, doubled, changed round with the next, or taken for a vowel."""
    place = chance.randrange(1, len(word) - 1)
    letter, following = word[place], word[place + 1]
    slips = [following, 2 * letter + following, following + letter, chance.choice("aeiou") + following]
    return word[:place] + chance.choice(slips if letter in "aeiou" else slips[:-1]) + word[place + 2 :]
