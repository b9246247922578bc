"""Chat messages, as chat APIs log them."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

import attrs

from turnstate import limits
from turnstate.errors import TurnstateError, did_you_mean

SPEAKERS = ("user", "assistant")
"""The roles whose text is read."""

Correction = Mapping[str, str | None]
"""The application's own change to the state. None clears a slot."""


@attrs.frozen
class Message:
    """One message. It never holds a gold label."""

    role: str
    text: str = ""
    correction: Correction = attrs.field(factory=dict)
    time: datetime | None = None
    fields: Mapping[str, Any] = attrs.field(factory=dict)
    """What else the log said of the message, passed through unread."""

    def __attrs_post_init__(self) -> None:
        if self.role in SPEAKERS and len(self.text) > limits.MESSAGE_CHARACTERS:
            raise TurnstateError(
                f"the message has {len(self.text):,} characters; the limit is {limits.MESSAGE_CHARACTERS:,}"
            )

    @classmethod
    def from_dict(cls, data: object) -> "Message":
        if not isinstance(data, Mapping):
            raise TurnstateError(f"expected an object with 'role' and 'content', not {type(data).__name__}")
        if not isinstance(data.get("role"), str):
            raise TurnstateError("'role' is missing or is not text")
        role, content = data["role"].strip().lower(), data.get("content")
        if role in SPEAKERS and "content" not in data and (near := {"text", "message", "utterance"} & data.keys()):
            raise TurnstateError(f"the text must be under 'content', not {min(near)!r}")
        fields = {key: value for key, value in data.items() if key not in ("role", "state", "correction", "time")}
        text = _text(content) if role in SPEAKERS else ""
        if content == text:
            del fields["content"]
        return cls(role, text, parse_correction(data.get("correction")), _time(data.get("time")), fields)

    def to_dict(self) -> dict[str, Any]:
        ours = {"correction": dict(self.correction), "time": self.time and self.time.isoformat()}
        return {"role": self.role, "content": self.text, **self.fields, **{k: v for k, v in ours.items() if v}}


def check_roles(roles: set[str]) -> None:
    """Refuse a log that calls its speakers something else, since none of it would be read."""
    if "user" not in roles and (other := sorted(roles - {"assistant", "system", "developer", "tool", "function"})):
        raise TurnstateError(f"no user message, and unknown role {other[0]!r}{did_you_mean(other[0], SPEAKERS)}")


def scalar_text(value: object, what: str) -> str:
    """A JSON string, number or boolean as a slot's value."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not isinstance(value, str | int | float):
        raise TurnstateError(f"{what} must be text or a number, not {type(value).__name__}")
    return str(value).strip()


def parse_correction(data: object) -> Correction:
    if data is None:
        return {}
    if not isinstance(data, Mapping):
        raise TurnstateError("'correction' must be an object of slots and values")
    return {
        str(slot): None if value is None else scalar_text(value, f"the correction of {slot!r}") or None
        for slot, value in data.items()
    }


def _text(content: object) -> str:
    if isinstance(content, list):
        parts = [part.get("text") if isinstance(part, Mapping) else part for part in content]
        content = "\n".join(part for part in parts if isinstance(part, str))
    if not isinstance(content, str | None):
        raise TurnstateError(f"'content' must be text, null or a list of parts, not {type(content).__name__}")
    # Half an emoji, which JSON can spell, would stop a tokenizer. The replacement keeps offsets.
    return (content or "").encode(errors="replace").decode()


def _time(value: Any) -> datetime | None:
    try:
        return value if isinstance(value, datetime | None) else datetime.fromisoformat(value)
    except (TypeError, ValueError):
        raise TurnstateError(f"'time' must be ISO 8601, such as 2025-03-01T18:00, not {value!r}") from None
