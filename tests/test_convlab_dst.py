"""The DST class, called as ConvLab-3's PipelineAgent calls it."""

import json

import pytest

from turnstate import TurnstateError, limits
from turnstate_formats.convlab_dst import DST

BOOKED = {"area": "north", "name": "old mill", "time": "19:00"}


def test_a_fresh_tracker_gives_a_state_in_convlabs_names(shipped):
    state = DST(shipped).update("a cheap hotel")
    belief = state["belief_state"]
    assert state.keys() >= {"user_action", "system_action", "booked", "request_state", "terminated", "history"}
    assert (belief["hotel"]["price range"], belief["hotel"]["book stay"]) == ("cheap", "")
    assert belief["taxi"].keys() == {"leave at", "arrive by", "departure", "destination"}
    assert belief["hospital"] == {"department": ""}


@pytest.mark.parametrize("nlu", [str, lambda _: [["inform", "table", "area", "south"]]], ids=["words", "acts"])
def test_an_agent_that_writes_the_history_itself_has_each_message_read_once(tiny, nlu):
    dst = DST(tiny)
    for system, said in (("null", "a table in the north"), ("how about old mill?", "yes, at 7 pm")):
        dst.state["history"] += [["sys", system], ["user", said]]
        state = dst.update(nlu(said))
    assert (state["belief_state"]["table"], len(state["history"])) == (BOOKED, 4)
    assert len(state["turnstate"]["session"]["messages"]) == 3


def test_a_cached_state_goes_on_in_another_tracker_and_a_new_session_is_empty(tiny):
    first, second = DST(tiny), DST(tiny)
    first.update_turn(None, "a table in the north")
    cached = first.to_cache()
    second.from_cache(json.loads(json.dumps(cached)))
    for dst in (first, second):
        assert dst.update_turn("how about old mill?", "yes, at 7 pm")["belief_state"]["table"] == BOOKED
    assert cached["belief_state"]["table"]["name"] == ""
    first.init_session()
    assert first.update("a table in the south")["belief_state"]["table"] == {"area": "south", "name": "", "time": ""}


def test_acts_without_text_and_changes_to_the_belief_are_corrections(tiny):
    dst = DST(tiny)
    dst.update([["Inform", "Table", "Area", "south"], ["request", "table", "name", "?"], ["inform", "bus", "day", "x"]])
    dst.state["belief_state"]["table"]["name"] = "red fox"
    assert dst.update([])["belief_state"]["table"] == {"area": "south", "name": "red fox", "time": ""}


def test_a_refused_message_does_not_end_the_dialogue(tiny):
    dst = DST(tiny)
    with pytest.raises(TurnstateError, match="the limit is"):
        dst.update("x" * (limits.MESSAGE_CHARACTERS + 1))
    assert dst.update("a table in the north")["belief_state"]["table"]["area"] == "north"
