"""Tables of things to book, and what they say about a state."""

import itertools
import re
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import attrs

from turnstate import limits
from turnstate.data.schema import Schema, Slot
from turnstate.errors import TurnstateError, did_you_mean, raise_all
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

    MOST_ROWS: ClassVar[int] = limits.TABLE_ROWS
    MOST_BYTES: ClassVar[int] = limits.TABLE_FILE_BYTES
    """For readers: what one table and one file may hold."""

    tables: Mapping[str, Sequence[Row]] = attrs.field(repr=lambda tables: repr(list(tables)))
    """It may fetch a table when first asked for it. `bind` asks only for those that it uses."""

    def bind(self, schema: Schema) -> dict[str, Table]:
        """Each domain's table. A lone table under any other name serves the domain that it fits best."""
        domains = dict.fromkeys(slot.domain for slot in schema)
        named = {_singular(name): name for name in self.tables}
        bound = {
            domain: _table(self.tables[named[_singular(domain)]], domain, schema)
            for domain in domains
            if _singular(domain) in named
        }
        if not bound and len(self.tables) == 1:
            (rows,) = self.tables.values()
            headers = _headers(rows)
            fits = {domain: Table(rows, _columns(headers, domain, schema)) for domain in domains}
            most = max(len(table.columns) for table in fits.values())
            best = {domain: table for domain, table in fits.items() if len(table.columns) == most}
            bound = best if len(best) == 1 else {}
        return {domain: table for domain, table in bound.items() if table.columns}

    def check(self, schema: Schema) -> None:
        """Refuse a database that would say nothing, or that lacks a column which the schema names."""
        bound = self.bind(schema)
        if not bound:
            names, domains = list(self.tables), ", ".join(dict.fromkeys(slot.domain for slot in schema))
            raise TurnstateError(
                f"no table of the database ({', '.join(names[:12])}{', ...' * (len(names) > 12)}) fits the schema: "
                f"give a table some rows, and name it after its domain ({domains}) and its columns after the slots"
            )
        raise_all(
            f"slot {slot.id!r}: no column {slot.column!r}{did_you_mean(slot.column, _headers(table.rows))}"
            for slot in schema
            if slot.column and (table := bound.get(slot.domain)) and slot not in table.columns
        )


def _singular(name: str) -> str:
    """What `Buses` and `bus`, or `properties` and `property`, have in common."""
    return re.sub(r"(ies|y)$|(?<=..)(?:e|s)+$", lambda ending: "y" if ending[1] else "", squash(name))


def _headers(rows: Sequence[Row]) -> list[str]:
    return list(dict.fromkeys(itertools.chain.from_iterable(rows)))


def _table(rows: Sequence[Row], domain: str, schema: Schema) -> Table:
    return Table(rows, _columns(_headers(rows), domain, schema))


def _columns(headers: Sequence[str], domain: str, schema: Schema) -> dict[Slot, str]:
    return {slot: column for slot in schema if slot.domain == domain and (column := slot.column_in(headers))}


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
