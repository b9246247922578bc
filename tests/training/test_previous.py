import random
from collections import Counter

import pytest

import turnstate
from helpers import dialogue, user
from turnstate import Schema, Slot
from turnstate.assembly.recipe import Phase
from turnstate.training import trainer
from turnstate.training.objective import Objective
from turnstate.training.previous import blanked, corrupted, own_turns, sampled

VALUES = {"area": {"north": 5, "south": 1}, "start": {"north": 2}, "day": {"monday": 3}}


def test_only_recent_slots_are_blanked():
    assert blanked([{}, *[{"a": "1"}] * 4], 1.0, random.Random(0)) == [{}, {}, {}, {}, {"a": "1"}]


def test_each_kind_of_mistake_is_made_at_its_rate_and_lasts():
    rng, gold = random.Random(0), [{}, *[{"area": "north"}] * 3]
    drawn = [corrupted(gold, 0.4, VALUES, rng) for _ in range(2000)]
    assert all(states[0] == {} and states[1] == states[2] == states[3] for states in drawn)
    counts = Counter(tuple(states[1].items()) for states in drawn)
    right, other_value, other_slot = ("area", "north"), ("area", "south"), ("start", "north")
    expected = {(right,): 0.6, (): 0.2, (other_value,): 0.1, (right, other_slot): 0.1}
    assert {kind: count / 2000 for kind, count in counts.items()} == pytest.approx(expected, abs=0.03)
    assert gold == [{}, *[{"area": "north"}] * 3]


def test_a_mistake_ends_when_its_label_changes_and_a_missed_deletion_leaves_the_value():
    gold = [{}, {"day": "monday"}, {"day": "friday"}, {}]
    rng = random.Random(0)
    drawn = {tuple(state.get("day") for state in corrupted(gold, 0.5, {}, rng)[1:]) for _ in range(200)}
    assert drawn == {
        *[(first, "friday", last) for first in ("monday", None) for last in ("friday", None)],
        ("monday", "monday", "monday"),
        ("monday", "monday", None),
        (None, None, None),
    }


def test_without_corruption_no_random_number_is_drawn():
    """So a recipe without it trains as it did before there was the option."""
    rng, gold = random.Random(0), [{}, {"area": "north"}]
    assert corrupted(gold, 0, VALUES, rng) == gold
    assert rng.random() == random.Random(0).random()


@pytest.mark.parametrize(("sampling", "patterns"), [("dialogue", 2), ("turn", 8)])
def test_own_states_are_drawn_for_a_dialogue_or_for_each_turn(sampling, patterns):
    phase, rng = Phase(learn=(), steps=1, own_states=0.7, sampling=sampling), random.Random(0)
    talk = dialogue(*[user("hi", {})] * 3)
    drawn = [tuple(own_turns(talk, phase, rng)) for _ in range(1000)]
    assert len(set(drawn)) == patterns
    assert sum(map(sum, drawn)) / 3000 == pytest.approx(0.7, abs=0.04)


class Appending(turnstate.TurnExtractor):
    def extract(self, turn, state, schema):
        return {"note": state.get("note", "") + turn.user.text}


def test_a_sampled_turn_goes_on_from_the_state_that_the_turn_before_was_read_on():
    tracker = turnstate.build(extractor=Appending(), schema=Schema([Slot(id="note")]))
    talk = dialogue(*(user(text, {"note": text * 3}) for text in "abcde"))
    batch = [(talk, talk.previous_labels(), own) for own in ([True] * 5, [False, True, False, True, True])]
    always, mixed = ([state.get("note") for state in states] for states in sampled(tracker, batch))
    assert always == [None, "a", "ab", "abc", "abcd"]
    assert mixed == [None, "a", "bbb", "bbbc", "bbbcd"]


def test_a_phase_trains_on_the_states_that_it_asks_for_and_opens_one_tracker(project, tmp_path, monkeypatch):
    steps, trackers, forward = [], [], Objective.forward

    def watched(self, dialogues, previous):
        steps.append([states == each.previous_labels() for each, states in zip(dialogues, previous, strict=True)])
        return forward(self, dialogues, previous)

    monkeypatch.setattr(Objective, "forward", watched)
    monkeypatch.setattr(trainer, "Tracker", lambda *a, **k: trackers.append(turnstate.Tracker(*a, **k)) or trackers[-1])
    phases = [
        "phases.main={steps = 1, blank = 0}",
        "phases.noisy={learn = 'copy', steps = 1, corrupt = 1.0}",
        "phases.own={learn = 'copy', steps = 2, own_states = 1.0, sampling = 'turn'}",
    ]
    turnstate.train(
        project / "tiny.toml",
        data=project / "train.jsonl",
        schema=project / "schema.toml",
        set=phases,
        out=tmp_path / "m",
    )
    assert [set(on_gold) for on_gold in steps] == [{True}, {False}, {False}, {False}]
    assert len(trackers) == 1
