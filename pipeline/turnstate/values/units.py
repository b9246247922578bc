"""Units of time, length, mass and volume, and which of them a slot counts in."""

import functools
import re
from decimal import Decimal

import attrs


@attrs.frozen
class Unit:
    """A unit of measure. It converts to the others of its system."""

    name: str
    """In the plural."""
    quantity: str
    system: str
    size: Decimal


_SIZES: dict[tuple[str, str], dict[str, int]] = {
    ("time", "clock"): {
        "seconds second secs sec s": 1,
        "minutes minute mins min": 60,
        "hours hour hrs hr h": 3600,
        "days day": 86_400,
        "nights night": 86_400,
        "weeks week": 604_800,
        "fortnights fortnight": 1_209_600,
    },
    ("time", "calendar"): {"months month": 1, "years year yrs yr": 12},
    ("length", "metric"): {
        "millimetres millimetre millimeters millimeter mm": 1,
        "centimetres centimetre centimeters centimeter cm": 10,
        "metres metre meters meter m": 1000,
        "kilometres kilometre kilometers kilometer km": 10**6,
    },
    ("length", "imperial"): {"inches inch": 1, "feet foot ft": 12, "yards yard": 36, "miles mile": 63_360},
    ("mass", "metric"): {
        "milligrams milligram mg": 1,
        "grams gram g": 1000,
        "kilograms kilogram kilos kilo kgs kg": 10**6,
        "tonnes tonne t": 10**9,
    },
    ("mass", "imperial"): {"ounces ounce oz": 1, "lbs lb": 16},
    ("volume", "metric"): {
        "millilitres millilitre milliliters milliliter ml": 1,
        "centilitres centilitre cl": 10,
        "litres litre liters liter l": 1000,
    },
}
UNITS = {
    spelling: Unit(spellings.split()[0], quantity, system, Decimal(size))
    for (quantity, system), sizes in _SIZES.items()
    for spellings, size in sizes.items()
    for spelling in spellings.split()
}
"""By each of their lower-case spellings."""

_WORD_OF_A_SLOT = re.compile(r"(?<!per )(?<![a-z'’/])(?:[a-z]{2,}|(?<= )[a-z](?=:)|(?<=\()[a-z](?=\)))")


@functools.lru_cache(maxsize=4096)
def units_named(about: str) -> tuple[Unit, ...]:
    """The units that a slot's name and description count in: `nights` or `cm`, but not `a night` or `per kg`."""
    words = _WORD_OF_A_SLOT.findall(re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", about).lower())
    return tuple(UNITS[word] for word in words if word in UNITS and _is_plural_or_symbol(word))


def _is_plural_or_symbol(word: str) -> bool:
    return word.endswith("s") or word == "feet" or (len(word) <= 2 and word != "hr")  # HR is no hour
