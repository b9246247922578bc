"""One set of slot names and yes/no spellings for every MultiWOZ version."""

import functools
from collections.abc import Mapping
from pathlib import Path

from turnstate import Schema
from turnstate.kit import Label, parse_label, squash

LEFT_OUT = ("bus", "hospital", "police")
"""Domains that the 30-slot task does not track."""

_YES_OR_NO = {"true": "yes", "free": "yes", "false": "no"}
_RESPELT = {
    "hotel-parking": _YES_OR_NO,
    "hotel-internet": _YES_OR_NO,
    "hotel-type": {"true": "hotel", "false": "guesthouse"},
}


@functools.cache
def schema() -> Schema:
    return Schema.from_toml(Path(__file__).with_name("schema.toml"))


@functools.cache
def _slot_id(name: str) -> str:
    return schema()[name].id if name in schema() else name


def label(state: Mapping[str, object]) -> Label:
    """A state whose slots may be spelt `book day` or `leaveAt`. No value is dropped for being unknown."""
    filled = {name: value for name, value in state.items() if value != "none" and name.split("-")[0] not in LEFT_OUT}
    gold = {_slot_id(name): values for name, values in parse_label(filled).items()}
    for name in gold.keys() & _RESPELT.keys():
        gold[name] = tuple(_RESPELT[name].get(squash(value), value) for value in gold[name])
    return gold
