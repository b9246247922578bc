"""The model that a run starts from: a fresh one, or one with a parent's weights."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import attrs
from accelerate.utils import set_seed

from turnstate.assembly.directory import open_model
from turnstate.assembly.model import Model
from turnstate.assembly.recipe import Recipe
from turnstate.assembly.registry import Registry
from turnstate.data.database import Database
from turnstate.data.dialogue import Dialogue
from turnstate.data.schema import Schema
from turnstate.data.wish import FullState
from turnstate.errors import TurnstateError, located, raise_all
from turnstate.stages import Component
from turnstate.text.known import KnownValues
from turnstate.tracking.tracker import Tracker
from turnstate.training.batches import source_of_values

_FROM_ENCODERS = {"tokens", "queries", "labels"}


def starting_model(
    recipe: Recipe,
    schema: Schema,
    dialogues: Sequence[Dialogue],
    registry: Registry,
    database: Database | None = None,
    parent: Model | None = None,
    parent_folder: Path | None = None,
    phases_done: int = 0,
) -> Model:
    """Build the recipe's model, with the values that it may know and any weights that a parent shares."""
    set_seed(recipe.training.seed)
    reused = reused_stages(recipe, parent, phases_done) if parent else []
    ranked = not all(getattr(registry.components[name], "copies_values", False) for name in recipe.stages.extractor)
    if parent and schema == parent.schema and any(_writes_values(component) for component in reused):
        # New spellings would change what the reused extractor gives.
        known = parent.known.shareable(schema, ranked=ranked)
    else:
        known = KnownValues.learn(source_of_values(dialogues, recipe), schema).shareable(schema, ranked=ranked)
        known = known.after(parent.known.shareable(schema, ranked=ranked), schema) if parent else known
    model = Model(recipe, schema, known, registry, parent_folder, database, unlabelled=_unlabelled(schema, dialogues))
    if parent:
        _inherit(model, parent)
    return model


def untrained_tracker(recipe: Recipe, schema: Schema, parent: Path | None, registry: Registry) -> Tracker:
    """The tracker before a run's first step, as a baseline: with the `parent` model's weights, or fresh ones."""
    opened = open_model(parent, registry)[0] if parent else None
    return Tracker(starting_model(recipe, schema, [], registry, parent=opened, parent_folder=parent).eval())


def check_same_encoder(recipe: Recipe, parent: Recipe) -> None:
    """Refuse a parent that was built on another pretrained encoder than the recipe names."""
    for name in set(recipe.stages.encoder) & set(parent.stages.encoder):
        ours, theirs = (getattr(each.options[name], "model", None) for each in (recipe, parent))
        if ours != theirs:
            raise TurnstateError(f"--from: options.{name}.model is {ours!r}, but that model was built on {theirs!r}")


def reused_stages(recipe: Recipe, parent: Model, phases_done: int) -> list[Component[Any, Any]]:
    """The parent's trained stages that learn no more. They need the encoder that they were trained on, frozen."""
    left = list(recipe.phases.items())[phases_done:]
    learning = {name: phase for phase, settings in left for name in recipe.learners(settings)}
    fixed = {name for stage, name in recipe.stages.in_order() if stage != "encoder" and name not in learning}
    reused = [each for name, each in parent.components.items() if name in fixed and list(each.parameters())]
    for reader in (each for each in reused if each.needs & _FROM_ENCODERS):
        (encoder,) = parent.recipe.stages.encoder
        with located(f"{reader.name!r} is reused as it was trained, and brings along its frozen encoder"):
            if recipe.stages.encoder != (encoder,):
                raise TurnstateError(f"stages.encoder must be {encoder!r}")
            if encoder in learning:
                raise TurnstateError(f"phases.{learning[encoder]}.learn must list neither or both")
            ours, theirs = (attrs.asdict(each.options[encoder]) for each in (recipe, parent.recipe))
            changed = [key for key in theirs if ours[key] != theirs[key] and key not in ("dropout", "disk_cache")]
            raise_all(f"options.{encoder}.{key} must be {theirs[key]!r}" for key in changed)
    return reused


def _unlabelled(schema: Schema, dialogues: Sequence[Dialogue]) -> frozenset[str]:
    labels = (FullState.of(label) for dialogue in dialogues for label in dialogue.labels if label is not None)
    filled = {slot for label in labels for slot in (*label, *label.excluded, *label.ranges)}
    return frozenset(slot.id for slot in schema if slot.id not in filled)


def _writes_values(component: Component[Any, Any]) -> bool:
    return component.stage == "extractor" and "candidates" in component.provides


def _inherit(model: Model, parent: Model) -> None:
    """Take the parent's weights for the components that both have. What belongs to new slots starts afresh."""
    ours = model.state_dict()
    shared = {name: tensor for name, tensor in parent.state_dict().items() if name in ours}
    if not shared:
        raise TurnstateError("--from: the model has no trained component in common with the recipe")
    if misfits := [name for name, tensor in shared.items() if tensor.shape != ours[name].shape]:
        raise TurnstateError(f"--from: {misfits[0]} has another shape than the recipe asks; keep the model's sizes")
    model.load_state_dict(shared, strict=False)
