"""A linear layer whose matrix product is in int8. It takes the place of each `nn.Linear` in an exported graph."""

import torch
from torch import Tensor, nn
from torch.onnx.ops import symbolic

from turnstate.runtime.int8 import LEVELS, quantise

SMALLEST_MATRIX = 4096
"""Matrices with fewer weights stay in float32, where they cost next to nothing."""

_WIDE = 1024
"""A layer with this many inputs or outputs scales each token's activations apart. Others take one scale for a call.

The first is slower, but in a pretrained transformer's feed-forward blocks a few tokens are far larger than the rest.
"""

_ZERO = 128
"""Activations are unsigned, as x86's int8 instructions want them, with zero in the middle."""


class Int8Linear(nn.Module):
    """It computes only in an exported graph, since its operators are ONNX Runtime's."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.in_features, self.out_features = linear.in_features, linear.out_features
        self.weight, self.bias = linear.weight, linear.bias
        whole, scale = quantise(linear.weight.detach())
        self.weight_int8, self.weight_scale = nn.Buffer(whole), nn.Buffer(scale)

    def forward(self, vectors: Tensor) -> Tensor:
        torch._check(vectors.shape[-1] == self.in_features)  # tells the exporter, to which the operators are opaque
        if max(self.in_features, self.out_features) < _WIDE:
            return self._product("DynamicQuantizeMatMul", vectors, self.weight_int8, self.weight_scale, None, self.bias)
        product = self._product_by_token(vectors)
        return product if self.bias is None else product + self.bias

    def _product_by_token(self, vectors: Tensor) -> Tensor:
        level, zero = torch.tensor(1 / LEVELS), torch.tensor(_ZERO, dtype=torch.uint8)
        largest = vectors.abs().amax(-1, keepdim=True).clamp_min(1e-10)
        rounded = symbolic("QuantizeLinear", [vectors / largest, level, zero], dtype=torch.uint8, shape=vectors.shape)
        product = self._product("MatMulIntegerToFloat", rounded, self.weight_int8, level, self.weight_scale, zero)
        return product * largest

    def _product(self, operator: str, vectors: Tensor, *operands: Tensor | None) -> Tensor:
        shape = [*vectors.shape[:-1], self.out_features]
        return symbolic(f"com.microsoft::{operator}", [vectors, *operands], dtype=torch.float32, shape=shape, version=1)
