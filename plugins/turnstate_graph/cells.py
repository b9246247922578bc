"""When a slot's value and a database cell are the same thing, however a spreadsheet or a server wrote the cell."""

import datetime
import re
import unicodedata
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any, TypeVar

from turnstate import Slot, TurnstateError
from turnstate.kit import Table, squash

T = TypeVar("T")

_NESTED = frozenset({list, dict})
_TRUTH = {"true": "yes", "false": "no"}
_SHORT_TRUTH = dict.fromkeys(("1", "y", "t"), "yes") | dict.fromkeys(("0", "n", "f"), "no")
_ARTICLE = re.compile(r"^\s*the\s+", re.IGNORECASE)
_ACCENT = re.compile("[\u0300-\u036f]")
_WHOLE = re.compile(r"\W*(\d[\d,. ]*)[.,]0{1,2}\W*")
_UNIT = re.compile(r"[$£€¥%\s'’]|\b(?:USD|GBP|EUR|pounds?|dollars?|euros?)\b")
_DECIMAL_COMMA = re.compile(r"-?[\d.]*(?:,\d\d?|,\d+[Ee].+|,\d{4,}|\.\d{3}[.,]\d+)|-?0,\d+")
_POINT_OR_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")
_EXPONENT = re.compile(r"-?\d+(?:\.\d+)?[Ee][+-]?\d\d?")
_STAMPED_TIME = re.compile(r"(?:\S{8,10}[ T])?(\d\d?:\d\d)(?::\d\d(?:\.\d+)?)?(?:Z|[+-][\d:]+)?( ?[AaPp][Mm])?")
_NUMERIC_DATE = re.compile(r"(\d\d?)([/.-])(\d\d?)\2(\d{4}|\d\d)\b")
_CLOCK_AFTER_DATE = re.compile(r"[ T]\d\d?:\d\d.*")
_DAY_ZERO = datetime.date(1899, 12, 30)
"""From which spreadsheets count days."""


def cell_text(cell: object) -> str:
    """Empty for what cannot be a slot's value."""
    if isinstance(cell, float):
        return f"{cell:.15g}" if cell == cell else ""
    return "" if cell is None or type(cell) in _NESTED else str(cell)


def value_key(slot: Slot, value: object) -> str | None:
    """Case, accents, punctuation and a leading "the" do not count, and `&` is "and". None for a blank or `?`."""
    text = value if isinstance(value, str) else cell_text(value)
    if not text.isascii():
        text = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text)))
    key = slot.key(_ARTICLE.sub("", text.replace("&", "and")))
    return (key.rstrip("0") if "." in key else _TRUTH.get(key, key)) or None


def read_column(table: Table, slot: Slot, measure: Callable[[Slot, str], T]) -> list[T]:
    """For each row, `measure` of its cell in the form that a user would say it. Equal cells are read once."""
    column = table.columns[slot]
    cells = [None if type(cell := row.get(column)) in _NESTED else cell for row in table.rows]
    distinct = list(dict.fromkeys(cells))
    try:
        texts = _READERS.get(slot.kind, _words)(slot, distinct)
    except _UnclearError as error:
        cell, advice = error.args
        place = f"the table of {slot.domain or 'the database'}, row {cells.index(cell) + 1}, column {column!r}"
        raise TurnstateError(f"{place}: {cell!r} {advice}") from None
    measured = {cell: measure(slot, text) for cell, text in zip(distinct, texts, strict=True)}
    return [measured[cell] for cell in cells]


class _UnclearError(Exception):
    """A cell that can be read in two ways, and what to do about it."""


def _words(slot: Slot, cells: Sequence[Any]) -> list[str]:
    texts = [whole[1] if (whole := _WHOLE.fullmatch(text)) else text for text in map(cell_text, cells)]
    if {value_key(slot, value) for value in slot.values} >= {"yes", "no"}:
        return [text if slot.listed(text) else _SHORT_TRUTH.get(squash(text), text) for text in texts]
    return texts


def _numbers(slot: Slot, cells: Sequence[Any]) -> list[str]:
    """The whole column tells whether a comma or a point marks decimals."""
    typed = {cell: _UNIT.sub("", cell) for cell in cells if isinstance(cell, str)}
    if any(map(_DECIMAL_COMMA.fullmatch, typed.values())):
        typed = {cell: text.replace(".", "").replace(",", ".") for cell, text in typed.items()}
    elif (pointed := [cell for cell, text in typed.items() if "." in text]) and all(
        _POINT_OR_THOUSANDS.fullmatch(typed[cell]) for cell in pointed
    ):
        raise _UnclearError(pointed[0], "may mark thousands or decimals; drop the point, or add a zero to the decimals")
    texts = (typed[cell] if cell in typed else cell_text(cell) for cell in cells)
    return [format(Decimal(text), "f") if _EXPONENT.fullmatch(text) else text for text in texts]


def _times(slot: Slot, cells: Sequence[Any]) -> list[str]:
    texts = [cell_text(cell).strip() for cell in cells]
    if all(re.fullmatch(r"(0([.,]\d+)?)?", text) for text in texts):  # parts of a day, as spreadsheets store times
        minutes = [round(24 * 60 * float(text.replace(",", "."))) if text else None for text in texts]
        return ["" if minute is None else f"{minute // 60:02}:{minute % 60:02}" for minute in minutes]
    texts = [found[1] + (found[2] or "") if (found := _STAMPED_TIME.fullmatch(text)) else text for text in texts]
    if slot.earliest and any(re.match(r"(1[3-9]|2\d):", text) for text in texts):  # so 9:30 is the morning's
        return [re.sub(r"^(\d|1[01]):\d\d$", r"\g<0> am", text) for text in texts]
    return texts


def _dates(slot: Slot, cells: Sequence[Any]) -> list[str]:
    """ISO 8601 where a cell names a day. The whole column tells whether days or months come first."""
    numeric = {cell: found for cell in cells if (found := _NUMERIC_DATE.match(cell_text(cell).strip()))}
    day_first = any(int(found[1]) > 12 or found[2] == "." for found in numeric.values())
    month_first = any(int(found[3]) > 12 for found in numeric.values())
    if day_first == month_first and (unclear := [c for c, found in numeric.items() if int(found[1]) != int(found[3])]):
        raise _UnclearError(unclear[0], "may begin with the day or with the month; write dates as 2025-03-31")

    def read(cell: object) -> str:
        text = _CLOCK_AFTER_DATE.sub("", cell_text(cell).strip())  # so that each day is parsed once
        if found := numeric.get(cell):
            day, month = (found[1], found[3]) if day_first else (found[3], found[1])
            text = f"{found[4]:0>4}-{month:0>2}-{day:0>2}".replace("00", "20", len(found[4]) == 2)
        elif re.fullmatch(r"[2-7]\d{4}(\.\d+)?", text):
            text = str(_DAY_ZERO + datetime.timedelta(int(float(text))))
        return slot.resolve(re.sub(r"^(\d\d?-[A-Za-z]{3}-)(\d\d)$", r"\g<1>20\2", text)) or text

    return [read(cell) for cell in cells]


_READERS = {"number": _numbers, "time": _times, "date": _dates}
