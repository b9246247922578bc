"""Reading a number where it stands in a message: all of it, and in the unit that its slot counts."""

import itertools
import re
from decimal import Decimal

from turnstate.values.datewords import tidy
from turnstate.values.numbers import cardinal, in_digits, is_number_word, may_be_in_a_number, parse_number
from turnstate.values.spans import PIECE, Place, ReadValue, Span
from turnstate.values.units import UNITS, Unit, units_named

_UNIT = "|".join(sorted(UNITS, key=len, reverse=True))
_MEASURE = re.compile(rf"(?:(?P<count>.*?)[ -]?)??(?:\ban? )?(?<![a-z])(?P<unit>{_UNIT})(?P<half> and (?:a )?half)?")
_END_OF_A_PART = re.compile(rf"(?<![a-z])({_UNIT}) (?:and )?(?!and|(?:a )?half)")
_SIGN = re.compile(r"(?:(?<![\w-])[-−])?[$£€¥₹]?(?:(?<![\w.])\.)?$")
_FILLERS = {"for", "of", "about", "around", "roughly", "approximately", "approx", "just", "only", "exactly", "maybe"}
_FILLERS |= {"a", "an", "the", "all", "party", "group", "table", "x", "usd", "gbp", "eur"}
_VAGUE_BEFORE = re.compile(r"\b(?:few|several|many|some|hundreds of|tens of) $")
_VAGUE_AFTER = re.compile(r"[ -](?:something|odd|thirds?|fifths|tenths?|hundreds|thousands|millions)\b")
_TO_UPPER_END = re.compile(r" ?(?:[-–—]|to |or |and ) ?[$£€¥₹]?")
_WORDS_OF_A_UNIT = 3
_COUNTS = {"no": 0, "none": 0, "nobody": 0, "nothing": 0, "once": 1, "single": 1, "twice": 2, "both": 2}
_COUNTS |= {"fiver": 5, "tenner": 10}
_OF_A_RANK = re.compile(r"floor|store?y\b|level|grade|year\b|\bage\b|edition|rank|position")
_OF_A_SHARE = re.compile(r"per ?cent|pct|%")
_OF_MONEY = re.compile(r"[$£€¥₹]|price|cost|budget|amount|value|fee|salary|income|loan|dollar|euro|pound")


def read_number(span: Span, about: str = "") -> ReadValue:
    """The number that a span marks, in digits. `about` describes the slot, and so may name a unit.

    A span that marks a part of a number gives the whole: `twenty` in `one hundred twenty` is 120.
    For a slot that counts nights, `a fortnight` and `two weeks` are 14.
    """
    found = _measure_at(span, units_named(about)) or _number_at(span)
    if found is None or _is_in_another_word(span, found, about.lower()):
        return _implied(span, about.lower()) or ReadValue.refused(span, "not a number")
    if found.value is None:
        return found
    leading, trailing = span.words_outside((found.start, found.end))
    if not _FILLERS.issuperset(leading):
        return _range(span, about) or ReadValue.refused(span, _why_not(leading))
    if any(map(is_number_word, trailing)) or len(trailing) > _WORDS_OF_A_UNIT:
        return _range(span, about) or ReadValue.refused(span, _why_not(trailing))
    if _is_part_of_more(span, found):
        return ReadValue.refused(span, "only part of a number")
    is_a_fraction = re.fullmatch(r"(?:a )?(?:half|quarter)|three quarters", span.text[found.start : found.end].lower())
    if is_a_fraction and _OF_A_SHARE.search(about.lower()):
        return ReadValue(in_digits(100 * Decimal(found.value)), found.start, found.end)
    return found


def _implied(span: Span, about: str) -> ReadValue | None:
    """A number that a word of a conversation stands for, as `none` or `fifth` does. A correction needs the number."""
    if span.words == span.text and not span.earlier:
        return None
    words, after = tidy(span.words), span.after(span.end)
    if (count := _COUNTS.get(words.removeprefix("a "))) is not None:
        return ReadValue(str(count), span.start, span.end)
    ordinal = re.fullmatch(r"(\d+)(?:st|nd|rd|th)", words)
    if ordinal and _OF_A_RANK.search(about) and not re.match(r" (?:one|option|of)\b", after):
        return ReadValue(ordinal[1], span.start, span.end)
    return None


def _is_in_another_word(span: Span, number: ReadValue, about: str) -> bool:
    """Whether letters that touch a number make it something else, as in `7pm`, `AB12` and `£2m`, but not in `15kg`.

    Letters that are no known unit count as one if the span leaves them out.
    """
    before, after = span.before(number.start), span.after(number.end)
    prefix, suffix = re.search(r"[^\W_]+$", before), re.match(r"[^\W_]+", after)
    if prefix and not re.fullmatch(r"(?:\d*x|r)", prefix[0]):  # 20x30, and R950 in rand
        return True
    if not suffix:
        return False
    if suffix[0] in ("m", "mn", "mil", "b", "bn"):
        return suffix[0] != "m" or _OF_MONEY.search(about + span.text[number.start]) is not None
    if number.end < span.end:
        return suffix[0] not in UNITS and suffix[0] not in ("ish", "x")
    return not re.fullmatch(r"(?![ap]m|st|nd|rd|th)[a-z]{1,3}|x\d+|c?m[23]", suffix[0])


def _why_not(other_words: list[str]) -> str:
    return "more than one number" if any(map(is_number_word, other_words)) else "not a number"


def _number_at(span: Span) -> ReadValue | None:
    """The longest number that overlaps the span."""
    for place in span.phrases(may_be_in_a_number, PIECE):
        start, end = _with_sign(span, place)
        words = span.text[start:end]
        if words.lower().endswith(" of") or ("and" in words.lower().split() and _is_cut_short(span, end)):
            continue
        if (value := parse_number(words)) is not None:
            return ReadValue(value, start, end)
    return None


def _is_cut_short(span: Span, end: int) -> bool:
    """Whether a scale follows, as after the `one hundred and two` of `one hundred and two hundred`."""
    return re.match(r" (?:hundred|thousand|million)\b", span.after(end)) is not None


def _with_sign(span: Span, place: Place) -> Place:
    start, end = place
    sign = _SIGN.search(span.before(start)) if span.text[start].isdigit() else None
    return start - len(sign[0] if sign else ""), end


def _is_part_of_more(span: Span, number: ReadValue) -> bool:
    """Whether the words around a number make it another, as in `a few hundred`, `one fifty` and `12 000`."""
    before, after = span.before(number.start), span.after(number.end)
    words = span.text[number.start : number.end].lower()
    if _VAGUE_BEFORE.search(before) or _VAGUE_AFTER.match(after):
        return True
    if words[-1].isdigit():
        return bool(re.match(r" 0\d\d\b", after) or (re.fullmatch(r"0\d\d", words) and re.search(r"\d $", before)))
    previous, following = re.search(r"([a-z]+) $", before), re.match(r" ([a-z]+)", after)
    ends_a_pair = previous and cardinal(previous[1]) and (cardinal(words) or 0) >= 10
    starts_a_pair = following and cardinal(words) and (cardinal(following[1]) or 0) >= 10
    return bool(ends_a_pair or starts_a_pair)


def _range(span: Span, about: str) -> ReadValue | None:
    """A span such as `2-3` or `between two and four`, read as its two ends."""
    opener = re.match(r"(?:between|from) ", span.words, re.IGNORECASE)
    start = span.start + (opener.end() if opener else 0)
    joint = _TO_UPPER_END.search(span.text, start + 1, span.end)
    if not joint or "or" in joint[0] or ("and" in joint[0] and not span.before(start).endswith("between ")):
        return None
    if _TO_UPPER_END.search(span.text, joint.end(), span.end):
        return None
    lower = read_number(Span(span.text, start, joint.start()), about)
    upper = read_number(Span(span.text, joint.end(), span.end), about)
    if lower.value is None or upper.value is None or Decimal(lower.value) >= Decimal(upper.value):
        return None
    return ReadValue(lower.value, lower.start, upper.end, upper=upper.value)


def _measure_at(span: Span, counted: tuple[Unit, ...]) -> ReadValue | None:
    """A duration, length, mass or volume that overlaps the span, in the unit that its slot has for such a quantity.

    If the slot has none, only a fortnight is read, as days.
    """
    if not counted and "fortnight" in span.words.lower():
        counted = (UNITS["days"],)
    for start, end in span.phrases(lambda word: may_be_in_a_number(word) or word in UNITS, PIECE) if counted else ():
        parts = _parts(span.text[start:end].lower())
        if not parts or not (fitting := [unit for unit in counted if unit.quantity == parts[0][1].quantity]):
            continue
        (count, said), wanted = parts[0], fitting[0]
        is_another_choice = said in fitting and said.system != wanted.system  # "in kg or lbs"
        if len(parts) == 1 and (said == wanted or is_another_choice):
            number = _number_at(span)
            is_the_count = number and Decimal(number.value or 0) == count
            return number if is_the_count else ReadValue(in_digits(count), start, end)
        total = sum((count * unit.size for count, unit in parts), Decimal()) / wanted.size
        if any(unit.system != wanted.system for _, unit in parts) or total != round(total, 2):
            return ReadValue(None, start, end, f"not a number of {wanted.name}")
        return ReadValue(in_digits(total), start, end)
    return None


def _parts(text: str) -> list[tuple[Decimal, Unit]]:
    """The parts of a measure such as `2 hours 15 minutes`. Their units get smaller, so `an hour a day` has none."""
    found = [_part(words) for words in _END_OF_A_PART.sub("\\1\n", text).split("\n")]
    parts = [part for part in found if part]
    units = itertools.pairwise(unit for _, unit in parts)
    in_order = all(a.quantity == b.quantity and (a.size > b.size or a.system != b.system) for a, b in units)
    return parts if len(parts) == len(found) and in_order else []


def _part(text: str) -> tuple[Decimal, Unit] | None:
    """How many of which unit words such as `an hour and a half` are. A bare `week` is none."""
    measure = _MEASURE.fullmatch(text)
    if not measure:
        return None
    one = re.match(r"an? |fortnight\b(?!s)", text)
    count = parse_number(measure["count"].removesuffix(" of")) if measure["count"] else "1" if one else None
    half = Decimal("0.5" if measure["half"] else 0)
    return None if count is None else (Decimal(count) + half, UNITS[measure["unit"]])
