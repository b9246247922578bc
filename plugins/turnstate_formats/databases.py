"""Databases as JSON: a list of rows, an object of such lists, or a folder of either, as MultiWOZ's is."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from turnstate import Database, TurnstateError
from turnstate.kit import DatabaseReader, File, Reader, Row
from turnstate_formats.files import files_in
from turnstate_formats.multiwoz.slots import LEFT_OUT

_NO_TABLES = {f"{domain}_db.json" for domain in ("taxi", *LEFT_OUT)}
"""In MultiWOZ's folder. Its taxi file lists colours and makes, and in the official archives is not even JSON."""


def readers() -> list[Reader]:
    return [JsonTables()]


class JsonTables(DatabaseReader):
    name = "JSON tables"

    def _files(self, path: Path) -> list[File]:
        files = [file for file in files_in(path) if file.name.endswith(".json")]
        marked = [file for file in files if file.name.endswith("_db.json")]
        return [file for file in marked if file.name not in _NO_TABLES] or files

    def recognises(self, path: Path) -> bool:
        return bool(self._files(path))

    def read(self, path: Path) -> Database:
        tables: dict[str, Sequence[Row]] = {}
        for file in self._files(path):
            document = file.json()
            named = document if isinstance(document, dict) else {re.sub(r"(_db)?\.json$", "", file.name): document}
            for name, rows in named.items():
                if name in tables:
                    raise TurnstateError(f"{file}: another file also holds a table called {name!r}")
                tables[name] = _rows(rows, f"{file}: table {name!r}")
        return Database(tables)


def _rows(rows: Any, place: str) -> Sequence[Row]:
    if not isinstance(rows, list):
        raise TurnstateError(f"{place}: expected a list of rows, not {type(rows).__name__}")
    for number, row in enumerate(rows, 1):
        if not isinstance(row, dict):
            raise TurnstateError(f"{place}: row {number}: expected an object of columns, not {type(row).__name__}")
    return rows
