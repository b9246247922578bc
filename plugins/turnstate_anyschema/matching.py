"""How well each token of a dialogue matches each listed value and each slot's own words."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from turnstate_anyschema.inputs import SchemaTokens
from turnstate_anyschema.spelling import SPELLING_WIDTH

LIKENESSES = 4
"""Three of a token to a listed value, and one to the words of a slot's text."""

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

    entry_words: Tensor
    """(entries, tokens, ...): `Encoded.words`, zero for padding."""
    entry_lengths: Tensor
    entry_meanings: Tensor
    """(entries, width)"""
    entry_slots: Tensor
    listed: Tensor
    """As in `SchemaTokens`."""
    query_words: Tensor
    """(queries, tokens, ...): `Encoded.words`, zero for all but the text's own words."""


class Matcher(nn.Module):
    """Compares tokens with the schema's texts. Nothing here depends on the state."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.token = identity(width)
        self.value = identity(width)
        self.direct = nn.Parameter(torch.tensor([0.3, 0.3, 0.5, 0.3, 0.3, 0.3]))
        self.weigh = nn.Sequential(nn.Linear(6, 8), nn.ReLU(), nn.Linear(8, 1))

    def prepare(self, schema: SchemaTokens) -> MatcherSchema:
        meanings = self.value(masked_mean(schema.entries.final, schema.entry_mask))
        before_separator = functional.pad(schema.text_mask[:, 2:], (0, 1))
        return MatcherSchema(
            entry_words=schema.entries.words * schema.entry_mask[..., None],
            entry_lengths=schema.entry_mask.sum(1),
            entry_meanings=functional.normalize(meanings, dim=-1),
            entry_slots=schema.entry_slots,
            listed=schema.listed,
            query_words=schema.texts.words[:, 1:] * before_separator[..., None],
        )

    def forward(self, schema: MatcherSchema, words: Tensor, final: Tensor, turns: Tensor) -> tuple[Tensor, Tensor]:
        """Each entry's logit at each token (batch, tokens, entries), and (batch, tokens, queries, LIKENESSES).

        `words` and `final` are the tokens' parts of `Encoded`, and `turns` (batch, tokens) numbers their turns.
        """
        piecewise = _word_likeness(schema.entry_words, words)
        is_a_piece = piecewise.amax(2)
        pieces_nearby = _best_nearby(piecewise, turns).sum(2) / schema.entry_lengths[:, None]
        in_meaning = schema.entry_meanings @ functional.normalize(self.token(final), dim=-1).mT
        likeness = torch.stack([is_a_piece, pieces_nearby, in_meaning], -1)

        is_real = schema.listed < schema.entry_slots.shape[0] - 1
        by_slot = likeness.index_select(1, schema.listed.flatten()).unflatten(1, schema.listed.shape)
        best = (by_slot * is_real[..., None, None]).amax(2)
        # "Red onion" matches "red" as well as "red pepper" does, so a value is also set against its slot's best.
        features = torch.cat([likeness, likeness - best.index_select(1, schema.entry_slots)], -1)
        logits = 8 * (functional.linear(features, self.direct[None]) + self.weigh(features))[..., 0]

        in_own_text = _word_likeness(schema.query_words, words).amax(2)
        best = functional.pad(best, (0, 0, 0, 0, 0, in_own_text.shape[1] - best.shape[1]))
        return logits.mT, torch.cat([best, in_own_text[..., None]], -1).transpose(1, 2)


def _word_likeness(texts: Tensor, words: Tensor) -> Tensor:
    """(batch, texts, pieces, tokens), from `Encoded.words` as (texts, pieces, ...) and (batch, tokens, ...)."""
    pieces = texts.flatten(0, 1)
    in_meaning = (pieces[..., :-SPELLING_WIDTH] @ words[..., :-SPELLING_WIDTH].mT).relu().square()
    in_spelling = pieces[..., -SPELLING_WIDTH:] @ words[..., -SPELLING_WIDTH:].mT
    beyond_chance = (in_spelling - _SPELT_ALIKE_BY_CHANCE) / (1 - _SPELT_ALIKE_BY_CHANCE)
    return torch.maximum(in_meaning, beyond_chance).unflatten(1, texts.shape[:2])


def _best_nearby(scores: Tensor, turns: Tensor) -> Tensor:
    """For each token, along the last axis, the highest score among its neighbours in the same turn."""
    best = scores
    for shift in (*range(-_NEIGHBOURS, 0), *range(1, _NEIGHBOURS + 1)):
        same_turn = functional.pad(turns, (shift, -shift), value=-1) == turns
        best = torch.maximum(best, functional.pad(scores, (shift, -shift)) * same_turn[:, None, None])
    return best
