"""BERT's layers as an ONNX graph whose matrix products are in int8.

A pass reads one piece, so no activation scale depends on another turn. Attention takes one scale for the piece. In the
feed-forward block a few tokens are far larger than the rest, and each token has its own.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from turnstate.stages import Graph, Network

_GELU_FLOOR = 0.17
"""GELU never falls further below zero. Raised by this, its output can use all 256 levels."""


def _by_token(graph: Graph, vectors: str, whole: Tensor, step: Tensor, *, signed: bool) -> str:
    level, zero = (np.float32(1 / 127), np.uint8(128)) if signed else (np.float32(1 / 255), np.uint8(0))
    largest = graph("ReduceMax", graph("Abs", vectors) if signed else vectors, torch.tensor([-1]))
    scale = graph("Add", largest, np.float32(1e-10))
    rounded = graph("QuantizeLinear", graph("Div", vectors, scale), level, zero)
    return graph("Mul", graph("com.microsoft.MatMulIntegerToFloat", rounded, whole, level, step, zero), scale)


def bert(weights: Mapping[str, Tensor], config: Mapping[str, Any], last_layers: int) -> Network:
    """From `embedded`, the sum of one piece's embeddings (1, tokens, width), to the mean of the last layers."""
    graph = Graph()

    def normed(name: str, vectors: str) -> str:
        gain, shift = weights[f"{name}.LayerNorm.weight"], weights[f"{name}.LayerNorm.bias"]
        return graph("LayerNormalization", vectors, gain, shift, epsilon=float(config["layer_norm_eps"]))

    def linear(*names: str) -> tuple[Tensor, Tensor, Tensor]:
        """These layers side by side: their int8 weights, scales and biases."""
        weight, bias = (torch.cat([weights[f"{name}.{part}"] for name in names]) for part in ("weight", "bias"))
        return *graph.int8(weight), bias

    def attention(name: str, vectors: str) -> str:
        whole, step, bias = linear(*(f"{name}.self.{part}" for part in ("query", "key", "value")))
        rounded, scale, zero = graph.several(3, "DynamicQuantizeLinear", vectors)
        heads = config["num_attention_heads"]
        found = graph("com.microsoft.QAttention", rounded, whole, bias, scale, step, "", zero, num_heads=heads)
        whole, step, bias = linear(f"{name}.output.dense")
        mixed = graph("com.microsoft.DynamicQuantizeMatMul", found, whole, step, "", bias)
        return normed(f"{name}.output", graph("Add", mixed, vectors))

    def feed_forward(name: str, vectors: str) -> str:
        whole, step, bias = linear(f"{name}.intermediate.dense")
        wide = graph("com.microsoft.BiasGelu", _by_token(graph, vectors, whole, step, signed=True), bias)
        whole, step, bias = linear(f"{name}.output.dense")
        narrow = _by_token(graph, graph("Add", wide, np.float32(_GELU_FLOOR)), whole, step, signed=False)
        narrow = graph("Add", narrow, bias - _GELU_FLOOR * step * whole.sum(0))
        return normed(f"{name}.output", graph("Add", narrow, vectors))

    hidden = [normed("embeddings", graph.input("embedded", 1, "tokens", config["hidden_size"]))]
    for layer in (f"encoder.layer.{n}" for n in range(config["num_hidden_layers"])):
        hidden.append(feed_forward(layer, attention(f"{layer}.attention", hidden[-1])))
    return graph.network([graph("Mean", *hidden[1:][-last_layers:])])
