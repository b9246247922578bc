"""The tensors that the network reads: those of the schema, of the turns' tokens, and of the state before each turn."""

import itertools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from turnstate.kit import DONTCARE, Wish
from turnstate_anyschema.backbone import Backbone, Encoded
from turnstate_anyschema.outline import KINDS, VALUE_OPERATIONS, Outline
from turnstate_anyschema.past import Past, wanted
from turnstate_anyschema.spelling import SPELLING_WIDTH
from turnstate_anyschema.tokens import Text, Tokenizer, TurnTokens

WINDOW = 8
"""The turns that a query can read and copy from, its own among them."""

OUT_OF_WINDOW = 2 * WINDOW
"""The bucket of a token that a query cannot read. The others are 2 * turns ago, plus 1 for the assistant's."""

QUERY_TRAITS = len(KINDS) + 4
RELATIONS = 6
STATE_FLAGS = 11
HELD_MARKS = 4
"""A word or listed value is wanted by this slot, ruled out by it, was held by it before, or is wanted by any slot."""


class Pieces(NamedTuple):
    """The word pieces of some texts. Each distinct one stands once, and the first is a blank one of zeros."""

    embeddings: Tensor
    spellings: Tensor
    """(pieces, ...): the two parts of `Encoded.words`."""
    of_texts: Tensor
    """(texts, most pieces): each text's pieces, padded with the blank one."""


class SchemaTokens(NamedTuple):
    """Queries are the slots, the intents, and having no intent. Entries are the listed values, slot after slot."""

    texts: Encoded
    """(queries, tokens, ...)"""
    text_mask: Tensor
    text_pieces: Pieces
    """Without [CLS] and [SEP]."""
    traits: Tensor
    """(queries, QUERY_TRAITS)"""
    relations: Tensor
    """(queries, queries, RELATIONS)"""
    entries: Tensor
    """(entries, tokens, width): `Encoded.final`, without [CLS] and [SEP]. The last entry is a blank one."""
    entry_mask: Tensor
    entry_pieces: Pieces
    """The blank entry has none."""
    entry_piece_weights: Tensor
    """(entries, most pieces): one over the number of its slot's texts that have the piece."""
    entry_slots: Tensor
    """(entries,)"""
    listed: Tensor
    """(slots, most listed): each slot's entries, padded with the blank one."""
    operations: Tensor
    """(slots, operations): which of `VALUE_OPERATIONS` each slot allows."""
    copies_words: Tensor
    """(slots,): false for a category."""


class HistoryInput(NamedTuple):
    """Each dialogue's turns, end to end. A token's part never changes once its turn has been read."""

    keys_values: tuple[Tensor, ...]
    """For each query layer, its keys and then its values: (batch, heads, tokens, head width)."""
    final: Tensor
    """(batch, tokens, width)"""
    matches: Tensor
    likenesses: Tensor
    """(batch, tokens, ...), as `Matcher` gives them."""
    cues: Tensor
    """(batch, tokens, ...), as `Screen.cues` gives them."""
    can_start: Tensor
    """(batch, tokens)"""

    def part(self, dialogues: slice | list[int], tokens: slice) -> "HistoryInput":
        """Some tokens of some dialogues."""
        keys_values = tuple(each[dialogues, :, tokens] for each in self.keys_values)
        return HistoryInput(keys_values, *(each[dialogues, tokens] for each in self[1:]))

    @classmethod
    def end_to_end(cls, turns: Sequence["HistoryInput"]) -> "HistoryInput":
        keys_values, *others = zip(*turns, strict=True)
        joined = tuple(torch.cat(each, 2) for each in zip(*keys_values, strict=True))
        return cls(joined, *(torch.cat(each, 1) for each in others))

    @classmethod
    def batch_of(cls, dialogues: Sequence["HistoryInput"]) -> "HistoryInput":
        """Single dialogues, padded to one length."""
        if len(dialogues) == 1:
            return dialogues[0]

        def stacked(tensors: Sequence[Tensor], token_axis: int) -> Tensor:
            by_token = [each.movedim(token_axis, 1)[0] for each in tensors]
            return pad_sequence(by_token, batch_first=True).movedim(1, token_axis)

        keys_values, *others = zip(*dialogues, strict=True)
        padded_keys_values = tuple(stacked(each, 2) for each in zip(*keys_values, strict=True))
        return cls(padded_keys_values, *(stacked(each, 1) for each in others))


class StateInput(NamedTuple):
    buckets: Tensor
    """(batch, turns, tokens): see `OUT_OF_WINDOW`."""
    flags: Tensor
    """(batch, turns, queries, STATE_FLAGS)"""
    held_words: Tensor
    """(batch, turns, queries, width): the summed word embeddings of what each slot holds."""
    token_marks: Tensor
    """(batch, turns, queries, tokens, HELD_MARKS)"""
    entry_marks: Tensor
    """(batch, turns, entries, HELD_MARKS)"""
    sources: Tensor
    """(batch, turns, slots, slots): whether the first slot can take over the second's value."""


class History:
    """The tokens of one dialogue's turns, numbered from its first turn on."""

    def __init__(self, turns: Sequence[TurnTokens]) -> None:
        self.turns = turns
        self.starts = [0, *itertools.accumulate(map(len, turns))]
        self.turn_of = np.repeat(np.arange(len(turns)), [len(turn) for turn in turns])
        self.from_user = np.concatenate([turn.text.types for turn in turns])

    def __len__(self) -> int:
        return self.starts[-1]

    def mentions(self, words: str, turn: int) -> Iterator[tuple[int, int, int]]:
        """The turn, first token and last token of each mention of the words in this turn's window."""
        for earlier in range(max(0, turn - WINDOW + 1), turn + 1):
            start = self.starts[earlier]
            yield from ((earlier, start + first, start + last) for first, last in self.turns[earlier].find(words))

    def buckets(self, turn: int) -> np.ndarray:
        ago = turn - self.turn_of
        return np.where((ago >= 0) & (ago < WINDOW), 2 * ago + 1 - self.from_user, OUT_OF_WINDOW)


def schema_texts(tokenizer: Tokenizer, outline: Outline) -> dict[str, Text]:
    """Each text of a schema that the encoder must read, once."""
    return {text: tokenizer.schema_text(text) for text in [*outline.query_texts, *outline.value_texts, ""]}


def padded(rows: Sequence[Sequence[int]], device: torch.device, filler: int = 0) -> Tensor:
    """Rows of numbers as one tensor, which is of truth values if `filler` is one."""
    longest = max([1, *map(len, rows)])
    filled = [[*row, *[filler] * (longest - len(row))] for row in rows]
    return torch.from_numpy(np.array(filled, bool if isinstance(filler, bool) else np.int64)).to(device)


def _mask(rows: Sequence[Sequence[int]], device: torch.device) -> Tensor:
    """Which places of `padded(rows)` are real."""
    return padded([[True] * len(row) for row in rows], device, False)


def schema_tokens(
    outline: Outline, texts: Mapping[str, Text], encoded: Encoded, places: Sequence[Sequence[int]]
) -> SchemaTokens:
    """`texts` are `schema_texts`, and `places` has the tokens of each within `encoded`."""
    device, places_of = encoded.final.device, dict(zip(texts, places, strict=True))
    text_places = [places_of[text] for text in outline.query_texts]
    entry_places = [places_of[text][1:-1] or places_of[text] for text in [*outline.value_texts, ""]]
    entry_tokens = padded(entry_places, device)
    piece_at = {
        place: piece
        for name, text in texts.items()
        for place, piece in zip(places_of[name], zip(text.ids, text.words, strict=True), strict=True)
    }
    entry_slots, listed = entry_tables(outline, device)
    operations = [[slot.allows(operation) for operation in VALUE_OPERATIONS] for slot in outline.slots]
    return SchemaTokens(
        texts=encoded.at(padded(text_places, device)),
        text_mask=_mask(text_places, device),
        text_pieces=_pieces([tokens[1:-1] for tokens in text_places], piece_at, encoded.words),
        traits=torch.from_numpy(_traits(outline)).to(device),
        relations=torch.from_numpy(_relations(outline)).to(device),
        entries=encoded.final.index_select(0, entry_tokens.flatten()).unflatten(0, entry_tokens.shape),
        entry_mask=_mask(entry_places, device),
        entry_pieces=_pieces([*entry_places[:-1], []], piece_at, encoded.words),
        entry_piece_weights=_piece_weights(outline, texts).to(device),
        entry_slots=entry_slots,
        listed=listed,
        operations=torch.tensor(operations, device=device),
        copies_words=torch.tensor([slot.kind != "category" for slot in outline.slots], device=device),
    )


def _pieces(texts: Sequence[Sequence[int]], piece_at: Mapping[int, tuple[int, str]], words: Tensor) -> Pieces:
    """Each text is its tokens' places in `words`. `piece_at` has the id of the token at each place, and its word."""
    place_of = {piece_at[place]: place for text in texts for place in text}
    numbers = {piece: number for number, piece in enumerate(place_of, 1)}
    vectors = torch.nn.functional.pad(words[list(place_of.values())], (0, 0, 1, 0))
    of_texts = padded([[numbers[piece_at[place]] for place in text] for text in texts], words.device)
    return Pieces(vectors[:, :-SPELLING_WIDTH].contiguous(), vectors[:, -SPELLING_WIDTH:].contiguous(), of_texts)


def _piece_weights(outline: Outline, texts: Mapping[str, Text]) -> Tensor:
    """Beside "city bike" and "cargo bike", or in a slot named "bike", that word does not tell which value is meant."""
    weights = []
    for slot, (first, end) in enumerate(itertools.pairwise(outline.first_entries)):
        values = [texts[value].ids[1:-1] or texts[value].ids for value in outline.value_texts[first:end]]
        counts = Counter(piece for text in [*values, texts[outline.query_texts[slot]].ids] for piece in set(text))
        weights += [[counts[piece] for piece in value] for value in values]
    return 1 / padded([*weights, []], torch.device("cpu"), filler=1)


def entry_tables(outline: Outline, device: torch.device) -> tuple[Tensor, Tensor]:
    """`SchemaTokens.entry_slots` and `SchemaTokens.listed`."""
    entry_slots = [number for number, slot in enumerate(outline.slots) for _ in slot.listed]
    listed = padded([range(*ends) for ends in itertools.pairwise(outline.first_entries)], device, len(entry_slots))
    return torch.from_numpy(np.array([*entry_slots, 0])).to(device), listed


def _traits(outline: Outline) -> np.ndarray:
    """For each query: its kind, whether it holds several values, is a slot, is an intent, or is having no intent."""
    traits = np.zeros((len(outline.query_texts), QUERY_TRAITS), dtype=np.float32)
    for number, slot in enumerate(outline.slots):
        traits[number, KINDS.index(slot.kind)] = 1
        traits[number, -4:-2] = [slot.many, 1]
    traits[len(outline.slots) :, -2] = 1
    traits[-1, -1] = 1
    return traits


def _relations(outline: Outline) -> np.ndarray:
    """Whether two queries are one, share a kind or a domain, are slot and intent, share an intent, or end in one."""
    slots, queries = len(outline.slots), len(outline.query_texts)
    kinds = np.array([slot.kind for slot in outline.slots] + ["intent"] * (queries - slots))
    domains = np.array([slot.domain for slot in outline.slots])
    takes = np.zeros((queries, queries), dtype=np.float32)
    for number, intent in enumerate(outline.intents):
        takes[slots + number, :slots] = [slot.name in intent.slots for slot in outline.slots]
    relations = np.zeros((queries, queries, RELATIONS), dtype=np.float32)
    relations[..., 0] = np.eye(queries)
    relations[..., 1] = kinds[:, None] == kinds
    relations[:slots, :slots, 2] = domains[:, None] == domains
    relations[..., 3] = takes + takes.T
    relations[..., 4] = takes.T @ takes > 0
    relations[:, slots:, 5] = 1
    return relations


def state_input(
    backbone: Backbone,
    tokenizer: Tokenizer,
    outline: Outline,
    histories: Sequence[History],
    pasts: Sequence[Sequence[Past]],
) -> StateInput:
    """`pasts` has, for each dialogue, the state before each of the turns that are to be read."""
    batch, turns, tokens = len(histories), max(map(len, pasts)), max(map(len, histories))
    slots, queries = len(outline.slots), outline.query_count
    buckets = np.full((batch, turns, tokens), OUT_OF_WINDOW, dtype=np.int64)
    flags = np.zeros((batch, turns, queries, STATE_FLAGS), dtype=np.float32)
    token_marks = np.zeros((batch, turns, queries, tokens, HELD_MARKS), dtype=np.float32)
    entry_marks = np.zeros((batch, turns, outline.first_entries[-1] + 1, HELD_MARKS), dtype=np.float32)
    sources = np.zeros((batch, turns, slots, slots), dtype=bool)
    held = np.zeros((batch, turns, queries), dtype=np.int64)
    held_texts = {"": 0}
    for row, (history, states) in enumerate(zip(histories, pasts, strict=True)):
        for column, past in enumerate(states):
            buckets[row, column, : len(history)] = history.buckets(past.turn)
            flags[row, column] = state_flags(outline, past)
            _fill_marks(token_marks[row, column], entry_marks[row, column], outline, history, past)
            _fill_sources(sources[row, column], outline, past)
            for slot, wish in past.wishes.items():
                held[row, column, slot] = held_texts.setdefault(" ".join(wanted(wish)), len(held_texts))

    device, ids = backbone.device, [tokenizer.ids(text) for text in held_texts]
    summed = (backbone.words(padded(ids, device)) * _mask(ids, device)[..., None]).sum(1)
    arrays = (buckets, flags, held, token_marks, entry_marks, sources)
    state = StateInput(*(torch.from_numpy(array).to(device) for array in arrays))
    return state._replace(held_words=summed[state.held_words])


def state_flags(outline: Outline, past: Past) -> np.ndarray:
    """For each query, what its slot holds and since when, and how it stands to the intent that was being pursued."""
    flags = np.zeros((outline.query_count, STATE_FLAGS), dtype=np.float32)
    for slot, wish in past.wishes.items():
        ranged = bool(wish.least or wish.most)
        flags[slot, :5] = [1, DONTCARE in wish.values, len(wish.values) > 1, ranged, bool(wish.excluded)]
    for slot, turn in past.changed.items():
        flags[slot, 5:7] = [turn == past.turn - 1, 1 / (past.turn - turn)]
    flags[list(past.former), 7] = 1
    if past.intent is None:
        flags[-1, 8] = 1
        return flags
    intent = outline.intents[past.intent]
    flags[len(outline.slots) + past.intent, 8] = 1
    for column, names in enumerate((intent.slots, intent.required), 9):
        flags[[outline.slot_numbers[name] for name in names if name in outline.slot_numbers], column] = 1
    return flags


def _fill_marks(tokens: np.ndarray, entries: np.ndarray, outline: Outline, history: History, past: Past) -> None:
    """Mark the words and the listed values that the state holds: see `HELD_MARKS`."""
    for value in past.elsewhere:
        for _, first, last in history.mentions(value, past.turn):
            tokens[:, first : last + 1, -1] = 1
    for slot in past.wishes.keys() | past.former.keys():
        wish = past.wishes.get(slot, Wish())
        for mark, values in enumerate([wanted(wish), wish.excluded, past.former.get(slot, ())]):
            for value in values:
                for _, first, last in history.mentions(value, past.turn):
                    tokens[slot, first : last + 1, mark] = 1
                    if mark == 0:
                        tokens[:, first : last + 1, -1] = 1
                if (place := outline.place_in_list(slot, value)) is not None:
                    entries[outline.first_entries[slot] + place, mark] = 1


def _fill_sources(sources: np.ndarray, outline: Outline, past: Past) -> None:
    for source, value in past.single_values().items():
        sources[outline.takers(outline.slots[source].kind, value), source] = True
        sources[source, source] = False
