"""Finding plugins and what they register."""

import functools
import warnings
from collections.abc import Callable, Iterable
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, TypeVar

import pluggy

from turnstate.errors import TurnstateError
from turnstate.extension import Hooks, Reader

R = TypeVar("R", bound=Reader)


class PluginWarning(UserWarning):
    """A plugin, or one thing that it registers, was left out."""


class Registry:
    """The installed plugins, and any others passed in. One that is broken is named in a warning and left out."""

    def __init__(self, plugins: Iterable[object] = (), *, autoload: bool = True) -> None:
        self._manager = pluggy.PluginManager("turnstate")
        self._manager.add_hookspecs(Hooks)
        points = entry_points(group="turnstate") if autoload else ()
        # Ours come first, so that a clashing name never displaces a built-in.
        for point in sorted(points, key=lambda point: (getattr(point.dist, "name", "") != "turnstate", point.value)):
            try:
                self._manager.register(point.load(), point.value)
            except Exception as error:
                warnings.warn(f"plugin {point.value} failed to load: {error!r}", PluginWarning, stacklevel=2)
        for plugin in plugins:
            self._manager.register(plugin)

    def _collect(self, hook: pluggy.HookCaller, name_of: Callable[[Any], str]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for plugin in hook.get_hookimpls():
            try:
                offered = [(name_of(item), item) for item in plugin.function()]  # type: ignore[attr-defined]
            except Exception as error:
                warnings.warn(f"plugin {plugin.plugin_name} failed to load: {error!r}", PluginWarning, stacklevel=2)
                continue
            for name, item in offered:
                if found.setdefault(name, item) is not item:
                    warnings.warn(
                        f"plugin {plugin.plugin_name}: the name {name!r} is taken", PluginWarning, stacklevel=2
                    )
        return found

    @functools.cached_property
    def components(self) -> dict[str, Any]:
        return self._collect(self._manager.hook.turnstate_components, lambda component: component.name)

    @functools.cached_property
    def readers(self) -> dict[str, Reader]:
        return self._collect(self._manager.hook.turnstate_readers, lambda reader: reader.name)

    @functools.cached_property
    def recipes(self) -> dict[str, Path]:
        return self._collect(self._manager.hook.turnstate_recipes, lambda path: path.stem)

    def reader(self, kind: type[R], path: Path) -> R:
        """The reader of this kind that recognises the path. Plugins are asked before the built-ins."""
        if not path.exists():
            raise TurnstateError(f"{path}: no such file or folder")
        readers = [reader for reader in self.readers.values() if isinstance(reader, kind)]
        for reader in reversed(readers):
            if reader.recognises(path):
                return reader
        raise TurnstateError(f"{path}: not in a format that can be read here ({', '.join(r.name for r in readers)})")
