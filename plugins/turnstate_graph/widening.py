"""A batch's candidates with the graph's own added (ours). They get no probability, so `rule` never takes one."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence

import attrs
import torch

from turnstate import Edit, Evidence, Slot
from turnstate.stages import FIRST_VALUE, KEEP, Candidates, Cell, Context, Memory, Proposal
from turnstate_graph.mapping import Mapper
from turnstate_graph.proposals import EARLIER_TURNS, Mention, Proposer

RowNames = dict[tuple[Cell, int], str]
"""By cell and column: the row's name that a partial or misspelt candidate will become if it is chosen."""

_NOTICED = 0.01
"""A candidate, or a slot's change, that is less likely than this is not looked up."""


@attrs.define
class Widening:
    """Adds the graph's candidates to one batch."""

    context: Context
    proposer: Proposer
    mapper: Mapper
    complete: Callable[..., Sequence[Edit]]
    """The reasoner's `complete`."""
    row_names: RowNames = attrs.field(factory=dict, init=False)
    mentions: dict[tuple[int, int], list[Mention]] = attrs.field(factory=dict, init=False)
    """By (dialogue, turn): the entities of that turn and the last few before it, latest first."""

    def remember(self, memory: Memory) -> Memory:
        """Fill `mentions`. A dialogue's memory is the mentions of each of its last turns."""
        after = []
        for b, (earlier, turns) in enumerate(zip(memory, self.context.turns, strict=True)):
            recent = earlier or ()
            for t, turn in enumerate(turns):
                recent = (self.proposer.mentions(turn), *recent[:EARLIER_TURNS])
                self.mentions[b, t] = list(itertools.chain(*recent))
            after.append(recent)
        return after

    def widened(self, candidates: Candidates) -> Candidates:
        """The candidates, with the graph's after the extractor's. It also fills `row_names`."""
        chances, proposals = candidates.log_probs.detach().exp().tolist(), dict(candidates.proposals)
        for b, t in self.mentions:
            for s, slot in enumerate(self.context.schema):
                cell, own, its_chances = (b, t, s), proposals.get((b, t, s), ()), chances[b][t][s]
                values = [self._as_taken(cell, n, each, its_chances[n]) for n, each in enumerate(own, FIRST_VALUE)]
                if offered := self._offered(cell, values, its_chances):
                    proposals[cell] = [*own, *self._new(slot, offered, [*values, *self._held(cell)])]
        more_columns = FIRST_VALUE + max(map(len, proposals.values()), default=0) - candidates.log_probs.shape[-1]
        log_probs = torch.nn.functional.pad(candidates.log_probs, (0, max(0, more_columns)), value=-math.inf)
        return attrs.evolve(candidates, log_probs=log_probs, proposals=proposals)

    def _as_taken(self, cell: Cell, column: int, proposal: Proposal, chance: float) -> str:
        """The value that the slot will hold if the candidate is chosen."""
        slot = self.context.schema.slots[cell[2]]
        if slot.kind != "text" or chance < _NOTICED:
            return proposal.value
        edit = Edit(slot.id, proposal.op, proposal.value)
        name = self.complete(edit, self.context.wishes(*cell[:2]), self.context.database)[-1].value
        if name and name != proposal.value:
            self.row_names[cell, column] = name
        return name or proposal.value

    def _held(self, cell: Cell) -> list[str]:
        held = self.context.previous[cell[0]][cell[1]].get(self.context.schema.slots[cell[2]].id)
        return [] if held is None else [held]

    def _offered(self, cell: Cell, values: Sequence[str], chances: Sequence[float]) -> list[tuple[str, Evidence]]:
        """Names for a naming slot. Attributes for another, but only if the extractor thinks that it may change."""
        schema = self.context.schema
        slot, state = schema.slots[cell[2]], self.context.previous[cell[0]][cell[1]]
        if slot.many:
            return []
        if slot.identifies:
            top = chances.index(max(chances)) - FIRST_VALUE
            favoured = [*self._held(cell), *([values[top]] if top >= 0 else [])]
            return self.proposer.names(slot, self.mentions[cell[:2]], favoured)
        if chances[KEEP] > 1 - _NOTICED:
            return []
        held = (self.mapper.node(each, state[each.id]) for each in schema if each.identifies and each.id in state)
        return self.proposer.attributes(slot, list(filter(None, held)))

    def _new(self, slot: Slot, offered: Sequence[tuple[str, Evidence]], present: Sequence[str]) -> Iterator[Proposal]:
        """Those of the offered values that the slot can take and lacks, written as its labels would be."""
        keys = set(map(slot.key, present))
        for spelling, evidence in offered:
            value = self.context.known.write(slot, spelling)
            if value is not None and slot.key(value) not in keys:
                keys.add(slot.key(value))
                yield Proposal(value, evidence)
