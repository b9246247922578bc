"""Model directories. They open offline, and no pickle is read from them."""

import contextlib
import json
import shutil
import warnings
from collections.abc import Collection, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote

import tomli_w
from torch import Tensor

from turnstate.assembly.destination import PHASES, check_destination, drafting_model
from turnstate.assembly.fast_path import GRAPHS, start_fast_path
from turnstate.assembly.manifest import (
    FORMAT,
    KNOWN,
    MANIFEST,
    RECIPE,
    SCHEMA,
    WEIGHTS,
    current_folder,
    file_hash,
    identity,
    read_manifest,
    verify,
)
from turnstate.assembly.model import Model
from turnstate.assembly.other_schema import fitted_schema, identity_with, known_values_for, tied_components
from turnstate.assembly.recipe import Recipe
from turnstate.assembly.registry import Registry
from turnstate.assembly.resolve import load_recipe
from turnstate.assembly.weights import read_weights, write_weights
from turnstate.data.schema import Schema
from turnstate.errors import TurnstateError, did_you_mean, located
from turnstate.runtime import NoInitialisation, Weights, graphs_in_use, load_for_fast_path
from turnstate.support.files import read_document
from turnstate.support.structure import structure, unstructure
from turnstate.text.known import KnownValues

SHIPPED = Path(__file__).parent.parent / "shipped"


def model_path(source: str | Path | None) -> Path:
    """The shipped model's directory for None and for `default`."""
    return SHIPPED if source in (None, "default") else current_folder(Path(str(source)).expanduser())


def open_model(
    folder: Path,
    registry: Registry,
    *,
    fast: bool = False,
    stand_ins: Collection[str] = (),
    schema: Schema | None = None,
) -> tuple[Model, dict[str, Any]]:
    """The model, ready to track, and its manifest.

    One that is `fast` runs on a CPU alone, and cannot be trained. `stand_ins` adds to those that its recipe names.
    Given a `schema`, it tracks that one in place of its own.
    """
    manifest = read_manifest(folder)
    folder = current_folder(folder)
    recipe = load_recipe(folder / RECIPE, registry)
    own_schema = read_document(folder / SCHEMA, Schema.from_dict)
    document = read_document(folder / KNOWN)
    with located(folder / KNOWN):
        known = structure(document, KnownValues)
    _check_slots(folder, own_schema, manifest)
    weights = read_weights(folder / WEIGHTS)
    model_id = verify(folder, manifest)
    if manifest["format"] == 1:
        _check_not_cut_short(folder, recipe, manifest)
    if schema is None or schema == own_schema:
        schema = own_schema
    else:
        schema = fitted_schema(schema, own_schema, tied_components(recipe, weights, registry))
        known = known_values_for(schema, own_schema, known)
        model_id = identity_with(schema, model_id)
    fast = fast and recipe.training.weights == "int8"
    asked_for = [*stand_ins, *recipe.training.stand_ins]
    _check_stand_ins(asked_for if fast else stand_ins, registry)
    try:
        with NoInitialisation() if fast else contextlib.nullcontext():
            for_stand_ins = weights if fast else None
            model = Model(recipe, schema, known, registry, folder, weights=for_stand_ins, stand_ins=asked_for)
        _check_weights(model, weights, folder)
        if fast:
            load_for_fast_path(model, weights)
            # Every model with the shipped one's architecture, such as those that `adapt` makes, can use its graphs.
            start_fast_path(model, [folder, SHIPPED])
        else:
            model.load_state_dict({name: weights[name] for name in model.state_dict()})
    except KeyError as error:
        raise TurnstateError(f"{folder}: {error} is missing from the weights or the settings") from None
    model.id = model_id
    return model.eval(), manifest


def _check_weights(model: Model, weights: Weights, folder: Path) -> None:
    if misfits := [name for name, wanted in model.state_dict().items() if not weights.has(name, wanted.shape)]:
        raise TurnstateError(f"{folder / WEIGHTS}: {misfits[0]} is missing or has another shape than {RECIPE} asks")


def _check_stand_ins(names: Collection[str], registry: Registry) -> None:
    installed = [name for name, cls in registry.components.items() if getattr(cls, "replaces", "")]
    for name in names:
        if name not in installed:
            raise TurnstateError(f"no installed plugin has a stand-in named {name!r}{did_you_mean(name, installed)}")


def _check_slots(folder: Path, schema: Schema, manifest: Mapping[str, Any]) -> None:
    """Refuse a schema whose slots are not those that the model was trained on."""
    slots = [slot.id for slot in schema]
    if added := [slot for slot in slots if slot not in manifest["slots"]]:
        raise TurnstateError(
            f"{folder / SCHEMA}: the model was not trained on {', '.join(added)}; "
            "train it for the new schema with `turnstate train --from MODEL --schema FILE`"
        )
    if missing := [slot for slot in manifest["slots"] if slot not in slots]:
        raise TurnstateError(f"{folder / SCHEMA} lacks {', '.join(missing)}, which the model tracks; restore it")


def _check_not_cut_short(folder: Path, recipe: Recipe, manifest: Mapping[str, Any]) -> None:
    """Format 1 has no hash of the recipe or the schema, so look for what it wrote at the end of each."""
    if len(recipe.phases) < len(manifest["phases"]):
        raise TurnstateError(f"{folder / RECIPE} is incomplete: it lacks phases that were trained; restore it")
    *_, (last_slot, keys) = read_document(folder / SCHEMA)["slots"].items()
    if "identifies" not in keys:
        raise TurnstateError(f"{folder / SCHEMA} is incomplete: it lacks keys of {last_slot}; restore it")


def phase_path(folder: Path, phase: str) -> Path:
    """Where a model directory keeps the model after a phase with `keep = true`."""
    return folder / PHASES / quote(phase, safe="").replace(".", "%2E")


def save_model(
    model: Model,
    folder: Path,
    provenance: dict[str, Any],
    kept: Mapping[str, Mapping[str, Tensor]],
    *,
    overwrite: bool = False,
) -> None:
    """Write the model whole, or leave the destination as it was. `kept` holds earlier phases' weights."""
    check_destination(folder, overwrite=overwrite)
    with drafting_model(folder.resolve()) as draft:
        _write(model, model.state_dict(), draft, provenance)
        for n, phase in enumerate(provenance["phases"], 1):
            if weights := kept.get(phase["name"]):
                so_far = provenance | {"phases": provenance["phases"][:n]}
                _write(model, weights, phase_path(draft, phase["name"]), so_far)


def _write(model: Model, weights: Mapping[str, Tensor], folder: Path, provenance: dict[str, Any]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, component in model.components.items():
        component.save_assets(folder / name)
    write_weights(weights, folder / WEIGHTS, int8=model.recipe.training.weights == "int8")
    (folder / RECIPE).write_text(tomli_w.dumps(model.recipe.to_dict()), encoding="utf-8")
    (folder / SCHEMA).write_text(tomli_w.dumps(model.schema.to_dict()), encoding="utf-8")
    (folder / KNOWN).write_text(json.dumps(unstructure(model.known), indent=1) + "\n", encoding="utf-8")
    _write_manifest(model, folder, provenance)
    if model.recipe.training.weights == "int8":
        try:
            write_graphs(folder, model.registry)
        except TurnstateError as error:  # no fault of the fast path is worth losing a trained model for
            warnings.warn(f"the model is saved without graphs for the fast path: {error}", stacklevel=2)
        _write_manifest(model, folder, provenance)


def write_graphs(folder: Path, registry: Registry) -> None:
    """Store in a model directory the graphs that its fast path runs, so that no `load` has to export them."""
    model, _ = open_model(folder, registry, fast=True)
    shutil.rmtree(folder / GRAPHS, ignore_errors=True)
    for name, graph in graphs_in_use(model).items():
        (folder / GRAPHS).mkdir(exist_ok=True)
        (folder / GRAPHS / name).write_bytes(graph.to_bytes())


def renew_shipped_graphs() -> None:
    """They change with the code, so unlike other models' they are no part of the shipped model's identity."""
    manifest = read_manifest(SHIPPED)
    hashes = {name: digest for name, digest in manifest["files"].items() if not name.startswith(f"{GRAPHS}/")}
    if hashes != manifest["files"]:
        _store_manifest(manifest | {"id": identity(hashes), "files": hashes}, SHIPPED)
    write_graphs(SHIPPED, Registry())


def _write_manifest(model: Model, folder: Path, provenance: dict[str, Any]) -> None:
    (folder / MANIFEST).unlink(missing_ok=True)
    names = sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    hashes = {name: file_hash(folder / name) for name in names}
    manifest = {
        "format": FORMAT,
        "id": identity(hashes),
        "libraries": {library: version(library) for library in ("turnstate", "torch", "transformers")},
        "steps": sum(phase["steps"] for phase in provenance["phases"]),
        **provenance,
        "slots": [slot.id for slot in model.schema],
        "files": hashes,
    }
    _store_manifest(manifest, folder)


def _store_manifest(manifest: Mapping[str, Any], folder: Path) -> None:
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=1) + "\n", encoding="utf-8")
