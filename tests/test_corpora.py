"""The public corpora, where TURNSTATE_DATA says they lie."""

import os

import pytest

import results
import sets
import turnstate
from turnstate.assembly.directory import SHIPPED, read_manifest
from turnstate.scoring.predictions import read_predictions
from turnstate_formats.multiwoz.slots import schema
from turnstate_graph.graph import EntityGraph

pytestmark = pytest.mark.skipif(not os.environ.get("TURNSTATE_DATA"), reason="TURNSTATE_DATA is not set")


@pytest.mark.parametrize(
    ("name", "dialogues", "turns"),
    [
        ("2.0", 1000, 7372),
        ("2.1", 1000, 7372),
        ("2.1-star", 999, 7368),
        ("2.2-sample", 100, 739),
        ("2.3", 999, 7368),
        ("2.4", 999, 7368),
        ("2.1-dev", 999, 7365),
        ("2.4-dev-sample", 100, 731),
    ],
)
def test_each_version_is_read_whole_and_under_one_set_of_slots(name, dialogues, turns):
    read = turnstate.read_dialogues(sets.locate(sets.SETS[name][0]), sets.SETS[name][1])
    labels = [dialogue.labels for dialogue in read]
    assert (len(labels), sum(map(len, labels))) == (dialogues, turns)
    assert {slot for each in labels for label in each for slot in label} <= {slot.id for slot in schema()}


@pytest.mark.parametrize(("merged", "nodes"), [(False, 275), (True, 273)])
def test_the_graph_has_the_papers_nodes(merged, nodes):
    tables = turnstate.read_database(sets.locate(sets.DATABASE)).bind(schema())
    assert len(EntityGraph(tables, merge_attributes=merged).graph) == nodes


def test_the_stored_figure_is_the_shipped_models_and_follows_from_its_predictions():
    stored = results.read("default")
    predictions = read_predictions(results.predictions_path("default", "2.4"))
    gold = turnstate.read_dialogues(sets.locate(sets.SETS["2.4"][0]))
    assert turnstate.score(predictions, gold).jga == pytest.approx(stored["sets"]["2.4"]["strict"]["jga"], abs=1e-3)
    assert stored["model"] == read_manifest(SHIPPED)["id"]
