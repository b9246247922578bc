"""Weights on disk: safetensors, as float32 or as int8 with one scale a row."""

from collections.abc import Mapping
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor

from turnstate.errors import TurnstateError
from turnstate.runtime import SCALE, Weights

_SMALLEST = 4096
"""Smaller matrices stay exact: they save nothing."""


def write_weights(weights: Mapping[str, Tensor], path: Path, *, int8: bool) -> None:
    """With `int8`, each large matrix is rounded, and its rows' scales are stored beside it."""
    stored = {}
    for name, tensor in weights.items():
        tensor = tensor.detach().cpu().clone(memory_format=torch.contiguous_format)
        if int8 and tensor.is_floating_point() and tensor.ndim == 2 and tensor.numel() >= _SMALLEST:
            scale = tensor.abs().amax(1, keepdim=True).clamp_min(1e-12) / 127
            stored[name + SCALE] = scale
            tensor = (tensor / scale).round().to(torch.int8)
        stored[name] = tensor
    path.write_bytes(save(stored))


def read_weights(path: Path) -> Weights:
    """The weights by name. They are copied into memory, so that the file may then change."""
    try:
        stored = load_file(path)
    except (SafetensorError, OSError) as error:
        raise TurnstateError(f"{path}: the weights cannot be read ({error})") from None
    return Weights({name: tensor.clone() for name, tensor in stored.items()})
