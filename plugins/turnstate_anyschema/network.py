"""The whole network."""

from collections.abc import Sequence
from typing import NamedTuple, cast

import torch
from torch import Tensor, nn

from turnstate.stages import hot
from turnstate_anyschema.backbone import Backbone, Encoded, Layer, Sizes
from turnstate_anyschema.heads import MOST_VALUE_TOKENS, Ends, Heads, HeadSchema, Scores
from turnstate_anyschema.inputs import (
    History,
    HistoryInput,
    SchemaTokens,
    StateInput,
    padded,
    schema_texts,
    schema_tokens,
)
from turnstate_anyschema.matching import Matcher, MatcherSchema
from turnstate_anyschema.outline import Outline
from turnstate_anyschema.queries import Awake, Queries, QuerySchema, by_layer_and_head
from turnstate_anyschema.screen import Screen, ScreenSchema
from turnstate_anyschema.selection import SelectionInput
from turnstate_anyschema.tokens import Tokenizer


class Opening(NamedTuple):
    """The first token of a value, and the cell of `Scores.routes` that it is for."""

    dialogue: int
    turn: int
    slot: int
    token: int


class SchemaInput(NamedTuple):
    """All that depends on the schema alone, and so is computed once for it."""

    matcher: MatcherSchema
    screen: ScreenSchema
    queries: QuerySchema
    heads: HeadSchema


class Network(nn.Module):
    """No weight belongs to a slot, so one network serves every schema, in any order of its slots."""

    def __init__(self, sizes: Sizes, query_layers: int) -> None:
        super().__init__()
        self.sizes = sizes
        self.backbone = Backbone(sizes, query_layers)
        self.matcher = Matcher(self.backbone.width)
        self.screen = Screen(self.backbone.width)
        self.queries = Queries(self.backbone)
        self.heads = Heads(self.backbone.width)
        self.ends = Ends(self.backbone.width)

    @property
    def query_layers(self) -> list[Layer]:
        return cast(list[Layer], list(self.backbone.layers)[self.backbone.first_query_layer :])

    def read_schema(self, tokenizer: Tokenizer, outline: Outline) -> SchemaInput:
        texts = schema_texts(tokenizer, outline)
        encoded, places = self.backbone.encode(list(texts.values()))
        return self._prepared(schema_tokens(outline, texts, encoded, places))

    def read_turns(self, schema: SchemaInput, histories: Sequence[History]) -> HistoryInput:
        encoded, places = self.backbone.encode([turn.text for history in histories for turn in history.turns])
        return self._matched(schema, histories, encoded, places)

    def read_both(
        self, tokenizer: Tokenizer, outline: Outline, histories: Sequence[History]
    ) -> tuple[SchemaInput, HistoryInput]:
        """`read_schema` and `read_turns` in one pass of the encoder, which is the faster in training."""
        texts = schema_texts(tokenizer, outline)
        turns = [turn.text for history in histories for turn in history.turns]
        encoded, places = self.backbone.encode([*texts.values(), *turns])
        schema = self._prepared(schema_tokens(outline, texts, encoded, places[: len(texts)]))
        return schema, self._matched(schema, histories, encoded, places[len(texts) :])

    def _prepared(self, tokens: SchemaTokens) -> SchemaInput:
        queries = self.queries.prepare(tokens)
        with torch.autocast(self.backbone.device.type, enabled=False):
            return SchemaInput(
                self.matcher.prepare(tokens), self.screen.prepare(tokens), queries, self.heads.prepare(tokens)
            )

    def _matched(
        self, schema: SchemaInput, histories: Sequence[History], encoded: Encoded, places: Sequence[Sequence[int]]
    ) -> HistoryInput:
        """The turns' tokens by dialogue, compared with the schema. `places` has each turn's tokens in `encoded`."""
        device, by_turn = encoded.final.device, iter(places)
        by_dialogue = [[place for _ in history.turns for place in next(by_turn)] for history in histories]
        turns = padded([history.turn_of.tolist() for history in histories], device, filler=-1)
        can_start = [[flag for turn in history.turns for flag in turn.can_start] for history in histories]
        matched = self.match(schema.matcher, schema.screen, encoded, padded(by_dialogue, device), turns)
        keys_values, final, matches, likenesses, cues = matched
        return HistoryInput(keys_values.unbind(), final, matches, likenesses, cues, padded(can_start, device, False))

    @hot
    def match(
        self, matcher: MatcherSchema, screen: ScreenSchema, encoded: Encoded, places: Tensor, turns: Tensor
    ) -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor]:
        """The first parts of `HistoryInput`. `places` and `turns` are (batch, tokens)."""
        tokens = encoded.at(places)
        with torch.autocast(places.device.type, enabled=False):
            matches, likenesses = self.matcher(matcher, tokens.words, tokens.final, turns)
            cues = self.screen.cues(screen, tokens.final, likenesses)
        keys_values = by_layer_and_head(tokens.keys_values, self.backbone.heads, self.backbone.width)
        return keys_values, tokens.final, matches, likenesses, cues

    def first_look(self, schema: SchemaInput, history: HistoryInput, buckets: Tensor, flags: Tensor) -> Tensor:
        """The screen's logits: (batch, turns, queries). `buckets` and `flags` are as in `StateInput`."""
        with torch.autocast(buckets.device.type, enabled=False):
            return self.screen(schema.screen, history.cues, buckets, flags)

    def forward(
        self, queries: QuerySchema, heads: HeadSchema, history: HistoryInput, state: StateInput, awake: Awake
    ) -> Scores:
        likenesses = history.likenesses.transpose(1, 2)[:, None].expand(-1, state.flags.shape[1], -1, -1, -1)
        features = torch.cat([state.token_marks, likenesses], -1)
        states = self.queries(self.query_layers, queries, history, state, features, awake)
        with torch.autocast(states.device.type, enabled=False):
            return self.heads(states.float(), heads, history, state, features, awake.mask)

    @hot
    def score_selected(
        self,
        selected: SelectionInput,
        queries: QuerySchema,
        heads: HeadSchema,
        history: HistoryInput,
        state: StateInput,
        awake: Awake,
    ) -> Scores:
        """`forward` on a part of the schema. `state` and `awake` are of that part, and the others of the whole."""
        return self(selected.of_queries(queries), selected.of_heads(heads), selected.of_history(history), state, awake)

    def lengths(self, scores: Scores, histories: Sequence[History], openings: Sequence[Opening]) -> Tensor:
        """(openings, lengths): the log probability that each value goes on for 0, 1, ... more tokens."""
        device = self.backbone.device
        if not openings:
            return torch.zeros(0, 1, device=device)
        can_end = [_ends_in_message(histories[opening.dialogue], opening.token) for opening in openings]
        with torch.autocast(device.type, enabled=False):
            return self.ends(scores.slots, scores.tokens, padded(openings, device), padded(can_end, device, False))


def _ends_in_message(history: History, token: int) -> list[bool]:
    """From this token to the end of its message, whether a value can end at each token."""
    number = history.turn_of[token]
    turn, first = history.turns[number], token - history.starts[number]
    separator = turn.places.index(None, first)
    return turn.can_end[first:separator][:MOST_VALUE_TOKENS]
