"""The `one-name` fuser."""

import attrs
import torch

from turnstate.kit import DONTCARE
from turnstate.stages import CLEAR, FIRST_VALUE, KEEP, Belief, Context, Fuser, Memory


class OneName(Fuser):
    """Lets a name stand in one domain at a time. "Tell me about Zarka" is a guess, which a later turn can move."""

    name = "one-name"
    needs = frozenset({"candidates"})

    def forward(self, given: Belief, context: Context, memory: Memory) -> tuple[Belief, Memory]:
        assert given.candidates is not None
        slots, log_probs = context.schema.slots, given.candidates.log_probs
        named: dict[tuple[int, int], list[tuple[float, int, int, str]]] = {}
        for (b, t, s), proposals in given.candidates.proposals.items():
            if slots[s].identifies and (column := int(log_probs[b, t, s].argmax())) >= FIRST_VALUE:
                key = slots[s].key(proposals[column - FIRST_VALUE].value)
                named.setdefault((b, t), []).append((log_probs[b, t, s, column].item(), s, column, key))
        if not named:
            return given, memory
        # Two outcomes change places, so the distribution stays one.
        order = torch.arange(log_probs.shape[-1], device=context.device).expand_as(log_probs).clone()
        for (b, t), new in named.items():
            winners = {key: s for _, s, _, key in sorted(new)}
            swaps = [(s, column, KEEP) for _, s, column, key in new if winners[key] != s]
            for s, slot in enumerate(slots):
                held = context.previous[b][t].get(slot.id, DONTCARE)
                if slot.identifies and slot.key(held) in winners and log_probs[b, t, s].argmax() == KEEP:
                    swaps.append((s, KEEP, CLEAR))
            for s, one, other in swaps:
                order[b, t, s, one], order[b, t, s, other] = other, one
        candidates = attrs.evolve(given.candidates, log_probs=log_probs.gather(-1, order))
        return attrs.evolve(given, candidates=candidates), memory
