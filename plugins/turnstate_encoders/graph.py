"""BERT's layers as an ONNX graph whose matrix products are in int8."""

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor

_RUNTIME = "com.microsoft"
_FUSED = {"MatMulIntegerToFloat", "BiasGelu", "SkipLayerNormalization", "MultiHeadAttention"}
"""ONNX Runtime's own operators."""

_PAIR = 127
"""Without VNNI, x86 adds two neighbouring products in 16 bits. Weights whose pairs sum to this cannot overflow."""


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self._names = map("v{}".format, itertools.count())

    def __call__(self, operator: str, *inputs: str | Tensor | np.generic, **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        domain = _RUNTIME if operator in _FUSED else ""
        self.nodes.append(helper.make_node(operator, names, [next(self._names)], domain=domain, **attributes))
        return self.nodes[-1].output[0]

    def _constant(self, value: Tensor | np.generic) -> str:
        array = value.numpy() if isinstance(value, Tensor) else np.asarray(value)
        self.constants.append(numpy_helper.from_array(array, next(self._names)))
        return self.constants[-1].name

    def products(self, vectors: str, *weights: Tensor) -> list[str]:
        """`vectors @ weight.T`. Each token has its own scale, so that it depends on no other."""
        largest = self("ReduceMax", self("Abs", vectors), torch.tensor([-1]))
        scale = self("Add", self("Mul", largest, np.float32(1 / 127)), np.float32(1e-12))
        rounded = self("QuantizeLinear", self("Div", vectors, scale), np.float32(1), np.uint8(128))
        products = []
        for weight in weights:
            pairs = weight[:, 0::2] + weight[:, 1::2]
            step = torch.maximum(weight.abs().amax(1), pairs.abs().amax(1)).clamp_min(1e-12) / _PAIR
            whole = (weight / step[:, None]).round_().to(torch.int8).T
            product = self("MatMulIntegerToFloat", rounded, whole, np.float32(1), step, np.uint8(128))
            products.append(self("Mul", product, scale))
        return products


def bert_graph(weights: Mapping[str, Tensor], config: Mapping[str, Any], last_layers: int) -> bytes:
    """From `embedded`, the sum of one piece's embeddings (1, tokens, width), to the mean of the last layers."""
    graph, epsilon = _Graph(), config["layer_norm_eps"]

    def norm(name: str) -> tuple[Tensor, Tensor]:
        return weights[f"{name}.LayerNorm.weight"], weights[f"{name}.LayerNorm.bias"]

    def added(name: str, vectors: str, residual: str) -> str:
        (product,) = graph.products(vectors, weights[f"{name}.dense.weight"])
        bias = weights[f"{name}.dense.bias"]
        return graph("SkipLayerNormalization", product, residual, *norm(name), bias, epsilon=epsilon)

    hidden = [graph("LayerNormalization", "embedded", *norm("embeddings"), epsilon=epsilon)]
    for layer in (f"encoder.layer.{n}" for n in range(config["num_hidden_layers"])):
        parts = [f"{layer}.attention.self.{part}" for part in ("query", "key", "value")]
        projected = graph.products(hidden[-1], *(weights[f"{part}.weight"] for part in parts))
        biases = torch.cat([weights[f"{part}.bias"] for part in parts])
        attended = graph("MultiHeadAttention", *projected, biases, num_heads=config["num_attention_heads"])
        mixed = added(f"{layer}.attention.output", attended, hidden[-1])
        (wide,) = graph.products(mixed, weights[f"{layer}.intermediate.dense.weight"])
        wide = graph("BiasGelu", wide, weights[f"{layer}.intermediate.dense.bias"])
        hidden.append(added(f"{layer}.output", wide, mixed))
    ends = [
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, "tokens", config["hidden_size"]])]
        for name in ("embedded", graph("Mean", *hidden[1:][-last_layers:]))
    ]
    versions = [helper.make_opsetid("", 18), helper.make_opsetid(_RUNTIME, 1)]
    whole = helper.make_graph(graph.nodes, "bert", ends[0], ends[1], graph.constants)
    return helper.make_model(whole, ir_version=9, opset_imports=versions).SerializeToString()
