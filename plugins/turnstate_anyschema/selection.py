"""The part of a schema that one turn is run on, so that a turn costs about the same whatever the schema's size."""

import functools
from collections.abc import Sequence
from typing import NamedTuple, Self

import attrs
import numpy as np
import torch
from torch import Tensor

from turnstate_anyschema.heads import HeadSchema
from turnstate_anyschema.inputs import HistoryInput, entry_tables
from turnstate_anyschema.outline import Outline
from turnstate_anyschema.past import Past, wanted
from turnstate_anyschema.queries import QuerySchema


class SelectionInput(NamedTuple):
    """Takes the selected rows out of tensors that were made for the whole schema."""

    queries: Tensor
    entries: Tensor
    """The numbers that the selected ones have in the whole schema."""
    entry_slots: Tensor
    listed: Tensor
    """As in `SchemaTokens`, in the new numbers."""

    def of_queries(self, whole: QuerySchema) -> QuerySchema:
        return QuerySchema(
            described=whole.described.index_select(0, self.queries),
            keys_values=tuple(each.index_select(0, self.queries) for each in whole.keys_values),
            text_bias=whole.text_bias.index_select(0, self.queries),
            peer_bias=whole.peer_bias.index_select(2, self.queries).index_select(3, self.queries),
            same_kind=whole.same_kind.index_select(0, self.queries).index_select(1, self.queries),
        )

    def of_heads(self, whole: HeadSchema) -> HeadSchema:
        slots = self.queries[: self.listed.shape[0]]
        return HeadSchema(
            values=whole.values.index_select(0, self.entries),
            entry_slots=self.entry_slots,
            listed=self.listed,
            operations=whole.operations.index_select(0, slots),
            copies_words=whole.copies_words.index_select(0, slots),
        )

    def of_history(self, whole: HistoryInput) -> HistoryInput:
        matches, likenesses = (
            whole.matches.index_select(2, self.entries),
            whole.likenesses.index_select(2, self.queries),
        )
        return whole._replace(matches=matches, likenesses=likenesses)


@attrs.frozen(slots=False)
class Selection:
    """Some of a schema's slots and intents, numbered anew. Having no intent is always the last query."""

    whole: Outline
    slots: Sequence[int]
    intents: Sequence[int]

    @classmethod
    def of_all(cls, whole: Outline) -> Self:
        return cls(whole, range(len(whole.slots)), range(len(whole.intents)))

    @classmethod
    def of_awake(cls, whole: Outline, awake: Tensor, past: Past) -> Self:
        """The queries that the mask `awake` names, and the intent that was being pursued."""
        queries, count = np.flatnonzero(awake.numpy()).tolist(), len(whole.slots)
        intents = {number - count for number in queries if count <= number < whole.query_count - 1}
        pursued = set() if past.intent is None else {past.intent}
        return cls(whole, [number for number in queries if number < count], sorted(intents | pursued))

    @functools.cached_property
    def outline(self) -> Outline:
        slots, intents = self.whole.slots, self.whole.intents
        return Outline(tuple(slots[number] for number in self.slots), tuple(intents[number] for number in self.intents))

    def as_input(self) -> SelectionInput:
        count, first_entries = len(self.whole.slots), self.whole.first_entries
        queries = [*self.slots, *(count + number for number in self.intents), count + len(self.whole.intents)]
        entries = [entry for number in self.slots for entry in range(first_entries[number], first_entries[number + 1])]
        entries.append(first_entries[-1])  # the blank one
        entry_slots, listed = entry_tables(self.outline, torch.device("cpu"))
        return SelectionInput(torch.tensor(queries), torch.tensor(entries), entry_slots, listed)

    def past(self, whole: Past) -> Past:
        numbers = {old: new for new, old in enumerate(self.slots)}
        return Past(
            turn=whole.turn,
            wishes={numbers[slot]: wish for slot, wish in whole.wishes.items() if slot in numbers},
            former={numbers[slot]: values for slot, values in whole.former.items() if slot in numbers},
            changed={numbers[slot]: turn for slot, turn in whole.changed.items() if slot in numbers},
            intent=None if whole.intent is None else self.intents.index(whole.intent),
            elsewhere=[value for slot, wish in whole.wishes.items() if slot not in numbers for value in wanted(wish)],
        )
