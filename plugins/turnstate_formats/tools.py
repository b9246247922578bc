"""Tool definitions in JSON Schema. Each tool is a domain, and each of its parameters a slot."""

import functools
import operator
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from turnstate import Schema, Slot, TurnstateError
from turnstate.kit import File, SchemaReader, located
from turnstate_formats.files import expecting
from turnstate_formats.schemas import json_head, make_slot

_PARAMETERS = ("parameters", "input_schema", "inputSchema")
_GROUPS = ("functions", "functionDeclarations", "function_declarations")
_KINDS = {"integer": "number", "number": "number", "date": "date", "time": "time"}
_DEEPEST = 8


class ToolDefinitions(SchemaReader):
    """One tool, a list of them, an object with such a list as `tools`, or the bare schema of an object."""

    name = "JSON Schema tools"

    def recognises(self, path: Path) -> bool:
        return bool(re.match(r'[\[{].*?"properties"\s*:\s*\{', json_head(path), re.DOTALL))

    def read(self, path: Path) -> Schema:
        document = File(path).json()
        if isinstance(document, dict):
            document = document.get("tools") or [document]
        slots: list[Slot] = []
        with expecting(self.name, path):
            tools = [tool for item in document for tool in next((item[key] for key in _GROUPS if key in item), [item])]
        for n, tool in enumerate(tools, 1):
            with expecting(self.name, f"{path}: tool {n}"):
                tool = tool.get("function", tool)
                root = next((tool[key] for key in _PARAMETERS if tool.get(key)), tool)
                domain = re.sub(r"[\s-]+", "_", tool.get("name") or tool.get("title") or "")
                slots += _slots(f"{domain}-" if domain else "", _resolved(root, root), root)
        with located(path):
            return Schema(tuple(slots))


def _slots(prefix: str, node: Any, root: Any, depth: int = 0) -> Iterator[Slot]:
    """The parameters of a nested object are named `outer_inner`."""
    for name, child in node.get("properties", {}).items():
        child = _resolved(child, root, depth)
        if child.get("properties"):
            yield from _slots(f"{prefix}{name}_", child, root, depth + 1)
        else:
            yield _slot(prefix + name, child)


def _resolved(node: Any, root: Any, depth: int = 0) -> dict[str, Any]:
    """What a reference, an optional value or a list stands for."""
    if depth > _DEEPEST:
        raise TurnstateError(f"its parameters refer to themselves, or are nested more than {_DEEPEST} deep")
    if not isinstance(node, dict):
        return {}
    parts = [part for key in ("allOf", "anyOf", "oneOf") for part in node.get(key, ())] + [node.get("items")]
    if reference := node.get("$ref"):
        try:
            parts.append(functools.reduce(operator.getitem, reference.removeprefix("#/").split("/"), root))
        except KeyError:
            raise TurnstateError(f"the reference {reference!r} is to nothing in this tool") from None
    inner = [found for part in parts if part and (found := _resolved(part, root, depth + 1)).get("type") != "null"]
    merged = {
        key: value for part in (*inner, node) for key, value in part.items() if key != "type" or not _is_array(value)
    }
    if "const" in node:
        merged["enum"] = [node["const"]]
    elif len(inner) > 1 and "enum" not in node and "allOf" not in node:
        closed = all("enum" in part for part in inner)
        merged["enum"] = [value for part in inner for value in part["enum"]] if closed else []
    return merged


def _is_array(types: object) -> bool:
    return "array" in str(types).lower()


def _slot(name: str, node: dict[str, Any]) -> Slot:
    types = [node["type"]] if isinstance(node.get("type"), str) else node.get("type", [])
    types = [name.lower() for name in types]
    values = ["yes", "no"] if "boolean" in types else [value for value in node.get("enum", ()) if value is not None]
    kinds = [_KINDS[word] for word in (node.get("format"), *types) if word in _KINDS]
    kind = "category" if values else kinds[0] if kinds else None
    return make_slot(name, node.get("description", ""), values, kind)
