"""Times, numbers and dates, read from a marked span of a message. Brackets mark the span."""

import itertools
from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from num2words import num2words

from turnstate import Slot
from turnstate.kit import Span, parse_number, parse_time, value_key

TIME, TABLE = Slot(id="time", kind="time"), Slot(id="time", kind="time", earliest="10:00")
COUNT, DAY = Slot(id="count", kind="number"), Slot(id="day", kind="date")
TRAIN = Slot(id="train-leaves", kind="time", compare="at-least")
NIGHTS = Slot(id="stay", kind="number", description="number of nights")
MINUTES = Slot(id="length_minutes", kind="number")
STARS = Slot(id="stars", kind="category", values=("1", "2", "3", "4", "5"))
WIDTH, WEIGHT = Slot(id="width_cm", kind="number"), Slot(id="load", kind="number", description="in kg or lbs")
PRICE, FLOOR = Slot(id="price", kind="number"), Slot(id="floor", kind="number")
ODD_WORDS = "7 10 0 12:30 half to past pm a and - of May week point £ ½ ² ٣ İ k dozen m x , no fifth"


def read(slot, conversation, held=None):
    """Messages are separated by ` / `, and the last has the span."""
    *earlier, marked = conversation.split(" / ")
    text = marked.replace("[", "").replace("]", "")
    return slot.read(Span(text, marked.index("["), marked.index("]") - 1, tuple(earlier)), held)


@pytest.mark.parametrize(
    ("slot", "said", "time"),
    [
        (TABLE, "breakfast at [8:15]", "08:15"),
        (TABLE, "[9] in the morning", "09:00"),
        (TABLE, "a table at [8:15]", "20:15"),
        (TABLE, "Good morning! A table at [8]", "20:00"),
        (TABLE, "Morning, a table at [8]", "20:00"),
        (TABLE, "near my bed and breakfast, at [8]", "20:00"),
        (TABLE, "I rang this morning about a table at [8]", "20:00"),
        (TABLE, "not breakfast, make it [8]", "20:00"),
        (TABLE, "We'd like breakfast / Which day? / Friday at [9]", "09:00"),
        (TIME, "Thursday evening, setting off at [6]", "18:00"),
        (TIME, "[10] tonight", "22:00"),
        (TIME, "tonight at [1]", "01:00"),
        (TIME, "tomorrow night around [11:30]", "23:30"),
        (TIME, "lunch at [1]", "13:00"),
        (TIME, "lunch at [11:30]", "11:30"),
        (TIME, "dinner at [07:30]", "07:30"),
        (TIME, "for one night, arriving at [9]", "09:00"),
        (TIME, "out in the morning at 7, back in the evening at [6]", "18:00"),
        (TIME, "out in the morning at [7], back in the evening at 6", "07:00"),
        (TIME, "Sunday afternoon / When? / [4:45]", "16:45"),
        (TIME, "Sunday evening / Done. / And on Monday at [9:15]", "09:15"),
        (TIME, "Morning or evening? / [9]", "09:00"),
        (TIME, "I can't do evenings / When? / [9]", "09:00"),
        (TIME, "I have 6pm or 7:30pm / [7:30]", "19:30"),
        (Slot(id="at", kind="time", description="when dinner starts"), "at [7]", "19:00"),
        (TRAIN, "Dinner at Rossi's / Done. / I also need a train at [9:15]", "09:15"),
        (TRAIN, "I need a train on Friday evening / When? / a train at [9:15]", "21:15"),
        (TRAIN, "a room for Friday night, and leaving at [9:15]", "09:15"),
        (TRAIN, "leaving between 7 and [9pm]", "19:00"),
        (TRAIN, "change it from 7pm to [9]", "21:00"),
        (TIME, "half [six] in the evening", "18:30"),
        (TIME, "[half] six", "18:30"),
        (TIME, "[quarter] to nine", "08:45"),
        (TIME, "a quarter to [one]", "12:45"),
        (TIME, "[ten to seven]", "18:50"),
        (TIME, "[quarter to twelve] at night", "23:45"),
        (TIME, "half past [midnight]", "00:30"),
        (TIME, "[ten to noon]", "11:50"),
        (TIME, "[12] midnight", "00:00"),
        (TIME, "dinner, [8ish]", "20:00"),
        (TIME, "supper at [eight]-ish", "20:00"),
        (TIME, "[seven] forty-five p.m.", "19:45"),
        (TIME, "[nineteen hundred] hours", "19:00"),
        (TIME, "[at about 6 pm]", "18:00"),
        (TIME, "for 2 [10pm]", "22:00"),
        (TIME, "at [7] 10 people", "19:00"),
        (TIME, "[6-9pm]", "18:00"),
        (TIME, "[6]-9pm", "18:00"),
        (TIME, "6-[9pm]", "21:00"),
        (TIME, "[11]-2pm", "11:00"),
        (TIME, "from 9am to [5]", "17:00"),
        (TIME, "[5 to 7pm]", "17:00"),
        (TIME, "between [7] and 9pm", "19:00"),
        (TIME, "move it from 8pm to [7]", "19:00"),
    ],
)
def test_a_time_is_read_whole_and_in_its_part_of_the_day(slot, said, time):
    assert read(slot, said).value == time


@pytest.mark.parametrize(
    ("slot", "said", "time"),
    [
        (TIME, "[ten past one]", "13:10"),
        (TIME, "at [5:15]", "17:15"),
        (TIME, "at [7]", "19:00"),
        (TIME, "at [8]", "08:00"),
        (TIME, "at [05:15]", "05:15"),
        (TIME, "wake me at [6]", "06:00"),
        (TIME, "to Wakefield at [6]", "18:00"),
        (Slot(id="alarmTime", kind="time"), "[6:40]", "06:40"),
        (Slot(id="at", kind="time", description="time of the table"), "[8]", "20:00"),
        (Slot(id="at", kind="time", description="when the tablet is taken"), "[8]", "08:00"),
        (TIME, "Boats go at 6:20 and 14:20 / the [6:20]", "06:20"),
        (TIME, "I have 5:40 or [8:10]", "20:10"),
        (TIME, "Shall we say 5:30am? / make it [5]", "05:00"),
        (TIME, "[7] to 3", "07:00"),
        (TIME, "[10] till 3", "10:00"),
        (TIME, "10 till [3]", "15:00"),
        (TIME, "tonight, [7] to 3", "19:00"),
        (Slot(id="at", kind="time", max="12:00"), "at [6]", "06:00"),
        (Slot(id="at", kind="time", min="16:00", max="02:00"), "at [10]", "22:00"),
        (Slot(id="at", kind="time", earliest="05:00"), "at [5:15]", "05:15"),
        (Slot(id="at", kind="time", earliest="00:00"), "at [1]", "01:00"),
    ],
)
def test_a_time_that_nothing_settles_is_guessed(slot, said, time):
    assert read(slot, said).value == time


def test_a_changed_time_stays_near_the_one_held():
    assert [read(TABLE, "make it [9]", held).value for held in ("08:30", "20:30")] == ["09:00", "21:00"]
    assert read(TIME, "make it [9] in the morning", "20:30").value == "09:00"


@pytest.mark.parametrize(
    ("slot", "said", "number"),
    [
        (COUNT, "[a dozen]", "12"),
        (COUNT, "half a [dozen] eggs", "6"),
        (COUNT, "[two] dozen", "24"),
        (COUNT, "a [couple] of tickets", "2"),
        (COUNT, "a couple of [hundred]", "200"),
        (COUNT, "one hundred [thirty]", "130"),
        (COUNT, "[a hundred] and five", "105"),
        (COUNT, "between [one hundred] and two hundred", "100"),
        (COUNT, "[twenty] and two children", "20"),
        (COUNT, "[two] and a half", "2.5"),
        (COUNT, "two point [oh five]", "2.05"),
        (COUNT, "[1½]", "1.5"),
        (COUNT, "[1.5] million", "1500000"),
        (COUNT, "[2k]", "2000"),
        (COUNT, "minus [four]", "-4"),
        (COUNT, "at -[4] degrees", "-4"),
        (COUNT, "[£1,250.50]", "1250.50"),
        (COUNT, "[4 people]", "4"),
        (COUNT, "[2-3]", "2"),
        (COUNT, "[a fortnight]", "14"),
        (NIGHTS, "for a [fortnight]", "14"),
        (NIGHTS, "for [two] weeks", "14"),
        (NIGHTS, "for [a week]", "7"),
        (NIGHTS, "[a couple of nights]", "2"),
        (NIGHTS, "[3] nights", "3"),
        (MINUTES, "[an hour] and a half", "90"),
        (MINUTES, "[half] an hour", "30"),
        (MINUTES, "[2] hours 15 minutes", "135"),
        (MINUTES, "[an hour] a day", "60"),
        (Slot(id="delayMinutes", kind="number"), "[two hours]", "120"),
        (Slot(id="stay", kind="number", description="nights, up to three weeks"), "[two] weeks", "14"),
        (Slot(id="hr_leave", kind="number"), "[3] days", "3"),
        (STARS, "[four] stars", "4"),
        (COUNT, "about [15]kg", "15"),
        (COUNT, "[15kg]", "15"),
        (COUNT, "[40]ish", "40"),
        (COUNT, "mugs x[6]", "6"),
        (COUNT, "[20]x30", "20"),
        (PRICE, "R[2,400]", "2400"),
        (WIDTH, "[1.2]m", "120"),
        (WIDTH, "[a metre and a half]", "150"),
        (WIDTH, "[45]cm", "45"),
        (WIDTH, "[45] for 2 hours", "45"),
        (WEIGHT, "[half a tonne]", "500"),
        (WEIGHT, "[12] lbs", "12"),
        (Slot(id="price", kind="number", description="per kg"), "[3] tonnes", "3"),
        (Slot(id="deposit_pct", kind="number"), "[half] now", "50"),
        (PRICE, "[2] lakh", "200000"),
        (COUNT, "two adults, [no] children", "0"),
        (COUNT, "How many? / [None]", "0"),
        (COUNT, "[twice] a day", "2"),
        (FLOOR, "on the [fifth]", "5"),
    ],
)
def test_a_number_is_read_whole_and_in_its_slots_unit(slot, said, number):
    assert read(slot, said).value == number


def test_a_range_gives_both_ends():
    ranges = [read(TIME, "[7-10pm]"), read(TIME, "[10pm to 1]"), read(COUNT, "[between two and four]")]
    assert [(each.value, each.upper) for each in ranges] == [("19:00", "22:00"), ("22:00", "01:00"), ("2", "4")]


@pytest.mark.parametrize(
    ("slot", "said", "reason"),
    [
        (TIME, "[7:75]", "not a time"),
        (TIME, "[15] am", "only part of a time"),
        (TIME, "[7 or 8]", "not one time"),
        (TIME, "[not 7]", "not a time"),
        (TIME, "[5 people]", "not a time"),
        (TIME, "[seven] sixty", "only part of a time"),
        (COUNT, "[2 or 3]", "more than one number"),
        (COUNT, "[2 adults and 3 children]", "more than one number"),
        (COUNT, "a few [hundred]", "only part of a number"),
        (COUNT, "[twenty]-something", "only part of a number"),
        (COUNT, "one [fifty]", "only part of a number"),
        (COUNT, "[12] 000", "only part of a number"),
        (COUNT, "[hundreds]", "not a number"),
        (COUNT, "[1,5]", "not a number"),
        (COUNT, "[7]pm", "not a number"),
        (COUNT, "[7pm]", "not a number"),
        (COUNT, "code AB[12]", "not a number"),
        (COUNT, "[12b]", "not a number"),
        (COUNT, "[1e5]", "not a number"),
        (COUNT, "[none]", "not a number"),
        (COUNT, "on the [12th]", "not a number"),
        (FLOOR, "the [second] one", "not a number"),
        (PRICE, "up to [1.5]m", "not a number"),
        (COUNT, "£[2]m", "not a number"),
        (MINUTES, "[1]h30", "not a number"),
        (WIDTH, "[6] feet", "not a number of centimetres"),
        (NIGHTS, "[2] months", "not a number of nights"),
        (STARS, "twenty [two] stars", "not one of 1, 2, 3, 4, 5"),
        (STARS, "[three] and a half stars", "not one of 1, 2, 3, 4, 5"),
        (DAY, "[February] 30", "not a date"),
        *((DAY, f"[{word}]", "not a date") for word in ("sundry", "sundae", "Frida", "Augusta", "match", "Tursday")),
    ],
)
def test_what_cannot_be_read_whole_is_refused_with_a_reason(slot, said, reason):
    refused = read(slot, said)
    assert (refused.value, refused.reason) == (None, reason)


@pytest.mark.parametrize(
    ("said", "day"),
    [
        ("on [the second Tuesday in June]", "2031-06-10"),
        ("the last [Friday] of the month", "2031-05-30"),
        ("the first [Monday] of next month", "2031-06-02"),
        ("[May 20-22]", "2031-05-20"),
        ("[20th] to 22nd June", "2031-06-20"),
        ("[30 May - 2 June 2032]", "2032-05-30"),
        ("May 20 to [May 22]", "2031-05-22"),
        ("a week [today]", "2031-05-21"),
        ("[a fortnight tomorrow]", "2031-05-29"),
        ("a week on [Friday]", "2031-05-23"),
        ("[Friday week]", "2031-05-23"),
        ("for a week from [Friday]", "2031-05-16"),
        ("for 3 nights from [Friday]", "2031-05-16"),
        ("[Friday], 2 people", "2031-05-16"),
        ("[Friday] for 2", "2031-05-16"),
        ("the day after [tomorrow]", "2031-05-16"),
        ("[in a couple of days]", "2031-05-16"),
        ("[Christmas Eve]", "2031-12-24"),
        ("[the Monday after Easter Sunday]", "2032-03-29"),
        ("[12-Mar-2032]", "2032-03-12"),
        ("[Sat., June 7th]", "2031-06-07"),
        ("[June 7th] 2032", "2032-06-07"),
        ("[tomorrow evening at 7]", "2031-05-15"),
        ("[7pm Friday]", "2031-05-16"),
        ("[by Friday?]", "2031-05-16"),
        ("[5/20-5/22]", "2031-05-20"),
        ("[Saterday]", "2031-05-17"),
        ("next [Wendesday]", "2031-05-21"),
        ("[wensday]", "2031-05-21"),
        ("[mondya]", "2031-05-19"),
        ("the day after [tommorow]", "2031-05-16"),
        ("[3] Febuary", "2032-02-03"),
        ("[tonite]", "2031-05-14"),
        ("[Friday], next week", "2031-05-23"),
        ("[June] 7", "2031-06-07"),
        ("[June 7], 2032", "2032-06-07"),
        ("Sept. [5]", "2031-09-05"),
        ("[Friday] the 23rd", "2031-05-23"),
        ("[Friday], May 23", "2031-05-23"),
        ("two weeks from [Friday]", "2031-05-30"),
        ("[Friday the 15th]", None),
        ("[May 20 or 21]", None),
        ("[the weekend after next]", None),
    ],
)
def test_a_date_is_read_whole(said, day):
    wednesday = datetime(2031, 5, 14, 18)
    assert DAY.resolve(read(DAY, said).value, wednesday) == day


@pytest.mark.parametrize(
    "said",
    [
        "[Friday], three people",
        "[Friday] after 6",
        "[Friday] 9.15",
        "the [Friday] one",
        "[Friday] first class",
        "[3 June], two nights",
        "[3 June]. Twenty of us",
        "that is good. [Friday]",
        "not next week? [Friday] then",
        "not tomorrow, [Friday]",
        "any day after [3 June]",
        "some weeks from [Friday]",
        "ten days from [3 June]",
        "from the [3rd] to the 9th",
    ],
)
def test_a_date_takes_in_no_other_value(said):
    assert read(DAY, said).value == said[said.index("[") + 1 : said.index("]")]


def spellings(hour, minute):
    """The usual ways to write and say a time that tell its half of the day."""
    dial, mark = hour % 12 or 12, "am" if hour < 12 else "pm"
    part = "in the morning" if hour < 12 else "in the afternoon" if hour < 17 else "in the evening"
    spoken = f"{num2words(dial)} {'oh ' * (minute < 10)}{num2words(minute)}" if minute else f"{num2words(dial)} o'clock"
    yield from (f"{dial}:{minute:02}{end}" for end in (mark, f" {mark.upper()}", f" {mark[0]}.m.", f":00 {mark}"))
    yield from (f"{dial}.{minute:02} {mark}", f"{dial}:{minute:02} {part}", f"{spoken} {mark}", f"{spoken} {part}")
    yield from (f"{hour:02}:{minute:02}", f"{hour:02}.{minute:02}", f"{hour:02}h{minute:02}", f"{hour:02}{minute:02}")
    if 0 < minute <= 30:
        yield f"{({15: 'quarter', 30: 'half'}).get(minute, num2words(minute))} past {num2words(dial)} {part}"
    elif minute:
        before = "quarter" if minute == 45 else num2words(60 - minute) + " minutes" * bool(minute % 5)
        yield f"{before} to {num2words(dial % 12 + 1)} {part}"


def test_every_time_reads_back_as_itself():
    for hour, minute in itertools.product(range(24), range(60)):
        time = f"{hour:02}:{minute:02}"
        assert {said: parse_time(said) for said in spellings(hour, minute)} == dict.fromkeys(
            spellings(hour, minute), time
        )


@settings(max_examples=200)
@given(st.integers(0, 23), st.integers(0, 59))
def test_a_time_reads_back_from_any_of_its_digits_or_all_its_words(hour, minute):
    for said in spellings(hour, minute):
        first, space, rest = said.partition(" ")
        assert read(TIME, f"Come at [{said}], please").value == f"{hour:02}:{minute:02}"
        assert read(TIME, f"Come at [{first}]{space}{rest}, please").value == f"{hour:02}:{minute:02}"


def test_every_number_up_to_ten_thousand_reads_back_as_itself():
    for number in range(10_001):
        british = num2words(number)
        american = british.replace(" and ", " ").replace(",", "").replace("-", " ")
        assert {parse_number(said) for said in (british, american, british.title(), f"{number:,}")} == {str(number)}


@settings(max_examples=200)
@given(st.integers(0, 10_000), st.data())
def test_any_word_of_a_number_gives_all_of_it(number, data):
    words = num2words(number).replace("-", " ").replace(",", "").split()
    marked = data.draw(st.sampled_from([n for n, word in enumerate(words) if word != "and"]))
    words[marked] = f"[{words[marked]}]"
    assert read(COUNT, f"We need {' '.join(words)} chairs").value == str(number)


@settings(max_examples=300)
@given(
    st.sampled_from(["{}", "Flat {}", "{} Mill Road", "size {} kg"]),
    st.lists(st.from_regex(r"-?[1-9][0-9]{0,2}(\.[0-9]?[1-9])?", fullmatch=True), min_size=2, max_size=2, unique=True),
)
def test_values_that_differ_in_a_sign_a_digit_or_a_point_stay_apart(frame, numbers):
    first, second = map(frame.format, numbers)
    for kind in ("text", "number", "category"):
        slot = Slot(id="value", kind=kind, values=(first,))
        assert slot.key(first) != slot.key(second)
        assert slot.read(Span.whole(second)).value != first


def test_signs_after_letters_tell_values_apart():
    values = ["A", "A+", "A-", "C", "C++", "C#"]
    assert len(set(map(value_key, values))) == len(values)


@settings(max_examples=300)
@given(
    st.lists(st.sampled_from(ODD_WORDS.split())),
    st.data(),
)
def test_any_span_is_read_or_refused(words, data):
    text = data.draw(st.sampled_from([" ", ""])).join(words)
    start = data.draw(st.integers(0, len(text)))
    span = Span(text, start, data.draw(st.integers(start, len(text))))
    for slot in (TIME, COUNT, NIGHTS, WIDTH, FLOOR, DAY, STARS):
        found = slot.read(span)
        assert (found.value is None) == bool(found.reason)
        assert 0 <= found.start <= found.end <= len(text)
