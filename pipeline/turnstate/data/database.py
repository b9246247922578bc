"""Tables of things to book, and what they say about a state."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from turnstate.data.schema import Schema, Slot
from turnstate.text.values import squash

Row = Mapping[str, Any]


@attrs.frozen(eq=False)
class Table:
    """The rows that serve one domain, and the column that each of its slots reads."""

    rows: Sequence[Row]
    columns: Mapping[Slot, str]


@attrs.frozen(eq=False)
class Database:
    """Rows by table name. A table serves the domain that it is named after."""

    tables: Mapping[str, Sequence[Row]]

    def bind(self, schema: Schema) -> dict[str, Table]:
        """Each domain's table. A lone table under any other name serves the domain that it fits best."""
        domains = dict.fromkeys(slot.domain for slot in schema)
        named = {squash(name).removesuffix("s"): rows for name, rows in self.tables.items()}
        bound = {
            domain: _table(rows, domain, schema)
            for domain in domains
            if (rows := named.get(squash(domain).removesuffix("s"))) is not None
        }
        if not bound and len(self.tables) == 1:
            (rows,) = self.tables.values()
            fits = {domain: _table(rows, domain, schema) for domain in domains}
            most = max(len(table.columns) for table in fits.values())
            best = {domain: table for domain, table in fits.items() if len(table.columns) == most}
            bound = best if len(best) == 1 else {}
        return {domain: table for domain, table in bound.items() if table.columns}


def _table(rows: Sequence[Row], domain: str, schema: Schema) -> Table:
    headers = dict.fromkeys(column for row in rows for column in row)
    return Table(rows, {s: column for s in schema if s.domain == domain and (column := s.column_in(headers))})


@attrs.frozen
class Match:
    """The rows of one domain's table that meet the state. `rows` holds the first few of `count`."""

    domain: str
    count: int
    rows: tuple[dict[str, Any], ...]


@attrs.frozen
class Conflict:
    """Slots whose values no row has together."""

    slots: tuple[str, ...]
    reason: str


@attrs.frozen
class Findings:
    """What the database says about one state."""

    matches: tuple[Match, ...] = ()
    conflicts: tuple[Conflict, ...] = ()
