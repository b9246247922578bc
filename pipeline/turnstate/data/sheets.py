"""Tables as people save them: CSV, TSV and xlsx, with every cell as the text that they saw."""

import csv
import datetime
import itertools
import re
import statistics
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path, PurePath

import attrs

from turnstate.data.files import File
from turnstate.errors import TurnstateError, located, needing

SHEET_SUFFIXES = (".csv", ".tsv", ".xlsx")

_SEPARATORS = ",;\t|"
_SAMPLE = 60
"""Rows that tell the separator, and a title from the header."""
_STORED = re.compile(r"(-?\d+)\.0|(\d\d?:\d\d):00|(\d{4}-\d\d-\d\d) 00:00:00")
"""A whole number, a time or a date with the zeros that an export adds."""
_STORED_CLOCK = re.compile(r"(0?[1-9]|1[0-2]):([0-5]\d):00\s([AP])M")
"""A time in an American spreadsheet's own format, in which nobody types one."""

_Record = tuple[int, list[str]]
"""A line number and its cells."""


@attrs.frozen
class Sheet:
    """One table. Its rows have a cell, perhaps empty, for each name in the header."""

    name: str
    header: tuple[str, ...]
    rows: list[dict[str, str]]
    lines: list[int]
    """Where each row begins, counted as an editor or a spreadsheet does."""
    place: str
    """The file and, in a workbook, the sheet, for messages."""


def read_sheets(path: Path | File) -> list[Sheet]:
    """A workbook's visible sheets that are not empty, or the one table of a text file, named after the file."""
    file = path if isinstance(path, File) else File(path)
    sheets = []
    for name, place, records in _workbook(file) if file.name.endswith(".xlsx") else _separated(file):
        if filled := [record for record in records if any(record[1])]:
            with located(place):
                sheets.append(_sheet(name, place, filled))
    if not sheets:
        raise TurnstateError(f"{file}: empty; expected a header, and rows below it")
    return sheets


def _workbook(file: File) -> Iterator[tuple[str, str, list[_Record]]]:
    with needing("sheets"):
        from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    with file.binary() as raw:
        try:
            book = CalamineWorkbook.from_filelike(raw)
            grids = {
                sheet.name: book.get_sheet_by_name(sheet.name).to_python(skip_empty_area=False)
                for sheet in book.sheets_metadata
                if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
            }
        except CalamineError as error:
            raise TurnstateError(f"not a readable xlsx workbook ({error})") from None
    for name, grid in grids.items():
        yield name, f"{file}: sheet {name!r}", [(n, [_seen(cell) for cell in row]) for n, row in enumerate(grid, 1)]


def _seen(cell: object) -> str:
    if isinstance(cell, str):
        text = cell.strip()
        if clock := text.endswith("M") and _STORED_CLOCK.fullmatch(text):
            return f"{int(clock[1]) % 12 + 12 * (clock[3] == 'P'):02}:{clock[2]}"
        stored = text.endswith("0") and _STORED.fullmatch(text)
        return stored[1] or stored[2] or stored[3] if stored else text
    if isinstance(cell, bool):
        return "TRUE" if cell else "FALSE"
    if isinstance(cell, float):
        return f"{cell:.15g}"
    if isinstance(cell, datetime.time):
        cell = datetime.datetime.combine(datetime.date.min, cell) - datetime.datetime.min
    if isinstance(cell, datetime.timedelta):
        minutes, seconds = divmod(round(cell.total_seconds()), 60)
        return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}".removesuffix(":00")
    if isinstance(cell, datetime.datetime):
        rounded = (cell + datetime.timedelta(milliseconds=500)).isoformat(" ", "seconds")
        return rounded.removesuffix(":00").removesuffix(" 00:00")
    return str(cell)


def _separated(file: File) -> Iterator[tuple[str, str, list[_Record]]]:
    with file.open() as text:
        head = list(itertools.islice(text, 5 * _SAMPLE))
        if stated := re.fullmatch(r'"?sep=(.)"?\n', head[0] if head else ""):
            head[0] = "\n"
        separator = stated[1] if stated else _separator(head, "\t" if file.name.endswith(".tsv") else ",")
        records = list(_records(itertools.chain(head, text), separator))
    yield PurePath(PurePath(str(file)).name.removesuffix(".gz")).stem, str(file), records


def _records(lines: Iterable[str], separator: str) -> Iterator[_Record]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, [_seen(cell) for cell in cells]
            line = reader.line_num + 1
    except csv.Error as error:
        raise TurnstateError(f"line {line}: a quotation mark is misplaced or never closed ({error})") from None


def _separator(head: list[str], usual: str) -> str:
    """The one that divides most rows, most evenly, into most cells."""
    merit = {}
    for separator in _SEPARATORS:
        widths = []
        with suppress(csv.Error):  # reported with its line when the whole file is read
            for cells in csv.reader(head, delimiter=separator, skipinitialspace=True):
                widths += [len(cells)] if "".join(cells).strip() else []
        divided = Counter(width for width in widths if width > 1)
        if divided and 2 * divided.total() >= len(widths):
            width, even = divided.most_common(1)[0]
            merit[separator] = (round(divided.total() / len(widths), 2), even / len(widths), width)
    best = [separator for separator in merit if merit[separator] == max(merit.values())]
    if len(best) > 1 and "\t" not in best:
        raise TurnstateError(
            f"both {best[0]!r} and {best[1]!r} could separate the columns; "
            f"put the cells in quotation marks, or add a first line such as sep={best[0]}"
        )
    return "\t" if "\t" in best else best[0] if best else usual


def _header_at(records: list[_Record]) -> int:
    """The first row that is not a title or a note: a cell or two, over a wider table or set off by an empty row."""
    sample = records[:_SAMPLE]
    filled = [sum(map(bool, cells)) for _, cells in sample]
    width = statistics.median_high(filled[len(filled) // 2 :])
    set_off = next((n + 1 for n in range(min(len(sample) - 2, 10)) if sample[n + 1][0] > sample[n][0] + 1), 0)
    for n, count in enumerate(filled):
        above_wider = count < width and (count == 1 or (count == 2 and (width > 3 or n < set_off)))
        if not above_wider and not (width == count == set_off == n + 1):
            return n
    return 0


def _sheet(name: str, place: str, records: list[_Record]) -> Sheet:
    (line, names), *body = records[_header_at(records) :]
    columns = [(column, text) for column, text in enumerate(names) if text]
    if twice := [text for text, count in Counter(text.casefold() for _, text in columns).items() if count > 1]:
        raise TurnstateError(f"line {line}: the header has two columns called {twice[0]!r}")
    if body and _is_total(body[-1][1]):
        body.pop()
    # An unnamed first column is a table library's row numbers.
    unnamed = [column for column in range(1, max(len(cells) for _, cells in records)) if not _cell(names, column)]
    for column in unnamed:
        if stray := next(((number, cells) for number, cells in body if _cell(cells, column)), None):
            raise TurnstateError(
                f"line {stray[0]}: {stray[1][column][:40]!r} is in column {column + 1}, which the header on "
                f"line {line} does not name; name it, quote a cell that holds the separator, "
                "or delete what is above the header"
            )
    padding = [""] * len(names)
    rows = [{text: padded[column] for column, text in columns} for padded in (cells + padding for _, cells in body)]
    return Sheet(name, tuple(text for _, text in columns), rows, [number for number, _ in body], place)


def _cell(cells: list[str], column: int) -> str:
    return cells[column] if column < len(cells) else ""


def _is_total(cells: list[str]) -> bool:
    """Whether a row only sums up the others."""
    first, *rest = filter(None, cells)
    return first.casefold().rstrip(":") in ("total", "grand total") and not any(map(str.isalpha, "".join(rest)))
