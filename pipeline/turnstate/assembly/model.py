"""A recipe's components, built and run in order."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import attrs
import torch
from torch import nn

from turnstate.assembly.recipe import Recipe
from turnstate.assembly.registry import Registry
from turnstate.data.database import Database
from turnstate.data.dialogue import State, Turn
from turnstate.data.schema import Schema
from turnstate.runtime import Weights, is_accelerated
from turnstate.stages import Component, Context, Encoder, Setup
from turnstate.support.pausing import pause
from turnstate.text.known import KnownValues

DialogueMemory = Mapping[str, Any]
"""Each component's memory of one dialogue; empty at its start."""

TURNS_PER_PASS = 32
"""Longer dialogues are read in stretches of this many turns, so that their cost stays linear."""

C = TypeVar("C")


class Model(nn.Module):
    """The components of one recipe, for one schema."""

    def __init__(
        self,
        recipe: Recipe,
        schema: Schema,
        known: KnownValues,
        registry: Registry,
        assets: Path | None = None,
        database: Database | None = None,
        weights: Weights | None = None,
        stand_ins: Collection[str] = (),
        shared: Mapping[str, Component[Any, Any]] | None = None,
        unlabelled: frozenset[str] = frozenset(),
    ) -> None:
        """Given the saved `weights`, faster components stand in: the originals' own, and those named in `stand_ins`.

        `shared` holds another model's components, which are used as they are and not built again.
        """
        super().__init__()
        self.recipe, self.schema, self.known = recipe, schema, known
        self.registry, self.assets = registry, assets
        self.id = ""
        """A hash of all the files that the model was opened from; empty if it was not opened from any."""
        self.components: dict[str, Component[Any, Any]] = {}
        needed = frozenset().union(*(registry.components[name].needs for _, name in recipe.stages.in_order()))
        setup = Setup(schema=schema, known=known, needed=needed, database=database, unlabelled=unlabelled)
        for stage, name in recipe.stages.in_order():
            saved = assets / name if assets and (assets / name).is_dir() else None
            cls, own = registry.components[name], attrs.evolve(setup, assets=saved)
            if weights and (stand_in := _stand_in_for(cls, own, registry, stand_ins)):
                cls, own = stand_in, attrs.evolve(own, weights=weights.under(f"{stage}:{name}."))
            component = shared[name] if shared and name in shared else cls(recipe.options[name], own)
            self.components[name] = component
            self.add_module(f"{stage}:{name}", component)
            setup = attrs.evolve(component.next_setup(setup), provided=setup.provided | component.provides)

    @property
    def stand_ins(self) -> list[str]:
        """What runs on the fast path: each stand-in's name, and `NAME-onnx` for each other exported component."""
        fast = [each for each in self.components.values() if each.replaces or is_accelerated(each)]
        return [each.name if each.replaces else f"{each.name}-onnx" for each in fast]

    @property
    def trained(self) -> dict[str, Component[Any, Any]]:
        """The components that have weights."""
        return {name: each for name, each in self.components.items() if each.replaces or each.state_dict()}

    @property
    def follows_any_schema(self) -> bool:
        return all(component.follows_any_schema for component in self.trained.values())

    @property
    def reads_gold(self) -> bool:
        return any(component.reads_gold for component in self.components.values())

    @property
    def lookback(self) -> int | None:
        """How many earlier turns a turn's edits can depend on, other than through the state; None for any number."""
        bounded = [each.lookback for each in self.components.values() if each.lookback is not None]
        return sum(bounded) if len(bounded) == len(self.components) else None

    def of_type(self, cls: type[C]) -> list[C]:
        return [component for component in self.components.values() if isinstance(component, cls)]

    def context(
        self, turns: Sequence[Sequence[Turn]], previous: Sequence[Sequence[State]], database: Database | None
    ) -> Context:
        return Context(
            schema=self.schema,
            known=self.known,
            turns=turns,
            previous=previous,
            encoder=next(iter(self.of_type(Encoder)), None),  # type: ignore[type-abstract]
            database=database,
            device=next((parameter.device for parameter in self.parameters()), torch.device("cpu")),
        )

    def forward(
        self, context: Context, memories: Sequence[DialogueMemory], until: str | None = None
    ) -> tuple[dict[str, Any], list[DialogueMemory]]:
        """Each component's output, up to the one named `until`, and each dialogue's new memory."""
        outputs: dict[str, Any] = {}
        after: list[dict[str, Any]] = [{} for _ in memories]
        output = None
        running = list(self.components.items())[: list(self.components).index(until) + 1 if until else None]
        for n, (name, component) in enumerate(running, 1):
            pause()
            wanted = frozenset().union(*(later.needs | later.uses for _, later in running[n:]))
            own = [memory.get(name) for memory in memories]
            output, remembered = component(output, attrs.evolve(context, wanted=wanted), own)
            outputs[name] = output
            for memory, entry in zip(after, remembered, strict=True):
                memory[name] = entry
        return outputs, list(after)


def _stand_in_for(original: Any, setup: Setup, registry: Registry, asked_for: Collection[str]) -> Any | None:
    """The component that is to run in place of a saved one, if any. One that is asked for comes first."""
    offered = [cls for cls in registry.components.values() if getattr(cls, "replaces", "") == original.name]
    named = [cls for cls in offered if cls.name in asked_for]
    its_own = [cls for cls in offered if _package(cls) == _package(original)]
    return next((cls for cls in [*named, *its_own] if cls.can_replace(setup)), None)


def _package(cls: type) -> str:
    return cls.__module__.partition(".")[0]
