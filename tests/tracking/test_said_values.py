"""Values on their way into the state: said, corrected, and kept apart from those seen in training."""

import json
import random

import pytest
from test_rejections_and_dates import Plugin

import turnstate
from helpers import assistant, dialogue, run_cli, user, write_lines
from turnstate import Database, Schema, Session, Slot, Tracker
from turnstate.assembly.model import Model
from turnstate.assembly.registry import Registry
from turnstate.assembly.resolve import load_recipe
from turnstate.kit import KnownValues, Words
from turnstate.labels.checks import find_problems
from turnstate_augment.rows import OwnValues, RowsOptions

SCHEMA = Schema(
    [
        Slot(id="stay-time", kind="time", earliest="10:00"),
        Slot(id="stay-nights", kind="number"),
        Slot(id="stay-grade", kind="category", values=("B-", "B+", "1.5")),
        Slot(id="stay-day", kind="date"),
    ]
)


@pytest.fixture(scope="module")
def tracker():
    registry = Registry([Plugin()])
    recipe = load_recipe("oracle-rule", registry, ["stages.extractor=dictation"])
    return Tracker(Model(recipe, SCHEMA, KnownValues.learn([], SCHEMA), registry))


@pytest.mark.parametrize(
    ("name", "words", "value"),
    [
        ("time", "7pm", "19:00"),
        ("time", "half eight", "08:30"),
        ("time", "6-9pm", "18:00"),
        ("time", "7 or 8", None),
        ("nights", "a fortnight", "14"),
        ("nights", "3 nights", "3"),
        ("nights", "a few", None),
        ("grade", "b+", "B+"),
        ("grade", "B", None),
        ("grade", "15", None),
        ("day", "a week today", "a week today"),
        ("day", "April 31", None),
    ],
)
def test_a_correction_is_read_and_checked_like_a_said_value(tracker, name, words, value):
    before = tracker.step(tracker.start(), user="It is for breakfast")
    said = tracker.step(before, user=f"{name}={words}")
    corrected = tracker.step(before, correction={f"stay-{name}": words})
    assert said.state.get(f"stay-{name}") == value
    assert corrected.state == said.state == tracker.step(Session.from_json(corrected.to_json()), user="ok").state
    assert [each.reason for each in corrected.rejections] == [each.reason for each in said.rejections]
    assert len(said.rejections) == (value is None)


def test_a_correction_in_normal_form_is_taken_at_its_word(tracker):
    late = tracker.step(tracker.start(), user="tonight, time=10:30")
    assert late.state == {"stay-time": "22:30"}
    assert tracker.step(late, correction={"stay-time": "10:30"}).state == {"stay-time": "10:30"}


def test_a_said_time_is_guessed_but_a_correction_with_a_colon_is_not():
    schema, registry = Schema([Slot(id="stay-time", kind="time")]), Registry([Plugin()])
    recipe = load_recipe("oracle-rule", registry, ["stages.extractor=dictation"])
    tracker = Tracker(Model(recipe, schema, KnownValues.learn([], schema), registry))
    assert tracker.step(tracker.start(), user="time=5:15").state == {"stay-time": "17:15"}
    for written in ("5:15", "5:15-6:30"):
        assert tracker.step(tracker.start(), correction={"stay-time": written}).state == {"stay-time": "05:15"}


@pytest.mark.parametrize(("answer", "time"), [("In the morning", "08:00"), ("sorry, am", "08:00"), ("I am", "20:00")])
def test_the_part_of_the_day_may_follow_in_a_message_of_its_own(tracker, answer, time):
    session = tracker.step(tracker.start(), messages=[user("time=8"), assistant("Which 8?"), user(answer)])
    assert session.state == {"stay-time": time}


@pytest.mark.parametrize(
    ("said", "slot", "value"),
    [
        ("Book a table for breakfast at 8:15 on Sunday", "restaurant-booktime", "08:15"),
        ("I need a train on Thursday evening, leaving after 6", "train-leaveat", "18:00"),
        ("Book the hotel for two weeks from Friday", "hotel-bookstay", "14"),
        ("Book a table for twenty two people", "restaurant-bookpeople", "22"),
        ("Book a table at Riverside Brassiere", "restaurant-name", "riverside brassiere"),
        ("A room at the Hamiltons Lodges, please", "hotel-name", "hamiltons lodges"),
        ("I need a taxi to Fen Ditton", "taxi-destination", "fen ditton"),
        ("I need a train to Peterbourough", "train-destination", "peterborough"),
    ],
)
def test_the_shipped_model_reads_values_in_context_and_keeps_names(shipped, said, slot, value):
    assert shipped.step(shipped.start(), user=said).state[slot].removeprefix("the ") == value


def test_a_name_that_the_database_has_takes_no_other_form(shipped):
    said = "I want to stay at the hotel called Acorn House"
    assert shipped.step(shipped.start(), user=said).state["hotel-name"] == "acorn guest house"
    tracker = turnstate.load(database=Database({"hotel": [{"name": "Acorn Guest House"}, {"name": "Acorn House"}]}))
    session = tracker.step(tracker.start(), user=said)
    assert (session.state["hotel-name"], session.matches[0].rows) == ("acorn house", ({"name": "Acorn House"},))


@pytest.mark.parametrize("said", ["Roberta Castellano", "Unit 41, 2 Quay Rd", "ZX-1O4", "r.castellano@example.com"])
def test_values_stored_without_a_public_slot_respell_nothing(said):
    seen = ["Roberto Castellano", "Unit 4, 12 Quay Rd", "ZX-104", "rc.astellano@example.com"]
    aliases = {"robertacastellano": "Roberto Castellano"}
    known = KnownValues(counts={"to": dict.fromkeys(seen, 500)}, aliases={"to": aliases})
    assert known.write(Slot(id="to"), said) == said


DETAILS = {"van-customer": "Ottoline Brack", "van-to": "Unit 4, 12 Quay Rd", "van-receipt": "ob@example.com"}


@pytest.mark.parametrize("ranked", [False, True])
@pytest.mark.parametrize("visits", [1, 20])
def test_no_customers_details_are_kept_however_often_they_came(ranked, visits):
    schema = Schema([*(Slot(id=name) for name in DETAILS), Slot(id="van-town", public=True)])
    dialogues = [dialogue(user("hello", DETAILS | {"van-town": "Ely"}))] * visits
    kept = KnownValues.learn(dialogues, schema).shareable(schema, ranked=ranked)
    assert [value for values in kept.counts.values() for value in values] == ["Ely"] * (ranked or visits > 1)


def test_no_file_of_a_trained_model_shows_a_customer(project, tmp_path):
    data = write_lines(tmp_path / "vans.jsonl", [{"messages": [user(", ".join(DETAILS.values()), DETAILS)]}])
    (tmp_path / "schema.toml").write_text("".join(f"[slots.{name}]\n" for name in DETAILS))
    flags = ["--schema", tmp_path / "schema.toml", "--set", "phases.main.steps=1", "--out", tmp_path / "model"]
    assert run_cli("train", project / "tiny.toml", "--data", data, *flags).code == 0
    stored = b"".join(path.read_bytes() for path in (tmp_path / "model").rglob("*") if path.is_file())
    assert not [value for value in DETAILS.values() if value.encode() in stored]
    assert json.loads((tmp_path / "model/known.json").read_text())["lower_case"] is False


@pytest.mark.parametrize(
    ("slot", "text", "label", "supported"),
    [
        ("grade", "I got a B-", "B+", False),
        ("grade", "I got a B+", "B+", True),
        ("nights", "for 1.5", "15", False),
        ("nights", "for a fortnight", "14", True),
        ("time", "breakfast at 8:30", "08:30", True),
        ("time", "at 8:30pm", "08:30", False),
    ],
)
def test_a_label_is_supported_only_by_words_that_can_mean_it(slot, text, label, supported):
    problems = find_problems({"test": [dialogue(user(text, {f"stay-{slot}": label}))]}, SCHEMA)
    assert [problem.kind for problem in problems] == ["unsupported-label"] * (not supported)


def test_training_finds_the_words_of_a_time_that_its_context_settles():
    words = Words("this evening at 8")
    assert [words.said(run) for run in words.find(Slot(id="time", kind="time"), "20:00")] == ["8"]


def test_swapping_values_keeps_signs_apart():
    graded = dialogue(user("I got a B+", {"grade": "B+"}), user("No, a B-", {"grade": "B-"}))
    swap = OwnValues(RowsOptions(share=1), Schema([Slot(id="grade")]), None)
    swapped, _ = swap([graded, dialogue(user("a pass", {"grade": "pass"}))], random.Random(0))
    assert (swapped.messages, swapped.labels) == (graded.messages, graded.labels)


def test_an_inferred_schema_lists_signed_values_apart_and_no_regular_customer(tmp_path):
    records = [{"messages": [user("hello", DETAILS | {"van-grade": grade})]} for grade in ["B+", "B-"] * 20]
    schema = turnstate.read_schema(write_lines(tmp_path / "vans.jsonl", records))
    assert [value for slot in schema for value in slot.values] == ["B+", "B-"]


class MarksOneEnd(turnstate.TurnExtractor):
    def extract(self, turn, state, schema):
        start = turn.user.text.index("9pm")
        evidence = turnstate.Evidence(message=turn.user.message, start=start, end=start + 3)
        return [turnstate.Edit("table-time", "set", "9pm", evidence=evidence)]


@pytest.mark.parametrize(
    ("text", "other_slots", "time", "ends"),
    [
        ("Friday 7-9pm", [], "19:00", {"min": "19:00", "max": "21:00"}),
        ("between 7 and 9pm please", [], "19:00", {"min": "19:00", "max": "21:00"}),
        ("move it from 7 to 9pm", [], "21:00", None),
        ("Friday 7-9pm", [Slot(id="table-start", kind="time")], "21:00", None),
    ],
)
def test_one_marked_end_gives_the_range_unless_another_slot_could_take_the_other(text, other_slots, time, ends):
    schema = Schema([Slot(id="table-time", kind="time"), *other_slots])
    tracker = turnstate.build(extractor=MarksOneEnd(), schema=schema)
    session = tracker.step(tracker.start(), user=text)
    assert (session.state["table-time"], session.ranges.get("table-time")) == (time, ends)


def test_a_live_message_with_an_unknown_role_is_not_dropped_without_a_word(tracker):
    session = tracker.step(tracker.start(), messages=[{"role": "narrator", "content": "nights=3"}])
    assert ["'narrator' are not read" in warning for warning in session.warnings] == [True]
    answered = tracker.step(session, user="hello")
    assert answered.warnings == session.warnings
    assert tracker.step(answered, messages=[{"role": "tool", "content": "{}"}], user="hello").warnings == ()
