"""One training run, from files to a model directory."""

import hashlib
import json
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import attrs
from accelerate.utils import set_seed

from turnstate.assembly.directory import check_destination, model_path, open_model, save_model
from turnstate.assembly.model import Model
from turnstate.assembly.recipe import Recipe
from turnstate.assembly.registry import Registry
from turnstate.data.dialogue import Dialogue
from turnstate.data.schema import Schema
from turnstate.errors import TurnstateError, located
from turnstate.reading import dialogue_reader, read_database, read_dialogues, read_schema
from turnstate.text.known import KnownValues
from turnstate.training.checkpoint import Checkpoint
from turnstate.training.trainer import Reporter, Trainer


@attrs.frozen(kw_only=True)
class Run:
    """The arguments of `turnstate train`."""

    recipe: Recipe
    data: Path
    out: Path
    dev: Path | None = None
    schema: Path | None = None
    database: Path | None = None
    parent: str | None = None
    minutes: float | None = None
    resume: bool = False
    overwrite: bool = False


def fingerprint(dialogues: Iterable[Dialogue]) -> str:
    """A hash of the text and the labels, whatever file they came from."""
    digest = hashlib.sha256()
    for dialogue in dialogues:
        said = [(message.role, message.text) for message in dialogue.messages]
        digest.update(json.dumps([said, dialogue.labels], sort_keys=True).encode())
    return digest.hexdigest()


def train(run: Run, registry: Registry, reporter: Reporter) -> None:
    _check_writable(run.out, overwrite=run.overwrite)
    if not run.parent and run.recipe.training.parent == "default":
        run = attrs.evolve(run, parent="default")
    parent, manifest = open_model(model_path(run.parent), registry) if run.parent else (None, {})
    if parent:
        _check_same_encoder(run.recipe, parent.recipe)
    schema, dialogues, dev = _read(run, registry, parent)
    database = read_database(run.database, registry) if run.database else None
    provenance: dict[str, Any] = {
        "parent": manifest.get("id"),
        "seed": run.recipe.training.seed,
        "data": {"name": run.data.resolve().name, "dialogues": len(dialogues), "sha256": fingerprint(dialogues)},
    }
    recipe, done = run.recipe, _phases_done(run.recipe, parent, manifest, provenance)
    if parent and done:
        recipe = attrs.evolve(recipe, phases=recipe.phases | parent.recipe.phases)
    recipe = recipe.lasting(run.minutes, after=len(done)) if run.minutes else recipe
    identity = json.dumps([recipe.to_dict(), schema.to_dict(), provenance], sort_keys=True)
    checkpoint = Checkpoint.for_output(run.out, hashlib.sha256(identity.encode()).hexdigest())
    if checkpoint.path.exists() and not (run.resume or run.overwrite):
        raise TurnstateError(f"{run.out} has an unfinished run; pass --resume to go on, or --overwrite to start again")
    if run.resume and not checkpoint.path.exists():
        reporter.say("There is no checkpoint yet, so this run starts from the beginning.")
    reporter.say(f"{len(dialogues):,} training dialogues, {len(schema)} slots. Checkpoint: {checkpoint.path}")
    if done:
        reporter.say(f"Taken from {run.parent}, and not repeated: {', '.join(phase['name'] for phase in done)}.")
    if not dev:
        reporter.say("No dev split, so no scores as it goes; --dev gives one.")

    set_seed(run.recipe.training.seed)
    known = KnownValues.learn(dialogues, schema)
    known = known.after(parent.known, schema) if parent else known
    model = Model(recipe, schema, known, registry, model_path(run.parent) if parent else None, database)
    if parent:
        _inherit(model, parent)
    augment = run.recipe.training.augment
    trainer = Trainer(
        model=model,
        train=dialogues,
        dev=dev,
        augmenters=[registry.components[name](run.recipe.options[name], schema) for name in augment],
        database=database,
        checkpoint=checkpoint,
        reporter=reporter,
    )
    phases = trainer.run(done, resume=run.resume and checkpoint.path.exists())
    save_model(model, run.out, provenance | {"phases": phases}, trainer.kept, overwrite=run.overwrite)
    checkpoint.path.unlink(missing_ok=True)


def _phases_done(
    recipe: Recipe, parent: Model | None, manifest: dict[str, Any], provenance: dict[str, Any]
) -> list[dict[str, Any]]:
    """The parent's summaries of its phases, if those open this recipe and ran on the same dialogues."""
    if not (parent and recipe.training.parent):
        return []
    ours, theirs = (
        [(name, phase.learn, phase.data_from, phase.data_to) for name, phase in each.phases.items()]
        for each in (recipe, parent.recipe)
    )
    same_data = (manifest["seed"], manifest["data"]["sha256"]) == (provenance["seed"], provenance["data"]["sha256"])
    return manifest["phases"] if same_data and ours[: len(theirs)] == theirs != ours else []


def _check_writable(out: Path, *, overwrite: bool) -> None:
    """Fail now, not when the run has ended."""
    check_destination(out, overwrite=overwrite)
    existing = next(folder for folder in out.resolve().parents if folder.exists())
    if not (existing.is_dir() and os.access(existing, os.W_OK)):
        raise TurnstateError(f"{out} cannot be written: {existing} is not a writable folder")


def _check_same_encoder(recipe: Recipe, parent: Recipe) -> None:
    for name in set(recipe.stages.encoder) & set(parent.stages.encoder):
        ours, theirs = (getattr(each.options[name], "model", None) for each in (recipe, parent))
        if ours != theirs:
            raise TurnstateError(f"--from: options.{name}.model is {ours!r}, but that model was built on {theirs!r}")


def _read(run: Run, registry: Registry, parent: Model | None) -> tuple[Schema, list[Dialogue], list[Dialogue]]:
    reader = dialogue_reader(run.data, registry)
    schema = read_schema(run.schema, registry) if run.schema else reader.schema(run.data)
    schema = schema or (parent.schema if parent else None)
    if schema is None:
        raise TurnstateError(f"{run.data} comes with no schema; pass one with --schema")

    def labelled(path: Path, split: str) -> list[Dialogue]:
        dialogues = list(read_dialogues(path, split, registry))
        with located(path):
            return _conform(dialogues, schema)

    dev = run.dev or (run.data if "dev" in reader.splits(run.data) else None)
    return schema, labelled(run.data, "train"), labelled(dev, "dev") if dev else []


def _conform(dialogues: Sequence[Dialogue], schema: Schema) -> list[Dialogue]:
    """The dialogues that have a label, with slots spelt as the schema spells them."""
    kept = []
    for dialogue in dialogues:
        with located(f"dialogue {dialogue.id}"):
            labels = [
                label and {schema[slot].id: values for slot, values in label.items()} for label in dialogue.labels
            ]
        if any(label is not None for label in labels):
            kept.append(attrs.evolve(dialogue, labels=tuple(labels)))
    if not kept:
        raise TurnstateError("no user message has a 'state', so there is nothing to learn from")
    return kept


def _inherit(model: Model, parent: Model) -> None:
    """Take the parent's weights for the components that both have. What belongs to new slots starts afresh."""
    ours = model.state_dict()
    shared = {name: tensor for name, tensor in parent.state_dict().items() if name in ours}
    if not shared:
        raise TurnstateError("--from: the model has no trained component in common with the recipe")
    if misfits := [name for name, tensor in shared.items() if tensor.shape != ours[name].shape]:
        raise TurnstateError(f"--from: {misfits[0]} has another shape than the recipe asks; keep the model's sizes")
    model.load_state_dict(shared, strict=False)
