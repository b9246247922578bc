"""Which rows of one table meet a state, and why none does."""

import copy
import heapq
import operator
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from turnstate import Conflict, Match, Slot
from turnstate.kit import DONTCARE, State, Table
from turnstate_graph.cells import value_key

SHOWN_ROWS = 10

_DAY = 24 * 60
_LIMITS: dict[str, Any] = {"at-least": operator.ge, "at-most": operator.le}

Wishes = Mapping[Slot, str]


def _amount(slot: Slot, value: object) -> float | None:
    """A number, or a time in minutes."""
    normal = slot.normalise(str(value))
    if normal is None:
        return None
    return 60 * int(normal[:2]) + int(normal[3:]) if slot.kind == "time" else float(normal)


class TableIndex:
    def __init__(self, domain: str, table: Table) -> None:
        self.domain, self.table = domain, table
        self._rows: dict[Slot, dict[Any, set[int]]] = {slot: defaultdict(set) for slot in table.columns}
        """For each slot, the rows that have each key or amount."""
        for number, row in enumerate(table.rows):
            cells = {slot: row.get(column) for slot, column in table.columns.items()}
            starts = [_amount(s, cell) for s, cell in cells.items() if (s.kind, s.compare) == ("time", "at-least")]
            for slot, cell in cells.items():
                if slot.compare == "equal":
                    self._rows[slot][value_key(slot, cell)].add(number)
                elif (amount := _amount(slot, cell)) is not None:
                    # A journey that ends before it starts ends on the next day.
                    overnight = slot.kind == "time" and any(start is not None and amount < start for start in starts)
                    self._rows[slot][amount + _DAY * (overnight and slot.compare == "at-most")].add(number)

    def spelling(self, slot: Slot, value: str) -> str | None:
        """How the table spells a value that it holds."""
        rows = self._meeting(slot, value) if slot.compare == "equal" else None
        return str(self.table.rows[min(rows)][self.table.columns[slot]]) if rows else None

    def _meeting(self, slot: Slot, value: str) -> set[int]:
        if slot.compare == "equal":
            return self._rows[slot].get(value_key(slot, value) or "", set())
        limit, within = _amount(slot, value), _LIMITS[slot.compare]
        return set().union(*(rows for cell, rows in self._rows[slot].items() if within(cell, limit)))

    def _common(self, meeting: Iterable[set[int]]) -> set[int]:
        smallest, *others = sorted(meeting, key=len)
        return smallest.intersection(*others) if others else smallest

    def inspect(self, state: State) -> tuple[Match | None, list[Conflict]]:
        """No match is reported until one of the table's slots is filled."""
        filled = {slot: state[slot.id] for slot in self.table.columns if slot.id in state}
        if not filled:
            return None, []
        wishes = {
            slot: value
            for slot, value in filled.items()
            if value != DONTCARE and (slot.compare == "equal" or _amount(slot, value) is not None)
        }
        meeting = {slot: self._meeting(slot, value) for slot, value in wishes.items()}
        found = self._common(meeting.values()) if meeting else range(len(self.table.rows))
        rows = tuple(copy.deepcopy(dict(self.table.rows[n])) for n in heapq.nsmallest(SHOWN_ROWS, found))
        return Match(self.domain, len(found), rows), [] if found or not wishes else self._conflicts(wishes, meeting)

    def _conflicts(self, wishes: Wishes, meeting: Mapping[Slot, set[int]]) -> list[Conflict]:
        naming = next((slot for slot in wishes if slot.identifies), None)
        if naming and meeting[naming]:
            unmet = [slot for slot in wishes if meeting[slot].isdisjoint(meeting[naming])]
            if unmet:
                return [self._not_so(naming, min(meeting[naming]), slot, wishes) for slot in unmet]
        if alone := [slot for slot in wishes if not meeting[slot]]:
            return [self._none_has([slot], wishes) for slot in alone]
        needed = list(wishes)
        for slot in wishes:
            if not self._common(meeting[other] for other in needed if other != slot):
                needed.remove(slot)
        return [self._none_has(needed, wishes)]

    def _not_so(self, naming: Slot, row: int, slot: Slot, wishes: Wishes) -> Conflict:
        name, cell = (self.table.rows[row].get(self.table.columns[column]) for column in (naming, slot))
        has = f"has no known {slot.name}" if value_key(slot, cell) is None else f"has {slot.name} {cell}"
        return Conflict((naming.id, slot.id), f"{name} {has}, not {_wish(slot, wishes)}")

    def _none_has(self, slots: list[Slot], wishes: Wishes) -> Conflict:
        wanted = " and ".join(f"{slot.name} {_wish(slot, wishes)}" for slot in slots)
        return Conflict(tuple(slot.id for slot in slots), f"no {self.domain or 'row'} has {wanted}")


def _wish(slot: Slot, wishes: Wishes) -> str:
    if slot.compare == "equal":
        return wishes[slot]
    words = {"at-least": ("later", "more"), "at-most": ("earlier", "less")}[slot.compare]
    return f"{wishes[slot]} or {words[slot.kind != 'time']}"
