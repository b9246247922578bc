"""Networks on ONNX Runtime, for the components that stand in for slower ones."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from turnstate.stages import wire

Network = Callable[[Mapping[str, NDArray[Any]]], list[NDArray[Any]]]
Operand = str | Tensor | np.generic

_PAIR = 127
"""Without VNNI, x86 adds two neighbouring products in 16 bits. Weights whose pairs sum to this cannot overflow."""


class Graph:
    """An ONNX graph, written as calls. Values are named by strings, and tensors become constants.

    Operators are those of opset 18, and ONNX Runtime's own as `com.microsoft.NAME`.
    """

    def __init__(self) -> None:
        self._inputs: list[bytes] = []
        self._nodes: list[bytes] = []
        self._constants: list[bytes] = []
        self._names = map("v{}".format, itertools.count())

    def input(self, name: str, *shape: int | str, dtype: type = np.float32) -> str:
        self._inputs.append(wire.variable(name, shape, dtype))
        return name

    def __call__(self, operator: str, *inputs: Operand, **attributes: wire.Attribute) -> str:
        return self.several(1, operator, *inputs, **attributes)[0]

    def several(self, count: int, operator: str, *inputs: Operand, **attributes: wire.Attribute) -> list[str]:
        """For an operator with `count` outputs."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        outputs = list(itertools.islice(self._names, count))
        self._nodes.append(wire.node(operator, names, outputs, attributes))
        return outputs

    @staticmethod
    def int8(weight: Tensor) -> tuple[Tensor, Tensor]:
        """A linear layer's weight as the int8 products take it: (inputs, outputs), and a scale for each output."""
        pairs = weight[:, :-1:2] + weight[:, 1::2]
        step = torch.maximum(weight.abs().amax(1), pairs.abs().amax(1)).clamp_min(1e-12) / _PAIR
        return (weight / step[:, None]).round_().to(torch.int8).T, step

    def _constant(self, value: Tensor | np.generic) -> str:
        name = next(self._names)
        self._constants.append(wire.constant(name, np.asarray(value.detach() if isinstance(value, Tensor) else value)))
        return name

    def network(self, outputs: Sequence[str]) -> Network:
        """A function from the inputs, by name, to these values. It runs on the calling thread alone."""
        import onnxruntime

        settings = onnxruntime.SessionOptions()
        # One turn is so little work that waking a second thread costs more than it saves.
        settings.intra_op_num_threads = 1
        settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        model = wire.model(self._nodes, self._constants, self._inputs, outputs)
        session = onnxruntime.InferenceSession(model, settings, ["CPUExecutionProvider"])
        return lambda inputs: session.run(None, inputs)
