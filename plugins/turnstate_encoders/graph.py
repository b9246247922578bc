"""BERT's layers as an ONNX graph whose matrix products are in int8."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from turnstate.stages import Graph, Network

_GELU_FLOOR = 0.17
"""GELU never falls further below zero. Raised by this, its output can use all 256 levels."""


def _products(graph: Graph, vectors: str, *weights: Tensor, signed: bool = True) -> list[str]:
    """`vectors @ weight.T`. Each token has its own scale, so that it depends on no other."""
    level, zero = (np.float32(1 / 127), np.uint8(128)) if signed else (np.float32(1 / 255), np.uint8(0))
    largest = graph("ReduceMax", graph("Abs", vectors) if signed else vectors, torch.tensor([-1]))
    scale = graph("Add", largest, np.float32(1e-10))
    rounded = graph("QuantizeLinear", graph("Div", vectors, scale), level, zero)
    return [
        graph("Mul", graph("com.microsoft.MatMulIntegerToFloat", rounded, whole, level, step, zero), scale)
        for whole, step in map(graph.int8, weights)
    ]


def bert(weights: Mapping[str, Tensor], config: Mapping[str, Any], last_layers: int) -> Network:
    """From `embedded`, the sum of one piece's embeddings (1, tokens, width), to the mean of the last layers."""
    graph = Graph()

    def normed(name: str, vectors: str) -> str:
        gain, shift = weights[f"{name}.LayerNorm.weight"], weights[f"{name}.LayerNorm.bias"]
        return graph("LayerNormalization", vectors, gain, shift, epsilon=config["layer_norm_eps"])

    def added(name: str, vectors: str, residual: str, floor: float = 0.0) -> str:
        weight, bias = weights[f"{name}.dense.weight"], weights[f"{name}.dense.bias"]
        if floor:
            whole, step = graph.int8(weight)
            vectors, bias = graph("Add", vectors, np.float32(floor)), bias - floor * step * whole.sum(0)
        (product,) = _products(graph, vectors, weight, signed=not floor)
        return normed(name, graph("Add", graph("Add", product, bias), residual))

    hidden = [normed("embeddings", graph.input("embedded", 1, "tokens", config["hidden_size"]))]
    for layer in (f"encoder.layer.{n}" for n in range(config["num_hidden_layers"])):
        parts = [f"{layer}.attention.self.{part}" for part in ("query", "key", "value")]
        projected = _products(graph, hidden[-1], *(weights[f"{part}.weight"] for part in parts))
        biases = torch.cat([weights[f"{part}.bias"] for part in parts])
        attended = graph(
            "com.microsoft.MultiHeadAttention", *projected, biases, num_heads=config["num_attention_heads"]
        )
        mixed = added(f"{layer}.attention.output", attended, hidden[-1])
        (wide,) = _products(graph, mixed, weights[f"{layer}.intermediate.dense.weight"])
        wide = graph("com.microsoft.BiasGelu", wide, weights[f"{layer}.intermediate.dense.bias"])
        hidden.append(added(f"{layer}.output", wide, mixed, _GELU_FLOOR))
    return graph.network([graph("Mean", *hidden[1:][-last_layers:])])
