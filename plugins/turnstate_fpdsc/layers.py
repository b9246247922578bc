"""The attention unit (section 3.2) and the fusion gate (section 3.4)."""

import torch
from torch import Tensor, nn

from turnstate import TurnstateError

_STEADY_SCALE = 0.2


def normalised(vectors: Tensor) -> Tensor:
    """The vectors with a mean of zero and a variance of one."""
    return nn.functional.layer_norm(vectors, vectors.shape[-1:])


def as_identity(layer: nn.Linear, first_output: int = 0) -> nn.Linear:
    """Initialise a layer to copy its input to its outputs from `first_output` on, and return it.

    Tokens and labels share a space, so attending to a value's tokens then lowers the loss from the first step.
    """
    nn.init.eye_(layer.weight[first_output:])
    nn.init.zeros_(layer.bias)
    return layer


class Attention(nn.Module):
    """Multi-head attention whose keys and values are projected apart, so that they can be kept."""

    def __init__(self, query_width: int, source_width: int, width: int, heads: int) -> None:
        super().__init__()
        if width % heads:
            raise TurnstateError(f"features of width {width} cannot be shared among {heads} heads")
        self.heads = heads
        self.query = nn.Linear(query_width, width)
        self.source = as_identity(nn.Linear(source_width, 2 * width), width)
        """Gives keys and values side by side."""
        self.out = as_identity(nn.Linear(width, width))

    def forward(
        self, queries: Tensor, sources: Tensor, visible: Tensor | None = None, bias: Tensor | None = None
    ) -> Tensor:
        """(..., queries, width). `sources` (..., keys, 2 * width) has been through `self.source`.

        `visible` is (..., queries, keys). `bias` (heads, queries, keys) is added to the scores. Leading axes broadcast.
        """
        keys, values = sources.chunk(2, -1)
        query, key, value = self._by_head(self.query(queries)), self._by_head(keys), self._by_head(values)
        scores = query @ key.mT * query.shape[-1] ** -0.5
        if bias is not None:
            scores = scores + bias
        if visible is not None:
            scores = scores.masked_fill(~visible.unsqueeze(-3), -1e9)
        attended = scores.softmax(-1) @ value
        return self.out(attended.transpose(-2, -3).flatten(-2))

    def _by_head(self, vectors: Tensor) -> Tensor:
        """From (..., positions, width) to (..., heads, positions, width / heads)."""
        return vectors.unflatten(-1, (self.heads, -1)).transpose(-2, -3)


class StateAttention(Attention):
    """Attention from each slot over the previous state's slot-value pairs (eq. 6, 9).

    Ours: unless `own_row_bias` is 0, each head adds a learned bias, which starts there, to the slot's own pair.
    Without it, a new attention gives the mean of all pairs, and its gate closes before it learns to find the right one.
    """

    def __init__(self, query_width: int, pair_width: int, width: int, heads: int, own_row_bias: float) -> None:
        super().__init__(query_width, pair_width, width, heads)
        self.own_row_bias = nn.Parameter(torch.full((heads,), float(own_row_bias))) if own_row_bias else None

    def forward(
        self, queries: Tensor, sources: Tensor, visible: Tensor | None = None, bias: Tensor | None = None
    ) -> Tensor:
        """As `Attention`, with a query for each slot. The sources are one or more runs of a row for each slot."""
        if self.own_row_bias is not None:
            slots = queries.shape[-2]
            own_rows = torch.eye(slots, device=queries.device).repeat(1, sources.shape[-2] // slots)
            bias = self.own_row_bias[:, None, None] * own_rows + (0 if bias is None else bias)
        return super().forward(queries, sources, visible, bias)


class Gate(nn.Linear):
    """A fusion gate (eq. 11 to 16). It has one weight for the whole vector, or one for each component.

    Ours: a `steady` gate normalises its two sources, so that it need not close to make up for their lengths. Its logit
    is scaled down, so that it does not saturate in the first steps, before either source has learnt anything.
    """

    def __init__(self, width: int, weights: int = 1, *, steady: bool = False) -> None:
        super().__init__(2 * width, weights)
        self.steady = steady

    def mix(self, closed: Tensor, opened: Tensor) -> tuple[Tensor, Tensor]:
        """The mix, and the share of `opened` in it."""
        if self.steady:
            closed, opened = normalised(closed), normalised(opened)
        logit = self(torch.cat([closed, opened], -1))
        share = (_STEADY_SCALE * logit if self.steady else logit).sigmoid()
        return (1 - share) * closed + share * opened, share
