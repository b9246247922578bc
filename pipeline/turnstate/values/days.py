"""Reading a date where it stands in a message. Its value is the words said; `dates` finds the day that they name."""

import re
from datetime import date

from turnstate.values.dates import day_named, resolve_date
from turnstate.values.datewords import CALENDAR_WORD, DAY, MONTH, WEEKDAY, tidy
from turnstate.values.numbers import is_number_word
from turnstate.values.spans import Place, ReadValue, Span

_IN_DIGITS = re.compile(r"\d(?:st|nd|rd|th)\b|\d[/.-]\d|^(?:0?[1-9]|[12]\d|3[01]|\d{8})$")
_OPENERS = {"a", "in", "this", "next", "last", "good", "boxing", "new", "valentine", "valentines"}
_JOINERS = {
    "the",
    "of",
    "on",
    "from",
    "after",
    "before",
    "to",
    "until",
    "till",
    "through",
    "coming",
    "s",
    "ago",
    "time",
}
_RANGES = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"between (?P<first>.+?) and (?P<last>.+)",
        r"(?:from )?(?P<first>.+?) (?:to|until|till|through|[-\u2013]) (?P<last>.+)",
        # A dash without spaces also joins the parts of one date, as in 3-5-2025 and 3-May.
        r"(?P<first>\d\d?(?:st|nd|rd|th)?)[-\u2013](?P<last>\d\d?(?:st|nd|rd|th)? [a-z][^-]+)",
        r"(?P<first>[a-z]+ \d\d?(?:st|nd|rd|th)?)[-\u2013](?P<last>(?:[a-z]+ )?\d\d?(?:st|nd|rd|th)?)",
        r"(?P<first>[a-z]{3,})[-\u2013](?P<last>[a-z]{3,})",
    )
]
_SHORTENED = re.compile(r"\b(mon|tues?|weds?|thu|thurs?|fri|sat|sun|jan|feb|mar|apr|aug|sept?|oct|nov|dec)\.")
_PAUSE = re.compile(r"[,.]\s")
_BESIDE_A_PAUSE = re.compile(
    rf"(?:(?:this |next )?{WEEKDAY}|(?:this|next) (?:week|month|year)|week after next|"
    rf"(?:{DAY} )?{MONTH}(?: {DAY})?|\d\d?(?:st|nd|rd|th)|20\d\d|19\d\d| )+"
)
_SOME_WEEK = [date(2001, 1, day) for day in range(1, 8)]
"""Days to try words on, when all that matters is whether they can name one."""
_SOME_YEARS = [date(year, 1, 1) for year in range(2001, 2013)]
_SOME_MONTHS = [date(2001, month, 1) for month in range(2, 13)]


def speaks_of_a_date(text: str) -> bool:
    """Whether the words could be a date, even a vague one such as `next weekend`."""
    return not _why_not(text)


def needs_a_day_to_count_from(text: str) -> bool:
    """Whether the words name one day only once it is known when they were said, as `tomorrow` and `3 May` do."""
    return resolve_date(text) is None and any(resolve_date(text, today) for today in _SOME_WEEK)


def ends_of_date_range(text: str) -> tuple[str, str] | None:
    """The words for the first and the last day of a range such as `3-5 May` or `Friday to Sunday`."""
    words = " ".join(text.split())
    ends = next(filter(None, (pattern.fullmatch(words) for pattern in _RANGES)), None)
    if ends and speaks_of_a_date(ends["first"]) and _is_one_date(ends["last"]):
        return ends["first"], ends["last"]
    return None


def read_date(span: Span) -> ReadValue:
    """The words of the date that a span marks. A part gives the whole: `today` in `a week today` is all three words."""
    start, end = _whole_date(span)
    words = " ".join(span.text[start:end].split())
    reason = _why_not(words)
    return ReadValue(None if reason else words, start, end, reason)


def _why_not(text: str) -> str:
    plain = tidy(text)
    worded = CALENDAR_WORD.search(plain) or (plain and CALENDAR_WORD.search(text.casefold()))
    if not (worded or (_IN_DIGITS.search(plain) and not re.search(r"\d ?[ap]\.?m\b", plain))):
        return "not a date"
    for today in _SOME_YEARS:
        try:
            day_named(plain, today)
        except (ValueError, OverflowError):
            continue
        return ""
    return "not a date"


def _whole_date(span: Span) -> Place:
    """The longest date that holds the span, or else the span."""
    for start, end in span.phrases(_may_be_in_a_date):
        if start > span.start + len("on the ") or end < span.end:
            continue
        words = re.findall(r"\w+", span.text[start:end].lower())
        loose_ends = words[0] in _JOINERS or words[-1] in _JOINERS - {"ago", "time"}
        if not loose_ends and not _takes_in_more(span, (start, end)) and _is_one_date(span.text[start:end]):
            return min(start, span.start), end
    return span.start, span.end


def _takes_in_more(span: Span, place: Place) -> bool:
    """Whether the words added to a span are another value: a range's other end, a length of stay, a count, a time."""
    leading, trailing = span.text[place[0] : span.start].lower(), span.text[span.end : place[1]].lower()
    if re.search(r"\b(?:to|until|till|through|morning|afternoon|evening|nights?)\b|-|:|\d ?[ap]m", leading + trailing):
        # The month of "20-22 March" is also that of its first day.
        adds_a_month = re.search(rf"(?:{MONTH}|month)(?: \d{{4}}| [1-3]?\d(?:st|nd|rd|th)?)?$", tidy(trailing))
        return not (re.fullmatch(DAY, span.words) and not leading and adds_a_month)
    return (
        _crosses_a_pause(leading, span.words.lower(), trailing)
        or _is_a_length(span, leading, span.before(place[0]))
        or _is_a_count(span, trailing, span.after(place[1]))
    )


def _crosses_a_pause(leading: str, marked: str, trailing: str) -> bool:
    """Whether punctuation parts the marked words from added ones, unless those fit as in `Friday, 3 May, 2030`."""
    if re.search("[?!;]", leading + trailing):
        return True
    pause_before = _PAUSE.search(_SHORTENED.sub(r"\1", leading))
    pause_after = _PAUSE.match(_SHORTENED.sub(r"\1", marked + trailing), len(marked))
    parted = [words for words, pause in ((leading, pause_before), (trailing, pause_after)) if pause]
    return not all(_BESIDE_A_PAUSE.fullmatch(tidy(words)) for words in parted)


def _is_a_length(span: Span, leading: str, before: str) -> bool:
    """Whether added words tell how long or which days: `for a week from Friday`, `any day after the 12th`."""
    has_count = re.match(r"(?:a|\d+) ", tidy(leading)) is not None
    if " from " in f" {leading}":
        is_calendar_day = re.search(r"\d", tidy(span.words))
        return bool(is_calendar_day or not has_count or re.search(r"\bfor (?:an? )?$", before))
    return bool(leading and re.search(r"\b(?:any|every|each|some|a|which|what) $", before))


def _is_a_count(span: Span, trailing: str, after: str) -> bool:
    """Whether added words end in a number that is no day of the month: `Friday after 6`, `Monday first class`."""
    added = tidy(trailing)
    counts_something = re.match(r" (?!at|on|in|for|to|and|or|if|please)[a-z]", after) is not None
    if re.search(r"(?<![\d/])\d\d?$", added):
        follows_its_month = re.fullmatch(rf"(?:{WEEKDAY} )?{MONTH} \d\d?", tidy(span.words + trailing))
        return counts_something or not follows_its_month
    return counts_something and re.fullmatch(r" (?:first|second|third)", trailing.removeprefix(",")) is not None


def _may_be_in_a_date(word: str) -> bool:
    plain = tidy(word)
    return word in _OPENERS or word in _JOINERS or is_number_word(plain) or CALENDAR_WORD.fullmatch(plain) is not None


def _is_one_date(text: str) -> bool:
    """Whether the words have the form of one day. That day need not exist, so `30` is not cut off `February 30`."""
    try:
        return any(day_named(tidy(text), today) for today in (*_SOME_WEEK, *_SOME_MONTHS, *_SOME_YEARS))
    except (ValueError, OverflowError):
        return True
