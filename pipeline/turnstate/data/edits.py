"""Changes to a state, and the evidence for them."""

from collections.abc import Iterable
from typing import Any, Literal

import attrs

from turnstate.data.dialogue import State
from turnstate.structure import unstructure


@attrs.frozen(kw_only=True)
class Evidence:
    """Where a value came from: characters of a message, another slot, or a database row."""

    message: int | None = None
    start: int | None = None
    end: int | None = None
    slot: str | None = None
    row: int | None = None


@attrs.frozen
class Edit:
    """One change to one slot."""

    slot: str
    op: Literal["set", "clear"]
    value: str | None = None
    confidence: float | None = None
    evidence: Evidence | None = None
    source: Literal["model", "correction"] = "model"

    def __attrs_post_init__(self) -> None:
        if (self.op == "set") != (self.value is not None):
            raise ValueError("an edit has a value if, and only if, it sets its slot")

    def to_dict(self) -> dict[str, Any]:
        return {**attrs.asdict(self), "evidence": self.evidence and unstructure(self.evidence)}


def apply_edits(state: State, edits: Iterable[Edit]) -> dict[str, str]:
    """A new state; `state` is left as it is."""
    changed = dict(state)
    for edit in edits:
        if edit.value is None:
            changed.pop(edit.slot, None)
        else:
            changed[edit.slot] = edit.value
    return changed
