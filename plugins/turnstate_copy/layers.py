"""The layers through which each slot's query reads the window and the other slots."""

import torch
from torch import Tensor, nn

NEVER = -1e4
"""A logit that no softmax picks, and that stays finite in half precision."""


def recency(slopes: Tensor, turns: int) -> Tensor:
    """(slopes, 2 * turns): a starting bias for each (turns back, speaker) bucket."""
    return -slopes[:, None] * torch.arange(turns).repeat_interleave(2)


class QueryLayer(nn.Module):
    """Pre-norm attention to the window's tokens, attention among slots, and a feed-forward block."""

    def __init__(self, width: int, heads: int, turns: int) -> None:
        super().__init__()
        self.heads = heads
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(3))
        self.query = nn.Linear(width, width)
        self.bias = nn.Parameter(recency(torch.logspace(2, -3, heads, base=2), turns))
        self.read = nn.Linear(width + heads * 2 * turns, width)
        self.among = nn.Linear(width, 3 * width)
        self.mix = nn.Linear(width, width)
        self.feed = nn.Sequential(nn.Linear(width, 3 * width), nn.GELU(), nn.Linear(3 * width, width))

    def forward(self, slots: Tensor, keys: Tensor, values: Tensor, buckets: Tensor) -> Tensor:
        """`slots` is (batch, turns, slots, width), `keys` and `values` are (batch, tokens, width), and `buckets`
        is (batch, turns, tokens, 2 * window + 1), one-hot with "out of sight" last.
        """
        slots = slots + self._read(self.norms[0](slots), keys, values, buckets)
        slots = slots + self._among(self.norms[1](slots))
        return slots + self.feed(self.norms[2](slots))

    def _split(self, vectors: Tensor) -> Tensor:
        """(rows, items, width) as (rows, heads, items, width / heads)."""
        return vectors.unflatten(-1, (self.heads, -1)).transpose(1, 2)

    def _read(self, slots: Tensor, keys: Tensor, values: Tensor, buckets: Tensor) -> Tensor:
        queries = self._split(self.query(slots).flatten(1, 2))
        scores = (queries * queries.shape[-1] ** -0.5) @ self._split(keys).mT
        bias = (buckets @ nn.functional.pad(self.bias, (0, 1), value=NEVER).T).permute(0, 3, 1, 2)
        weights = (scores.unflatten(2, slots.shape[1:3]) + bias[:, :, :, None]).softmax(-1)
        found = (weights.flatten(2, 3) @ self._split(values)).unflatten(2, slots.shape[1:3])
        # Each head also reports how far back, and to which speaker, its attention went.
        where = weights @ buckets[:, None, :, :, :-1]
        return self.read(torch.cat([found, where], -1).permute(0, 2, 3, 1, 4).flatten(3))

    def _among(self, slots: Tensor) -> Tensor:
        queries, keys, values = map(self._split, self.among(slots).flatten(0, 1).chunk(3, -1))
        weights = ((queries * queries.shape[-1] ** -0.5) @ keys.mT).softmax(-1)
        return self.mix((weights @ values).transpose(1, 2).reshape(slots.shape))
