"""Saved weights, of which the int8 matrices are expanded to float32 only where that is needed."""

from collections.abc import Iterator, Mapping

import torch
from torch import Tensor

SCALE = "@scale"
"""After an int8 matrix's name, it names the scales of the matrix's rows: (rows, 1)."""


class Weights(Mapping[str, Tensor]):
    """A model's saved weights by name, in float32. One that is stored as int8 is expanded each time it is read."""

    def __init__(self, stored: Mapping[str, Tensor]) -> None:
        self.stored = stored
        """The tensors as a file has them."""

    def __getitem__(self, name: str) -> Tensor:
        return self.stored[name].float().mul_(self.stored[name + SCALE]) if self.is_int8(name) else self.stored[name]

    def __iter__(self) -> Iterator[str]:
        return (name for name in self.stored if not name.endswith(SCALE))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __contains__(self, name: object) -> bool:
        return name in self.stored

    def is_int8(self, name: str) -> bool:
        return name + SCALE in self.stored

    def has(self, name: str, shape: tuple[int, ...]) -> bool:
        """Whether there is a weight with this name and shape."""
        return name in self.stored and self.stored[name].shape == shape

    def rows(self, name: str, numbers: Tensor) -> Tensor:
        """Some rows of a matrix, such as the embeddings of a text's words. The others are not expanded."""
        rows = self.stored[name].numpy()[numbers.numpy()]
        if self.is_int8(name):
            rows = rows * self.stored[name + SCALE].numpy()[numbers.numpy()]
        return torch.from_numpy(rows)

    def under(self, prefix: str) -> "Weights":
        """Those whose names start with a prefix, named without it."""
        own = (name for name in self.stored if name.startswith(prefix))
        return Weights({name.removeprefix(prefix): self.stored[name] for name in own})
