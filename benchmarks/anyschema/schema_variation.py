"""Other schemas for the same conversations, so that a model must read a slot's text and cannot learn it by heart."""

import random
import re
from collections.abc import Callable, Iterator, Mapping, Sequence

import attrs

from turnstate_augment.written.business import Business, Change, Field
from turnstate_augment.written.checks import mentions

_BOOLEANS = (("yes", "no"), ("true", "false"), ("True", "False"), ("Yes", "No"))
_LISTED = 0.12
_BLANK_NAMES = ("field", "slot", "param", "x", "arg", "input", "value", "q")


def changes_of(business: Business) -> Iterator[Change]:
    return (change for conversation in business.conversations for line in conversation for change in line.changes)


def relabelled(business: Business, relabel: Callable[[Change], Change | None]) -> Business:
    """The business with each change replaced, or dropped where `relabel` gives None."""
    conversations = tuple(
        tuple(attrs.evolve(line, changes=tuple(filter(None, map(relabel, line.changes)))) for line in conversation)
        for conversation in business.conversations
    )
    return attrs.evolve(business, conversations=conversations)


def reworded(business: Business, names: Mapping[str, str], descriptions: Mapping[str, str]) -> Business:
    """Slots and intents under other names and descriptions. Both mappings go by the old names."""

    def name(old: str) -> str:
        return names.get(old, old)

    fields = [
        attrs.evolve(field, name=name(old), description=descriptions.get(old, field.description))
        for old, field in business.fields.items()
    ]
    intents = [
        attrs.evolve(
            intent,
            name=name(old),
            description=descriptions.get(old, intent.description),
            slots=tuple(map(name, intent.slots)),
            required=tuple(map(name, intent.required)),
        )
        for old, intent in business.intents.items()
    ]
    if len({field.name for field in fields}) < len(fields) or len({each.name for each in intents}) < len(intents):
        return business
    renamed = relabelled(business, lambda change: attrs.evolve(change, slot=name(change.slot)))
    conversations = tuple(
        tuple(attrs.evolve(line, intent=line.intent and name(line.intent)) for line in conversation)
        for conversation in renamed.conversations
    )
    return attrs.evolve(
        business,
        fields={field.name: field for field in fields},
        intents={intent.name: intent for intent in intents},
        conversations=conversations,
    )


def terser(business: Business, chance: random.Random) -> Business:
    """Some slots lose their description, and some their name. A name that says nothing keeps its description."""
    names, descriptions = {}, {}
    without_description, without_name = chance.choice([(0, 0), (0.15, 0.1), (0.15, 0.1), (0.9, 0), (0, 0.6)])
    blank = chance.choice(_BLANK_NAMES)
    without_domain = len({name.rpartition("-")[0] for name in business.fields}) == 1 and chance.random() < 0.6
    for number, field in enumerate(business.fields.values(), chance.randrange(4)):
        domain, hyphen, own_name = field.name.rpartition("-")
        name_words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]{3,}", own_name)]
        name_tells = any(word[:4] in field.description.lower() for word in name_words)
        prefix = "" if without_domain else domain + hyphen
        names[field.name] = prefix + own_name
        if name_tells and chance.random() < without_description:
            descriptions[field.name] = ""
        elif len(field.description.split()) >= 4 and chance.random() < without_name:
            names[field.name] = f"{prefix}{blank}_{number}"
    return reworded(business, names, descriptions)


def with_other_slots(business: Business, strangers: Sequence[Field], chance: random.Random) -> Business:
    """Drop slots that stay empty and a few that do not, add other businesses' categories, and perhaps drop intents."""
    used = {change.slot for change in changes_of(business)}
    keep_idle = chance.choice([0.3, 0.6, 1.0])
    kept = {
        name: field
        for name, field in business.fields.items()
        if chance.random() < (0.94 if name in used else keep_idle)
    }
    fields = kept or dict(business.fields)
    business = relabelled(business, lambda change: change if change.slot in fields else None)

    said = " ".join(line.text for conversation in business.conversations for line in conversation).lower()
    for stranger in chance.sample(strangers, min(len(strangers), chance.choice([0, 0, 1, 2]))):
        words = re.findall(r"[a-z]{3,}", " ".join([stranger.name, *stranger.values]).lower())
        if stranger.name not in fields and not any(word in said for word in words):
            fields[stranger.name] = stranger
    intents = business.intents if chance.random() < 0.8 else {}
    return attrs.evolve(business, fields=fields, intents=intents)


def with_other_kinds(business: Business, chance: random.Random) -> Business:
    """Slots as another builder would declare them: a list left open or closed, a date as text, `true` for `yes`."""
    fields, respelt = {}, {}
    for name, field in business.fields.items():
        changes = [change for change in changes_of(business) if change.slot == name and change.words]
        lowered = sorted(value.lower() for value in field.values)
        if lowered in (["no", "yes"], ["false", "true"]):
            yes, no = chance.choice(_BOOLEANS)
            respelt[name] = {value: yes if value.lower() in ("yes", "true") else no for value in field.values}
            field = attrs.evolve(field, values=(yes, no))
        elif chance.random() < 0.15:
            field = _other_kind(field, changes, business)
        elif chance.random() < _LISTED and (listed := _as_listed(field, changes, chance)):
            respelt[name] = listed
            field = attrs.evolve(field, kind="category", values=tuple(dict.fromkeys(listed.values())))
        fields[name] = field

    def respell(change: Change) -> Change:
        value = respelt.get(change.slot, {}).get(change.value)
        return attrs.evolve(change, words=value, value=value) if value else change

    return attrs.evolve(relabelled(business, respell), fields=fields)


def _other_kind(field: Field, changes: Sequence[Change], business: Business) -> Field:
    if field.kind == "category":
        if all(value.isdigit() for value in field.values):
            return field
        return attrs.evolve(field, kind="text", values=()) if _always_said(field.name, business) else field
    if field.kind in ("date", "time"):
        has_range = any(change.operation in ("min", "max") for change in changes)
        return field if has_range else attrs.evolve(field, kind="text")
    if field.kind == "text" and (kind := re.search(r"(?:^|[-_])(date|time)(?:_|$)", field.name)):
        return attrs.evolve(field, kind=kind[1])
    return field


def _as_listed(field: Field, changes: Sequence[Change], chance: random.Random) -> dict[str, str]:
    """The listed value for each of an open slot's values, and a few more numbers. Empty if none would be listed."""
    values = sorted({change.value for change in changes})
    if field.values or not values or any(change.operation in ("min", "max") for change in changes):
        return {}
    if field.kind == "number" and all(value.isdigit() and int(value) < 200 for value in values):
        return {value: value for value in [*values, *map(str, chance.sample(range(1, 20), 3))]}
    words = [word for value in values for word in value.lower().split()]
    is_short = len(words) <= 3 * len(values) and not any(character.isdigit() for character in "".join(words))
    # Values that share a word may be one thing in two wordings.
    if field.kind == "text" and is_short and len(set(words)) == len(words) and len(values) > 2:
        return {value: value for value in values}
    return {}


def _always_said(slot: str, business: Business) -> bool:
    """Whether each of the slot's values is spelt out in the message that gives it, or the one before."""
    return all(
        any(mentions(change.words, near.text) for near in conversation[max(0, number - 1) : number + 1])
        for conversation in business.conversations
        for number, line in enumerate(conversation)
        for change in line.changes
        if change.slot == slot and change.words
    )
