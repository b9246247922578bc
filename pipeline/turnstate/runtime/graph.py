"""An exported graph, its file, and running it. A graph holds no weights: it names them."""

import io
import json
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self

import attrs
import torch
from torch import Tensor

from turnstate.runtime.int8 import quantise
from turnstate.runtime.weights import Weights

_ONNX, _SIGNATURE = "graph.onnx", "signature.json"

_SLOWER_WHEN_FUSED = ["SkipLayerNormFusion", "BiasGeluFusion"]
"""On a CPU, each of these fused operators takes longer than the two that it replaces."""

Run = Callable[[Sequence[Tensor]], list[Tensor]]

SizeRule = tuple[int, int, list[tuple[int, int]]]
"""An axis, and its size: a constant, plus other axes' sizes with their factors. Axes are counted through all inputs."""


@attrs.frozen(kw_only=True)
class Graph:
    """One hot method as ONNX. It serves every module with the same code, settings and shapes of weights."""

    onnx: bytes
    inputs: list[int]
    """The number of axes of each tensor that the method takes."""
    sizes: list[SizeRule]
    """An axis that has no rule here can have any size."""
    weights: dict[str, list[int]]
    """The names and shapes of the weights that it reads as they are."""
    int8_weights: dict[str, list[int]]
    """Likewise of those that it reads quantised."""

    def takes(self, tensors: Sequence[Tensor]) -> bool:
        """Whether these arguments have the sizes that the export fixed."""
        if [tensor.ndim for tensor in tensors] != self.inputs:
            return False
        sizes = [size for tensor in tensors for size in tensor.shape]
        for axis, expected, terms in self.sizes:
            for other_axis, factor in terms:
                expected += factor * sizes[other_axis]
            if sizes[axis] != expected:
                return False
        return True

    def fits(self, weights: Weights) -> bool:
        """Whether all the weights that it reads are among these, with the same shapes."""
        wanted = self.weights | self.int8_weights
        return all(weights.has(name, tuple(shape)) for name, shape in wanted.items())

    def to_bytes(self) -> bytes:
        """A zip archive, which is the same whenever the graph is."""
        signature = attrs.asdict(self, filter=attrs.filters.exclude("onnx"))
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            archive.writestr(zipfile.ZipInfo(_ONNX), self.onnx, zipfile.ZIP_DEFLATED)
            archive.writestr(zipfile.ZipInfo(_SIGNATURE), json.dumps(signature), zipfile.ZIP_DEFLATED)
        return buffer.getvalue()

    @classmethod
    def read(cls, path: Path) -> Self:
        with zipfile.ZipFile(path) as archive:
            return cls(onnx=archive.read(_ONNX), **json.loads(archive.read(_SIGNATURE)))

    def bind(self, weights: Weights) -> Run:
        """A function that runs the graph with these weights, on the calling thread alone."""
        import onnxruntime

        constants = {name: weights[name] for name in self.weights}
        for name in self.int8_weights:
            constants[f"{name}_int8"], constants[f"{name}_scale"] = quantise(weights[name])
        values = [onnxruntime.OrtValue.ortvalue_from_numpy(each.contiguous().numpy()) for each in constants.values()]

        options = onnxruntime.SessionOptions()
        options.add_external_initializers(list(constants), values)  # the session copies them
        # One turn is so little work that waking a second thread costs more than it saves.
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False  # it plans memory anew for each new set of sizes, and keeps every plan
        options.enable_cpu_mem_arena = False  # each graph would keep for good the memory of its largest call
        options.log_severity_level = 3  # errors alone
        session = onnxruntime.InferenceSession(
            self.onnx, options, ["CPUExecutionProvider"], disabled_optimizers=_SLOWER_WHEN_FUSED
        )
        return _Session(session)


class _Session:
    def __init__(self, session: Any) -> None:
        self._session = session
        self._inputs = [each.name for each in session.get_inputs()]
        self._outputs = [each.name for each in session.get_outputs()]

    def __call__(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        arrays = [(tensor.detach() if tensor.requires_grad else tensor).numpy() for tensor in tensors]
        results = self._session.run(self._outputs, dict(zip(self._inputs, arrays, strict=True)))
        return [torch.from_numpy(array) for array in results]
