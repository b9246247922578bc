"""The model that a run starts from: a fresh one, or one with a parent's weights."""

from collections.abc import Sequence
from pathlib import Path

from accelerate.utils import set_seed

from turnstate.assembly.model import Model
from turnstate.assembly.recipe import Recipe
from turnstate.assembly.registry import Registry
from turnstate.data.database import Database
from turnstate.data.dialogue import Dialogue
from turnstate.data.schema import Schema
from turnstate.errors import TurnstateError
from turnstate.text.known import KnownValues


def starting_model(
    recipe: Recipe,
    schema: Schema,
    dialogues: Sequence[Dialogue],
    registry: Registry,
    database: Database | None = None,
    parent: Model | None = None,
    parent_folder: Path | None = None,
) -> Model:
    set_seed(recipe.training.seed)
    known = KnownValues.learn(dialogues, schema)
    known = known.after(parent.known, schema) if parent else known
    model = Model(recipe, schema, known, registry, parent_folder, database)
    if parent:
        _inherit(model, parent)
    return model


def check_same_encoder(recipe: Recipe, parent: Recipe) -> None:
    for name in set(recipe.stages.encoder) & set(parent.stages.encoder):
        ours, theirs = (getattr(each.options[name], "model", None) for each in (recipe, parent))
        if ours != theirs:
            raise TurnstateError(f"--from: options.{name}.model is {ours!r}, but that model was built on {theirs!r}")


def _inherit(model: Model, parent: Model) -> None:
    """Take the parent's weights for the components that both have. What belongs to new slots starts afresh."""
    ours = model.state_dict()
    shared = {name: tensor for name, tensor in parent.state_dict().items() if name in ours}
    if not shared:
        raise TurnstateError("--from: the model has no trained component in common with the recipe")
    if misfits := [name for name, tensor in shared.items() if tensor.shape != ours[name].shape]:
        raise TurnstateError(f"--from: {misfits[0]} has another shape than the recipe asks; keep the model's sizes")
    model.load_state_dict(shared, strict=False)
