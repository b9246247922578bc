"""Recipes: which components make a tracker, and how it is trained."""

from collections.abc import Sequence
from typing import Any, Literal

import attrs
from attrs.validators import ge, gt, le, lt, optional

from turnstate.errors import TurnstateError
from turnstate.support.structure import unstructure

_SHARE = [ge(0.0), le(1.0)]


@attrs.frozen(kw_only=True)
class Stages:
    """The components of each stage, which run in this order."""

    encoder: tuple[str, ...] = ()
    extractor: tuple[str, ...]
    fuser: tuple[str, ...] = ()
    reasoner: tuple[str, ...] = ()
    updater: tuple[str, ...]

    def in_order(self) -> list[tuple[str, str]]:
        """(stage, component) pairs."""
        return [(stage, name) for stage, names in attrs.asdict(self).items() for name in names]


@attrs.frozen(kw_only=True)
class Phase:
    """One stretch of training. It ends when the first of its budgets is spent."""

    learn: tuple[str, ...]
    """Stages or components."""
    epochs: float | None = attrs.field(default=None, validator=optional(gt(0)))
    steps: int | None = attrs.field(default=None, validator=optional(gt(0)))
    minutes: float | None = attrs.field(default=None, validator=optional(gt(0)))
    data_from: float = attrs.field(default=0.0, validator=_SHARE)
    data_to: float = attrs.field(default=1.0, validator=_SHARE)
    """The phase's share of the training dialogues, in an order that the seed fixes."""
    unseen: bool = False
    """Whether it keeps to dialogues that no earlier component learns from. They are augmented once for all epochs."""
    own_states: float = attrs.field(default=0.0, validator=_SHARE)
    """The chance that previous states are the model's own, not gold."""
    sampling: Literal["dialogue", "turn"] = "dialogue"
    """Whether that chance is drawn once for a dialogue, or for each turn."""
    corrupt: float = attrs.field(default=0.0, validator=_SHARE)
    """The chance that a change in the gold states is got wrong in the previous states that follow it."""
    blank: float = attrs.field(default=0.0, validator=_SHARE)
    """The chance that a recently filled slot is missing from a previous state."""
    augment: tuple[str, ...] = ()
    """Augmenters for this phase alone. They run before those of `Training`."""
    cache: bool = False
    """Whether the components before those that learn keep their outputs in memory from epoch to epoch."""
    keep: bool = False
    """Whether the model as this phase leaves it is saved too, as `phases/NAME` in the model directory."""
    only_if_better: bool = False
    """Whether the phase is undone if it does not raise the score on dev."""
    batch_turns: int = attrs.field(default=24, validator=gt(0))
    rate: float = attrs.field(default=7e-4, validator=gt(0))
    encoder_rate: float = attrs.field(default=1.5e-4, validator=gt(0))
    weight_decay: float = attrs.field(default=0.01, validator=ge(0))
    warmup_steps: int = attrs.field(default=150, validator=ge(0))
    decay: float = attrs.field(default=0.7, validator=_SHARE)
    """The last share of the budget, over which the rates fall to zero."""
    clip: float = attrs.field(default=2.0, validator=gt(0))

    def __attrs_post_init__(self) -> None:
        if not (self.epochs or self.steps or self.minutes):
            raise ValueError("needs a budget: epochs, steps or minutes")
        if self.data_from >= self.data_to:
            raise ValueError("data_from must be below data_to")


@attrs.frozen(kw_only=True)
class Training:
    """What holds for all phases."""

    seed: int = 0
    parent: str = ""
    """The recipe whose model this one builds on. `default` stands in for a missing `--from`."""
    augment: tuple[str, ...] = ()
    hold_out: float = attrs.field(default=0.0, validator=[ge(0.0), lt(1.0)])
    """The share of the dialogues that serves as dev, if the data has no dev split."""
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    checkpoint_minutes: float = attrs.field(default=2.0, validator=ge(0))
    dev_minutes: float = attrs.field(default=10.0, validator=ge(0))
    dev_dialogues: int = attrs.field(default=200, validator=gt(0))
    weights: Literal["float32", "int8"] = "float32"
    stand_ins: tuple[str, ...] = ()
    """Plugins' faster components that may replace the recipe's when the model is loaded on the fast path."""


@attrs.frozen(kw_only=True)
class Recipe:
    """A resolved recipe: it extends no other, and `options` holds every component's filled options class."""

    description: str = ""
    stages: Stages
    options: dict[str, Any] = attrs.field(factory=dict)
    training: Training = Training()
    phases: dict[str, Phase] = attrs.field(factory=dict)

    def to_dict(self) -> dict[str, Any]:
        return unstructure(self)

    def learners(self, phase: Phase) -> list[str]:
        """The components that learn in a phase, in order."""
        return [name for stage, name in self.stages.in_order() if stage in phase.learn or name in phase.learn]

    def lasting(self, minutes: float, after: int = 0) -> "Recipe":
        """The recipe with `minutes` in place of the budgets of all but the first `after` phases.

        They share the time as they share their minutes, or else the dialogues that they read, or else their steps.
        """
        left = dict(list(self.phases.items())[after:])
        budgets = [(p.minutes, p.epochs and p.epochs * (p.data_to - p.data_from), p.steps) for p in left.values()]
        shares = next((budget for budget in zip(*budgets, strict=True) if all(budget)), [1] * len(left))
        phases = {
            name: attrs.evolve(phase, minutes=minutes * share / sum(shares), epochs=None, steps=None)
            for (name, phase), share in zip(left.items(), shares, strict=True)
        }
        return attrs.evolve(self, phases=self.phases | phases)

    def in_steps(self, steps: Sequence[int], after: int = 0) -> "Recipe":
        """The recipe with these steps in place of the budgets of all but the first `after` phases."""
        left = list(self.phases)[after:]
        if len(steps) != len(left) or not all(isinstance(count, int) and count > 0 for count in steps):
            raise TurnstateError(f"--steps takes a whole number above 0 for each phase: {', '.join(left) or 'none'}")
        phases = {
            name: attrs.evolve(self.phases[name], steps=count, epochs=None, minutes=None)
            for name, count in zip(left, steps, strict=True)
        }
        return attrs.evolve(self, phases=self.phases | phases)
