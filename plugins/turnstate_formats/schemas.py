"""Schema files: our TOML, schema-guided JSON, and ontologies."""

import re
from pathlib import Path
from typing import Any

from turnstate import Schema, Slot
from turnstate.kit import File, SchemaReader, located, parse_label
from turnstate_formats.files import expecting
from turnstate_formats.multiwoz import slots as multiwoz


class TomlSchema(SchemaReader):
    name = "TOML schema"

    def recognises(self, path: Path) -> bool:
        return path.suffix.lower() == ".toml"

    def read(self, path: Path) -> Schema:
        return Schema.from_toml(path)


class GuidedSchema(SchemaReader):
    name = "schema-guided schema"

    def recognises(self, path: Path) -> bool:
        return path.is_file() and '"service_name"' in File(path).head()

    def read(self, path: Path) -> Schema:
        return guided_schema(File(path))


class Ontology(SchemaReader):
    """A JSON object with a list of values for each slot."""

    name = "ontology"

    def recognises(self, path: Path) -> bool:
        return path.is_file() and bool(re.match(r'\{\s*"[^"]+"\s*:\s*\[\s*"', File(path).head()))

    def read(self, path: Path) -> Schema:
        return ontology(File(path))


def ontology(file: File) -> Schema:
    """MultiWOZ's slots and values are spelt as its dialogue readers spell them."""
    lists = {name.replace("-semi-", "-"): values for name, values in file.json().items()}
    with located(file):
        listed = multiwoz.label(lists) if any(name in multiwoz.schema() for name in lists) else parse_label(lists)
        return Schema(tuple(Slot(id=name, values=tuple(dict.fromkeys(values))) for name, values in listed.items()))


def slot_id(service: str, slot: str) -> str:
    return slot if slot.startswith(f"{service}-") else f"{service}-{slot}"


def guided_schema(file: File) -> Schema:
    """The slots that a user can fill: those that an intent takes, or all of a service without intents."""
    slots = []
    for n, service in enumerate(file.json(), 1):
        with expecting(GuidedSchema.name, f"{file}: service {n}"):
            intents = service.get("intents", [])
            taken = {name for intent in intents for name in (*intent["required_slots"], *intent["optional_slots"])}
            slots += [_slot(service["service_name"], s) for s in service["slots"] if s["name"] in taken or not intents]
    if {slot.id for slot in multiwoz.schema()} <= {slot.id for slot in slots}:
        return multiwoz.schema()  # the same 30 slots, with the kinds and columns that this format cannot state
    with located(file):
        return Schema(tuple(slots))


def _slot(service: str, record: Any) -> Slot:
    """The format has no kinds beyond categories, so the last word of a slot's name tells its kind."""
    last = re.split(r"[\W_]+", record["name"].lower())[-1]
    values = tuple(map(str, record.get("possible_values") or ()))
    kind = "category" if record.get("is_categorical") and values else last if last in ("time", "date") else "text"
    return Slot(
        id=slot_id(service, record["name"]),
        description=record.get("description", ""),
        kind=kind,  # type: ignore[arg-type]
        values=values,
        identifies=last == "name",
    )
