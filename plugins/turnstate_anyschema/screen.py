"""A cheap first look at a turn, which picks the slots and intents whose queries are worth running."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from turnstate.stages import hot
from turnstate_anyschema.backbone import NEVER
from turnstate_anyschema.inputs import OUT_OF_WINDOW, QUERY_TRAITS, STATE_FLAGS, SchemaTokens
from turnstate_anyschema.matching import LIKENESSES, masked_mean
from turnstate_anyschema.queries import BIAS_SCALE

_VIEWS = 3
"""Each view has its own idea of which tokens speak for a query, and of how recent they must be."""

_HIDDEN = 32
_MOST_CUE = 30.0
_LIKELY = -1.0


class ScreenSchema(NamedTuple):
    """What the screen needs of a schema."""

    keys: Tensor
    """(queries * views, width)"""
    hidden: Tensor
    """(queries, hidden): what the judge knows of each query."""


class Screen(nn.Module):
    """Gives the logit that a turn edits a slot or takes over its value, and that an intent holds after the turn."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.traits = nn.Linear(QUERY_TRAITS, width)
        self.keys = nn.Linear(width, _VIEWS * width, bias=False)
        with torch.no_grad():
            self.keys.weight.mul_(0.3).add_(torch.eye(width).repeat(_VIEWS, 1))
        self.by_likeness = nn.Parameter(torch.rand(LIKENESSES, _VIEWS) * 3 / BIAS_SCALE)
        slopes = torch.linspace(0.3, 2.0, _VIEWS)[:, None]
        self.by_distance = nn.Parameter(-slopes * (torch.arange(OUT_OF_WINDOW) // 2) / BIAS_SCALE)
        self.of_query = nn.Linear(width, _HIDDEN)
        self.of_turn = nn.Linear(_VIEWS + STATE_FLAGS, _HIDDEN)
        self.judge = nn.Linear(_HIDDEN, 1)
        self.direct = nn.Parameter(torch.full((_VIEWS,), 1 / _VIEWS))
        nn.init.constant_(self.judge.bias, -1)

    def prepare(self, schema: SchemaTokens) -> ScreenSchema:
        meanings = masked_mean(schema.texts.final, schema.text_mask)
        meanings = functional.layer_norm(meanings, meanings.shape[-1:]) + self.traits(schema.traits)
        return ScreenSchema(self.keys(meanings).view(-1, meanings.shape[-1]), self.of_query(meanings))

    def cues(self, schema: ScreenSchema, final: Tensor, likenesses: Tensor) -> Tensor:
        """(batch, tokens, queries, views): how much each token speaks for each query. Cues can be added up."""
        width = final.shape[-1]
        in_meaning = (functional.layer_norm(final, (width,)) @ schema.keys.T * 8 / width).unflatten(-1, (-1, _VIEWS))
        return (in_meaning + likenesses @ (BIAS_SCALE * self.by_likeness)).clamp_max(_MOST_CUE).exp()

    @hot
    def forward(self, schema: ScreenSchema, cues: Tensor, buckets: Tensor, flags: Tensor) -> Tensor:
        """(batch, turns, queries). `buckets` and `flags` are as in `StateInput`."""
        nearness = functional.pad((BIAS_SCALE * self.by_distance).exp(), (0, 1))
        by_token = functional.embedding(buckets, nearness.T)
        strengths = (by_token.permute(0, 3, 1, 2) @ cues.permute(0, 3, 1, 2) + 1e-6).log().permute(0, 2, 3, 1) - 6
        hidden = schema.hidden + self.of_turn(torch.cat([strengths, flags], -1))
        logits = strengths @ self.direct + 4 * self.judge(hidden.relu())[..., 0]
        is_padding = (buckets == OUT_OF_WINDOW).all(-1, keepdim=True)
        return logits.masked_fill(is_padding, NEVER)


class Shortlist(NamedTuple):
    """How many queries of a turn are run."""

    slots: int = 8
    intents: int = 4
    least_logit: float = -4.0
    """Up to as many again are run if the screen puts them above this, and any number that it finds likely."""

    def awake(self, logits: Tensor, slots: int) -> Tensor:
        """Whether each query is run. Of the screen's `logits`, the first `slots` are the slots'."""
        screened = logits.detach().cpu().numpy()
        awake = screened > _LIKELY
        for part, count in ((slice(slots), self.slots), (slice(slots, None), self.intents)):
            is_possible = screened[..., part] > self.least_logit
            awake[..., part] |= _among_best(screened[..., part], count)
            awake[..., part] |= _among_best(screened[..., part], 2 * count) & is_possible
        return torch.from_numpy(awake & (screened > NEVER)).to(logits.device)


def _among_best(logits: np.ndarray, count: int) -> np.ndarray:
    return logits >= np.sort(logits)[..., -count:][..., :1]
