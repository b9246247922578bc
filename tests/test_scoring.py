import pytest
from helpers import dialogue, user

from turnstate import TurnstateError, score


@pytest.mark.parametrize(
    ("predicted", "gold", "right"),
    [
        ({"hotel-book day": "Monday"}, {"hotel-bookday": "monday"}, True),
        ({"a": "King's  Lynn", "b": "none"}, {"a": "kings lynn"}, True),
        ({"a": "9:15"}, {"a": "09:15"}, True),
        ({"a": "y"}, {"a": "x|y"}, True),
        ({"a": "y"}, {"a": "x>y"}, True),
        ({"a": "dontcare"}, {"a": "do n't care"}, True),
        ({}, {"a": "dontcare"}, False),
        ({"a": "acorn"}, {"a": "acorn house"}, False),
        pytest.param({"a": "x", "invented": "y"}, {"a": "x"}, False, id="an invented slot"),
        pytest.param({}, {"hotel-name": "in no ontology"}, False, id="unknown gold stays gold"),
    ],
)
def test_strict(predicted, gold, right):
    assert score({"d": [predicted]}, [dialogue(user("", gold))]).jga == 100 * right


def test_ids_match_loosely_and_unlabelled_turns_do_not_count():
    gold = dialogue(user("", {"a": "x"}), user(""), user("", {}), name="MUL1.json")
    result = score({"mul1": [{"a": "x"}, {"b": "y"}, {"a": "x"}]}, [gold])
    assert (result.jga, result.turns, result.slot_errors) == (50, 2, {"a": 1})


@pytest.mark.parametrize(
    ("predictions", "cause"),
    [
        ({"e": [{}]}, "no prediction for 1"),
        ({"d": []}, "0 predicted turns"),
        ({"d": [{"a b": "x", "ab": "y"}]}, "two spell"),
    ],
)
def test_nothing_is_skipped(predictions, cause):
    with pytest.raises(TurnstateError, match=cause):
        score(predictions, [dialogue(user("", {}))])
