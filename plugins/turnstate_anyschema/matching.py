"""How well each token of a dialogue matches each listed value and each slot's own words."""

from typing import NamedTuple, cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from turnstate_anyschema.inputs import Pieces, SchemaTokens
from turnstate_anyschema.spelling import SPELLING_WIDTH

_TO_A_VALUE, _TO_A_TEXT = 4, 3
LIKENESSES = _TO_A_VALUE + _TO_A_TEXT
"""The ways in which a token can be like a slot's listed values, and like the words of its text."""

_NEIGHBOURS = 3
_SPELT_ALIKE_BY_CHANCE = 0.5


def masked_mean(vectors: Tensor, mask: Tensor) -> Tensor:
    """(..., width) from (..., items, width), over the items that the mask keeps."""
    return (vectors * mask[..., None]).sum(-2) / mask.sum(-1, keepdim=True).clamp_min(1)


def identity(width: int) -> nn.Linear:
    """A projection that starts by changing nothing, so that the pretrained encoder's likenesses count at once."""
    projection = nn.Linear(width, width, bias=False)
    nn.init.eye_(projection.weight)
    return projection


class MatcherSchema(NamedTuple):
    """What the matcher needs of a schema."""

    entry_pieces: Pieces
    entry_piece_weights: Tensor
    entry_lengths: Tensor
    entry_meanings: Tensor
    """(entries, width). The blank entry's is zero, so that nothing is like it."""
    entry_slots: Tensor
    listed: Tensor
    text_pieces: Pieces
    """As in `SchemaTokens`."""
    text_piece_weights: Tensor
    """(queries, most pieces): how much each piece says of its query. "The" says little, and the name much."""


class Matcher(nn.Module):
    """Compares tokens with the schema's texts. Nothing here depends on the state."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.token = identity(width)
        self.value = identity(width)
        self.direct = nn.Parameter(torch.full((2 * _TO_A_VALUE,), 0.25))
        self.weigh = nn.Sequential(nn.Linear(2 * _TO_A_VALUE, 8), nn.ReLU(), nn.Linear(8, 1))
        self.importance = nn.Linear(width, 1)

    def prepare(self, schema: SchemaTokens) -> MatcherSchema:
        meanings = functional.normalize(self.value(masked_mean(schema.entries, schema.entry_mask)), dim=-1)
        is_a_piece = schema.text_pieces.of_texts > 0
        after_opener = schema.texts.final[:, 1 : 1 + is_a_piece.shape[1]]
        return MatcherSchema(
            entry_pieces=schema.entry_pieces,
            entry_piece_weights=schema.entry_piece_weights,
            entry_lengths=schema.entry_mask.sum(1),
            entry_meanings=functional.pad(meanings[:-1], (0, 0, 0, 1)),
            entry_slots=schema.entry_slots,
            listed=schema.listed,
            text_pieces=schema.text_pieces,
            text_piece_weights=(2 * self.importance(after_opener)[..., 0]).sigmoid() * is_a_piece,
        )

    def forward(self, schema: MatcherSchema, words: Tensor, final: Tensor, turns: Tensor) -> tuple[Tensor, Tensor]:
        """Each entry's logit at each token (batch, tokens, entries), and (batch, tokens, queries, LIKENESSES).

        `words` and `final` are the tokens' parts of `Encoded`, and `turns` (batch, tokens) numbers their turns.
        """
        by_piece, entries = _word_likeness(schema.entry_pieces, words), schema.entry_pieces.of_texts
        by_entry = _grouped(by_piece, entries)
        is_a_telling_piece = (by_entry * schema.entry_piece_weights[..., None]).amax(-2)
        pieces_nearby = _grouped(_best_nearby(by_piece, turns), entries).sum(-2) / schema.entry_lengths[:, None]
        in_meaning = schema.entry_meanings @ functional.normalize(self.token(final), dim=-1).mT
        likeness = torch.stack([by_entry.amax(-2), pieces_nearby, in_meaning, is_a_telling_piece], 1)

        # "Red onion" matches "red" as well as "red pepper" does, so a value is also set against its slot's best.
        best = _grouped(likeness, schema.listed).amax(-2)
        logits = self._logits(torch.cat([likeness, likeness - best.index_select(2, schema.entry_slots)], 1))

        to_texts = _likeness_to_texts(schema, words, turns)
        best = functional.pad(best, (0, 0, 0, to_texts.shape[2] - best.shape[2]))
        return logits.mT, torch.cat([best, to_texts], 1).transpose(1, 3)

    def _logits(self, features: Tensor) -> Tensor:
        """(batch, entries, tokens), from (batch, features, entries, tokens). So short a last axis would be slow."""
        first, _, second = cast(list[nn.Linear], list(self.weigh))
        columns = features.flatten(2)
        hidden = (first.weight @ columns + first.bias[:, None]).relu()
        logits = self.direct[None] @ columns + second.weight @ hidden + second.bias
        return 8 * logits[:, 0].unflatten(1, features.shape[2:])


def _likeness_to_texts(schema: MatcherSchema, words: Tensor, turns: Tensor) -> Tensor:
    """(batch, 3, queries, tokens): to any piece of a query's text, to a telling one, and the share of it nearby."""
    by_piece, texts = _word_likeness(schema.text_pieces, words), schema.text_pieces.of_texts
    by_text, weights = _grouped(by_piece, texts), schema.text_piece_weights[..., None]
    share_nearby = (_grouped(_best_nearby(by_piece, turns), texts) * weights).sum(-2) / (weights.sum(-2) + 1e-3)
    return torch.stack([by_text.amax(-2), (by_text * weights).amax(-2), share_nearby], 1)


def _word_likeness(pieces: Pieces, words: Tensor) -> Tensor:
    """(batch, pieces, tokens), from the tokens' `Encoded.words`."""
    in_meaning = (pieces.embeddings @ words[..., :-SPELLING_WIDTH].mT).relu().square()
    in_spelling = pieces.spellings @ words[..., -SPELLING_WIDTH:].mT
    beyond_chance = (in_spelling - _SPELT_ALIKE_BY_CHANCE) / (1 - _SPELT_ALIKE_BY_CHANCE)
    return torch.maximum(in_meaning, beyond_chance)


def _grouped(scores: Tensor, groups: Tensor) -> Tensor:
    """(..., groups, members, tokens), from (..., items, tokens) and the items of each group."""
    return scores.index_select(-2, groups.flatten()).unflatten(-2, groups.shape)


def _best_nearby(scores: Tensor, turns: Tensor) -> Tensor:
    """For each token, along the last axis, the highest score among its neighbours in the same turn."""
    best = scores
    for shift in (*range(-_NEIGHBOURS, 0), *range(1, _NEIGHBOURS + 1)):
        same_turn = functional.pad(turns, (shift, -shift), value=-1) == turns
        best = torch.maximum(best, functional.pad(scores, (shift, -shift)) * same_turn[:, None])
    return best
