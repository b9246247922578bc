"""The `nearest-value` fuser: from features to candidates, by distance (eq. 17 to 19)."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

import attrs
import torch
from attrs.validators import ge, lt
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from turnstate.kit import DONTCARE
from turnstate.stages import (
    CLEAR,
    DONT_CARE,
    FIRST_VALUE,
    KEEP,
    Belief,
    Candidates,
    Cell,
    Context,
    Fuser,
    Gold,
    Memory,
    Proposal,
    Setup,
)
from turnstate_fpdsc.labels import value_vectors
from turnstate_fpdsc.layers import as_identity
from turnstate_fpdsc.values import candidate_values, save_values

_NEVER = -1e9
_MOST_PROPOSALS = 4
_LEAST_PROBABILITY = 2e-3


@attrs.frozen(kw_only=True)
class NearestOptions:
    dropout: float = attrs.field(default=0.1, validator=[ge(0), lt(1)])
    loss_weight: float = attrs.field(default=0.5, validator=ge(0))


class _ValueTable:
    """The vectors of each slot's columns: keep, clear, `dontcare` and its known values."""

    def __init__(self, values: Mapping[str, Sequence[str]], context: Context) -> None:
        lists: list[list[str | None]] = [[None, None, DONTCARE, *values[slot.id]] for slot in context.schema]
        by_slot = [value_vectors(context, each) for each in lists]
        self.vectors = pad_sequence(by_slot, batch_first=True).to(context.device)
        """(slots, columns, width)"""
        self.squared_lengths = self.vectors.square().sum(-1)
        columns = torch.arange(self.vectors.shape[1], device=context.device)
        self.unused = (columns == KEEP) | (columns >= columns.new_tensor([len(each) for each in lists])[:, None])
        """(slots, columns): true for keep and for padding."""

    def distances(self, predicted: Tensor) -> Tensor:
        """(batch, turns, slots, columns). `torch.cdist` gives the same, but copies the whole table for every turn."""
        products = torch.einsum("btsw,scw->btsc", predicted, self.vectors)
        squared = predicted.square().sum(-1, keepdim=True) - 2 * products + self.squared_lengths
        return squared.clamp_min(1e-12).sqrt()


class NearestValue(Fuser):
    """Ranks known values by their distance from each slot's features, or reweighs the extractor's own candidates."""

    name = "nearest-value"
    lookback = 0
    Options = NearestOptions
    needs = frozenset({"features", "labels"})
    uses = frozenset({"candidates"})
    provides = frozenset({"candidates"})

    def __init__(self, options: NearestOptions, setup: Setup) -> None:
        super().__init__(options, setup)
        width = setup.encoder_width
        widening = as_identity(nn.Linear(self.width, width))
        self.output = nn.Sequential(nn.Dropout(options.dropout), widening, nn.LayerNorm(width))
        self.weight = nn.Parameter(torch.zeros(())) if "candidates" in setup.provided else None
        """Of the distance beside an extractor's log-probability."""
        self._values = candidate_values(setup) if self.weight is None else {}
        self._columns = [
            {DONTCARE: DONT_CARE} | {slot.key(v): n for n, v in enumerate(self._values.get(slot.id, ()), FIRST_VALUE)}
            for slot in setup.schema
        ]
        self._table: _ValueTable | None = None

    def save_assets(self, folder: Path) -> None:
        save_values(self._values, folder)

    def forward(self, given: Belief, context: Context, memory: Memory) -> tuple[Belief, Memory]:
        assert given.features is not None
        predicted = self.output(given.features).float()  # eq. 17
        with torch.autocast(context.device.type, enabled=False):
            if given.candidates is None:
                log_probs = self._rank_known(predicted, context)
                candidates = self._proposals(log_probs, context) if "candidates" in context.wanted else None
            else:
                log_probs = self._reweigh(predicted, given.candidates, context)
                candidates = attrs.evolve(given.candidates, log_probs=log_probs)
        return attrs.evolve(given, candidates=candidates, extras={**given.extras, self.name: log_probs}), memory

    def _rank_known(self, predicted: Tensor, context: Context) -> Tensor:
        """(batch, turns, slots, columns), by eq. 18. KEEP is open only to a held value that is not a known one."""
        if self._table is None or self._table.vectors.device != predicted.device:
            self._table = _ValueTable(self._values, context)
        logits = -self._table.distances(predicted)
        unknown_held = {
            (b, t, s, KEEP): value
            for (b, t, s), value in _held(context)
            if context.schema.slots[s].key(value) not in self._columns[s]
        }
        logits = logits.masked_fill(self._table.unused, _NEVER)
        return _with_distances(logits, predicted, unknown_held, context).log_softmax(-1)

    def _proposals(self, log_probs: Tensor, context: Context) -> Candidates:
        """Candidates from the likeliest few known values of each slot."""
        chances = log_probs.exp() * context.turn_mask()[:, :, None, None]
        best, columns = chances[..., FIRST_VALUE:].topk(min(_MOST_PROPOSALS, chances.shape[-1] - FIRST_VALUE))
        likely, slots = best > _LEAST_PROBABILITY, context.schema.slots
        found = zip(likely.nonzero().tolist(), columns[likely].tolist(), strict=True)
        routes = [((b, t, s), Proposal(self._values[slots[s].id][n])) for (b, t, s, _), n in found]
        return Candidates.from_routes(context, chances[..., :FIRST_VALUE], routes, best[likely])

    def _reweigh(self, predicted: Tensor, candidates: Candidates, context: Context) -> Tensor:
        """(batch, turns, slots, columns): the extractor's log-probabilities, less each value's weighted distance."""
        assert self.weight is not None
        scores = torch.zeros_like(candidates.log_probs)
        operations = value_vectors(context, [None, None, DONTCARE])  # keep in an empty slot, clear, dontcare
        scores[..., :FIRST_VALUE] = -(predicted[..., None, :] - operations).norm(dim=-1)
        values = {(*cell, KEEP): value for cell, value in _held(context)}
        for cell, proposals in candidates.proposals.items():
            values |= {(*cell, column): each.value for column, each in enumerate(proposals, FIRST_VALUE)}
        logits = candidates.log_probs + self.weight * _with_distances(scores, predicted, values, context)
        return logits.masked_fill(~candidates.possible(), _NEVER).log_softmax(-1)

    def loss(self, output: Belief, context: Context, gold: Gold) -> Tensor:
        """Eq. 19. A slot whose gold value is not among its candidates adds nothing."""
        log_probs = output.extras[self.name]
        columns_for = self._known_columns if self.weight is None else _proposed_columns(output)
        places = []
        for b, labels in enumerate(gold):
            for t, label in enumerate(labels):
                if label is None:
                    continue
                for s, slot in enumerate(context.schema):
                    places += [(b, t, s, column) for column in columns_for(context, (b, t, s), label.get(slot.id, ()))]
        right = torch.zeros_like(log_probs, dtype=torch.bool)
        right[tuple(torch.tensor(places, dtype=torch.long, device=context.device).view(-1, 4).T)] = True
        summed = log_probs.masked_fill(~right, _NEVER).logsumexp(-1)
        return -self.options.loss_weight * summed[right.any(-1)].sum()

    def _known_columns(self, context: Context, cell: Cell, right: tuple[str, ...]) -> list[int]:
        """The columns of a slot's right values among its known ones."""
        slot, columns = context.schema.slots[cell[2]], self._columns[cell[2]]
        return [columns[key] for key in map(slot.key, right) if key in columns] if right else [CLEAR]


def _proposed_columns(output: Belief) -> Callable[[Context, Cell, tuple[str, ...]], list[int]]:
    """A function that gives the columns of a cell's right values among the extractor's candidates."""
    assert output.candidates is not None
    proposals, possible = output.candidates.proposals, output.candidates.possible().tolist()

    def columns(context: Context, cell: Cell, right: tuple[str, ...]) -> list[int]:
        b, t, s = cell
        slot = context.schema.slots[s]
        values = [context.previous[b][t].get(slot.id), None, DONTCARE, *(p.value for p in proposals.get(cell, ()))]
        return [n for n, value in enumerate(values) if possible[b][t][s][n] and slot.agrees(value, right)]

    return columns


def _held(context: Context) -> Iterable[tuple[Cell, str]]:
    """Each filled slot of the previous states, and its value."""
    for b, states in enumerate(context.previous):
        for t, state in enumerate(states):
            yield from (((b, t, s), state[slot.id]) for s, slot in enumerate(context.schema) if slot.id in state)


def _with_distances(
    scores: Tensor, predicted: Tensor, values: dict[tuple[int, int, int, int], str], context: Context
) -> Tensor:
    """The scores, with minus the distance to each of these values at its place."""
    if not values:
        return scores
    places = tuple(torch.tensor(list(values), device=context.device).T)
    distances = (predicted[places[:3]] - value_vectors(context, list(values.values()))).norm(dim=-1)
    return scores.index_put(places, -distances)
