import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import dialogue, user
from turnstate import Schema, Slot
from turnstate.kit import KnownValues, Span, Words
from turnstate_augment.spoken import spoken_number, spoken_time

TIME, DINNER = Slot(id="time", kind="time"), Slot(id="dinner", kind="time", earliest="10:00")
COUNT, NAME = Slot(id="count", kind="number"), Slot(id="name", identifies=True, public=True)


@pytest.mark.parametrize(
    ("slot", "said", "normal"),
    [
        (TIME, "7:30pm", "19:30"),
        (TIME, "7.30 P.M.", "19:30"),
        (TIME, "12am", "00:00"),
        (TIME, "quarter to eight in the evening", "19:45"),
        (TIME, "seven forty-five", "07:45"),
        (TIME, "noon", "12:00"),
        (TIME, "25:00", None),
        (TIME, "soon", None),
        (DINNER, "7:30", "19:30"),
        (DINNER, "07:30", "07:30"),
        (DINNER, "11", "11:00"),
        (COUNT, "Twenty-three", "23"),
        (COUNT, "1,200", "1200"),
        (COUNT, "many", None),
    ],
)
def test_normal_forms(slot, said, normal):
    assert slot.normalise(said) == normal


@given(st.integers(0, 23), st.integers(0, 59), st.integers(0, 99), st.integers())
def test_whatever_training_writes_is_found_again(hour, minute, number, seed):
    time, rng = f"{hour:02}:{minute:02}", random.Random(seed)
    assert Words(f"at {spoken_time(time, rng)}, please").find(TIME, time)
    assert Words(f"for {spoken_number(number, rng)} people").find(COUNT, str(number))


def learnt(slot, *pairs):
    return KnownValues.learn([dialogue(user(text, {slot.id: value})) for text, value in pairs], Schema([slot]))


def test_a_time_is_written_as_the_labels_write_times():
    assert learnt(TIME, ("at 6pm", "18:00")).write(TIME, "2:30 pm") == "14:30"
    assert learnt(TIME, ("at 6 pm", "6 pm")).write(TIME, "2:30 pm") == "2:30 pm"


def test_labels_with_early_hours_keep_a_said_time_in_the_morning():
    said = Span("at 5:15", 3, 7)
    assert learnt(TIME, ("at 9am", "09:00")).read(TIME, said).value == "17:15"
    assert learnt(TIME, ("at 5am", "05:00")).read(TIME, said).value == "05:15"


def test_a_written_time_with_a_colon_is_not_guessed():
    known = learnt(TIME, ("at 9am", "09:00"))
    assert [known.write(TIME, written) for written in ("5:15", "05:15", "5")] == ["05:15", "05:15", "17:00"]
    assert known.write(TIME, "5:15", earlier=("for dinner",)) == "17:15"
    assert TIME.key("5:15") == "05:15"


def test_a_name_takes_its_labels_spelling_but_a_similar_one_does_not():
    known = learnt(NAME, *[("the heron, please", "heron guest house")] * 2, ("curry garden", "curry garden"))
    written = [known.write(NAME, said) for said in ("Heron", "The Curry Garden", "Curry Warden")]
    assert written == ["heron guest house", "curry garden", "curry warden"]


def test_a_common_phrase_does_not_become_an_alias():
    known = learnt(NAME, *[("pizza, please", "pizza palace")] * 2, *[("pizza at luigis", "luigis")] * 9)
    assert known.write(NAME, "pizza") == "pizza"
