"""One training run, from files to a model directory."""

import contextlib
import hashlib
import json
import os
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import attrs
from accelerate import Accelerator

from turnstate.assembly.destination import check_destination
from turnstate.assembly.directory import model_path, open_model, save_model
from turnstate.assembly.model import Model
from turnstate.assembly.recipe import Recipe
from turnstate.assembly.registry import Registry
from turnstate.data.database import Database
from turnstate.data.dialogue import Dialogue
from turnstate.data.schema import Schema
from turnstate.errors import TurnstateError
from turnstate.io.reading import read_database
from turnstate.scoring.score import Score
from turnstate.training.batches import held_out, source_of_values
from turnstate.training.checkpoint import Checkpoint, sole_run
from turnstate.training.inputs import fingerprint, listing_only, read_dev, read_training
from turnstate.training.progress import Reporter
from turnstate.training.start import check_same_encoder, reused_stages, starting_model
from turnstate.training.subset import Subset
from turnstate.training.trainer import Trainer, new_accelerator
from turnstate.training.unseen import Parent, unseen_dialogues

_WEAKEST_SLOTS = 5


@attrs.frozen(kw_only=True)
class Run:
    """The arguments of `turnstate train`."""

    recipe: Recipe
    data: Path
    out: Path
    dev: Path | None = None
    schema: Schema | None = None
    database: str | Path | Database | None = attrs.field(default=None, repr=False)
    """A URL may hold a password."""
    parent: str | None = None
    subset: Subset = attrs.field(factory=Subset)
    minutes: float | None = None
    steps: tuple[int, ...] = ()
    resume: bool = False
    overwrite: bool = False


def run_training(run: Run, registry: Registry, reporter: Reporter, reads: dict[Hashable, Any]) -> None:
    """Train, and write the model. Runs that are given the same `reads` share a reused extractor's outputs."""
    accelerator = new_accelerator()
    with sole_run(run.out) if accelerator.is_main_process else contextlib.nullcontext():
        _check_writable(run.out, overwrite=run.overwrite)
        _train(run, registry, reporter, reads, accelerator)


def _train(
    run: Run, registry: Registry, reporter: Reporter, reads: dict[Hashable, Any], accelerator: Accelerator
) -> None:
    reporter = reporter if accelerator.is_main_process else Reporter()
    if not run.parent and run.recipe.training.parent == "default":
        run = attrs.evolve(run, parent="default")
    parent_folder = model_path(run.parent) if run.parent else None
    parent, manifest = open_model(parent_folder, registry) if parent_folder else (None, {})
    if parent:
        check_same_encoder(run.recipe, parent.recipe)
        _check_parent_against_subset(run, parent, manifest, reporter)
    schema, dialogues, dev, data = _read_data(run, parent, registry, reporter)
    database = read_database(run.database, registry) if isinstance(run.database, str | Path) else run.database
    if database and (run.subset.domain or run.subset.leave_out) and not database.bind(schema):
        reporter.say("No table of the database fits the domains that are trained, so it is not used.")
        database = None
    provenance: dict[str, Any] = {"parent": manifest.get("id"), "seed": run.recipe.training.seed, "data": data}
    recipe, done = run.recipe, _phases_done(run.recipe, parent, manifest, provenance)
    if parent and done:
        recipe = attrs.evolve(recipe, phases=recipe.phases | parent.recipe.phases)
    recipe = recipe.lasting(run.minutes, after=len(done)) if run.minutes else recipe
    recipe = recipe.in_steps(run.steps, after=len(done)) if run.steps else recipe
    checkpoint = _checkpoint(run, [recipe.to_dict(), schema.to_dict(), provenance], reporter)
    reporter.say(f"{len(dialogues):,} training dialogues, {len(schema)} slots. Checkpoint: {checkpoint.path}")
    if done:
        reporter.say(f"Taken from {run.parent}, and not repeated: {', '.join(phase['name'] for phase in done)}.")
    if not dev:
        reporter.say("No dev split, so no scores as it goes; --dev gives one.")

    unseen = unseen_dialogues(recipe, dialogues, Parent(parent, manifest) if parent else None, reporter)
    model = starting_model(recipe, schema, dialogues, registry, database, parent, parent_folder, len(done))
    reused = reused_stages(recipe, parent, len(done)) if parent and schema == parent.schema else []
    caches = {}
    for extractor in (component.name for component in reused if component.stage == "extractor"):
        same_outputs = (manifest["id"], repr(recipe.options[extractor]), recipe.training.precision)
        caches[extractor] = reads.setdefault(same_outputs, {})
    trainer = Trainer(
        model=model,
        train=dialogues,
        dev=dev,
        unseen=unseen,
        subset=run.subset,
        augmenters={
            name: registry.components[name](options, schema, database)
            for name, options in recipe.options.items()
            if name not in model.components
        },
        database=database,
        checkpoint=checkpoint,
        reporter=reporter,
        accelerator=accelerator,
        caches=caches,
    )
    phases = trainer.run(done, resume=run.resume and checkpoint.path.exists())
    accelerator.end_training()
    if accelerator.is_main_process:
        save_model(model, run.out, provenance | {"phases": phases}, trainer.kept, overwrite=run.overwrite)
        checkpoint.path.unlink(missing_ok=True)
    if trainer.score:
        reporter.say(_verdict(trainer.score))
    if any(phase.minutes for phase in list(recipe.phases.values())[len(done) :]):
        flags = " ".join(f"--steps {phase['steps']}" for phase in phases[len(done) :])
        reporter.say(f"To train as far on any machine, use {flags} in place of minutes.")
    reporter.say(f"The model is in {run.out}.")


def _read_data(
    run: Run, parent: Model | None, registry: Registry, reporter: Reporter
) -> tuple[Schema, list[Dialogue], list[Dialogue], dict[str, Any]]:
    """The run's schema, its training and dev dialogues, and what its manifest says of them."""
    settings, subset = run.recipe.training, run.subset
    schema, whole, inferred = read_training(run.data, run.schema, parent, subset, registry)
    dialogues = subset.training(whole, settings.seed)
    dev = subset.within_domains(read_dev(run.data, run.dev, schema, registry, reporter))
    if not dev and settings.hold_out:
        dialogues, dev = held_out(dialogues, settings.hold_out, settings.seed)
        reporter.say(f"No dev split, so {len(dev):,} of the dialogues are held out to score on.")
    if inferred:
        schema = listing_only(schema, source_of_values(dialogues, run.recipe))
    data = {"name": run.data.resolve().name, "dialogues": len(dialogues), "sha256": fingerprint(dialogues)}
    if subset.to_dict():
        data |= {"subset": subset.to_dict(), "whole_sha256": fingerprint(whole)}
    return subset.schema(schema), dialogues, dev, data


def _check_parent_against_subset(run: Run, parent: Model, manifest: dict[str, Any], reporter: Reporter) -> None:
    """Refuse a parent that has learnt the domain left out. Say what a few-shot run's parent has seen."""
    if any(slot.domain == run.subset.leave_out for slot in parent.schema):
        raise TurnstateError(
            f"--leave-out {run.subset.leave_out}: the model {run.parent} has that domain's slots; "
            "start from one that was trained without them"
        )
    if run.subset.few_shot and (seen := manifest.get("data")):
        reporter.say(
            f"{run.parent} has already learnt from {seen.get('dialogues')} dialogues of {seen.get('name')}, "
            "with their values. Report that beside a few-shot figure."
        )


def _checkpoint(run: Run, made_from: list[Any], reporter: Reporter) -> Checkpoint:
    """The run's checkpoint. One that is already there is refused, unless the run resumes or overwrites it."""
    identity = hashlib.sha256(json.dumps(made_from, sort_keys=True).encode()).hexdigest()
    checkpoint = Checkpoint.for_output(run.out, identity)
    if checkpoint.path.exists() and not (run.resume or run.overwrite):
        raise TurnstateError(f"{run.out} has an unfinished run; pass --resume to go on, or --overwrite to start again")
    if run.resume and not checkpoint.path.exists():
        reporter.say("There is no checkpoint yet, so this run starts from the beginning.")
    return checkpoint


def _verdict(score: Score) -> str:
    """The final dev score and the weakest slots, in words."""
    low, high = score.intervals["jga"]
    weakest = [f"{slot} ({turns:,})" for slot, turns in list(score.slot_errors.items())[:_WEAKEST_SLOTS]]
    return (
        f"Dev joint goal accuracy: {score.jga:.1f}% of {score.turns:,} turns (95% interval: {low:.0f} to {high:.0f}).\n"
        f"Weakest slots (wrong turns): {', '.join(weakest) or 'none'}."
    )


def _phases_done(
    recipe: Recipe, parent: Model | None, manifest: dict[str, Any], provenance: dict[str, Any]
) -> list[dict[str, Any]]:
    """The parent's summaries of its phases, if those open this recipe and ran on the same dialogues."""
    if not (parent and recipe.training.parent):
        return []
    ours, theirs = _outline(recipe), _outline(parent.recipe)
    continues_parent = len(ours) > len(theirs) and ours[: len(theirs)] == theirs
    same_data = (manifest["seed"], manifest["data"]["sha256"]) == (provenance["seed"], provenance["data"]["sha256"])
    return manifest["phases"] if same_data and continues_parent else []


def _outline(recipe: Recipe) -> list[tuple[object, ...]]:
    """Each phase's name, learners and share of the data. Two phases that agree in these count as the same."""
    return [(name, phase.learn, phase.data_from, phase.data_to) for name, phase in recipe.phases.items()]


def _check_writable(out: Path, *, overwrite: bool) -> None:
    """Refuse a destination that cannot be written, before any time is spent on training."""
    check_destination(out, overwrite=overwrite)
    existing = next(folder for folder in out.resolve().parents if folder.exists())
    if not (existing.is_dir() and os.access(existing, os.W_OK)):
        raise TurnstateError(f"{out} cannot be written: {existing} is not a writable folder")
