"""A network that is built only if its graph has to be exported."""

from collections.abc import Mapping
from typing import Any

from torch import Tensor, nn

from turnstate.runtime.weights import Weights


class Deferred(nn.Module):
    """Takes the place of `cls(**settings)` with these weights, where `cls.forward` is hot.

    A stored graph needs only the weights. So a network that is slow to build, as any from `transformers` is by
    its import alone, is not built on the fast path. The settings must have a `repr` that shows all they hold.
    """

    def __init__(self, cls: type[nn.Module], weights: Mapping[str, Tensor], **settings: object) -> None:
        super().__init__()
        self.cls, self.settings = cls, settings
        self.weights = weights if isinstance(weights, Weights) else Weights(weights)

    def build(self) -> nn.Module:
        """The network itself. Raises `KeyError` if one of its weights is missing or has another shape."""
        network = self.cls(**self.settings)
        wanted = network.state_dict()
        for name, tensor in wanted.items():
            if not self.weights.has(name, tensor.shape):
                raise KeyError(name)
        network.load_state_dict({name: self.weights[name] for name in wanted}, assign=True)
        return network.eval()

    def forward(self, *arguments: Any) -> Any:
        raise RuntimeError(f"a deferred {self.cls.__name__} runs only once `accelerate` has been called")
