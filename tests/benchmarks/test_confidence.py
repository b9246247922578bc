"""The benchmark's check of edit confidence."""

from types import SimpleNamespace

from checks.confidence import calibration, judged
from helpers import dialogue, user
from turnstate import Edit
from turnstate.research import Protocol


def test_an_edit_is_judged_by_its_own_turns_label():
    said = dialogue(user("a", {"hotel-area": "North"}), user("b"), user("c", {"hotel-stars": "4"}))
    edits = [
        [Edit("hotel-area", "set", "north", 0.9), Edit("hotel-stars", "set", "4", 0.6)],
        [Edit("hotel-area", "set", "east", 0.5)],
        [Edit("hotel-area", "clear", None, 0.7), Edit("hotel-type", "set", "hotel")],
    ]
    states = [{"hotel-area": "north"}, {"hotel-area": "east"}, {"hotel-type": "hotel"}]
    turns = [SimpleNamespace(edits=e, state={**s, "hotel-stars": "4"}) for e, s in zip(edits, states, strict=True)]
    assert list(judged([(said, SimpleNamespace(turns=turns))], Protocol())) == [(0.9, True), (0.6, False), (0.7, True)]


def test_gaps_in_different_bins_do_not_cancel():
    figures = calibration([(1.0, True), (0.9, False), (0.25, True), (0.25, False)])
    assert figures == {"edits": 4, "right": 0.5, "confidence": 0.6, "error": 0.35, "auroc": 0.625}


def test_edits_that_are_all_right_give_only_a_count():
    assert (calibration([]), calibration([(0.9, True)])) == ({"edits": 0}, {"edits": 1})
