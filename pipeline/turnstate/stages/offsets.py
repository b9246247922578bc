"""Weights that belong to one slot, kept by name so that a model can move to another schema."""

from collections.abc import Iterable
from urllib.parse import quote

import torch
from torch import Tensor, nn


class Offsets(nn.ParameterDict):
    """A learned vector for each name. It starts at zero, also for a name that a parent model lacked."""

    def __init__(self, names: Iterable[str], width: int) -> None:
        # A parameter's name may hold no dot.
        self._order = ["slot " + quote(name).replace(".", "%2E") for name in names]
        super().__init__({key: nn.Parameter(torch.zeros(width)) for key in self._order})

    def stacked(self) -> Tensor:
        """(names, width)"""
        return torch.stack([self[key] for key in self._order])
