"""Opening a model for the fast path, with no time or memory spent on float32 weights that only graphs will read."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import nn

from turnstate.runtime.marking import hot_methods
from turnstate.runtime.unexpanded import can_be_unexpanded, make_unexpanded
from turnstate.runtime.weights import SCALE, Weights

_RANDOM_FILLS = (nn.init.kaiming_uniform_, nn.init.uniform_, nn.init.normal_)


class NoInitialisation(torch.overrides.TorchFunctionMode):
    """Within it, new parameters get no random values. Memory that is never written to is never taken."""

    def __torch_function__(
        self, func: Callable[..., Any], types: object, args: Sequence[Any] = (), kwargs: Mapping[str, Any] | None = None
    ) -> Any:
        kwargs = kwargs or {}
        if func in _RANDOM_FILLS and isinstance(kwargs.get("tensor"), nn.Parameter):
            return kwargs["tensor"]
        return func(*args, **kwargs)


def load_for_fast_path(model: nn.Module, weights: Weights) -> None:
    """Load a model's weights. The int8 matrices of modules with hot methods, and of their layers, stay in int8."""
    exported = {layer for module in model.modules() if hot_methods(type(module)) for layer in module.modules()}
    kept = set()
    for path, layer in model.named_modules(remove_duplicate=False):
        name = f"{path}.weight"
        if layer in exported and can_be_unexpanded(layer) and weights.is_int8(name):
            make_unexpanded(layer, weights.stored[name], weights.stored[name + SCALE])
            kept |= {name, name + SCALE}
    model.load_state_dict({name: weights[name] for name in model.state_dict() if name not in kept}, strict=False)
