"""From the queries' last states to a logit for every route by which a slot can change."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from turnstate.stages import hot
from turnstate_anyschema.backbone import NEVER
from turnstate_anyschema.inputs import HELD_MARKS, OUT_OF_WINDOW, HistoryInput, SchemaTokens, StateInput
from turnstate_anyschema.matching import identity, masked_mean
from turnstate_anyschema.outline import VALUE_OPERATIONS
from turnstate_anyschema.queries import BIAS_SCALE, TOKEN_FEATURES, small_linear

MOST_VALUE_TOKENS = 32

_OPERATIONS = len(VALUE_OPERATIONS)


class Scores(NamedTuple):
    """A route is taken if its logit is above zero, so one turn can make several edits to one slot."""

    routes: Tensor
    """(batch, turns, slots, routes), laid out as `RouteLayout` says."""
    intents: Tensor
    """(batch, turns, intents + 1): logits. The last is for having no intent."""
    anchors: Tensor
    """(batch, turns, slots, most listed): the token that speaks most for each listed value."""
    slots: Tensor
    """(batch, turns, slots, width)"""
    tokens: Tensor
    """(batch, tokens, width)"""


class HeadSchema(NamedTuple):
    """What the heads need of a schema."""

    values: Tensor
    """(entries, width): the meaning of each listed value."""
    entry_slots: Tensor
    listed: Tensor
    operations: Tensor
    copies_words: Tensor
    """As in `SchemaTokens`."""


class Heads(nn.Module):
    """Every value hangs on a token: the first of its words, or for a listed value any token that points to it."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query_norm = nn.LayerNorm(width)
        self.token_norm = nn.LayerNorm(width)
        self.to_token = identity(width)
        self.to_value = small_linear(width, width)
        self.to_slot = small_linear(width, 64, 0.02)
        self.as_source = small_linear(width, 64, 0.02)
        self.intent = small_linear(width, 1)
        self.of_token = small_linear(width, 1 + _OPERATIONS)
        self.rivalry = nn.Parameter(torch.tensor(0.02))

        # What a query says of: clear and any, other slots, listed values, operations, distances, token features,
        # and each mark of a listed value with each operation.
        self.sizes = [2, 1, 1, _OPERATIONS, OUT_OF_WINDOW, TOKEN_FEATURES, HELD_MARKS * _OPERATIONS]
        self.of_query = small_linear(width, sum(self.sizes))
        rare_at_first = [-7.0, -7.0, -8.0, -4.0, -9.0, -12.0, -12.0, -12.0, -12.0]
        recent_first = (-torch.arange(OUT_OF_WINDOW).sqrt() * 1.5).tolist()
        first_biases = torch.tensor(rare_at_first + recent_first)
        self.biases = nn.Parameter(functional.pad(first_biases, (0, sum(self.sizes[-2:]))) / BIAS_SCALE)

    def prepare(self, schema: SchemaTokens) -> HeadSchema:
        values = masked_mean(schema.entries, schema.entry_mask)
        values = functional.layer_norm(values, values.shape[-1:])
        return HeadSchema(values, schema.entry_slots, schema.listed, schema.operations, schema.copies_words)

    def forward(
        self,
        queries: Tensor,
        schema: HeadSchema,
        history: HistoryInput,
        state: StateInput,
        features: Tensor,
        awake: Tensor,
    ) -> Scores:
        """`features` is what `Queries` takes, and `awake` is the mask of the queries that it ran."""
        count = schema.listed.shape[0]
        queries, tokens = self.query_norm(queries), self.token_norm(history.final)
        slots, asleep = queries[:, :, :count], ~awake[:, :, :count, None]
        said_by_query = (self.of_query(slots) + BIAS_SCALE * self.biases).split(self.sizes, -1)
        whole, source_bias, listed_bias, operations, by_distance, by_feature, by_mark = said_by_query
        token_bias, token_operations = self.of_token(tokens).split([1, _OPERATIONS], -1)

        is_filled = state.flags[:, :, :count, :1] > 0
        whole = whole.masked_fill(functional.pad(~is_filled, (0, 1)), NEVER)
        sources = self.to_slot(slots) @ self.as_source(slots).mT / 8 + source_bias
        sources = sources.masked_fill(~state.sources | asleep.mT, NEVER)

        pointers = (self.to_token(slots).flatten(1, 2) @ tokens.mT).unflatten(1, slots.shape[1:3])
        pointers = pointers * 0.5 * tokens.shape[-1] ** -0.5 + token_bias[:, None, None, :, 0]
        pointers = pointers + (by_feature[..., None, :] @ features[:, :, :count].mT)[..., 0, :]
        # Words seldom serve two slots, so a slot loses by how much more another wants the token.
        among_slots = (pointers + asleep * NEVER).log_softmax(2) * ~asleep
        pointers = pointers + BIAS_SCALE * self.rivalry * among_slots
        buckets = state.buckets[:, :, None].expand_as(pointers)
        pointers = pointers + functional.pad(by_distance, (0, 1), value=NEVER).gather(3, buckets)

        # A word's own context tells "no onions" from "onions", but only for the turn that it was said in.
        token_operations = token_operations[:, None] * (state.buckets < 2)[..., None]
        operations = operations.masked_fill(~schema.operations, NEVER)
        can_copy = history.can_start[:, None, None] & schema.copies_words[:, None]
        spans = pointers.masked_fill(~can_copy, NEVER)[..., None, :] + operations[..., None]
        spans = spans + token_operations.mT[:, :, None]

        at_tokens = pointers.index_select(2, schema.entry_slots) + history.matches.mT[:, None]
        best, anchors = at_tokens.detach().max(-1)
        entries = ((at_tokens - best[..., None]).exp() @ token_operations.exp()).log() + best[..., None]
        marks = by_mark.index_select(2, schema.entry_slots).unflatten(-1, (HELD_MARKS, _OPERATIONS))
        entries = entries + (state.entry_marks[..., None] * marks).sum(-2)
        in_meaning = (self.to_value(slots).index_select(2, schema.entry_slots) * schema.values).sum(-1, keepdim=True)
        entries = entries + in_meaning * slots.shape[-1] ** -0.5
        listed = entries[:, :, schema.listed] + (listed_bias + operations)[..., None, :]
        listed = listed.masked_fill((schema.listed == schema.entry_slots.shape[0] - 1)[..., None], NEVER)

        routes = torch.cat([whole, sources, listed.mT.flatten(3), spans.flatten(3)], -1).masked_fill(asleep, NEVER)
        intents = self.intent(queries[:, :, count:])[..., 0].masked_fill(~awake[:, :, count:], NEVER)
        return Scores(routes, intents, anchors[:, :, schema.listed], slots * ~asleep, tokens)


class Ends(nn.Module):
    """Where a value ends, given its slot and its first token."""

    def __init__(self, width: int, hidden: int = 192) -> None:
        super().__init__()
        self.opening = nn.Linear(2 * width, hidden)
        self.token = nn.Linear(width, 2 * hidden)
        self.length = nn.Parameter(torch.zeros(MOST_VALUE_TOKENS, hidden))
        self.judge = nn.Linear(hidden, 2)

    @hot
    def forward(self, slots: Tensor, tokens: Tensor, openings: Tensor, can_end: Tensor) -> Tensor:
        """Log probabilities, shaped like `can_end`: (values, at most MOST_VALUE_TOKENS).

        `slots` and `tokens` are as in `Scores`. `openings` is (values, 4): dialogue, turn, slot and first token.
        """
        dialogues, turns, numbers, firsts = openings.unbind(1)
        following = firsts[:, None] + torch.arange(can_end.shape[1] + 1, device=firsts.device)
        from_first = tokens[dialogues[:, None], following.clamp_max(tokens.shape[1] - 1)]
        as_last, as_next = self.token(from_first).chunk(2, -1)
        opening = self.opening(torch.cat([slots[dialogues, turns, numbers], from_first[:, 0]], -1))
        hidden = functional.gelu(opening[:, None] + as_last[:, :-1] + as_next[:, 1:] + self.length[: can_end.shape[1]])
        ends_here, belongs = self.judge(hidden).unbind(-1)
        return (ends_here + belongs.cumsum(1)).masked_fill(~can_end, NEVER).log_softmax(-1)
