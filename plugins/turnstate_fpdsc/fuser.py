"""The `fpdsc` fuser: the turn-level and the passage-level fusion gate, and the state-transition loss."""

from typing import Literal, NamedTuple

import attrs
import torch
from attrs.validators import ge, gt, lt
from torch import Tensor, nn

from turnstate.stages import Belief, Context, Fuser, Gold, Memory, Setup
from turnstate_fpdsc.labels import previous_pairs, slot_vectors
from turnstate_fpdsc.layers import Gate, StateAttention, as_identity, normalised
from turnstate_fpdsc.passage import Passage, Past


@attrs.frozen(kw_only=True)
class GateOptions:
    variant: Literal["base", "turn", "passage", "dual", "single", "no-gate"] = "dual"
    layers: int = attrs.field(default=6, validator=gt(0))
    heads: int = attrs.field(default=4, validator=gt(0))
    feed_forward: int = attrs.field(default=300, validator=gt(0))
    dropout: float = attrs.field(default=0.1, validator=[ge(0), lt(1)])
    history: int = attrs.field(default=32, validator=gt(0))
    """Turns that each attention sees, so that a turn's cost stays bounded."""
    transition_weight: float = attrs.field(default=0.5, validator=ge(0))
    own_row_bias: float = attrs.field(default=0.0, validator=ge(0))
    """Ours: where both state attentions' learned bias toward a slot's own pair starts. 0 is the paper's, with none."""
    steady_gates: bool = False
    """Ours: whether the two gates normalise their sources, and move more slowly."""


class _Remembered(NamedTuple):
    """The fuser's memory of one dialogue."""

    past: Past
    transition: Tensor
    """(slots, width): the last turn's vector of eq. 20."""


class FusionGates(Fuser):
    """FPDSC's gates, which weigh each slot's features against the previous state and the turns before."""

    name = "fpdsc"
    Options = GateOptions
    needs = frozenset({"features", "labels"})
    provides = frozenset({"features"})

    def __init__(self, options: GateOptions, setup: Setup) -> None:
        super().__init__(options, setup)
        # Each layer, the last attention and the turns' positions reach one `history` further back.
        self.lookback = (options.layers + 2) * options.history
        labels, width, heads = setup.encoder_width, self.width, options.heads
        if options.variant not in ("base", "passage"):
            self.slot_norm = nn.LayerNorm(labels)
            self.turn_attention = StateAttention(labels, labels, width, heads, options.own_row_bias)
            if options.variant == "no-gate":
                self.as_source = as_identity(nn.Linear(width, 2 * width), width)
            else:
                self.turn_gate = Gate(width, steady=options.steady_gates)
        sizes = {name: getattr(options, name) for name in ("layers", "heads", "feed_forward", "dropout", "history")}
        self.passage = Passage(labels, width, **sizes)
        self.balance = Gate(width, width)
        if options.variant in ("passage", "dual"):
            self.passage_attention = StateAttention(width, labels, width, heads, options.own_row_bias)
            self.passage_gate = Gate(width, steady=options.steady_gates)
        self.transition = nn.Sequential(nn.Dropout(options.dropout), nn.Linear(width, width), nn.Tanh())  # eq. 20
        self.changed = nn.Linear(2 * width, 1)

    def forward(self, given: Belief, context: Context, memory: Memory) -> tuple[Belief, Memory]:
        assert given.features is not None
        variant, slots = self.options.variant, slot_vectors(context)
        # Variants without a turn-level gate get the same normalised features, so that they differ in the gates alone.
        turn_level = features = normalised(given.features) if self.options.steady_gates else given.features
        if variant != "base":
            pairs, held = previous_pairs(context)
        if variant not in ("base", "passage"):
            state = nn.functional.embedding(held, self.turn_attention.source(pairs))
            turn_level = self._turn_level(features, self.slot_norm(slots), state, context)

        counts = [len(turns) for turns in context.turns]
        earlier_turns = features if variant == "single" else None
        pasts = [entry.past if entry else None for entry in memory]
        passage, pasts_after = self.passage(slots, turn_level, earlier_turns, pasts, counts)
        core, _ = self.balance.mix(passage, turn_level)  # eq. 13, 14
        if variant in ("passage", "dual"):
            state = nn.functional.embedding(held, self.passage_attention.source(pairs))
            core, share = self.passage_gate.mix(core, self.passage_attention(core, state))  # eq. 9, 15, 16
            context.note("passage-gate", share[..., 0].detach())

        transition = self.transition(core)
        first = torch.stack([entry.transition if entry else torch.zeros_like(transition[0, 0]) for entry in memory])
        before = torch.cat([first[:, None], transition[:, :-1]], 1)
        changed = self.changed(torch.cat([transition, before], -1))[..., 0].float()  # eq. 21
        after = [_Remembered(past, transition[b, counts[b] - 1]) for b, past in enumerate(pasts_after)]
        return attrs.evolve(given, features=core, extras={**given.extras, self.name: changed}), after

    def _turn_level(self, features: Tensor, slots: Tensor, state: Tensor, context: Context) -> Tensor:
        """(batch, turns, slots, width): each slot's features, mixed with the previous state."""
        if self.options.variant == "no-gate":
            own = torch.eye(len(slots), dtype=torch.bool, device=context.device)
            sources = torch.cat([self.as_source(features), state], 2)
            return self.turn_attention(slots, sources, torch.cat([own, torch.ones_like(own)], 1))
        mixed, share = self.turn_gate.mix(features, self.turn_attention(slots, state))  # eq. 6, 11, 12
        context.note("turn-gate", share[..., 0].detach())
        return mixed

    def loss(self, output: Belief, context: Context, gold: Gold) -> Tensor:
        """The state-transition loss (eq. 22), as a mean over slots. It includes the slots that do not change."""
        places, truth = [], []
        for b, labels in enumerate(gold):
            before = context.previous[b][0]
            for t, label in enumerate(labels):
                if label is not None:
                    places.append((b, t))
                    truth.append([not slot.agrees(before.get(slot.id), label.get(slot.id)) for slot in context.schema])
                    before = {slot: values[0] for slot, values in label.items()}
        dialogues, turns = [b for b, _ in places], [t for _, t in places]
        logits = output.extras[self.name][dialogues, turns]
        summed = nn.functional.binary_cross_entropy_with_logits(
            logits, logits.new_tensor(truth).view_as(logits), reduction="sum"
        )
        return self.options.transition_weight * summed / len(context.schema)
