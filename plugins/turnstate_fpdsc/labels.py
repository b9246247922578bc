"""Slots, values and states as vectors from the frozen encoder (eq. 1 to 4)."""

from collections.abc import Sequence

import torch
from torch import Tensor

from turnstate import Slot
from turnstate.kit import DONTCARE
from turnstate.stages import Context


def _slot_text(slot: Slot) -> str:
    return f"{slot.domain} {slot.name}".replace("_", " ")


def _value_text(value: str | None) -> str:
    return {None: "none", DONTCARE: "do not care"}.get(value, str(value))


def _vectors(context: Context, labels: Sequence[tuple[str, ...]]) -> Tensor:
    """(labels, width), normalised to one length, so that distances have the same scale under any encoder."""
    assert context.encoder is not None
    vectors = context.encoder.fixed_vectors(labels)
    return torch.nn.functional.layer_norm(vectors, vectors.shape[-1:], eps=1e-8)


def slot_vectors(context: Context) -> Tensor:
    """(slots, width): a vector for each slot's name."""
    return _vectors(context, [(_slot_text(slot),) for slot in context.schema])


def value_vectors(context: Context, values: Sequence[str | None]) -> Tensor:
    """(values, width): a vector for each value. None stands for an empty slot."""
    return _vectors(context, [(_value_text(value),) for value in values])


def previous_pairs(context: Context) -> tuple[Tensor, Tensor]:
    """The previous states' distinct slot-value pairs (pairs, width), and each cell's pair (batch, turns, slots)."""
    pairs: dict[tuple[str, str | None], int] = {}
    texts = {slot.id: _slot_text(slot) for slot in context.schema}
    padded = [[*states, *[{}] * (context.shape[1] - len(states))] for states in context.previous]
    index = [
        [[pairs.setdefault((slot, state.get(slot)), len(pairs)) for slot in texts] for state in states]
        for states in padded
    ]
    vectors = _vectors(context, [(texts[slot], _value_text(value)) for slot, value in pairs])
    return vectors, torch.tensor(index, device=context.device)
