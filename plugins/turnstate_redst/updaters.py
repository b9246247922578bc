"""The incremental belief generator (section 3.2.2, eq. 6): what to do with each slot."""

from abc import abstractmethod
from typing import ClassVar

import attrs
import torch
from attrs.validators import ge, gt, le, lt
from torch import Tensor, nn

from turnstate import Edit
from turnstate.kit import DONTCARE
from turnstate.stages import CLEAR, DONT_CARE, KEEP, Belief, Context, Gold, Memory, Offsets, Setup, Update, Updater
from turnstate_redst.chooser import Chooser
from turnstate_redst.decisions import FLOOR, IMPOSSIBLE, Choice, Decision
from turnstate_redst.shortlist import EARLIER_TURNS, shortlist

_KEEP, _UPDATE, _DELETE = range(3)
_SUMMARY = 12
"""The numbers that describe a slot, beside credibility."""


@attrs.frozen(kw_only=True)
class UpdaterOptions:
    width: int = attrs.field(default=128, validator=gt(0))
    dropout: float = attrs.field(default=0.2, validator=[ge(0), lt(1)])
    choices: int = attrs.field(default=0, validator=ge(0))
    """Ours: choose among this many of the extractor's values, and the graph's. 0 gives the paper's three operations."""
    margin: float = attrs.field(default=0.0, validator=ge(0))
    """Ours: it overrules the extractor only for a choice whose log-probability is higher by this much."""
    wrong_turn_weight: float = attrs.field(default=1.0, validator=[gt(0), le(1)])
    """Ours: the weight of a slot's loss in a turn in which another slot is wrong. Below 1, it aims at whole turns."""
    graph_dropout: float = attrs.field(default=0.0, validator=[ge(0), le(1)])
    """Ours: the share of the training dialogues that get nothing from the graph, so that it also works without one."""


class LearnedUpdater(Updater):
    """Chooses keep, update or delete for each slot, or one of several values, with weights that all slots share.

    Its output is added to the extractor's log-probabilities, so before training it acts as `rule`.
    """

    Options = UpdaterOptions
    needs = frozenset({"candidates", "credibility"})
    node_parts: ClassVar[int]
    """How many of `Belief.nodes`' three vectors it reads."""

    def __init__(self, options: UpdaterOptions, setup: Setup) -> None:
        super().__init__(options, setup)
        self.summary = nn.Linear(_SUMMARY, options.width)
        self.credibility = nn.Linear(2 * setup.credibility_width, options.width, bias=False)
        self.graph = nn.Linear(self.node_parts * setup.nodes, options.width, bias=False) if setup.nodes else None
        self.offsets = Offsets((slot.id for slot in setup.schema), options.width)
        self.dropout = nn.Dropout(options.dropout)
        # Credibility too starts at zero: trained without a database, it then ignores one that is given later.
        nn.init.zeros_(self.credibility.weight)
        if options.choices:
            self.chooser = Chooser(setup.schema, options.width, setup.credibility_width, options.dropout)
        else:
            self.operations = nn.Linear(options.width, 3)
            nn.init.zeros_(self.operations.weight)
            nn.init.zeros_(self.operations.bias)

    @abstractmethod
    def reason(self, inputs: Tensor, context: Context, memory: Memory) -> tuple[Tensor, Memory]:
        """The hidden layer, from and to (batch, turns, slots, width)."""

    def forward(self, given: Belief, context: Context, memory: Memory) -> tuple[Update, Memory]:
        assert given.candidates is not None and given.credibility is not None
        log_probs = given.candidates.log_probs.detach().float()
        best, column = log_probs[..., DONT_CARE:].max(-1)
        prior = torch.stack([log_probs[..., KEEP], best, log_probs[..., CLEAR]], -1).clamp_min(FLOOR)
        proposed = log_probs.argmax(-1) >= DONT_CARE
        filled = context.per_slot(lambda held: held is not None, torch.bool)
        columns = torch.stack([torch.full_like(column, KEEP), column + DONT_CARE], -1)
        without_graph = self._without_graph(context)
        credibility = given.credibility * ~without_graph.view(-1, 1, 1, 1, 1)
        of_keep_and_best = credibility.take_along_dim(columns[..., None], -2).flatten(-2)

        inputs = self.summary(_summary(prior, proposed, column == 0, filled, context))
        inputs = inputs + self.credibility(of_keep_and_best)
        if self.graph is not None and given.nodes is not None:
            nodes = given.nodes[:, :, : self.node_parts].flatten(2) * ~without_graph.view(-1, 1, 1)
            inputs = inputs + self.graph(self.dropout(nodes))[:, :, None]
        of_network, recent_turns = zip(*(entry or (None, None) for entry in memory), strict=True)
        hidden, network_after = self.reason(inputs + self.offsets.stacked(), context, of_network)

        turns_after: Memory = recent_turns
        if self.options.choices:
            listed, turns_after = shortlist(given, context, recent_turns, self.options.choices)
            decision = self.chooser(listed, self.dropout(hidden), credibility, without_graph)
        else:
            allowed = torch.stack([torch.ones_like(filled), proposed, filled], -1)
            logits = (prior + self.operations(self.dropout(hidden)).float()).masked_fill(~allowed, IMPOSSIBLE)
            decision = _three_operations(logits, proposed | filled, given, context)
        decision = attrs.evolve(decision, margin=self.options.margin)
        update = Update.passing_on(given, decision.edits(context, decision.chosen()), {self.name: decision})
        return update, list(zip(network_after, turns_after, strict=True))

    def _without_graph(self, context: Context) -> Tensor:
        """(batch,): the dialogues that `graph_dropout` falls on."""
        if not (self.training and self.options.graph_dropout):
            return torch.zeros(len(context.turns), dtype=torch.bool, device=context.device)
        return torch.rand(len(context.turns), device=context.device) < self.options.graph_dropout

    def loss(self, output: Update, context: Context, gold: Gold) -> Tensor:
        return output.extras[self.name].loss(context, gold, self.options.wrong_turn_weight)


def _summary(prior: Tensor, proposed: Tensor, indifferent: Tensor, filled: Tensor, context: Context) -> Tensor:
    """(batch, turns, slots, _SUMMARY): the slot's own candidates, and what happens to the other slots."""
    slots = context.schema.slots
    rest_of_domain = prior.new_tensor([[a.domain == b.domain and a is not b for a in slots] for b in slots])
    namesakes = prior.new_tensor([[a.name == b.name and a is not b for a in slots] for b in slots])
    chance = prior[..., _UPDATE].exp()
    flags = [proposed, proposed & indifferent, filled, context.per_slot(lambda held: held == DONTCARE, torch.bool)]
    rest = chance.sum(-1, keepdim=True) - chance
    other_slots = [rest, chance @ rest_of_domain, chance @ namesakes, filled.float() @ rest_of_domain / 3]
    return torch.cat([prior / -FLOOR, torch.stack([chance, *(part.float() for part in flags + other_slots)], -1)], -1)


def _three_operations(logits: Tensor, can_change: Tensor, belief: Belief, context: Context) -> Decision:
    """The paper's decision, from logits (batch, turns, slots, 3). An update that is not proposed stands as keep."""
    assert belief.candidates is not None
    changes = dict(belief.candidates.changes(context))
    updates = {cell: edit for cell, edit in changes.items() if edit.op != "clear"}
    can_change = can_change & context.turn_mask()[..., None]
    choices = {}
    for b, t, s in can_change.nonzero().tolist():
        slot, update = context.schema.slots[s].id, updates.get((b, t, s))
        keep = Choice(None, context.previous[b][t].get(slot))
        choices[b, t, s] = [keep, Choice(update, update.value) if update else keep, Choice(Edit(slot, "clear"), None)]
    by_rule = [_UPDATE if cell in updates else _DELETE if cell in changes else _KEEP for cell in choices]
    return Decision(choices, logits[can_change].log_softmax(-1), by_rule)


class MlpUpdater(LearnedUpdater):
    """ReDST's two-layer network over the turn belief, the previous state and credibility."""

    name = "mlp"
    node_parts = 3

    def __init__(self, options: UpdaterOptions, setup: Setup) -> None:
        super().__init__(options, setup)
        self.lookback = EARLIER_TURNS if options.choices else 0
        self.second = nn.Linear(options.width, options.width)

    def reason(self, inputs: Tensor, context: Context, memory: Memory) -> tuple[Tensor, Memory]:
        return self.second(self.dropout(inputs.relu())).relu(), memory


class GruUpdater(LearnedUpdater):
    """ReDST's recurrent network, which remembers how each value came to be held."""

    name = "gru"
    node_parts = 2

    def __init__(self, options: UpdaterOptions, setup: Setup) -> None:
        super().__init__(options, setup)
        self.cell = nn.GRUCell(options.width, options.width)

    def reason(self, inputs: Tensor, context: Context, memory: Memory) -> tuple[Tensor, Memory]:
        hidden = torch.cat([torch.zeros_like(inputs[0, 0]).float() if entry is None else entry for entry in memory])
        steps = []
        for turn in inputs.unbind(1):
            hidden = self.cell(turn.flatten(0, 1).float(), hidden).float()
            steps.append(hidden.view(turn.shape))
        outputs = torch.stack(steps, 1)
        return outputs, [outputs[b, len(turns) - 1] for b, turns in enumerate(context.turns)]
