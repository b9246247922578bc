"""One query for each turn and each slot or intent, run through the pretrained encoder's own layers."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from turnstate_anyschema.backbone import NEVER, Backbone
from turnstate_anyschema.inputs import (
    HELD_MARKS,
    OUT_OF_WINDOW,
    QUERY_TRAITS,
    RELATIONS,
    STATE_FLAGS,
    HistoryInput,
    SchemaTokens,
    StateInput,
)
from turnstate_anyschema.matching import LIKENESSES, masked_mean

TOKEN_FEATURES = HELD_MARKS + LIKENESSES

_GIST_BUCKETS = ((0, 0), (1, 1), (2, 3))
"""The user's message, the assistant's before it, and the turn before those: the first and last bucket of each."""

_GIST_SHARPNESS = 10.0

BIAS_SCALE = 8.0
"""Biases are stored divided by this, so that they can move by several units at the learning rate of the rest."""


def small_linear(inputs: int, outputs: int, deviation: float = 0.0) -> nn.Linear:
    """A projection that adds little or nothing at first, and so leaves the pretrained encoder's states in place."""
    projection = nn.Linear(inputs, outputs)
    nn.init.normal_(projection.weight, std=deviation)
    nn.init.zeros_(projection.bias)
    return projection


def by_layer_and_head(keys_values: Tensor, heads: int, width: int) -> Tensor:
    """(2 * query layers, texts, heads, tokens, head width), from `Encoded.keys_values`."""
    parts = keys_values.unflatten(-1, (-1, heads, width // heads))
    return parts.permute(2, 0, 3, 1, 4).contiguous()


class QuerySchema(NamedTuple):
    """What the queries need of a schema."""

    described: Tensor
    """(queries, width): what a query starts from, given its text, its kind and its listed values."""
    keys_values: tuple[Tensor, ...]
    """Of each query's own text, for each layer in turn: (queries, heads, tokens, head width)."""
    text_bias: Tensor
    """(queries, tokens): it hides the padding."""
    peer_bias: Tensor
    """(heads, 1, queries, queries)"""
    same_kind: Tensor
    """(queries, queries): one or zero."""


class Awake(NamedTuple):
    """The queries that are run. The others edit nothing, and none attends to them."""

    mask: Tensor
    """(batch, turns, queries)"""
    places: Tensor
    """(awake queries,): where each is in the flattened mask."""
    rows: Tensor
    """(batch, turns, queries): which of `places` each is. One that sleeps has another's."""

    @classmethod
    def of(cls, mask: Tensor) -> "Awake":
        is_awake = mask.cpu().numpy()
        rows = np.maximum(is_awake.cumsum() - 1, 0).reshape(is_awake.shape)
        return cls(mask, *(torch.from_numpy(each).to(mask.device) for each in (np.flatnonzero(is_awake), rows)))

    def packed(self, vectors: Tensor) -> Tensor:
        """(awake queries, width), from (batch, turns, queries, width)."""
        return vectors.flatten(0, 2).index_select(0, self.places)

    def unpacked(self, vectors: Tensor) -> Tensor:
        return vectors.index_select(0, self.rows.flatten()).unflatten(0, self.rows.shape)


class Queries(nn.Module):
    """A query attends to the turns of its window, to its own text, and to the other queries of its turn."""

    def __init__(self, backbone: Backbone) -> None:
        super().__init__()
        width, heads = backbone.width, backbone.heads
        self.heads, self.scale = heads, (width // heads) ** -0.5
        layers = backbone.layers[backbone.first_query_layer :]
        self.projections = nn.ModuleList(nn.Linear(width, width) for _ in layers)

        self.meaning = small_linear(2 * width, width)
        self.traits = small_linear(QUERY_TRAITS, width, 0.01)
        self.flags = small_linear(STATE_FLAGS, width, 0.01)
        self.held = small_linear(width, width)
        self.gist = small_linear(2 * len(_GIST_BUCKETS) * LIKENESSES, width)

        slopes = torch.linspace(0.5, 3.0, heads)[:, None]
        self.by_distance = nn.Parameter((1 - slopes * torch.arange(OUT_OF_WINDOW) / 2).clamp_min(-8) / BIAS_SCALE)
        self.by_feature = nn.Parameter(torch.randn(heads, TOKEN_FEATURES) / BIAS_SCALE)
        self.by_relation = nn.Parameter(torch.zeros(heads, RELATIONS))
        self.to_own_text = nn.Parameter(torch.zeros(len(layers), heads))
        self.to_peers = nn.Parameter(torch.full((len(layers), heads), -3 / BIAS_SCALE))
        with torch.no_grad():
            self.by_relation[:, 0] = 2 / BIAS_SCALE

    def prepare(self, schema: SchemaTokens) -> QuerySchema:
        entries = masked_mean(schema.entries, schema.entry_mask)
        listed = masked_mean(entries[schema.listed], schema.listed < entries.shape[0] - 1)
        listed = functional.pad(listed, (0, 0, 0, schema.traits.shape[0] - listed.shape[0]))
        meaning = self.meaning(torch.cat([masked_mean(schema.texts.final, schema.text_mask), listed], -1))
        own_text = masked_mean(schema.texts.entry, schema.text_mask)
        peer_bias = torch.einsum("qpr,hr->hqp", schema.relations, BIAS_SCALE * self.by_relation)
        return QuerySchema(
            described=own_text + meaning + BIAS_SCALE * self.traits(schema.traits),
            keys_values=by_layer_and_head(schema.texts.keys_values, self.heads, own_text.shape[-1]).unbind(),
            text_bias=~schema.text_mask * NEVER,
            peer_bias=peer_bias[:, None].contiguous(),
            same_kind=schema.relations[..., 1].contiguous(),
        )

    def forward(
        self,
        layers: Sequence[Any],
        schema: QuerySchema,
        history: HistoryInput,
        state: StateInput,
        features: Tensor,
        awake: Awake,
    ) -> Tensor:
        """(batch, turns, queries, width). `features` is (batch, turns, queries, tokens, TOKEN_FEATURES)."""
        states = awake.packed(schema.described + BIAS_SCALE * self.flags(state.flags))
        states = states + self.held(functional.normalize(awake.packed(state.held_words), dim=-1))
        states = states + BIAS_SCALE * self.gist(awake.packed(_gist(schema, history, state.buckets, awake.mask)))
        precision = history.keys_values[0].dtype

        distances = functional.pad(BIAS_SCALE * self.by_distance, (0, 1), value=NEVER)
        by_distance = functional.embedding(state.buckets, distances.T).permute(0, 3, 1, 2).to(precision)
        by_feature = (BIAS_SCALE * self.by_feature) @ features.flatten(1, 3).mT
        history_bias = by_feature.unflatten(2, features.shape[1:4]) + by_distance[:, :, :, None]

        peer_bias = schema.peer_bias + ~awake.mask[:, None, :, None] * NEVER

        said, own = history.keys_values, schema.keys_values
        for depth, layer in enumerate(layers):
            queries = self._by_head(awake.unpacked(self.projections[depth](states)))
            queries = queries * self.scale
            peer_keys = self._by_head(awake.unpacked(layer.key(states)))
            peer_values = self._by_head(awake.unpacked(layer.value(states)))
            own_bias = (schema.text_bias + BIAS_SCALE * self.to_own_text[depth, :, None, None, None]).to(precision)
            others_bias = (peer_bias + BIAS_SCALE * self.to_peers[depth, :, None, None, None]).to(precision)

            logits = [
                (queries.flatten(2, 3) @ said[2 * depth].mT).view_as(history_bias) + history_bias,
                _by_query(queries, own[2 * depth].mT) + own_bias,
                queries @ peer_keys.mT + others_bias,
            ]
            to_said, to_own, to_peers = torch.cat(logits, -1).softmax(-1).split([x.shape[-1] for x in logits], -1)
            attended = (
                (to_said.flatten(2, 3) @ said[2 * depth + 1]).view_as(queries)
                + _by_query(to_own, own[2 * depth + 1])
                + to_peers @ peer_values
            )
            states = layer(states, awake.packed(attended.permute(0, 2, 3, 1, 4).flatten(3)))
        return awake.unpacked(states)

    def _by_head(self, vectors: Tensor) -> Tensor:
        """(batch, heads, turns, queries, head width)"""
        return vectors.unflatten(-1, (self.heads, -1)).permute(0, 3, 1, 2, 4).contiguous()


def _gist(schema: QuerySchema, history: HistoryInput, buckets: Tensor, awake: Tensor) -> Tensor:
    """(batch, turns, queries, features): how like each query the latest messages are, also against its kind's best.

    Attention leads a query to the tokens that are like it, but does not tell it how like they were.
    """
    is_in = torch.stack([(buckets >= first) & (buckets <= last) for first, last in _GIST_BUCKETS], 2)
    raised = (_GIST_SHARPNESS * history.likenesses.relu()).exp() - 1
    summed = is_in.flatten(1, 2).to(raised.dtype) @ raised.flatten(2)
    highest = (summed + 1).log() / _GIST_SHARPNESS  # a soft maximum over each message's tokens
    by_query = highest.unflatten(1, is_in.shape[1:3]).unflatten(3, (-1, LIKENESSES)).transpose(2, 3).flatten(3)
    is_rival = schema.same_kind * awake[:, :, None]
    best_of_kind = (by_query.detach()[:, :, None] * is_rival[..., None]).amax(3)
    return torch.cat([by_query, by_query - best_of_kind], -1)


def _by_query(vectors: Tensor, matrices: Tensor) -> Tensor:
    """Multiply (batch, heads, turns, queries, n) by each query's own matrix of (queries, heads, n, m)."""
    batch, _, turns, _, _ = vectors.shape
    products = vectors.permute(3, 1, 0, 2, 4).flatten(2, 3) @ matrices
    return products.unflatten(2, (batch, turns)).permute(2, 1, 3, 0, 4)
