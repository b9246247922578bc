"""The words of English dates, and one plain way to write them."""

import functools
import re

from rapidfuzz.distance import OSA

from turnstate.values.numbers import cardinal

WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")

WEEKDAY = r"(?:mon|tues?|wed(?:nes|s)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?"
MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t(?:ember)?)?|"
    r"oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
DAY = r"\d\d?(?:st|nd|rd|th)?"

CALENDAR_WORD = re.compile(
    rf"\b(?:{WEEKDAY}|{MONTH}|(?:to|yester|week|fort)?(?:day|night|morrow)|week(?:end)?|month|year|now|morning|"
    r"afternoon|evening|eve|christmas|xmas|easter|thanksgiving|halloween)s?\b"
)

_LONGEST = 200
_ORDINAL = re.compile(r"\b(?:(?:twenty|thirty)[ -]?)?[a-z]+(?:st|nd|rd|th)\b")
_CARDINAL = re.compile(r"\b(?:(?:twenty|thirty)[ -](?=one|two|three|four|five|six|seven|eight|nine))?[a-z]+\b")
_FILLER = re.compile(r"\b(?:on|for|the|of|later|please|(?:up)?coming)\b|[,?!()]|(?<=[a-z])\.|\.$")
_OPENER = re.compile(r"^(?:by|from|starting(?: from)?) ")
_CLOCK = r"(?:\d\d?(?::\d\d\S*(?: [ap]m)?| ?[ap]m)(?: gmt| utc)?|noon|midday)"
_TIME = re.compile(rf" at \d.*| (?:at )?{_CLOCK}$|^(?:at )?{_CLOCK} ")
_PART_OF_THE_DAY = re.compile(r"(?<=\w)(?<!this)(?<!last)(?<!\ba) (?:in )?(?:morning|afternoon|evening|(?<!\d )night)$")
_RESPELT = {r"\b(?:tmrw?|tomoz|2morr?ow?)\b": "tomorrow", r"\b(?:to|2)nite\b": "tonight", r"\bxmas\b": "christmas"}
_RESPELT |= {r"\ba couple\b": "2", "['’]": "", "[–—]": "-"}
_SLIPS_FORGIVEN = dict.fromkeys(("monday", "tuesday", "thursday", "friday", "saturday", "sunday", "yesterday"), 1)
_SLIPS_FORGIVEN |= dict.fromkeys(("january", "february", "august", "september", "october", "november", "december"), 1)
_SLIPS_FORGIVEN |= {"tonight": 1, "wednesday": 2, "tomorrow": 2}
"""Shorter words are left out, as a slip makes others of them: `match`, `Avril`, `toddy`."""
_NO_SLIPS = {"sundry"}


@functools.cache
def _ordinals() -> dict[str, str]:
    from num2words import num2words

    return {num2words(n, to="ordinal").replace("-", ""): num2words(n, to="ordinal_num") for n in range(1, 32)}


def _spelt_right(word: str) -> str:
    """The day or the month that a word misspells, or else the word."""
    meant = [name for name, slips in _SLIPS_FORGIVEN.items() if _is_slip(word, name, slips)]
    return meant[0] if len(meant) == 1 and word not in _NO_SLIPS else word


def _is_slip(word: str, name: str, slips: int) -> bool:
    """A word with another first or last letter is taken for another word, as `Frida` and `sundae` are."""
    same_end = word[-1] == name[-1] or word[-2:] == name[:-3:-1]
    return word[0] == name[0] and same_end and OSA.distance(word, name) <= slips


@functools.lru_cache(maxsize=4096)
def tidy(text: str) -> str:
    """The words in lower case, with digits, and without fillers or a time: `On the fifth of May` as `5th may`.

    Text too long to be a date gives the empty text.
    """
    text = text.casefold() if len(text) <= _LONGEST else ""
    for pattern, plain in _RESPELT.items():
        text = re.sub(pattern, plain, text)
    text = re.sub("[a-z]{5,}", lambda word: _spelt_right(word[0]), text)
    text = _ORDINAL.sub(lambda word: _ordinals().get(re.sub("[ -]", "", word[0]), word[0]), text)
    text = _CARDINAL.sub(lambda word: str(cardinal(word[0]) or word[0]), text)
    text = _OPENER.sub("", " ".join(_FILLER.sub(" ", text).split()))
    return _PART_OF_THE_DAY.sub("", _TIME.sub("", text))
