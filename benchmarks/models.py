"""The trained model of each recipe: the shipped one, or one in the cache folder, trained if it is missing."""

import hashlib
import json
from pathlib import Path

import attrs

import sets
from turnstate import Registry, TurnstateError
from turnstate.assembly.directory import MANIFEST, SHIPPED
from turnstate.assembly.recipe import Recipe
from turnstate.assembly.resolve import load_recipe
from turnstate.cli.progress import ProgressBar
from turnstate.kit import cache_folder
from turnstate.training.run import Run, train


def recipe_hash(recipe: Recipe) -> str:
    """Settings at their defaults are left out, so that a new option outdates no result."""
    settings = attrs.asdict(attrs.evolve(recipe, description=""), filter=lambda field, value: value != field.default)
    return hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()


def trained(source: str, registry: Registry) -> Path:
    """A stopped run goes on from its checkpoint, and a recipe's parent is trained only once."""
    recipe = load_recipe(source, registry)
    if source == "default":
        if recipe_hash(load_recipe(SHIPPED / "recipe.toml", registry)) != recipe_hash(recipe):
            raise TurnstateError("recipes/default.toml is no longer the shipped model's recipe")
        return SHIPPED
    folder = cache_folder() / "models" / f"{Path(source).stem}-{recipe_hash(recipe)[:8]}-{sets.sha256('train')[:8]}"
    if not (folder / MANIFEST).exists():
        run = Run(
            recipe=recipe,
            data=sets.locate(sets.SETS["train"][0]),
            database=sets.locate(sets.DATABASE),
            parent=str(trained(recipe.training.parent, registry)) if recipe.training.parent else None,
            out=folder,
            resume=True,
        )
        with ProgressBar() as bar:
            train(run, registry, bar)
    return folder
