"""English numbers, and their normal form."""

import functools
import re
import unicodedata
from decimal import Decimal

from text_to_num import text2num

_LONGEST = 200
_SCALES = {"dozen": 12, "hundred": 100, "k": 1000, "thousand": 1000, "grand": 1000, "million": 10**6, "billion": 10**9}
_SCALES |= {"lakh": 10**5, "crore": 10**7}
_IDIOMS = {"couple": "two", "pair": "two", "nil": "zero"}
_JOINERS = {"a", "an", "and", "of", "point", "half", "quarter", "quarters", "minus", "negative", "oh"}
_SIGNED = re.compile(r"(?P<sign>[-−+]|minus |negative )?[$£€¥₹]? ?(?P<inner>[-−](?=\d))?(?P<size>.+?) ?[$£€¥₹%]?")
_DIGITS = re.compile(r"(?:\d+|[1-9]\d{0,2}(?:[,\u00a0\u202f]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d+)?|\.\d+")
_VULGAR_FRACTION = re.compile(r"(\d*) ?([¼½¾])")
_FRACTIONS = {"half": "0.5", "a half": "0.5", "one half": "0.5", "a quarter": "0.25", "three quarters": "0.75"}
_FRACTIONS |= {"quarter": "0.25", "1/2": "0.5", "1/4": "0.25", "3/4": "0.75"}
_AND_A_FRACTION = re.compile(r"(.+?) (?:and (half|a half|one half|a quarter|three quarters)|(?:and )?(1/2|1/4|3/4))")
_SCALED = re.compile(rf"(.+?)(?: of)?(?: an?)? ?({'|'.join(_SCALES)})")
_STRAY_AND = re.compile(r"(?<!hundred)(?<!thousand)(?<!illion) and ")


@functools.lru_cache(maxsize=65_536)
def cardinal(words: str) -> int | None:
    """The whole number that lower-case words spell, such as `one hundred twenty`."""
    vague = words.endswith("s")  # "hundreds"
    if vague or words == "o" or not re.fullmatch("[a-z -]+", words) or _STRAY_AND.search(words):
        return None
    try:
        return text2num(words, "en")
    except ValueError:
        return None


def is_number_word(word: str) -> bool:
    """Whether a lower-case word names an amount by itself."""
    return word[:1].isnumeric() or word in _SCALES or word in _IDIOMS or word == "half" or cardinal(word) is not None


def may_be_in_a_number(word: str) -> bool:
    return word in _JOINERS or is_number_word(word)


def in_digits(number: Decimal) -> str:
    """A computed amount without an exponent, and without zeros after its last decimal."""
    digits = format(number, "f")
    return digits.rstrip("0").rstrip(".") if "." in digits else digits


@functools.lru_cache(maxsize=65_536)
def parse_number(text: str) -> str | None:
    """`twelve`, `a dozen` or `£1,200` in plain digits; None unless the whole text is one number."""
    signed = _SIGNED.fullmatch(text.strip().lower()) if len(text) <= _LONGEST else None
    if not signed or (signed["sign"] and signed["inner"]):
        return None
    if _DIGITS.fullmatch(signed["size"]):
        digits = re.sub(r"\.0+$", "", format(Decimal(re.sub(r"[,\s]", "", signed["size"])), "f"))
    else:
        size = _size(" ".join(re.sub(r"(?<=[a-z])-(?=[a-z])|(?<=[dn]),(?= )", " ", signed["size"]).split()))
        if size is None:
            return None
        digits = in_digits(size)
    negative = (signed["sign"] or signed["inner"] or "+") != "+"
    return f"-{digits}" if negative and digits != "0" else digits


def _size(text: str) -> Decimal | None:
    """The amount that a number without its sign stands for."""
    if _DIGITS.fullmatch(text):
        return Decimal(text.replace(",", ""))
    if text in _FRACTIONS:
        return Decimal(_FRACTIONS[text])
    if vulgar := _VULGAR_FRACTION.fullmatch(text):
        return int(vulgar[1] or 0) + Decimal(unicodedata.numeric(vulgar[2]))
    text = re.sub(r"^(?:a )?(couple|pair|nil)\b(?: of)?", lambda idiom: _IDIOMS[idiom[1]], text)
    text = re.sub(rf"^(?:a |(?=dozen))(?={'|'.join(_SCALES)})", "one ", text)
    if (whole := cardinal(text)) is not None:
        return Decimal(whole)
    if mixed := _AND_A_FRACTION.fullmatch(text):
        size = _size(mixed[1])
        counts_units = size is not None and mixed[1].split()[-1] not in _SCALES
        return (size or 0) + Decimal(_FRACTIONS[mixed[2] or mixed[3]]) if counts_units else None
    if scaled := _SCALED.fullmatch(text):
        size = None if any(scale in scaled[1] for scale in _SCALES) else _size(scaled[1])
        return None if size is None else size * _SCALES[scaled[2]]
    return _with_decimals(text)


def _with_decimals(text: str) -> Decimal | None:
    """The amount of words such as `two point oh five`."""
    before, point, after = text.partition("point ")
    whole = cardinal(before.strip() or "zero")
    decimals = [0 if word == "oh" else cardinal(word) for word in after.split()]
    if len(decimals) == 2 and (joined := cardinal(after)) and joined > 20:  # "point twenty five"
        decimals = [joined]
    if not point or whole is None or None in decimals:
        return None
    return Decimal(f"{whole}.{''.join(map(str, decimals))}")
