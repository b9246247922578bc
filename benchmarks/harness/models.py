"""The trained model of each recipe: the shipped one, or one in the cache folder, trained if it is missing."""

import hashlib
import json
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import attrs

from harness import halves, sets
from harness.locks import lock
from harness.stored import BENCHMARKS, replace
from turnstate import Registry, TurnstateError, train
from turnstate.kit import cache_folder, hookimpl
from turnstate.research import Recipe, Subset, load_recipe, model_path, read_manifest

SHIPPED = model_path("default")

WHOLE = Subset()

_DATA_NAMES = {"train": "2.1 train", halves.TRAINING: "half of 2.1 dev"}

_READS: dict[Hashable, Any] = {}
"""Recipes with one parent train on the same output of its extractor, which is most of their cost."""


class _BenchmarkRecipes:
    """A plugin that offers the recipes in `benchmarks/recipes`."""

    @hookimpl
    def turnstate_recipes(self) -> list[Path]:
        return sorted((BENCHMARKS / "recipes").glob("*.toml"))


def benchmark_registry() -> Registry:
    """The installed plugins, with the benchmarks' own recipes known by name too."""
    return Registry([_BenchmarkRecipes()])


def recipe_hash(recipe: Recipe) -> str:
    """A hash of a recipe's settings. Those at their defaults are left out, so that a new option outdates no result."""
    settings = attrs.asdict(attrs.evolve(recipe, description=""), filter=lambda field, value: value != field.default)
    return hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()


def subset_words(subset: Subset) -> list[str]:
    """Such as `only-hotel` and `5%`. There are none for the whole training split."""
    words = [f"without-{subset.leave_out}"] if subset.leave_out else []
    words += [f"only-{subset.domain}"] if subset.domain else []
    return words + ([f"{subset.few_shot:g}%"] if subset.few_shot else [])


@attrs.frozen
class Plan:
    """How one model comes about."""

    name: str
    recipe: Recipe
    parent: "Plan | None" = None
    shipped: bool = False
    subset: Subset = WHOLE

    @property
    def behind_shipped(self) -> bool:
        """Whether it trains stages behind the shipped extractor, and leaves that as it is."""
        parent, recipe = self.parent, self.recipe
        if not (parent and recipe.phases) or parent.recipe.stages.extractor != recipe.stages.extractor:
            return False
        learns = any(recipe.stages.extractor[0] in recipe.learners(phase) for phase in recipe.phases.values())
        return not learns and (parent.shipped or parent.behind_shipped)

    @property
    def data(self) -> str:
        return halves.TRAINING if self.behind_shipped else "train"

    @property
    def lineage(self) -> list["Plan"]:
        """Its parents, and then itself."""
        return [*(self.parent.lineage if self.parent else ()), self]

    @property
    def trained_on(self) -> str:
        if "llm" in self.recipe.stages.extractor:
            return "no dialogue"
        parts = (" ".join([_DATA_NAMES[plan.data], *subset_words(plan.subset)]) for plan in self.lineage)
        return " + ".join(dict.fromkeys(parts))

    @property
    def key(self) -> str:
        """A hash of all that the model is made from."""
        if self.shipped:
            return read_manifest(SHIPPED)["id"]
        parts = [recipe_hash(self.recipe), halves.sha256(self.data), self.parent.key if self.parent else ""]
        parts += subset_words(self.subset)
        if any(phase.data_to - phase.data_from < 1 for phase in self.recipe.phases.values()):
            parts.append("known values of its share")  # in 0.1.0 they came from all dialogues: reuse nothing of that
        return hashlib.sha256("".join(parts).encode()).hexdigest()[:16]


def plan(
    source: str, registry: Registry, seed: int | None = None, subset: Subset = WHOLE, children: tuple[str, ...] = ()
) -> Plan:
    """How to make the model of a recipe, given by name or file, and those of its parents.

    A parent gets its child's seed, which decides their shares of the data. The shipped model stays as it is.
    It has seen all the data, so for a subset every parent is trained anew. A model for one domain starts from the
    model that was trained on all the others, as in TRADE and T5DST.
    """
    if subset.domain:
        others = plan(source, registry, seed, Subset(leave_out=subset.domain))
        return Plan(others.name, others.recipe, others if others.recipe.phases else None, subset=subset)
    name = source if source in registry.recipes else Path(source).stem
    if source in children:
        raise TurnstateError(f"{source} is its own training.parent")
    if name != source and name in registry.recipes and Path(source).resolve() != registry.recipes[name].resolve():
        raise TurnstateError(f"{source}: its results would replace those of the recipe {name}; rename the file")
    recipe = load_recipe(source, registry)
    if source == "default" and subset == WHOLE and (children or seed in (None, recipe.training.seed)):
        if recipe_hash(load_recipe(SHIPPED / "recipe.toml", registry)) != recipe_hash(recipe):
            raise TurnstateError("recipes/default.toml is no longer the shipped model's recipe")
        return Plan(name, recipe, shipped=True)
    training = recipe.training if seed is None else attrs.evolve(recipe.training, seed=seed)
    parent = plan(training.parent, registry, training.seed, subset, (*children, source)) if training.parent else None
    return Plan(name, attrs.evolve(recipe, training=training), parent, subset=subset)


def trained(plan: Plan, registry: Registry) -> Path:
    """The directory of a plan's model, which is trained if it is missing. A stopped run goes on from its checkpoint."""
    if plan.shipped:
        return SHIPPED
    folder = cache_folder() / "models" / f"{plan.name}-{plan.key}"
    with lock(folder):
        if not (folder / "manifest.json").exists():
            train(
                plan.recipe,
                data=_written(halves.TRAINING, folder) if plan.behind_shipped else sets.locate(sets.SETS["train"][0]),
                dev=_written(halves.CHOOSING, folder) if plan.behind_shipped else None,
                database=sets.locate(sets.DATABASE),
                from_=trained(plan.parent, registry) if plan.parent else None,
                out=folder,
                **plan.subset.to_dict(),
                resume=True,
                registry=registry,
                cache=_READS,
            )
    return folder


def _written(half: str, model: Path) -> Path:
    """Write one half of dev to a file in the cache folder, to train or to score on."""
    path = cache_folder() / "halves" / model.name / f"{half}.jsonl"
    replace(path, "".join(json.dumps(dialogue.to_dict()) + "\n" for dialogue in halves.read(half)).encode())
    return path
