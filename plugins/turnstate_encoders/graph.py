"""BERT's layers as an ONNX graph whose matrix products are in int8."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from turnstate.stages import Graph, Network


def _products(graph: Graph, vectors: str, *weights: Tensor) -> list[str]:
    """`vectors @ weight.T`. Each token has its own scale, so that it depends on no other."""
    largest = graph("ReduceMax", graph("Abs", vectors), torch.tensor([-1]))
    scale = graph("Add", largest, np.float32(1e-10))
    rounded = graph("QuantizeLinear", graph("Div", vectors, scale), np.float32(1 / 127), np.uint8(128))
    products = []
    for weight in weights:
        whole, step = graph.int8(weight)
        product = graph("com.microsoft.MatMulIntegerToFloat", rounded, whole, np.float32(1 / 127), step, np.uint8(128))
        products.append(graph("Mul", product, scale))
    return products


def bert(weights: Mapping[str, Tensor], config: Mapping[str, Any], last_layers: int) -> Network:
    """From `embedded`, the sum of one piece's embeddings (1, tokens, width), to the mean of the last layers."""
    graph = Graph()

    def normed(name: str, vectors: str) -> str:
        gain, shift = weights[f"{name}.LayerNorm.weight"], weights[f"{name}.LayerNorm.bias"]
        return graph("LayerNormalization", vectors, gain, shift, epsilon=config["layer_norm_eps"])

    def added(name: str, vectors: str, residual: str) -> str:
        (product,) = _products(graph, vectors, weights[f"{name}.dense.weight"])
        return normed(name, graph("Add", graph("Add", product, weights[f"{name}.dense.bias"]), residual))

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
        hidden.append(added(f"{layer}.output", wide, mixed))
    return graph.network([graph("Mean", *hidden[1:][-last_layers:])])
