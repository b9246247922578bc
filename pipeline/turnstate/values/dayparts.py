"""Which half of the day a time lies in, by what else has been said."""

import itertools
import re
from collections.abc import Iterator

from turnstate.values.clock import HALF_DAY, PARTS_OF_THE_DAY, Clock, Hours, parse_clock
from turnstate.values.spans import Place, Span

MESSAGES_REMEMBERED = 6
"""How many messages back a part of the day still counts."""

_CUES: dict[str, Hours] = {
    "morning|first thing|before (?:noon|midday|lunch)": (1, 13),
    "breakfast|dawn|sunrise|before (?:work|school)": (3, 12),
    "brunch": (8, 15),
    "lunch(?:time)?": (11, 16),
    "afternoon|after (?:lunch|school)|matinee": (12, 20),
    "evening|after (?:work|dark)": (16, 24),
    "dinner(?:time)?|supper|sunset": (16, 23),
    "tonight|tonite": (16, 4),
    "night(?!s)": (17, 5),
}
_CUE = re.compile(rf"\b(?:{'|'.join(f'({words})' for words in _CUES)})s?\b")
_NO_CUE = re.compile(
    r"""
      \bgood\ ?(?:morning|afternoon|evening|night)
    | ^\W*(?:morning|afternoon|evening)\ ?(?:[,!.]\ (?!\d|at|around|about)|all\b)
    | \bhave\ an?\ \w+\ (?:morning|afternoon|evening|night)
    | \b(?:last|yesterday)\ (?:morning|afternoon|evening|night)
    | \b(?:called|rang|phoned|emailed|spoke|booked|ordered|had)\ (?:\w+\ ){0,2}(?:this\ morning|breakfast|lunch|dinner)
    | \b(?:bed\ (?:and|&|n)|free|with|includ\w+|serves?)\ breakfast | \bbreakfast\ (?:is\ )?included
    | \b(?:\d+|a|per|one|two|three|each|extra|more|first|second)[\ -]night | \bnight\ ?(?:club|life|stay|out)
    | \b(?:hotel|room|stay|staying)\ (?:(?:for|on|this|next|\w+day|tomorrow)\ ){0,3}(?:to)?night
    | (?:\b(?:not|no|never|except|instead\ of|rather\ than|anything\ but|cannot|busy)|n['’]t)
      \ (?:(?:do|make|come|want|in|the|for|at|this|on|an?|all|\w+day|tomorrow)\ ){0,4}\w+
    | \b\w+\ (?:is|are|does|do|wo)(?:n['’]t|\ not|\ no\ good)
    """,
    re.VERBOSE,
)
"""Greetings, the past, what a room comes with, lengths of stay, and what is ruled out."""
_CLAUSE_END = re.compile(r"[,;!?]|\.(?!\d|m\b)|\b(?:and|but|then|or)\b")
WRITTEN_TIME = re.compile(r"\b\d\d?(?:(?:[:.]\d\d)? ?[ap]\.?m\b|:\d\d\b)")
_TURNS_TO = re.compile(r"^\W*(?:and|now|next)\b|\b(?:also|too|as well|thanks?|need|looking for)\b")
_DAY_NAME = re.compile(r"\b(?:(?:mon|tues|wednes|thurs|fri|satur|sun)day|tomorrow|today|tonight)\b")
_ONLY_A_PART = re.compile(
    r"(?:(?:no|oh|sorry|yes|i meant?|that|it|is|s|in|the|at|this)\W+){0,8}"
    r"(?P<part>[ap]\.?m|morning|afternoon|evening|tonight|night)"
    r"(?:\W+(?:please|thanks|of course|obviously|i mean|sorry|not (?:in )?(?:the )?[\w.]+))*\W*"
)


def by_answer(time: str, text: str) -> Clock | None:
    """A time, moved into the part of the day that is all that a text says: `Sorry, in the evening`."""
    answer, clock = _ONLY_A_PART.fullmatch(text.strip().lower()), parse_clock(time)
    if not answer or not clock:
        return None
    return Clock(clock.minutes % HALF_DAY, False).within(PARTS_OF_THE_DAY[answer["part"].replace(".", "")])


def by_message(clock: Clock, span: Span, place: Place) -> Clock | None:
    """The time at `place`, settled by the closest part of the day in its own message. Its own clause comes first."""
    text = span.text.lower()

    def remoteness(cue: tuple[Place, Hours]) -> tuple[bool, bool, int]:
        (start, end), _ = cue
        between = text[end : place[0]] if end <= place[0] else text[place[1] : start]
        other_clause = _CLAUSE_END.search(between) is not None
        return other_clause, other_clause and start > place[0], len(between)

    cues = sorted(_cues(text), key=remoteness)
    return clock.within(cues[0][1]) if cues else None


def by_offer(clock: Clock, span: Span) -> Clock | None:
    """The time, settled as in the message before, if that wrote this very time in full: `7:30` after `7:30pm`."""
    written = WRITTEN_TIME.findall(span.earlier[-1].lower()) if span.earlier else []
    offers = {offer for offer in map(parse_clock, written) if offer and offer.settled}
    same = [offer for offer in offers if offer.minutes % HALF_DAY == clock.minutes]
    return same[0] if len(same) == 1 else None


def by_earlier_messages(clock: Clock, span: Span, subject: str) -> Clock | None:
    """The time, settled by the last message that named one part of the day.

    It does not count if it spoke of another day, or came before the talk turned to `subject`: `I also need a train`.
    """
    texts = [text.lower() for text in (span.text, *reversed(span.earlier[-MESSAGES_REMEMBERED:]))]
    days_since = set(_DAY_NAME.findall(texts[0]))
    for later, text in itertools.pairwise(texts):
        if subject and _TURNS_TO.search(later) and re.search(rf"\ban? {re.escape(subject.lower())}\b", later):
            return None
        days = set(_DAY_NAME.findall(text))
        if settled := _agreed(clock, text):
            return None if days and days_since and not days & days_since else settled
        days_since |= days
    return None


def by_description(clock: Clock, about: str) -> Clock | None:
    """The time, settled by a slot's description, such as `time of the dinner`."""
    return _agreed(clock, about.lower())


def _agreed(clock: Clock, text: str) -> Clock | None:
    """What all of a text's parts of the day make of the time. `Morning or evening?` settles nothing."""
    settled = {clock.within(hours) for _, hours in _cues(text)}
    return settled.pop() if len(settled) == 1 else None


def _cues(text: str) -> Iterator[tuple[Place, Hours]]:
    """The parts of the day that a lower-case text names."""
    if not _CUE.search(text):
        return
    hours = list(_CUES.values())
    for cue in _CUE.finditer(_NO_CUE.sub(lambda other: " " * len(other[0]), text)):
        yield cue.span(), hours[(cue.lastindex or 1) - 1]
