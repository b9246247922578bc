"""The `strict` protocol: every slot of every turn, whatever the case, spaces and punctuation."""

import functools
import re

from turnstate.data.dialogue import ABSENT, INDIFFERENT, Label, State
from turnstate.errors import TurnstateError
from turnstate.text.values import DONTCARE, squash


@functools.lru_cache(maxsize=65_536)
def _spelling(value: str) -> str:
    key = squash(re.sub(r"^(\d:\d\d)$", r"0\1", value.strip()))
    return DONTCARE if key in INDIFFERENT else key


def _accepted(values: tuple[str, ...]) -> set[str]:
    """Corpora write a choice as `a|b`, and a preference as `a>b` or `a<b`. Each part is right, and so is the whole."""
    whole = "|".join(values)
    return {_spelling(part) for part in [whole, *re.split(r"[|<>]", whole)]} - ABSENT


def wrong_slots(predicted: State, gold: Label) -> list[str]:
    """The slots on which a state misses its label. A slot that the label lacks is wrong."""
    names = {squash(slot): slot for slot in (*predicted, *gold)}
    if len({squash(slot) for slot in predicted}) < len(predicted):
        raise TurnstateError(f"one slot is predicted under two spellings: {', '.join(sorted(predicted))}")
    ours = {squash(slot): key for slot, value in predicted.items() if (key := _spelling(value)) not in ABSENT}
    theirs = {squash(slot): keys for slot, values in gold.items() if (keys := _accepted(values))}
    return sorted(names[slot] for slot in ours.keys() | theirs.keys() if ours.get(slot) not in theirs.get(slot, ()))
