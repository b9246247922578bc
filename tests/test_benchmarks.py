"""The benchmark runner, on the tests' own dialogues."""

import json

import pytest

import models
import results
import run
import sets
import stored
from helpers import dialogue_records, write_lines
from turnstate import Schema, Slot
from turnstate.scoring.predictions import read_predictions

FILES = {"train": ("train.jsonl", "train"), "2.1": ("test.jsonl", "test"), "2.4": ("test.jsonl", "test")}


@pytest.fixture
def bench(monkeypatch, tmp_path, project):
    write_lines(tmp_path / "train.jsonl", dialogue_records())
    write_lines(tmp_path / "test.jsonl", dialogue_records(3))
    (tmp_path / "table.json").write_text('[{"name": "old mill", "area": "north"}]')
    (tmp_path / "page.md").write_text("before\n<!-- table test -->\nstale\n<!-- end -->\nafter\n")
    monkeypatch.setenv("TURNSTATE_DATA", str(tmp_path))
    monkeypatch.setattr(sets, "SETS", FILES)
    monkeypatch.setattr(sets, "DATABASE", "table.json")
    monkeypatch.setattr(sets, "ontology", lambda: Schema([Slot(id="table-area", values=("north",))]))
    monkeypatch.setattr(stored, "RESULTS", tmp_path / "results")
    monkeypatch.setattr(stored, "DOCS", tmp_path)
    monkeypatch.setattr("turnstate_formats.chat.ChatLines.schema", lambda *_: Schema.from_toml(project / "schema.toml"))
    yield
    forget_data()


def forget_data():
    for cached in (sets.read, sets.sha256, sets.database):
        cached.cache_clear()


def test_a_recipe_is_measured_stored_and_tabled(bench, tmp_path):
    run.main(["oracle-rule"], ["2.1"])
    result = json.loads((tmp_path / "results/oracle-rule/result.json").read_text())
    assert (result["oracle"], result["sets"]["2.1"]["jga_by_turns_before_last"]) == (True, [0, 100, 100, 100])
    assert len(read_predictions(tmp_path / "results/oracle-rule/2.1.jsonl.gz")) == 3
    page = (tmp_path / "page.md").read_text()
    assert "| oracle-rule (given gold turn beliefs) | not run | 75.00 (75.0 to 75.0)<br>trained on 2.1 train<br>12 turns |" in page
    assert "stale" not in page


def test_a_result_is_reused_only_while_its_data_is_the_same(bench, tmp_path, monkeypatch):
    run.main(["oracle-rule"], ["2.1"])
    with monkeypatch.context() as patch:
        patch.setattr(models, "trained", None)
        run.main(["oracle-rule"], ["2.1"])
    write_lines(tmp_path / "test.jsonl", dialogue_records(2))
    forget_data()
    run.main(["oracle-rule"], ["2.1"])
    assert results.read("oracle-rule")["sets"]["2.1"]["strict"]["turns"] == 8


def test_a_changed_recipe_is_measured_again_on_all_its_sets(bench, tmp_path):
    recipe = tmp_path / "mine.toml"
    recipe.write_text('extends = "oracle-rule"')
    run.main([str(recipe)], ["2.1"])
    recipe.write_text('extends = "oracle-rule"\ntraining.seed = 1')
    run.main([str(recipe)], ["2.4"])
    result = results.read("mine")
    assert (result["seed"], sorted(result["sets"])) == (1, ["2.1", "2.4"])
