"""What a large schema costs. Its slots are those of many businesses of the written corpus's training split."""

import functools
import random
from collections.abc import Iterator

import attrs

from anyschema.labelled import dialogues_of, schema_of
from anyschema.mixture import WRITTEN
from timing.steps import follow, median_ratio, steps_of
from turnstate import Intent, Schema, Slot, Tracker
from turnstate_augment.written.business import Business
from turnstate_augment.written.notation import read_business

SMALL, LARGE = 30, 300


def _businesses() -> Iterator[Business]:
    paths = sorted((WRITTEN / "train").glob("*.conv"))
    return map(read_business, random.Random(0).sample(paths, len(paths)))


def joined_schema(size: int) -> tuple[Schema, list[Business]]:
    """A schema of this many slots, with each business as a domain, and the businesses that it has whole.

    A smaller one is the beginning of a larger.
    """
    slots: list[Slot] = []
    intents: list[Intent] = []
    whole = []
    for business in _businesses():
        own = _as_domain(schema_of(business), business.name.replace("-", "_"))
        slots += own.slots
        if len(slots) > size:
            break
        intents += own.intents
        whole.append(business)
    return Schema(slots[:size], intents), whole


def _as_domain(schema: Schema, domain: str) -> Schema:
    def named(*names: str) -> tuple[str, ...]:
        return tuple(f"{domain}-{name}" for name in names)

    slots = [attrs.evolve(slot, id=f"{domain}-{slot.id}") for slot in schema]
    intents = [
        attrs.evolve(each, name=f"{domain}-{each.name}", slots=named(*each.slots), required=named(*each.required))
        for each in schema.intents
    ]
    return Schema(slots, intents)


def large_against_small(tracker: Tracker) -> dict[str, float]:
    """How much longer a conversation takes with 300 slots than with 30, if its business is among both."""
    if not tracker.model.follows_any_schema:
        return {}
    (small_schema, businesses), (large_schema, _) = joined_schema(SMALL), joined_schema(LARGE)
    small, large = tracker.with_schema(small_schema), tracker.with_schema(large_schema)
    dialogues = [dialogue for business in businesses for dialogue in dialogues_of(business)]
    pairs = []
    for dialogue in dialogues:
        steps = steps_of(dialogue)
        pairs.append((functools.partial(follow, small, steps), functools.partial(follow, large, steps)))
    small.warm_up()
    large.warm_up()
    return {"slots_300_over_30": median_ratio(pairs)}
