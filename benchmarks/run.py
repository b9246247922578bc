"""Train what is missing, measure recipes on MultiWOZ, and write the docs' tables. See docs/benchmarks.md."""

import functools
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

import models
import redst
import results
import robustness
import sets
import stress
import tables
import turnstate
from stored import machine
from turnstate import Registry, Tracker, TurnstateError
from turnstate.assembly.directory import phase_path, read_manifest
from turnstate.assembly.resolve import load_recipe
from turnstate.errors import did_you_mean, raise_all
from turnstate.scoring.evaluation import predict
from turnstate.scoring.score import score_pairs


def gold_previous(tracker: Tracker) -> dict[str, Any]:
    """Each turn builds on the gold state before it."""
    scores = {v: score_pairs(predict(tracker, sets.read(v), gold_previous=True)) for v in ("2.1-dev", "2.1", "2.0")}
    return {name: {"jga": round(score.jga, 2), "interval": score.intervals["jga"]} for name, score in scores.items()}


CHECKS: dict[str, Callable[[Tracker], Mapping[str, Any]]] = {
    "typed-text": robustness.typed_text,
    "invented-names": robustness.invented_names,
    "everyday-talk": robustness.everyday_talk,
    "gold-previous": gold_previous,
    "deleted-values": stress.deleted_values,
    "related-slots": stress.related_slots,
    "extractor-dev": functools.partial(redst.extractor_on, name="2.1-dev"),
    "extractor-test": functools.partial(redst.extractor_on, name="2.1"),
}


class Bench:
    def __init__(self) -> None:
        self.registry = Registry()
        self._caches: dict[tuple[str, str], dict[Any, Any]] = {}
        """What an extractor has read, for the recipes that share it."""

    def measure(self, source: str, versions: Sequence[str], checks: Sequence[str], after: str | None) -> results.Result:
        """Each figure is stored as soon as it is known, and reused while its recipe and its data are unchanged."""
        name, recipe_hash = Path(source).stem, models.recipe_hash(load_recipe(source, self.registry))
        name = f"{name}/after-{after}" if after else name
        result = stored = results.read(name)
        current = stored.get("recipe_sha256") == recipe_hash and stored["trained_on"]["sha256"] == sets.sha256("train")
        if current and not _missing(stored, versions) and set(checks) <= stored["checks"].keys():
            return stored
        folder = models.trained(source, self.registry)
        folder = phase_path(folder, after) if after else folder
        tracker, manifest = self._tracker(folder), read_manifest(folder)
        if not current or stored["model"] != manifest["id"]:
            # The figures in one result all come from one model.
            versions, checks = [*versions, *stored.get("sets", ())], [*checks, *stored.get("checks", ())]
            result = _heading(name, tracker, manifest) | {"recipe_sha256": recipe_hash, "sets": {}, "checks": {}}
        for version in _missing(result, versions):
            pairs = list(predict(tracker, sets.read(version)))
            if version in results.KEPT_PREDICTIONS:
                results.write_predictions(name, version, pairs)
            result["sets"][version] = {"sha256": sets.sha256(version), **results.scores(pairs)}
            results.write(name, result)
        for check in checks:
            if check not in result["checks"]:
                result["checks"][check] = CHECKS[check](tracker)
                results.write(name, result)
        return result

    def _tracker(self, folder: Path) -> Tracker:
        tracker, manifest = turnstate.load(folder, database=sets.database()), read_manifest(folder)
        recipe = tracker.model.recipe
        (extractor,) = recipe.stages.extractor
        last_phase = list(recipe.phases.values())[-1:]
        inherited = manifest["parent"] and not any(extractor in recipe.learners(phase) for phase in last_phase)
        key = (manifest["parent"] if inherited else manifest["id"], repr(recipe.options[extractor]))
        tracker.model.components[extractor].cache = self._caches.setdefault(key, {})
        return tracker


def _missing(result: results.Result, versions: Sequence[str]) -> list[str]:
    return [v for v in dict.fromkeys(versions) if result["sets"].get(v, {}).get("sha256") != sets.sha256(v)]


def _heading(name: str, tracker: Tracker, manifest: Mapping[str, Any]) -> results.Result:
    recipe = tracker.model.recipe
    return {
        "recipe": name,
        "model": manifest["id"],
        "encoder": next((getattr(recipe.options[e], "model", e) for e in recipe.stages.encoder), None),
        "oracle": tracker.model.reads_gold,
        "previous_states": "own",
        "trained_on": manifest["data"],
        "seed": manifest["seed"],
        "phases": manifest["phases"],
        "libraries": manifest["libraries"],
        "machine": machine(),
    }


def main(
    recipes: Annotated[list[str] | None, typer.Argument(help="Names or files. With none, only the tables.")] = None,
    version: Annotated[list[str] | None, typer.Option(help="A data set; repeat it. Default: every test set.")] = None,
    check: Annotated[list[str] | None, typer.Option(help=f"Also one of {', '.join(CHECKS)}; repeat it.")] = None,
    after: Annotated[str | None, typer.Option(help="Measure the weights kept after this phase.")] = None,
) -> None:
    """Train what is missing, measure the recipes, and write the docs' tables. It goes on where it was stopped."""
    versions, checks = version or ([] if check else sets.VERSIONS), check or []
    asked = [("version", name, sets.SETS) for name in versions] + [("check", name, CHECKS) for name in checks]
    raise_all(f"unknown {kind} {name!r}{did_you_mean(name, known)}" for kind, name, known in asked if name not in known)
    bench = Bench()
    for source in recipes or ():
        load_recipe(source, bench.registry)  # a misspelt last recipe is refused before the first one trains
    for source in recipes or ():
        result = bench.measure(source, versions, checks, after)
        for name in versions:
            strict = result["sets"][name]["strict"]
            print(f"{tables.recipe_label(result)} on {name}: {strict['jga']:.2f} strict, {strict['turns']:,} turns")
        for name in checks:
            print(f"{tables.recipe_label(result)}, {name}: {result['checks'][name]}")
    tables.rewrite_docs()


if __name__ == "__main__":
    try:
        typer.run(main)
    except TurnstateError as error:
        sys.exit(f"error: {error}")
