"""Each slot's choices beyond the paper's three operations (ours), and the numbers that describe each."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import attrs

from turnstate import Evidence, Slot
from turnstate.kit import Turn, squash, value_key, words_of
from turnstate.stages import CLEAR, DONT_CARE, FIRST_VALUE, KEEP, Belief, Cell, Context, Memory
from turnstate_redst.decisions import FLOOR, Choice

EARLIER_TURNS = 3
"""How far back a value is looked for in the text."""

NUMBERS = 34
"""The length of each of `Shortlist.numbers`."""

_LEAST = math.log(1e-3)
"""The extractor's candidates below this are not listed."""

_FROM_THE_GRAPH = -30.0
"""A proposal below this has no probability: the reasoner added it."""


class Entry(NamedTuple):
    """One choice of one cell."""

    choice: Choice
    column: int
    """In the belief's candidates."""
    log_prob: float


@attrs.frozen
class Shortlist:
    """The choices of each cell that has more than one. Keep comes first."""

    entries: dict[Cell, list[Entry]]
    numbers: list[list[float]]
    """For each entry, cell after cell."""


def shortlist(belief: Belief, context: Context, memory: Memory, most: int) -> tuple[Shortlist, Memory]:
    """Keep, clear, the `most` likeliest values and the graph's. A dialogue's memory is its last turns, latest first."""
    assert belief.candidates is not None
    log_probs = belief.candidates.log_probs.detach().tolist()
    listed, after = Shortlist({}, []), []
    for b, (earlier, turns) in enumerate(zip(memory, context.turns, strict=True)):
        recent = earlier or ()
        for t, turn in enumerate(turns):
            recent = (turn, *recent[:EARLIER_TURNS])
            by_slot = {
                s: entries
                for s, of_slot in enumerate(log_probs[b][t])
                if len(entries := list(_entries((b, t, s), of_slot, belief, context, most))) > 1
            }
            described = _Describer(context, recent, by_slot)
            for s, entries in by_slot.items():
                listed.entries[b, t, s] = entries
                listed.numbers.extend(described.numbers(s, entry) for entry in entries)
        after.append(recent)
    return listed, after


def is_from_the_graph(entry: Entry) -> bool:
    return entry.column >= FIRST_VALUE and entry.log_prob < _FROM_THE_GRAPH


def _entries(cell: Cell, log_probs: Sequence[float], belief: Belief, context: Context, most: int) -> Iterator[Entry]:
    """A cell's choices in the order of their columns, so that a tie goes as it does by rule."""
    candidates = belief.candidates
    assert candidates is not None
    slot = context.schema.slots[cell[2]].id
    held = context.previous[cell[0]][cell[1]].get(slot)
    yield Entry(Choice(None, held), KEEP, log_probs[KEEP])
    if held is not None or log_probs[CLEAR] > _LEAST:
        yield Entry(Choice(candidates.edit(cell, CLEAR, slot, None), None), CLEAR, log_probs[CLEAR])
    columns = range(DONT_CARE, FIRST_VALUE + len(candidates.proposals.get(cell, ())))
    likely = sorted((n for n in columns if log_probs[n] > _LEAST), key=lambda n: -log_probs[n])[:most]
    for column in columns:
        if column in likely or (column >= FIRST_VALUE and log_probs[column] < _FROM_THE_GRAPH):
            edit = candidates.edit(cell, column, slot, None)
            value = belief.extras.get("row-names", {}).get((cell, column), edit.value)
            yield Entry(Choice(edit, value), column, log_probs[column])


class _Describer:
    """Describes the choices of one turn."""

    def __init__(self, context: Context, recent: Sequence[Turn], by_slot: dict[int, list[Entry]]) -> None:
        self._context, self._by_slot = context, by_slot
        self._messages = [
            (age, said, words_of(said.text).runs) for age, turn in enumerate(recent) for said in turn.utterances
        ]
        self._claims: dict[str, list[tuple[int, Entry]]] = defaultdict(list)
        """For each value's key, the slots that hold it or are offered it."""
        for s, entries in by_slot.items():
            for entry in entries:
                if entry.choice.value is not None:
                    self._claims[value_key(entry.choice.value)].append((s, entry))

    def numbers(self, s: int, entry: Entry) -> list[float]:
        slot, entries, (edit, value) = self._context.schema.slots[s], self._by_slot[s], entry.choice
        evidence = (edit and edit.evidence) or Evidence()
        key, held = value_key(value or ""), value_key(entries[0].choice.value or "")
        changes = entry.column != KEEP
        return [
            *_kind(entry),
            *_standing(entry, entries),
            evidence.message is not None,
            evidence.slot is not None,
            *self._when_said(squash(key), evidence.message),
            *(self._when_said(squash(slot.domain)) if changes else [0.0] * 4),
            max(self._when_said(squash(slot.name))[:2]) if changes else 0.0,
            *self._as_a_label(slot, value),
            *_beside_held(key if changes else "", held),
            *self._in_other_slots(s, key),
        ]

    def _when_said(self, run: str, message: int | None = None) -> list[float]:
        """By the user and by the assistant in this turn, and by each before it: 1 over the turns since."""
        found = [0.0] * 4
        for age, said, runs in self._messages:
            if run in runs or said.message == message:
                place = 2 * (age > 0) + (said.role != "user")
                found[place] = max(found[place], 1 / max(1, age))
        return found

    def _as_a_label(self, slot: Slot, value: str | None) -> list[float]:
        """Whether the extractor's training labels lack the value, how often they have it, and its number of words."""
        counts = self._context.known.counts.get(slot.id, {})
        count = counts.get(value or "") or counts.get((value or "").lower(), 0)
        return [value is not None and not count, math.log1p(count) / 5, min(len((value or "").split()), 4) / 4]

    def _in_other_slots(self, s: int, key: str) -> list[float]:
        """Whether a slot of this domain holds the value, or one of another; and the most that each is offered it."""
        slots, found = self._context.schema.slots, [0.0] * 4
        for other, entry in self._claims.get(key, ()):
            if other != s:
                is_held = entry.column == KEEP
                place = 2 * (not is_held) + (slots[other].domain != slots[s].domain)
                found[place] = max(found[place], 1.0 if is_held else math.exp(entry.log_prob))
        return found


def _kind(entry: Entry) -> list[float]:
    """Stay empty, keep a value, clear, `dontcare`, the extractor's value, or the graph's."""
    keeps, graphs = entry.column == KEEP, is_from_the_graph(entry)
    is_empty, is_value = entry.choice.value is None, entry.column >= FIRST_VALUE
    operations = [entry.column == CLEAR, entry.column == DONT_CARE]
    return [keeps and is_empty, keeps and not is_empty, *operations, is_value and not graphs, graphs]


def _standing(entry: Entry, entries: Sequence[Entry]) -> list[float]:
    """The probability and its logarithm, the rank, and the probability of all choices that give the same value."""
    rank = 1 + sum(other.log_prob > max(entry.log_prob, _FROM_THE_GRAPH) for other in entries)
    alike = sum(math.exp(other.log_prob) for other in entries if other.choice.value == entry.choice.value)
    return [math.exp(entry.log_prob), max(entry.log_prob, FLOOR) / -FLOOR, rank == 1, 1 / rank, alike]


def _beside_held(key: str, held: str) -> list[float]:
    """Whether a new value replaces one, is a part of it, has it as a part, or is that very one; or fills the slot."""
    both = bool(key and held)
    return [both, both and key in held, both and held in key, both and key == held, bool(key) and not held]
