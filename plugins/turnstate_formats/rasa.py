"""The slots of a Rasa domain, under Rasa's own names."""

import re
from pathlib import Path
from typing import Any

from turnstate import Schema, Slot, TurnstateError
from turnstate.kit import File, SchemaReader, did_you_mean, located
from turnstate_formats.files import expecting, files_in
from turnstate_formats.schemas import make_slot

_RASAS_OWN = ("requested_slot", "session_started_metadata")
_KINDS = {"categorical": "category", "bool": "category", "float": "number"}
_TYPES = (*_KINDS, "text", "list", "any", "unfeaturized")


def _files(path: Path) -> list[File]:
    return [file for file in files_in(path) if file.name.endswith((".yml", ".yaml"))]


class RasaDomain(SchemaReader):
    """A domain file, or a folder of its parts."""

    name = "Rasa domain"

    def recognises(self, path: Path) -> bool:
        return any(not path.is_dir() or "\nslots:" in f"\n{file.head()}" for file in _files(path))

    def read(self, path: Path) -> Schema:
        records: dict[str, Any] = {}
        responses: dict[str, Any] = {}
        for file in _files(path):
            document = _yaml(file) or {}
            with expecting(self.name, file):
                records |= document.get("slots") or {}
                responses |= document.get("responses") or {}
        slots = []
        for name in (name for name in records if name not in _RASAS_OWN):
            with expecting(self.name, f"{path}: slot {name!r}"):
                slots.append(_slot(name, records[name] or {}, responses.get(f"utter_ask_{name}") or [{}]))
        with located(path):
            return Schema(tuple(slots))


def _yaml(file: File) -> Any:
    import yaml

    with file.open() as text:
        try:
            # This loader leaves every value as text, where others read `no` as false and `19:30` as 1170.
            return yaml.load(text, yaml.BaseLoader)
        except yaml.MarkedYAMLError as error:
            line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
            raise TurnstateError(f"{line}not YAML: {error.problem}") from None
        except (yaml.YAMLError, RecursionError):
            raise TurnstateError("not YAML: it has a control character, or is nested too deeply") from None


def _slot(name: str, record: Any, questions: Any) -> Slot:
    """Rasa has no descriptions, so the question that asks for the slot stands in."""
    kind = (record.get("type") or "text").lower()
    if kind not in _TYPES and not re.fullmatch(r"\w+(\.\w+)+", kind):  # a custom type is a class's dotted name
        raise TurnstateError(f"unknown type {kind!r}{did_you_mean(kind, _TYPES)}")
    values = ("yes", "no") if kind == "bool" else record.get("values") or ()
    if not isinstance(values, list | tuple) or not all(isinstance(value, str) for value in values):
        raise TurnstateError("'values' must be a list of values")
    description = record.get("description") or questions[0].get("text", "")
    return make_slot(name, description, (value for value in values if value != "__other__"), _KINDS.get(kind))
