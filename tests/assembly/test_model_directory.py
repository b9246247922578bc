import json
import shutil
import zipfile

import pytest
import torch

import turnstate
from turnstate.assembly.directory import SHIPPED, open_model, renew_shipped_graphs, save_model
from turnstate.assembly.weights import read_weights, write_weights


def rewrite(path, change):
    path.write_bytes(change(path.read_bytes()))


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("manifest.json", lambda data: json.dumps({**json.loads(data), "format": 7}).encode(), "format version 7"),
        ("manifest.json", lambda data: data[:40], "line 3"),
        ("weights.safetensors", lambda data: data[:1000], "cannot be read"),
        ("recipe.toml", lambda data: data.replace(b"width = 32", b"width = 64"), "has changed"),
        ("recipe.toml", lambda data: data.replace(b'"rule"', b'"gone"'), "unknown component 'gone'"),
        ("schema.toml", lambda data: data + b"[slots.table-food]", "not trained on table-food; train it"),
        ("schema.toml", lambda data: data.replace(b'"category"', b'"categroy"'), "did you mean 'category'"),
        ("schema.toml", lambda data: data[: data.index(b"[slots.table-time]")], "lacks table-time, cab-destination"),
        ("schema.toml", lambda data: data.replace(b'"south"', b'"east"'), "has changed"),
        ("weights.safetensors", lambda data: data[:-2000] + bytes(2000), "has changed"),
        ("manifest.json", lambda data: json.dumps({**json.loads(data), "files": {}}).encode(), "has changed"),
        ("known.json", lambda data: b"[]", "expected a table"),
    ],
)
def test_a_damaged_file_is_named_with_its_cause(tiny_model, tmp_path, name, change, cause):
    copy = shutil.copytree(tiny_model, tmp_path / "model")
    rewrite(copy / name, change)
    with pytest.raises(turnstate.TurnstateError, match=cause) as error:
        turnstate.load(copy)
    assert name in str(error.value)


def test_any_missing_or_emptied_file_is_refused(tiny_model, tmp_path):
    for n, path in enumerate(path for path in tiny_model.rglob("*") if path.is_file()):
        copy = shutil.copytree(tiny_model, tmp_path / str(n))
        damaged = copy / path.relative_to(tiny_model)
        for damage in (lambda file: file.write_text("{}"), lambda file: file.unlink()):
            damage(damaged)
            with pytest.raises(turnstate.TurnstateError, match=path.name):
                turnstate.load(copy)


def test_int8_weights_stay_within_half_a_step(tmp_path):
    weights = {"matrix": torch.randn(100, 64) * torch.logspace(-3, 1, 100)[:, None], "bias": torch.randn(64)}
    write_weights(weights, tmp_path / "w", int8=True)
    loaded = read_weights(tmp_path / "w")
    assert ((loaded["matrix"] - weights["matrix"]).abs() <= weights["matrix"].abs().amax(1, True) / 253).all()
    assert torch.equal(loaded["bias"], weights["bias"])
    assert (tmp_path / "w").stat().st_size < 100 * 64 * 2


def test_the_shipped_model_is_small_and_holds_no_pickle():
    files = [path for path in SHIPPED.rglob("*") if path.is_file()]
    assert sum(path.stat().st_size for path in files) <= 32_000_000
    assert {path.suffix for path in files} == {".json", ".toml", ".safetensors", ".md", ".zip"}
    in_graphs = {name for path in files if path.suffix == ".zip" for name in zipfile.ZipFile(path).namelist()}
    assert in_graphs == {"graph.onnx", "signature.json"}


def test_a_newly_saved_model_can_have_its_graphs_renewed_once_it_is_the_shipped_one(tmp_path, monkeypatch):
    folder = shutil.copytree(SHIPPED, tmp_path / "shipped")
    model, manifest = open_model(folder, turnstate.Registry())
    save_model(model, folder, {"phases": manifest["phases"]}, {}, overwrite=True)
    monkeypatch.setattr("turnstate.assembly.directory.SHIPPED", folder)
    renew_shipped_graphs()
    next((folder / "graphs").iterdir()).unlink()
    assert turnstate.load(folder, fast=False).model.id == json.loads((folder / "manifest.json").read_text())["id"]
