"""What the components of all five stages have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Sequence
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

import attrs
from torch import Tensor, nn

from turnstate.data.database import Database
from turnstate.data.dialogue import Label
from turnstate.data.schema import Schema
from turnstate.runtime import Weights
from turnstate.stages.context import Context
from turnstate.text.known import KnownValues

Memory = Sequence[Any]
"""One entry a dialogue: None at its start, then whatever the component returned. Never change one in place."""

Gold = Sequence[Sequence[Label | None]]
"""By dialogue and turn; None where a turn has no label."""

In = TypeVar("In")
Out = TypeVar("Out")
Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")


@attrs.frozen
class NoOptions:
    """The options of a component that has none."""


@attrs.frozen(kw_only=True)
class Setup:
    """What a component is built from, beside its options."""

    schema: Schema
    known: KnownValues
    needed: frozenset[str] = frozenset()
    """What any component of the recipe needs."""
    provided: frozenset[str] = frozenset()
    """What the components before this one provide."""
    encoder_width: int = 0
    feature_width: int = 0
    """Of the features that reach the component."""
    credibility_width: int = 0
    """The size of the last axis of `Belief.credibility`."""
    nodes: int = 0
    """The size of the last axis of `Belief.nodes`."""
    database: Database | None = None
    """The one given for training; None when a saved model is being opened."""
    unlabelled: frozenset[str] = frozenset()
    """The slots that no training label fills; empty when a saved model is being opened."""
    assets: Path | None = None
    """What `save_assets` wrote, when a saved model is being opened. Its weights are loaded afterwards."""
    weights: Weights | None = None
    """For a component that `replaces` another: that one's saved weights."""


class Component(nn.Module, ABC, Generic[In, Out]):
    """One step of a tracker. The same `forward` serves many turns at once and one at a time."""

    name: ClassVar[str]
    stage: ClassVar[str]
    Options: ClassVar[type] = NoOptions
    """A frozen attrs class, filled from the recipe's `[options.NAME]`."""
    needs: ClassVar[frozenset[str]] = frozenset()
    """What it reads, among `tokens`, `queries`, `labels`, `features`, `candidates` and `credibility`."""
    provides: ClassVar[frozenset[str]] = frozenset()
    """What it adds, among the same."""
    uses: ClassVar[frozenset[str]] = frozenset()
    """What it takes if an earlier component provides it, and otherwise does without."""
    reads_gold: ClassVar[bool] = False
    follows_any_schema: ClassVar[bool] = False
    """Whether its weights also serve slots that it was not trained on. One without weights need not declare it.

    One such instance may serve several schemas at once, so it must take the schema from each `Context`.
    """
    replaces: ClassVar[str] = ""
    """The component for which this faster one stands in, when a model with int8 weights is loaded on a CPU.

    One from another package than the original's does so only where the recipe or the caller of `load` names it.
    """
    fast: bool = False
    """Set once the component's `hot` methods run on ONNX Runtime."""
    lookback: int | None = None
    """How many earlier turns its output can depend on, through its memory: 0 if it keeps none, None for any number."""

    @classmethod
    def can_replace(cls, setup: Setup) -> bool:
        """Whether it can stand in for this saved component. If not, the original runs."""
        return True

    def __init__(self, options: Any, setup: Setup) -> None:
        super().__init__()
        self.options = options
        self.width = setup.feature_width
        """Of the vectors that the component passes on."""
        self.cache: dict[Any, Any] | None = None
        """Set while the weights of this component, and of all before it, are fixed."""

    def next_setup(self, setup: Setup) -> Setup:
        """What the component after this one is built from."""
        return attrs.evolve(setup, feature_width=self.width)

    def start_fast_path(self) -> None:
        """Called once the `hot` methods run on ONNX Runtime. Call here any that a sample turn may not reach."""
        self.fast = True

    def cached(self, keys: Sequence[Key], compute: Callable[[Sequence[Key]], Sequence[Value]]) -> Sequence[Value]:
        """A value for each key, computed only once while there is a cache."""
        if self.cache is None:
            return compute(keys)
        if new := [key for key in dict.fromkeys(keys) if key not in self.cache]:
            self.cache.update(zip(new, compute(new), strict=True))
        return [self.cache[key] for key in keys]

    @abstractmethod
    def forward(self, given: In, context: Context, memory: Memory) -> tuple[Out, Memory]:
        """Read the context's turns. No turn's output may depend on a later turn or on another dialogue."""

    def loss(self, output: Out, context: Context, gold: Gold) -> Tensor | None:
        """A trainable component's loss on its own output, summed over the labelled turns."""
        return None

    def calibrate(self, dev: Iterable[tuple[Out, Context, Gold]]) -> None:
        """Set thresholds from the component's outputs on the dev split, at the end of a phase in which it learnt."""

    def check_database(self, database: Database | None) -> None:
        """Raise `TurnstateError` if the component cannot track with this database."""

    def save_assets(self, folder: Path) -> None:
        """Write what the component needs, other than weights, to be built again offline."""
