"""Whether a model reads the slots' descriptions, or knows slots by their names and by the kinds of their values."""

import itertools
from collections.abc import Iterator, Mapping
from statistics import fmean

import attrs

from anyschema.labelled import dialogues_of, schema_of
from anyschema.mixture import written
from anyschema.schema_variation import reworded
from turnstate import Tracker
from turnstate_augment.written.business import Business, Field


def descriptions(tracker: Tracker, split: str) -> dict[str, float]:
    """Two slots of one kind get neutral names, then each other's descriptions. Their values should change places."""
    results = [result for business in written(split) for result in _values_follow(tracker, business)]
    return {"values": len(results), "follow": round(100 * fmean(results), 1)}


def _values_follow(tracker: Tracker, business: Business) -> Iterator[bool]:
    """For each value that one of the two slots ends with, whether it is the other's after the swap."""
    pair = next((pair for pair in itertools.combinations(business.fields.values(), 2) if _are_alike(*pair)), None)
    if pair is None:
        return
    one, other = pair
    business = attrs.evolve(business, intents={})  # an intent's list of slots would also tell the two apart
    names = {one.name: "field_1", other.name: "field_2"}
    swapped = {one.name: other.description, other.name: one.description}
    states = (_last_states(tracker, reworded(business, names, wording)) for wording in ({}, swapped))
    for before, after in zip(*states, strict=True):
        for old, new in itertools.permutations(names.values()):
            if old in before:
                yield after.get(new) == before[old]


def _are_alike(one: Field, other: Field) -> bool:
    """Whether only their texts tell two slots apart."""
    return bool(one.description and other.description) and (
        (one.kind, one.many, one.values) == (other.kind, other.many, other.values)
    )


def _last_states(tracker: Tracker, business: Business) -> list[Mapping[str, object]]:
    return [session.state for _, session in tracker.with_schema(schema_of(business)).track(dialogues_of(business))]
