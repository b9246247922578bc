"""Marking the methods that the fast path exports, and telling whether a stored graph is still theirs."""

import hashlib
import inspect
import sys
import typing
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

import attrs
from torch import nn

from turnstate.runtime.unexpanded import ordinary_type

Method = TypeVar("Method", bound=Callable[..., Any])

_LIBRARIES = ("torch", "transformers")
"""Their layers compute the same in every version, so an upgrade of either keeps the graphs."""

_EXPORTER_FILES = [Path(__file__).with_name(name) for name in ("export.py", "int8.py", "int8_linear.py")]


def hot(method: Method) -> Method:
    """Mark a method of a torch module, `forward` or any other, to be run on ONNX Runtime on the fast path.

    Its arguments are tensors, or tuples and NamedTuples of them to any depth, and so is its result, whose type it
    must annotate. It may not branch on a tensor's values or sizes. Off the fast path the mark changes nothing.
    """
    method.is_hot = True  # type: ignore[attr-defined]
    return method


def hot_methods(cls: type) -> dict[str, Callable[..., Any]]:
    """The marked methods of a class, by name."""
    members = {name: member for base in reversed(cls.__mro__) for name, member in vars(base).items()}
    return {name: each for name, each in members.items() if inspect.isfunction(each) and hasattr(each, "is_hot")}


def fingerprint(method: Callable[..., Any], layers: Iterable[type], settings: object) -> str:
    """A hash of what decides a method's graph: the settings, and the files that define it, its layers and arguments.

    A file counts with its source and the values of its constants, which it may have imported.
    """
    named_tuples = [cls for cls in typing.get_type_hints(method).values() if hasattr(cls, "_fields")]
    own = [cls for cls in (*layers, *named_tuples) if cls.__module__.partition(".")[0] not in _LIBRARIES]
    names = sorted({method.__module__, *(cls.__module__ for cls in own)})
    modules = [sys.modules[name] for name in names]
    files = [*_EXPORTER_FILES, *(Path(inspect.getfile(module)) for module in modules)]
    sources = [file.read_text(encoding="utf-8") for file in files]
    variables = [variable for module in modules for variable in vars(module).items()]
    constants = [(name, value) for name, value in variables if name.isupper() and _is_plain(value)]
    return hashlib.sha256(repr((method.__qualname__, sources, constants, settings)).encode()).hexdigest()[:16]


def settings_of(module: nn.Module) -> list[tuple[str, str, dict[str, object]]]:
    """The path, the class and the public plain attributes, such as a number of heads, of a module and its layers."""
    settings = []
    for path, layer in module.named_modules():
        cls = ordinary_type(layer)
        # Torch's containers hold no setting, and its layers gain attributes from one version to the next.
        declared = getattr(layer, "__constants__", ()) if cls.__module__.startswith("torch.") else vars(layer)
        public = {name: getattr(layer, name) for name in sorted(declared) if not name.startswith("_")}
        settings.append((path, cls.__name__, {name: each for name, each in public.items() if _is_plain(each)}))
    return settings


def _is_plain(value: object) -> bool:
    if isinstance(value, tuple | list):
        return all(map(_is_plain, value))
    if attrs.has(type(value)):
        return all(map(_is_plain, attrs.astuple(value, recurse=False)))  # type: ignore[arg-type]
    return isinstance(value, bool | int | float | str)
