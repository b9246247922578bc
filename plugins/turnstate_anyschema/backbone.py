"""The pretrained encoder. It reads each text alone, and keeps the keys and values that queries will attend to."""

from collections.abc import Sequence
from typing import NamedTuple

import attrs
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from turnstate.stages import hot
from turnstate_anyschema.spelling import SPELLING_WIDTH, spellings
from turnstate_anyschema.tokens import SHAPES, Text

NEVER = -1e4
"""The logit of what cannot be."""

_ROW_TOKENS = 64
_DROPOUT = 0.1


class Encoded(NamedTuple):
    """What is kept of each token. The leading axes are those of the tokens."""

    entry: Tensor
    """(..., width): the states that enter the first layer that queries run through."""
    final: Tensor
    """(..., width)"""
    keys_values: Tensor
    """(..., query layers * 2 * width)"""
    words: Tensor
    """(..., width + SPELLING_WIDTH): the frozen word embedding and the spelling, each of length one."""

    def at(self, tokens: Tensor) -> "Encoded":
        """The rows that `tokens`, of any shape, names."""
        return Encoded(*(part.index_select(0, tokens.flatten()).unflatten(0, tokens.shape) for part in self))


@attrs.frozen(kw_only=True)
class Sizes:
    """The keys of a BERT's configuration that give its shape."""

    vocab_size: int
    hidden_size: int
    num_hidden_layers: int
    num_attention_heads: int
    intermediate_size: int
    max_position_embeddings: int
    layer_norm_eps: float


class Layer(nn.Module):
    """A BERT layer's weights. Tokens and queries attend in different ways, so attention itself is left to them."""

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        width = sizes.hidden_size
        self.query, self.key, self.value, self.output = (nn.Linear(width, width) for _ in range(4))
        self.expand = nn.Linear(width, sizes.intermediate_size)
        self.contract = nn.Linear(sizes.intermediate_size, width)
        self.attention_norm, self.norm = (nn.LayerNorm(width, sizes.layer_norm_eps) for _ in range(2))
        self.dropout = nn.Dropout(_DROPOUT)

    def forward(self, states: Tensor, attended: Tensor) -> Tensor:
        """What follows attention: the output projection and the feed-forward block."""
        mixed = self.attention_norm(states + self.dropout(self.output(attended)))
        return self.norm(mixed + self.dropout(self.contract(functional.gelu(self.expand(mixed)))))


class Backbone(nn.Module):
    """A BERT, run on rows that hold several texts each."""

    def __init__(self, sizes: Sizes, query_layers: int) -> None:
        super().__init__()
        self.width, self.heads = sizes.hidden_size, sizes.num_attention_heads
        self.first_query_layer = max(0, sizes.num_hidden_layers - query_layers)
        # Frozen, words that training never saw stay comparable with those that it did.
        self.words = _zeros(sizes.vocab_size, self.width).requires_grad_(False)
        self.positions = _zeros(sizes.max_position_embeddings, self.width)
        self.types = _zeros(2, self.width)
        self.shapes = _zeros(SHAPES, self.width)
        self.norm = nn.LayerNorm(self.width, sizes.layer_norm_eps)
        self.layers = nn.ModuleList(Layer(sizes) for _ in range(sizes.num_hidden_layers))

    @property
    def device(self) -> torch.device:
        return self.norm.weight.device

    @hot
    def forward(
        self, words: Tensor, spelt: Tensor, types: Tensor, shapes: Tensor, positions: Tensor, owners: Tensor
    ) -> Encoded:
        """The first two are (rows, tokens, ...), the rest (rows, tokens). A token attends to those of its owner."""
        states = self.norm(words + self.types(types) + self.shapes(shapes) + self.positions(positions))
        apart = (owners[:, None, :, None] != owners[:, None, None, :]) * NEVER
        entry, kept = states, []
        for depth, layer in enumerate(self.layers):
            assert isinstance(layer, Layer)
            projected = [layer.query(states), layer.key(states), layer.value(states)]
            if depth == self.first_query_layer:
                entry = states
            if depth >= self.first_query_layer:
                kept += projected[1:]
            queries, keys, values = (part.unflatten(-1, (self.heads, -1)).transpose(1, 2) for part in projected)
            # On a CPU, and for rows this short, torch's fused attention has the slower backward pass.
            logits = (queries * (self.width // self.heads) ** -0.5) @ keys.mT + apart.to(queries.dtype)
            states = layer(states, (logits.softmax(-1) @ values).transpose(1, 2).flatten(2))
        return Encoded(entry, states, torch.cat(kept, -1), torch.cat([functional.normalize(words, dim=-1), spelt], -1))

    def encode(self, texts: Sequence[Text]) -> tuple[Encoded, list[list[int]]]:
        """The tokens of all the texts along one axis, and where on it each text's tokens are."""
        pieces = [(number, piece) for number, text in enumerate(texts) for piece in text.pieces()]
        lengths = [len(piece) for _, piece in pieces]
        row_tokens = max(min(_ROW_TOKENS, sum(lengths)), *lengths)
        starts = _pack(lengths, row_tokens)
        columns = np.zeros((5, (max(starts) // row_tokens + 1) * row_tokens), dtype=np.int64)
        words = [""] * columns.shape[1]
        places: list[list[int]] = [[] for _ in texts]
        for owner, ((number, piece), start) in enumerate(zip(pieces, starts, strict=True), 1):
            count = len(piece)
            columns[:, start : start + count] = [piece.ids, piece.types, piece.shapes, range(count), [owner] * count]
            words[start : start + count] = piece.words
            places[number] += range(start, start + count)
        arrays = [*columns.reshape(5, -1, row_tokens), spellings(words).reshape(-1, row_tokens, SPELLING_WIDTH)]
        device = self.device
        ids, *marks, spelt = (torch.from_numpy(array).to(device) for array in arrays)
        return Encoded(*(part.flatten(0, 1) for part in self(self.words(ids), spelt, *marks))), places


def _zeros(rows: int, width: int) -> nn.Embedding:
    # Unlike torch's, numpy's zeros take no memory until they are written to.
    return nn.Embedding.from_pretrained(torch.from_numpy(np.zeros((rows, width), np.float32)), freeze=False)


def _pack(lengths: Sequence[int], row_tokens: int) -> list[int]:
    """Where each text starts, with rows laid end to end. The longest goes first, into the first row with room."""
    filled: list[int] = []
    starts = [0] * len(lengths)
    for text in sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True):
        row = next((row for row, used in enumerate(filled) if used + lengths[text] <= row_tokens), len(filled))
        if row == len(filled):
            filled.append(0)
        starts[text] = row * row_tokens + filled[row]
        filled[row] += lengths[text]
    return starts
