"""The five abstract stages."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

import attrs
from torch import Tensor, nn

from turnstate.data.database import Database, Findings
from turnstate.data.dialogue import Label, State
from turnstate.data.schema import Schema
from turnstate.stages.belief import Belief, Update
from turnstate.stages.context import Context
from turnstate.stages.encoding import Encoding
from turnstate.text.known import KnownValues

Memory = Sequence[Any]
"""One entry a dialogue: None at its start, then whatever the component returned. Never change one in place."""

Gold = Sequence[Sequence[Label | None]]
"""By dialogue and turn; None where a turn has no label."""

In = TypeVar("In")
Out = TypeVar("Out")


@attrs.frozen
class NoOptions:
    """The options of a component that has none."""


@attrs.frozen(kw_only=True)
class Setup:
    """What a component is built from, beside its options."""

    schema: Schema
    known: KnownValues
    encoder_width: int = 0
    feature_width: int = 0
    """Of the features that reach the component."""
    assets: Path | None = None
    """What `save_assets` wrote, when a saved model is being opened. Its weights are loaded afterwards."""


class Component(nn.Module, ABC, Generic[In, Out]):
    """One step of a tracker. The same `forward` serves many turns at once and one at a time."""

    name: ClassVar[str]
    stage: ClassVar[str]
    Options: ClassVar[type] = NoOptions
    """A frozen attrs class, filled from the recipe's `[options.NAME]`."""
    needs: ClassVar[frozenset[str]] = frozenset()
    provides: ClassVar[frozenset[str]] = frozenset()
    """Among `tokens`, `features`, `candidates` and `credibility`."""

    def __init__(self, options: Any, setup: Setup) -> None:
        super().__init__()
        self.options = options
        self.width = setup.feature_width
        """Of the vectors that the component passes on."""

    @abstractmethod
    def forward(self, given: In, context: Context, memory: Memory) -> tuple[Out, Memory]:
        """Read the context's turns. No turn's output may depend on a later turn or on another dialogue."""

    def loss(self, output: Out, context: Context, gold: Gold) -> Tensor | None:
        """A trainable component's loss on its own output, summed over the labelled turns."""
        return None

    def save_assets(self, folder: Path) -> None:
        """Write what the component needs, other than weights, to be built again offline."""


class Encoder(Component[None, Encoding]):
    """Turns text into vectors. A turn's encoding never depends on the state."""

    stage = "encoder"
    provides = frozenset({"tokens"})

    @abstractmethod
    def word_vectors(self, texts: Sequence[str]) -> Tensor:
        """(texts, width): each text's mean word embedding. Cheap, and unchanged by training."""

    @abstractmethod
    def label_vectors(self, texts: Sequence[str]) -> Tensor:
        """(texts, width): a sentence vector for each slot or value text, from the present weights."""

    @abstractmethod
    def pieces(self, text: str) -> list[str]:
        """The text's word pieces."""


class Extractor(Component[Encoding | None, Belief]):
    """Says what a turn says."""

    stage = "extractor"


class Fuser(Component[Belief, Belief]):
    """Weighs a belief against earlier states."""

    stage = "fuser"


class Reasoner(Component[Belief, Belief]):
    """Weighs a belief against the database."""

    stage = "reasoner"

    def inspect(self, state: State, database: Database) -> Findings:
        """The rows that match a state, and the slots that conflict."""
        return Findings()


class Updater(Component[Belief, Update]):
    """Decides on edits."""

    stage = "updater"
