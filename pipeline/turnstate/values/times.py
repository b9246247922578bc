"""Reading a time of day where it stands in a message, and its normal form."""

import re
from collections.abc import Callable

import attrs

from turnstate.values import dayparts
from turnstate.values.clock import DAY, HALF_DAY, Clock, may_be_in_a_time, parse_clock
from turnstate.values.guesses import guess
from turnstate.values.numbers import is_number_word, parse_number
from turnstate.values.spans import Place, ReadValue, Span

_FILLERS = {"at", "by", "for", "from", "between", "after", "before", "until", "about", "around", "approximately"}
_FILLERS |= {"roughly", "say", "maybe", "sharp", "please", "exactly", "or", "so", "on", "in", "the", "this", "onwards"}
_FILLERS |= {"today", "tomorrow", "tonight", "morning", "afternoon", "evening", "night"}
_JOINT = re.compile(r" ?[-–—] ?| (?:to|till?|until|and) ")
_OPENS_A_RANGE = re.compile(r"\b(?:from|between|any ?time) $")
_CHANGE = re.compile(r"\b(?:chang|mov|switch|push|shift|resched|bring)")
_OPENS_A_TIME = re.compile(r"\b(?:at|by|around|about|before|after|until) $")
_OPENS_A_COUNT = re.compile(r"\b(?:for|of|are|the|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*) $")
_ENDS_A_TIME = re.compile(r" ?(?:$|[^\w ]|(?:on|in|at|for|to|from|and|or|if|please|this|next|then|to\w+|\w+day)\b)")
_GLUED_BEFORE = re.compile(r"(?:\d ?:|(?<![\w ])-|\b(?:half|quarter) (?:past|to)? ?)$")
_GLUED_AFTER = re.compile(r":\d| ?[ap]\.?m\b| (?:thirty|forty|fifty|sixty|seventy|eighty|ninety)\b(?! \w)")


@attrs.frozen(kw_only=True)
class TimeHints:
    """What is known of the slot for which a time is read."""

    about: str = ""
    """Its name and description."""
    subject: str = ""
    """What it belongs to, such as `train`."""
    earliest: str | None = None
    """If it has one, that decides in place of a guess."""
    allows: Callable[[str], bool] = lambda _: True
    """Whether a time as `HH:MM` lies within its bounds."""
    held: str | None = None
    """The time that it has now."""
    is_lower_limit: bool = False
    """If so, it takes the start of `7-9pm` whichever end was marked."""


@attrs.frozen
class _Found:
    clock: Clock
    place: Place


def parse_time(text: str, earliest: str | None = None) -> str | None:
    """A time of day as `HH:MM`; None unless the whole text is one time.

    A time that could be either half of the day (`7`, `7:30`, but not `07:30`) is read as the
    afternoon's if the morning's would be before `earliest`.
    """
    clock = parse_clock(text)
    return str(_by_default(clock, earliest)) if clock else None


def read_time(span: Span, hints: TimeHints) -> ReadValue:
    """The time that a span marks, as `HH:MM`.

    A span that marks a part of a time gives the whole: `seven` in `half seven` is 07:30. Where the words leave the
    half of the day open, it comes from the first of these to tell: the other end of a range, the same message,
    an offer just made, the time held, earlier messages, the slot's description, its earliest time, and a guess.
    """
    found = _time_at(span)
    if found is None:
        return ReadValue.refused(span, "not a time")
    lower, upper = _ends(span, found)
    covers_range = upper is not None and span.start < lower.place[1] and upper.place[0] < span.end
    start, end = (lower.place[0], upper.place[1]) if upper and covers_range else found.place
    leading, trailing = span.words_outside((start, end))
    if others := [word for word in leading + trailing if word not in _FILLERS and not word.endswith("day")]:
        return ReadValue.refused(span, "not one time" if any(map(is_number_word, others)) else "not a time")
    if _GLUED_AFTER.match(span.after(end)) or (found == lower and _GLUED_BEFORE.search(span.before(start))):
        return ReadValue.refused(span, "only part of a time")

    if upper is None:
        return ReadValue(str(_settled(found.clock, span, found.place, hints)), start, end)
    first, last = _settled_range(lower, upper, span, hints if found == lower else attrs.evolve(hints, held=None))
    if covers_range:
        return ReadValue(str(first), start, end, upper=str(last))
    if found == lower:
        return ReadValue(str(first), start, end)
    if _CHANGE.search(span.before(lower.place[0])):  # "move it from 8pm to 7" is no range
        return ReadValue(str(upper.clock.nearest(first.minutes)), start, end)
    if hints.is_lower_limit and first.minutes < last.minutes:
        return ReadValue(str(first), lower.place[0], end, upper=str(last))
    return ReadValue(str(last), start, end)


def whole_range(span: Span) -> Span | None:
    """The span of the range of times of which this one marks an end, such as `7-9pm` for `9pm`."""
    found = _time_at(span)
    lower, upper = _ends(span, found) if found else (None, None)
    if lower is None or upper is None or _CHANGE.search(span.before(lower.place[0])):
        return None
    return attrs.evolve(span, start=lower.place[0], end=upper.place[1])


def _settled_range(lower: _Found, upper: _Found, span: Span, hints: TimeHints) -> tuple[Clock, Clock]:
    """Both ends of a range. One that leaves the half of the day open lies within twelve hours of the other."""
    length = _minutes_until(lower.clock, upper.clock)
    if upper.clock.settled and not lower.clock.settled:
        return Clock((upper.clock.minutes - length) % DAY, True), upper.clock
    by_midnight = str(Clock(DAY - length, True))  # `7 to 3` is not guessed to run through the night
    within_a_day = attrs.evolve(hints, allows=lambda time: time < by_midnight and hints.allows(time))
    first = _settled(lower.clock, span, lower.place, within_a_day)
    return first, upper.clock if upper.clock.settled else Clock((first.minutes + length) % DAY, True)


def _minutes_until(first: Clock, last: Clock) -> int:
    """How far the hands move from one time to the next."""
    return (last.minutes - first.minutes) % HALF_DAY or HALF_DAY


def _by_default(clock: Clock, earliest: str | None) -> Clock:
    """A time as on a 24-hour clock, unless that is before `earliest`. Twelve is noon."""
    if clock.settled:
        return clock
    afternoon = clock.minutes < 60 or (earliest is not None and str(clock) < earliest)
    return Clock(clock.minutes + HALF_DAY * afternoon, True)


def _settled(clock: Clock, span: Span, place: Place, hints: TimeHints) -> Clock:
    if clock.settled:
        return clock
    return (
        dayparts.by_message(clock, span, place)
        or dayparts.by_offer(clock, span)
        or _by_held(clock, hints.held)
        or dayparts.by_earlier_messages(clock, span, hints.subject)
        or dayparts.by_description(clock, hints.about)
        or (_by_default(clock, hints.earliest) if hints.earliest else _by_guess(clock, span, place, hints))
    )


def _by_guess(clock: Clock, span: Span, place: Place, hints: TimeHints) -> Clock:
    """The likelier half of the day, unless the slot allows only the other."""
    likelier = guess(clock, span, place, hints.about)
    other = Clock((likelier.minutes + HALF_DAY) % DAY, True)
    return other if hints.allows(str(other)) and not hints.allows(str(likelier)) else likelier


def _by_held(clock: Clock, held: str | None) -> Clock | None:
    """A change to a time stays near it: after 19:00, `make it 8` is 20:00. Four hours away, that says nothing."""
    before = parse_clock(held) if held else None
    if before is None:
        return None
    minutes = _by_default(before, None).minutes
    nearest = clock.nearest(minutes)
    return nearest if abs(nearest.minutes - minutes) < 4 * 60 else None


def _time_at(span: Span) -> _Found | None:
    """The longest time that overlaps the span."""
    for start, end in span.phrases(may_be_in_a_time):
        clock = parse_clock(span.text[start:end])
        if clock and not _is_a_range(span, (start, end)) and not _takes_in_a_count(span, (start, end)):
            return _Found(clock, (start, end))
    return None


def _is_a_range(span: Span, place: Place) -> bool:
    """Whether words such as `5 to 7` are two hours, and not minutes before one."""
    ends = re.match(r"(5|10|five|ten) (?:to|till?) (\d*)", span.text[slice(*place)].lower())
    before = span.before(place[0])
    if not ends or _OPENS_A_TIME.search(before):
        return False
    one_end_marked = span.words in ends.groups()
    in_digits = ends[1].isdigit() and ends[2]
    return bool((in_digits and (one_end_marked or int(ends[1]) < int(ends[2]))) or _OPENS_A_RANGE.search(before))


def _takes_in_a_count(span: Span, place: Place) -> bool:
    """Whether a number beside the span is no part of its time, as in `for 2 10pm` and `at 7 10 people`."""
    start, end = place
    leading, trailing = span.text[start : span.start], span.text[span.end : end]
    if leading and parse_number(leading.removesuffix("after ")) and _OPENS_A_COUNT.search(span.before(start)):
        return parse_clock(span.words) is not None
    return bool(trailing and parse_number(trailing) and not _ENDS_A_TIME.match(span.after(end)))


def _ends(span: Span, found: _Found) -> tuple[_Found, _Found | None]:
    """The range of which a time is one end, or that time alone."""
    start, end = found.place
    joint = _JOINT.match(span.after(end))
    if joint and (joint[0] != " and " or span.before(start).endswith("between ")):
        after = end + joint.end()
        upper = _time_at(Span(span.text, after, after + 1))
        if upper and upper.place[0] == after and _ENDS_A_TIME.match(span.after(upper.place[1])):
            return found, upper
    if joint := re.search(f"(?:{_JOINT.pattern})$", span.before(start)):
        before = start - len(joint[0])
        lower = _time_at(Span(span.text, before - 1, before)) if before else None
        if lower and lower.place[1] == before:
            opening = span.before(lower.place[0])
            if opening.endswith("between ") or (joint[0] != " and " and not _OPENS_A_COUNT.search(opening)):
                return lower, found
    return found, None
