"""Layers that keep their matrices in int8. On the fast path, torch never computes with most of them."""

import copy
import functools

from torch import Tensor, nn

from turnstate.runtime.weights import SCALE, Weights


class Unexpanded(nn.Module):
    """A layer that holds its matrix as it was stored, in int8, until torch asks for `weight`."""

    @functools.cached_property
    def weight(self) -> Tensor:
        return self._weights()["weight"]

    def expanded(self) -> nn.Module:
        """An ordinary layer with the same weights."""
        layer: nn.Module = copy.copy(self)
        layer.__class__ = ordinary_type(self)
        vars(layer).pop("weight", None)
        vars(layer).update(_buffers={}, _parameters=dict(self._parameters))
        layer.weight = nn.Parameter(self._weights()["weight"], requires_grad=False)
        return layer

    def _weights(self) -> Weights:
        return Weights(self._buffers)  # type: ignore[arg-type]


class _UnexpandedLinear(Unexpanded, nn.Linear):  # type: ignore[override]
    pass


class _UnexpandedEmbedding(Unexpanded, nn.Embedding):  # type: ignore[override]
    def forward(self, numbers: Tensor) -> Tensor:
        return self._weights().rows("weight", numbers)


_UNEXPANDED: dict[type, type[Unexpanded]] = {nn.Linear: _UnexpandedLinear, nn.Embedding: _UnexpandedEmbedding}


def ordinary_type(layer: nn.Module) -> type[nn.Module]:
    """The class that a layer was built as."""
    return type(layer).__bases__[1] if isinstance(layer, Unexpanded) else type(layer)


def can_be_unexpanded(layer: nn.Module) -> bool:
    return ordinary_type(layer) in _UNEXPANDED


def make_unexpanded(layer: nn.Module, matrix: Tensor, scales: Tensor) -> None:
    """The layer is changed in place, as `torch.nn.utils.parametrize` does it, for the sake of all who hold it."""
    layer.__class__ = _UNEXPANDED[ordinary_type(layer)]
    layer._parameters.pop("weight", None)
    layer._buffers.update({"weight": matrix, f"weight{SCALE}": scales})
