"""A score for each choice on a slot's shortlist (ours), in place of the paper's three operations."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from turnstate import Schema
from turnstate.stages import Offsets
from turnstate_redst.decisions import FLOOR, IMPOSSIBLE, Decision
from turnstate_redst.shortlist import NUMBERS, Entry, Shortlist, is_from_the_graph

_SLOT_SCALE = 0.3
"""A slot's own weights have few examples each, so they learn more slowly than the shared ones."""


class Chooser(nn.Module):
    """Adds a score to each choice's log-probability. The score starts at zero, so it starts as `rule`."""

    def __init__(self, schema: Schema, width: int, credibility_width: int, dropout: float) -> None:
        super().__init__()
        self.numbers = nn.Linear(NUMBERS, width)
        self.credibility = nn.Linear(credibility_width, width, bias=False)
        self.slot = nn.Linear(width, width, bias=False)
        self.dropout = nn.Dropout(dropout)
        self.score = nn.Linear(width + NUMBERS, 1, bias=False)
        self.by_slot = Offsets((slot.id for slot in schema), NUMBERS)
        for weights in (self.credibility.weight, self.score.weight):
            nn.init.zeros_(weights)

    def forward(self, listed: Shortlist, hidden: Tensor, credibility: Tensor, without_graph: Tensor) -> Decision:
        """`hidden` is (batch, turns, slots, width). Dialogues `without_graph` (batch,) lose the graph's choices."""
        places = [
            (row, n, *cell, entry.column, is_from_the_graph(entry))
            for row, (cell, entries) in enumerate(listed.entries.items())
            for n, entry in enumerate(entries)
        ]
        row, n, b, t, s, column, graphs = torch.tensor(places, dtype=torch.long, device=hidden.device).view(-1, 7).T
        numbers = credibility.new_tensor(listed.numbers).view(-1, NUMBERS)
        prior = numbers.new_tensor([entry.log_prob for entries in listed.entries.values() for entry in entries])

        joined = self.numbers(numbers) + self.credibility(credibility[b, t, s, column]) + self.slot(hidden[b, t, s])
        shared = self.score(torch.cat([self.dropout(joined.relu()).float(), numbers], -1))[:, 0].float()
        own = _SLOT_SCALE * (self.by_slot.stacked()[s] * numbers).sum(-1)
        scores = (prior.clamp_min(FLOOR) + shared + own).masked_fill(graphs.bool() & without_graph[b], IMPOSSIBLE)

        choices = {cell: [entry.choice for entry in entries] for cell, entries in listed.entries.items()}
        logits = scores.new_full((len(choices), max(map(len, choices.values()), default=1)), IMPOSSIBLE)
        by_rule = [_likeliest(entries) for entries in listed.entries.values()]
        return Decision(choices, logits.index_put((row, n), scores).log_softmax(-1), by_rule)


def _likeliest(entries: Sequence[Entry]) -> int:
    return max(range(len(entries)), key=lambda n: entries[n].log_prob)
