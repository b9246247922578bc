"""The likelier half of the day for a time that nothing settles."""

import re

from turnstate.values.clock import HALF_DAY, Clock, Hours, distance, parse_clock
from turnstate.values.dayparts import MESSAGES_REMEMBERED, WRITTEN_TIME
from turnstate.values.spans import Place, Span

USUAL_HOURS: Hours = (8, 20)
"""People who say 1 to 7 mostly mean the afternoon or the evening, and by 8 to 11 the morning."""

_OFTEN_EITHER = range(5 * 60, 11 * 60)
_NEAR = 3 * 60
_ON_A_24_HOUR_CLOCK = re.compile(r"\b(?:1[3-9]|2[0-3]):[0-5]\d\b")
_WAKING = re.compile(r"\b(?:wake|wakeup|waking|alarm)(?:s|time)?\b")
_EATING = re.compile(r"\b(?:table|meal|food|restaurant)(?:s|time)?\b")
_WAKING_HOURS: Hours = (3, 12)
_EATING_HOURS: Hours = (10, 22)


def guess(clock: Clock, span: Span, place: Place, about: str) -> Clock:
    """The time at `place`, settled by weak clues or else by the usual hours. `about` describes its slot."""
    by_other_times = _by_notation(clock, span, place) or _by_neighbours(clock, span)
    by_others = by_other_times if clock.minutes in _OFTEN_EITHER else None
    return _by_purpose(clock, span, about.lower()) or by_others or _usual(clock)


def _usual(clock: Clock) -> Clock:
    return clock if clock.settled else Clock(clock.minutes + HALF_DAY * (clock.minutes < 60 * USUAL_HOURS[0]), True)


def _by_purpose(clock: Clock, span: Span, about: str) -> Clock | None:
    """An alarm rings in the morning, and a meal that is not called breakfast is lunch or dinner."""
    if _WAKING.search(about) or _WAKING.search(span.text.lower()):
        return clock.within(_WAKING_HOURS)
    return clock.within(_EATING_HOURS) if _EATING.search(about) else None


def _by_notation(clock: Clock, span: Span, place: Place) -> Clock | None:
    """Where the conversation writes `17:30`, its `6:30` is in the morning."""
    texts = (span.text, *span.earlier[-MESSAGES_REMEMBERED:])
    if ":" in span.text[slice(*place)] and any(map(_ON_A_24_HOUR_CLOCK.search, texts)):
        return Clock(clock.minutes, True)
    return None


def _by_neighbours(clock: Clock, span: Span) -> Clock | None:
    """A time lies near the others of its message, or else of the one before: `8:15` after `5:30` is in the evening."""
    for text in (span.text, *span.earlier[-1:]):
        written = filter(None, map(parse_clock, WRITTEN_TIME.findall(text.lower())))
        others = [_usual(other).minutes for other in written if other != clock and _is_clear(other)]
        near = {clock.nearest(other) for other in others if distance(clock.nearest(other).minutes, other) <= _NEAR}
        if near:
            return near.pop() if len(near) == 1 else None
    return None


def _is_clear(clock: Clock) -> bool:
    """Whether a time's half of the day is beyond much doubt, as that of a bare 6, 7 or 8 is not."""
    return clock.settled or clock.minutes // 60 not in (6, 7, 8)
