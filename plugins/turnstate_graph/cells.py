"""When a slot's value and a database cell are the same thing."""

import re

from turnstate import Slot

_TRUTH = {"true": "yes", "false": "no"}
_ARTICLE = re.compile(r"^\s*the\s+", re.IGNORECASE)


def value_key(slot: Slot, value: object) -> str | None:
    """Case, punctuation and a leading "the" do not count, and nothing else is forgiven. None for a blank or `?`."""
    if not isinstance(value, str | int | float):
        return None
    key = slot.key(_ARTICLE.sub("", f"{value:g}" if isinstance(value, float) else str(value)))
    return _TRUTH.get(key, key) or None
