"""Rounding a linear layer's weights for an int8 matrix product."""

import torch
from torch import Tensor

LEVELS = 127


def quantise(weight: Tensor) -> tuple[Tensor, Tensor]:
    """A weight (outputs, inputs) as int8 (inputs, outputs), and the scale of each output.

    Without VNNI, x86 adds two neighbouring products in 16 bits. The scale keeps the sum of each such pair of weights
    within int8, so that this cannot overflow.
    """
    pairs = weight[:, :-1:2] + weight[:, 1::2]
    largest = torch.cat([weight, pairs], 1).abs_().amax(1)
    scale = largest.clamp_min(1e-12) / LEVELS
    return (weight / scale[:, None]).round_().to(torch.int8).T.contiguous(), scale
