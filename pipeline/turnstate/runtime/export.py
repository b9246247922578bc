"""From a hot method to a graph, through `torch.onnx.export`. This takes seconds, and so does importing it."""

import contextlib
import copy
import logging
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import onnx_ir as ir
import onnxscript.optimizer
import sympy
import torch
from onnx_ir.passes.common import ClearMetadataAndDocStringPass
from torch import Tensor, nn

from turnstate.runtime.graph import Graph, SizeRule
from turnstate.runtime.int8_linear import SMALLEST_MATRIX, Int8Linear
from turnstate.runtime.marking import hot_methods
from turnstate.runtime.nesting import flatten, nest_like
from turnstate.runtime.unexpanded import Unexpanded

_OPSET = 20
"""The first that has GELU."""


def export(module: nn.Module, method: Callable[..., Any], arguments: tuple[Any, ...]) -> Graph:
    """Trace `method(module, *arguments)`, with int8 linear layers.

    An axis of the arguments can have any size in the graph, unless the weights or the code fix it, or it has size
    0 or 1 here.
    """
    call = _FlatCall(_with_int8_layers(module, {}), method, arguments).eval()
    # Torch takes one tensor that is given twice for one input, and fixes the sizes behind a view's strides.
    tensors = tuple(tensor.detach().clone(memory_format=torch.contiguous_format) for tensor in flatten(arguments))
    sizes = tuple({axis: torch.export.Dim.AUTO for axis, size in enumerate(each.shape) if size > 1} for each in tensors)
    with _quiet(), torch.inference_mode(False), torch.no_grad():
        program = torch.export.export(call, (tensors,), dynamic_shapes=(sizes,))
        exported = torch.onnx.export(program, dynamo=True, opset_version=_OPSET, optimize=False, verbose=False)
        assert exported is not None
        model = exported.model
        inputs = [[str(size) for size in value.shape or ()] for value in model.graph.inputs]
        weights = _optimise_without_weights(model, call.module.state_dict())
    ClearMetadataAndDocStringPass()(model)  # it holds the paths of the source files

    quantised = [name.removesuffix("_int8") for name in weights if name.endswith(".weight_int8")]
    return Graph(
        onnx=ir.to_proto(model).SerializeToString(),
        inputs=[len(shape) for shape in inputs],
        sizes=_size_rules([size for shape in inputs for size in shape], [n for each in tensors for n in each.shape]),
        weights={name: shape for name, shape in weights.items() if name.rpartition("_")[0] not in quantised},
        int8_weights={name: weights[f"{name}_int8"][::-1] for name in quantised},
    )


class _FlatCall(nn.Module):
    """A method with nested arguments and results, as a module with flat ones."""

    def __init__(self, module: nn.Module, method: Callable[..., Any], example: tuple[Any, ...]) -> None:
        super().__init__()
        self.module = module
        self._call = lambda tensors: method(self.module, *nest_like(example, iter(tensors)))

    def forward(self, tensors: tuple[Tensor, ...]) -> list[Tensor]:
        return flatten((self._call(tensors),))


def _with_int8_layers(module: nn.Module, copies: dict[nn.Module, nn.Module]) -> nn.Module:
    """A copy of a module that shares its weights, runs on torch throughout, and has `Int8Linear` for `nn.Linear`."""
    if module in copies:
        return copies[module]
    if isinstance(module, Unexpanded):
        return copies.setdefault(module, _with_int8_layers(module.expanded(), {}))
    if type(module) is nn.Linear and module.weight.numel() >= SMALLEST_MATRIX:
        return copies.setdefault(module, Int8Linear(module))
    twin = copies[module] = copy.copy(module)
    vars(twin)["_modules"] = dict(module._modules)
    for name in hot_methods(type(module)):
        vars(twin).pop(name, None)
    for name, layer in module._modules.items():
        if layer is not None:
            twin.register_module(name, _with_int8_layers(layer, copies))
    return twin


def _size_rules(traced: Sequence[str], example: Sequence[int]) -> list[SizeRule]:
    """What the trace assumed of the axes' sizes, which torch writes as `384`, `s0` or `s0 + 1`.

    A size that is no weighted sum of others is held to the example's.
    """
    rules: list[SizeRule] = []
    for axis, size in enumerate(traced):
        if size.isidentifier() and traced.index(size) == axis:
            continue
        terms = {str(term): factor for term, factor in sympy.sympify(size).as_coefficients_dict().items()}
        constant = terms.pop("1", 0)
        if all(term.isidentifier() and term in traced and factor.is_integer for term, factor in terms.items()):
            rules.append((axis, int(constant), [(traced.index(term), int(factor)) for term, factor in terms.items()]))
        else:
            rules.append((axis, example[axis], []))
    return rules


def _optimise_without_weights(model: ir.Model, weights: Mapping[str, Tensor]) -> dict[str, list[int]]:
    """Simplify the graph, and leave only the names of the weights in it. Returns the shapes of those that it reads.

    While the optimiser runs, the weights are inputs. Otherwise it would fold their values into constants.
    """
    graph = model.graph
    first_weight = len(graph.inputs)
    for name in list(graph.initializers):
        if name.removeprefix("module.") in weights:
            value = graph.initializers.pop(name)
            value.name, value.const_value = name.removeprefix("module."), None
            graph.inputs.append(value)
    onnxscript.optimizer.optimize(model)

    shapes = {}
    while len(graph.inputs) > first_weight:
        value = graph.inputs.pop()
        if value.uses():
            assert value.name and value.dtype and value.shape is not None
            # ONNX Runtime lets its caller supply the tensors that a graph calls external. No such file is read.
            value.const_value = ir.ExternalTensor("weights", 0, None, value.dtype, shape=value.shape, name=value.name)
            graph.register_initializer(value)
            shapes[value.name] = list(weights[value.name].shape)
    return shapes


@contextlib.contextmanager
def _quiet() -> Iterator[None]:
    """Hide the exporter's remarks on its own internals."""
    level = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(level)
