"""What every stage may look at. It holds no gold label, other than for an oracle under evaluation."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import attrs
import numpy as np
import torch
from torch import Tensor

from turnstate.data.database import Database
from turnstate.data.dialogue import State, Turn
from turnstate.data.schema import Schema
from turnstate.data.state import DialogueState
from turnstate.data.wish import Wish
from turnstate.stages.encoding import TextEncoder
from turnstate.text.known import KnownValues


@attrs.frozen(eq=False, kw_only=True)
class Context:
    """A batch of dialogues, each with the one or more turns that follow those in its memory."""

    schema: Schema
    known: KnownValues
    turns: Sequence[Sequence[Turn]]
    previous: Sequence[Sequence[State]]
    """The state before each of those turns, as one text a slot. A list is joined by commas."""
    whole_previous: Sequence[Sequence[DialogueState]] | None = None
    """The same states with their lists, exclusions, ranges and intent. Read them through `wishes` and `intent`."""
    encoder: TextEncoder | None = None
    database: Database | None = None
    device: torch.device = attrs.field(factory=lambda: torch.device("cpu"))
    wanted: frozenset[str] = frozenset({"tokens", "features", "candidates", "credibility"})
    """What the components after this one take. A component may skip the rest of what it provides."""
    trace: dict[str, list[Any]] | None = None
    """If not None, components append to it what explains their output."""
    gold_turn_beliefs: Sequence[Sequence[State]] | None = None
    """Filled by evaluation alone, and only for a model with a component that `reads_gold`."""

    @property
    def shape(self) -> tuple[int, int, int]:
        """(batch, turns, slots), with turns padded to the longest dialogue's."""
        return len(self.turns), max(map(len, self.turns)), len(self.schema)

    def wishes(self, dialogue: int, turn: int) -> Mapping[str, Wish]:
        """All that was wanted of each slot before a turn. Slots of which nothing is known are left out."""
        if self.whole_previous is None:
            return {slot: Wish((value,)) for slot, value in self.previous[dialogue][turn].items()}
        return self.whole_previous[dialogue][turn].wishes

    def intent(self, dialogue: int, turn: int) -> str | None:
        """The intent that was pursued before a turn."""
        return None if self.whole_previous is None else self.whole_previous[dialogue][turn].intent

    def turn_mask(self) -> Tensor:
        """(batch, turns): true for real turns."""
        lengths = torch.tensor([len(turns) for turns in self.turns], device=self.device)
        return torch.arange(self.shape[1], device=self.device) < lengths[:, None]

    def per_slot(self, measure: Callable[[str | None], float], dtype: torch.dtype) -> Tensor:
        """(batch, turns, slots): `measure` of each slot's previous value. Padding counts as empty."""
        values, numbers = np.full(self.shape, measure(None), np.float64), self.schema.numbers
        for dialogue, states in enumerate(self.previous):
            for turn, state in enumerate(states):
                for slot in state.keys() & numbers.keys():
                    values[dialogue, turn, numbers[slot]] = measure(state[slot])
        return torch.from_numpy(values).to(self.device, dtype)

    def note(self, name: str, value: object) -> None:
        if self.trace is not None:
            self.trace.setdefault(name, []).append(value)
