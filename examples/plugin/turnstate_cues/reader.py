"""`.talk` files: `dialogue:`, `user:`, `assistant:` and `state:` lines. A state is `slot=value; slot=value`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from turnstate import Dialogue, Schema, Slot, TurnstateError
from turnstate.kit import DialogueReader, File, located


class TalkReader(DialogueReader):
    name = "talk"

    def recognises(self, path: Path) -> bool:
        return path.suffix.lower() == ".talk"

    def read(self, path: Path, split: str, *, labelled: bool) -> Iterator[Dialogue]:
        records: list[dict[str, Any]] = []
        with File(path).open() as text:
            for number, line in enumerate(text, 1):
                if line.strip():
                    with located(f"line {number}"):
                        _add(line, records)
            return iter([Dialogue.from_dict(record, labelled=labelled) for record in records])

    def schema(self, path: Path) -> Schema | None:
        labels = (label for dialogue in self.read(path, "train", labelled=True) for label in dialogue.labels)
        slots = sorted({slot for label in labels for slot in label or ()})
        return Schema([Slot(id=slot) for slot in slots]) if slots else None


def _add(line: str, records: list[dict[str, Any]]) -> None:
    kind, _, text = line.partition(":")
    kind, text = kind.strip().lower(), text.strip()
    if kind == "dialogue":
        records.append({"id": text, "messages": []})
    elif not records:
        raise TurnstateError("expected 'dialogue: NAME' first")
    elif kind in ("user", "assistant"):
        records[-1]["messages"].append({"role": kind, "content": text})
    elif kind == "state" and [message["role"] for message in records[-1]["messages"][-1:]] == ["user"]:
        pairs = [pair.partition("=") for pair in text.split(";") if pair.strip()]
        if not all(equals for _, equals, _ in pairs):
            raise TurnstateError("expected a state such as 'table-area=north; table-name=old mill'")
        records[-1]["messages"][-1]["state"] = {slot.strip(): value for slot, _, value in pairs}
    else:
        raise TurnstateError("expected 'dialogue:', 'user:', 'assistant:', or 'state:' after 'user:'")
