"""Networks on ONNX Runtime, for the components that stand in for slower ones."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

Network = Callable[[Mapping[str, NDArray[Any]]], list[NDArray[Any]]]

_OWN = "com.microsoft"
"""The domain of ONNX Runtime's own operators."""

_PAIR = 127
"""Without VNNI, x86 adds two neighbouring products in 16 bits. Weights whose pairs sum to this cannot overflow."""


class Graph:
    """An ONNX graph, written as calls. Values are named by strings, and tensors become constants."""

    def __init__(self) -> None:
        self._inputs: list[Any] = []
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._names = map("v{}".format, itertools.count())

    def input(self, name: str, *shape: int | str, dtype: type = np.float32) -> str:
        from onnx import helper

        self._inputs.append(
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape)
        )
        return name

    def __call__(self, operator: str, *inputs: str | Tensor | np.generic, **attributes: Any) -> str:
        return self.several(1, operator, *inputs, **attributes)[0]

    def several(self, count: int, operator: str, *inputs: str | Tensor | np.generic, **attributes: Any) -> list[str]:
        """For an operator with `count` outputs."""
        from onnx import defs, helper

        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        outputs = list(itertools.islice(self._names, count))
        domain = "" if defs.has(operator) else _OWN
        self._nodes.append(helper.make_node(operator, names, outputs, domain=domain, **attributes))
        return outputs

    @staticmethod
    def int8(weight: Tensor) -> tuple[Tensor, Tensor]:
        """A linear layer's weight as the int8 products take it: (inputs, outputs), and a scale for each output."""
        pairs = weight[:, :-1:2] + weight[:, 1::2]
        step = torch.maximum(weight.abs().amax(1), pairs.abs().amax(1)).clamp_min(1e-12) / _PAIR
        return (weight / step[:, None]).round_().to(torch.int8).T, step

    def _constant(self, value: Tensor | np.generic) -> str:
        from onnx import numpy_helper

        array = value.detach().numpy() if isinstance(value, Tensor) else np.asarray(value)
        self._constants.append(numpy_helper.from_array(array, next(self._names)))
        return self._constants[-1].name

    def network(self, outputs: Sequence[str]) -> Network:
        """A function from the inputs, by name, to these values. It runs on as many threads as torch does."""
        import onnxruntime
        from onnx import helper

        ends = [helper.make_empty_tensor_value_info(name) for name in outputs]
        graph = helper.make_graph(self._nodes, "turnstate", self._inputs, ends, self._constants)
        versions = [helper.make_opsetid("", 18), helper.make_opsetid(_OWN, 1)]
        model = helper.make_model(graph, ir_version=9, opset_imports=versions)
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = torch.get_num_threads()
        # Whatever runs next needs the same cores.
        settings.add_session_config_entry("session.force_spinning_stop", "1")
        settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        session = onnxruntime.InferenceSession(model.SerializeToString(), settings, ["CPUExecutionProvider"])
        return lambda inputs: session.run(None, inputs)
