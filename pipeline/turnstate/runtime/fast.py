"""Putting exported graphs in the place of a model's hot methods."""

import functools
import inspect
import typing
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from torch import Tensor, nn

from turnstate.runtime.deferred import Deferred
from turnstate.runtime.graph import Graph, Run
from turnstate.runtime.marking import fingerprint, hot_methods, settings_of
from turnstate.runtime.nesting import flatten, nest_as
from turnstate.runtime.store import GraphStore, file_name
from turnstate.runtime.unexpanded import ordinary_type
from turnstate.runtime.weights import Weights


def accelerate(model: nn.Module, store: GraphStore) -> None:
    """Make every hot method in a model run on ONNX Runtime. The model must be on a CPU, and learns no more."""
    for module in model.eval().modules():
        if isinstance(module, Deferred):
            key = fingerprint(module.cls.forward, [], module.settings)
            module.forward = FastMethod(module.cls.forward, key, module.weights, module.build, store)  # type: ignore[method-assign]
            continue
        for name, method in hot_methods(type(module)).items():
            layers = [ordinary_type(layer) for layer in module.modules() if layer is not module]
            key = fingerprint(method, layers, settings_of(module))
            setattr(module, name, FastMethod(method, key, Weights(module.state_dict()), _constant(module), store))


def is_accelerated(model: nn.Module) -> bool:
    """Whether any hot method of this module, or of its layers, runs on ONNX Runtime."""
    return any(not method.on_torch for method in _fast_methods(model))


def graphs_in_use(model: nn.Module) -> dict[str, Graph]:
    """The graphs that a model has run so far, by the names of their files."""
    return {file_name(method.key, graph): graph for method in _fast_methods(model) for graph, _ in method.bound}


class FastMethod:
    """A hot method on ONNX Runtime. Its first call takes a graph from the store, or exports one."""

    def __init__(
        self,
        method: Callable[..., Any],
        fingerprint: str,
        weights: Weights,
        build: Callable[[], nn.Module],
        store: GraphStore,
    ) -> None:
        self.key = f"{method.__qualname__.rpartition('<locals>.')[2]}-{fingerprint}"
        self.bound: list[tuple[Graph, Run]] = []
        self.on_torch = False
        """Set if the method could not be exported."""
        self._method, self._weights, self._store = method, weights, store
        self._module = functools.cache(build)
        self._result_type = typing.get_type_hints(method)["return"]

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        if named:
            arguments = inspect.signature(self._method).bind(None, *arguments, **named).args[1:]
        tensors = flatten(arguments)
        run = next((run for graph, run in self.bound if graph.takes(tensors)), None)
        if run is None and not self.on_torch:
            run = self._bind(arguments, tensors)
        if run is None:
            return self._method(self._module(), *arguments)
        return nest_as(self._result_type, iter(run(tensors)))

    def _bind(self, arguments: tuple[Any, ...], tensors: Sequence[Tensor]) -> Run | None:
        """Get a graph for arguments of these sizes ready to run. If there can be none, warn and turn to torch."""
        stored = (graph for graph in self._store.find(self.key) if graph.takes(tensors) and graph.fits(self._weights))
        if graph := next(stored, None):
            run = graph.bind(self._weights)
        else:
            from turnstate.runtime.export import export

            module = self._module()
            try:
                graph = export(module, self._method, arguments)
                run = graph.bind(self._weights)
            except Exception as error:  # neither torch's exporter nor ONNX Runtime has one class of errors
                cause = str(error).strip().partition("\n")[0]
                problem = f"{self._method.__qualname__} cannot be exported, and runs on torch: {cause}"
                warnings.warn(problem, stacklevel=3)
                self.on_torch = True
                return None
            self._store.keep(self.key, graph)
        self.bound.append((graph, run))
        return run


def _fast_methods(model: nn.Module) -> Iterator[FastMethod]:
    for module in model.modules():
        yield from (each for each in vars(module).values() if isinstance(each, FastMethod))


def _constant(module: nn.Module) -> Callable[[], nn.Module]:
    return lambda: module
