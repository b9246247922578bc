"""Model directories. They open offline, and no pickle is read from them."""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote

import tomli_w
from torch import Tensor

from turnstate.assembly.model import Model
from turnstate.assembly.registry import Registry
from turnstate.assembly.resolve import load_recipe
from turnstate.assembly.weights import read_weights, write_weights
from turnstate.data.schema import Schema
from turnstate.errors import TurnstateError, located
from turnstate.structure import read_document, structure, unstructure
from turnstate.text.known import KnownValues

FORMAT = 1
SHIPPED = Path(__file__).parent.parent / "shipped"

MANIFEST = "manifest.json"
_RECIPE, _SCHEMA, _KNOWN, _WEIGHTS = "recipe.toml", "schema.toml", "known.json", "weights.safetensors"


def model_path(source: str | Path | None) -> Path:
    """The shipped model's directory for None and for `default`."""
    return SHIPPED if source in (None, "default") else Path(str(source)).expanduser()


def read_manifest(folder: Path) -> dict[str, Any]:
    if not (folder / MANIFEST).is_file():
        cause = f"it has no {MANIFEST}" if folder.is_dir() else "no such folder"
        raise TurnstateError(f"{folder}: not a model directory: {cause}")
    manifest = read_document(folder / MANIFEST)
    found = manifest.get("format") if isinstance(manifest, dict) else None
    if found != FORMAT:
        raise TurnstateError(
            f"{folder / MANIFEST}: unknown format version {found!r}; this turnstate reads version {FORMAT}"
        )
    if not isinstance(manifest.get("id"), str):
        raise TurnstateError(f"{folder / MANIFEST}: 'id' is missing")
    return manifest


def open_model(folder: Path, registry: Registry, *, fast: bool = False) -> tuple[Model, dict[str, Any]]:
    """The model, ready to track, and its manifest. One that is `fast` runs on a CPU alone, and cannot be trained."""
    manifest = read_manifest(folder)
    recipe = load_recipe(folder / _RECIPE, registry)
    schema = Schema.from_toml(folder / _SCHEMA)
    document = read_document(folder / _KNOWN)
    with located(folder / _KNOWN):
        known = structure(document, KnownValues)
    if added := [slot.id for slot in schema if slot.id not in manifest.get("slots", ())]:
        raise TurnstateError(
            f"{folder / _SCHEMA}: the model was not trained on {', '.join(added)}; "
            "train it for the new schema with `turnstate train --from MODEL --schema FILE`"
        )
    weights = read_weights(folder / _WEIGHTS)
    _check_unchanged(folder, manifest)
    fast = fast and recipe.training.weights == "int8"
    try:
        model = Model(recipe, schema, known, registry, assets=folder, weights=weights if fast else None)
    except KeyError as error:
        raise TurnstateError(f"{folder}: {error} is missing from the weights or the settings") from None
    wanted = model.state_dict()
    if misfits := [name for name in wanted if name not in weights or weights[name].shape != wanted[name].shape]:
        raise TurnstateError(f"{folder / _WEIGHTS}: {misfits[0]} is missing or has another shape than {_RECIPE} asks")
    model.load_state_dict({name: weights[name] for name in wanted})
    return model.eval(), manifest


def _check_unchanged(folder: Path, manifest: dict[str, Any]) -> None:
    """Weights must never meet other preprocessing than they were trained with."""
    with located(folder / MANIFEST):
        hashes = structure(manifest.get("files", {}), dict[str, str], "files")
    for name, expected in hashes.items():
        if not (folder / name).is_file():
            raise TurnstateError(f"{folder / name} is missing")
        if _hash(folder / name) != expected:
            raise TurnstateError(f"{folder / name} has changed since the model was trained; restore it")


def _hash(path: Path) -> str:
    """Blind to line endings, which git may change."""
    return hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()


def check_destination(folder: Path, *, overwrite: bool) -> None:
    """Refuse a destination that holds anything, unless it is a model and `overwrite` is set."""
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    if not all((folder / name).is_file() for name in (MANIFEST, _RECIPE, _WEIGHTS)):
        raise TurnstateError(f"{folder} exists and is not a model directory; choose another --out")
    if not overwrite:
        raise TurnstateError(f"{folder} already holds a model; choose another --out, or pass --overwrite")


def phase_path(folder: Path, phase: str) -> Path:
    return folder / "phases" / quote(phase, safe="").replace(".", "%2E")


def save_model(
    model: Model,
    folder: Path,
    provenance: dict[str, Any],
    kept: Mapping[str, Mapping[str, Tensor]],
    *,
    overwrite: bool = False,
) -> None:
    """Write the directory whole, or leave the destination as it was. `kept` holds earlier phases' weights."""
    check_destination(folder, overwrite=overwrite)
    folder = folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=f".{folder.name}-") as scratch:
        draft = Path(scratch) / "new"
        _write(model, model.state_dict(), draft, provenance)
        for n, phase in enumerate(provenance["phases"], 1):
            if weights := kept.get(phase["name"]):
                so_far = provenance | {"phases": provenance["phases"][:n]}
                _write(model, weights, phase_path(draft, phase["name"]), so_far)
        if folder.exists():
            shutil.move(folder, Path(scratch) / "old")
        draft.rename(folder)


def _write(model: Model, weights: Mapping[str, Tensor], folder: Path, provenance: dict[str, Any]) -> None:
    folder.mkdir(parents=True)
    for name, component in model.components.items():
        component.save_assets(folder / name)
    assets = sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    write_weights(weights, folder / _WEIGHTS, int8=model.recipe.training.weights == "int8")
    (folder / _RECIPE).write_text(tomli_w.dumps(model.recipe.to_dict()), encoding="utf-8")
    (folder / _SCHEMA).write_text(tomli_w.dumps(model.schema.to_dict()), encoding="utf-8")
    (folder / _KNOWN).write_text(json.dumps(unstructure(model.known), indent=1) + "\n", encoding="utf-8")
    manifest = {
        "format": FORMAT,
        "id": hashlib.sha256((folder / _WEIGHTS).read_bytes()).hexdigest()[:16],
        "libraries": {library: version(library) for library in ("turnstate", "torch", "transformers")},
        "steps": sum(phase["steps"] for phase in provenance["phases"]),
        **provenance,
        "slots": [slot.id for slot in model.schema],
        "files": {name: _hash(folder / name) for name in [_KNOWN, *assets]},
    }
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=1) + "\n", encoding="utf-8")
