"""The `any-schema` extractor."""

import functools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self
from weakref import WeakKeyDictionary

import attrs
import torch
from attrs.validators import gt
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from turnstate import IntentChoice, Schema
from turnstate.kit import Label, Turn, Wish
from turnstate.stages import Belief, Context, Encoding, Extractor, Gold, Memory, Setup, pause
from turnstate_anyschema import decoding, storage
from turnstate_anyschema.beliefs import Cell, candidates_and_edits
from turnstate_anyschema.decoding import Found
from turnstate_anyschema.heads import Scores
from turnstate_anyschema.inputs import WINDOW, History, HistoryInput, state_input
from turnstate_anyschema.labels import steps_to
from turnstate_anyschema.loss import GoldStep, GoldTurn, loss
from turnstate_anyschema.network import SchemaInput
from turnstate_anyschema.outline import Outline, SlotOutline
from turnstate_anyschema.past import Past
from turnstate_anyschema.pretrained import from_pretrained
from turnstate_anyschema.queries import Awake
from turnstate_anyschema.screen import Shortlist
from turnstate_anyschema.tokens import TurnTokens
from turnstate_anyschema.window import ReadTurn, Window, history_input


@attrs.frozen(kw_only=True)
class AnySchemaOptions:
    model: str = "sentence-transformers/all-MiniLM-L6-v2"
    """The folder of a network that has been trained on many schemas, or a BERT to start one from."""
    query_layers: int = attrs.field(default=4, validator=gt(0))
    """For a new network, how many of the BERT's last layers the slots' queries run through."""


@attrs.frozen(eq=False)
class _Pass:
    """One call of the network, on some rows of the batch."""

    rows: range
    scores: Scores
    windows: Sequence[Window]
    pasts: Sequence[Sequence[Past]]

    @property
    def histories(self) -> list[History]:
        return [window.history for window in self.windows]


class AnySchemaExtractor(Extractor):
    """Reads each slot's name, description, kind and listed values, and has no weights for any one slot.

    Its queries run through its own encoder's layers, so a recipe gives it no encoder stage.
    """

    name = "any-schema"
    Options = AnySchemaOptions
    provides = frozenset({"features", "candidates"})
    copies_values = True
    follows_any_schema = True
    lookback = WINDOW - 1

    def __init__(self, options: AnySchemaOptions, setup: Setup) -> None:
        super().__init__(options, setup)
        if setup.assets:
            self.network, self.tokenizer = storage.load(setup.assets, with_weights=False)
        elif (Path(options.model) / storage.SIZES).exists():
            self.network, self.tokenizer = storage.load(Path(options.model), with_weights=True)
        else:
            self.network, self.tokenizer = from_pretrained(options.model, options.query_layers)
        self.network.heads.intent.requires_grad_(False)  # a dialogue's labels name no intent
        self.width = self.network.backbone.width
        self._schemas_read: WeakKeyDictionary[Schema, tuple[Outline, SchemaInput]] = WeakKeyDictionary()
        self.register_load_state_dict_post_hook(lambda module, _: module._schemas_read.clear())

    def save_assets(self, folder: Path) -> None:
        storage.save(self.network, self.tokenizer, folder, with_weights=False)

    def train(self, mode: bool = True) -> Self:
        self._schemas_read.clear()
        return super().train(mode)

    def forward(self, given: Encoding | None, context: Context, memory: Memory) -> tuple[Belief, Memory]:
        outline, schema = self._read_schema(context)
        count = len(context.turns)
        # In int8, rows that share a call share a scale, and one dialogue's result would depend on the others.
        groups = [range(row, row + 1) for row in range(count)] if self.fast else [range(count)]
        passes = [self._score(rows, outline, schema, context, memory) for rows in groups]

        windows = [window for each in passes for window in each.windows]
        features = pad_sequence([row for each in passes for row in each.scores.slots], batch_first=True)
        belief = Belief(features=features, extras={self.name: passes})
        if "candidates" in context.wanted:
            found = {cell: edits for each in passes for cell, edits in self._find(each, outline)}
            candidates, edits = candidates_and_edits(found, outline, windows, context)
            intents = {turn: choice for each in passes for turn, choice in _intents(each, outline)}
            belief = attrs.evolve(belief, candidates=candidates, edits=edits, intents=intents)
        return belief, [tuple(window.turns[-self.lookback :]) for window in windows]

    def loss(self, output: Belief, context: Context, gold: Gold) -> Tensor:
        (whole,) = output.extras[self.name]
        turns = [list(_gold_turns(*parts, context)) for parts in zip(whole.windows, whole.pasts, gold, strict=True)]
        return loss(self.network, whole.scores, _outline(context.schema), whole.histories, turns)[0]

    def _read_schema(self, context: Context) -> tuple[Outline, SchemaInput]:
        """A schema is encoded once, unless the weights are changing."""
        is_fixed = not (self.training or torch.is_grad_enabled())
        read = self._schemas_read.get(context.schema) if is_fixed else None
        if read is None or read[1].heads.listed.device != context.device:
            outline = _outline(context.schema)
            read = outline, self.network.read_schema(self.tokenizer, outline)
        if is_fixed:
            self._schemas_read[context.schema] = read
        return read

    def _score(self, rows: range, outline: Outline, schema: SchemaInput, context: Context, memory: Memory) -> _Pass:
        pause()
        new_turns = self._read_turns(rows, schema, context)
        windows = [Window(memory[row] or (), new) for row, new in zip(rows, new_turns, strict=True)]
        histories = [window.history for window in windows]
        pasts = [[window.past(number, context.schema, context.known) for number in window.new] for window in windows]
        state = state_input(self.network.backbone, self.tokenizer, outline, histories, pasts)
        history = history_input(windows)
        first_look = self.network.first_look(schema, history, state)
        shortlist = Shortlist(slots=len(outline.slots)) if self.training else Shortlist()
        awake = Awake.of(shortlist.awake(first_look, len(outline.slots)))
        pause()
        return _Pass(rows, self.network(schema, history, state, awake), windows, pasts)

    def _read_turns(self, rows: range, schema: SchemaInput, context: Context) -> Iterator[list[ReadTurn]]:
        histories = [History([self._tokens(turn) for turn in context.turns[row]]) for row in rows]
        encoded = self.network.read_turns(schema, histories)
        for place, (row, history) in enumerate(zip(rows, histories, strict=True)):
            read = []
            for number, (turn, tokens) in enumerate(zip(context.turns[row], history.turns, strict=True)):
                own = slice(history.starts[number], history.starts[number + 1])
                parts = HistoryInput.end_to_end([encoded.part(slice(place, place + 1), own)])  # a copy, to keep no more
                read.append(ReadTurn(turn, tokens, parts, context.wishes(row, number), context.intent(row, number)))
            yield read

    def _tokens(self, turn: Turn) -> TurnTokens:
        return self.tokenizer.turn([said.text for said in turn.utterances[:-1]], turn.user.text)

    @torch.no_grad()
    def _find(self, scored: _Pass, outline: Outline) -> list[tuple[Cell, list[Found]]]:
        """The possible edits of each cell that has any."""
        found = decoding.find(self.network, scored.scores, outline, scored.histories, scored.pasts)
        return [((scored.rows[place], turn, slot), edits) for (place, turn, slot), edits in found.items()]


def _intents(scored: _Pass, outline: Outline) -> Iterator[tuple[tuple[int, int], IntentChoice]]:
    """The intent after each turn of each row. A schema's only intent holds throughout, and needs no choosing."""
    if len(outline.intents) < 2:
        return
    names = [*(intent.name for intent in outline.intents), None]
    confidences, best = (part.tolist() for part in scored.scores.intents.softmax(-1).max(-1))
    for place, row in enumerate(scored.rows):
        for turn in range(len(scored.pasts[place])):
            yield (row, turn), IntentChoice(names[best[place][turn]], round(confidences[place][turn], 4))


def _gold_turns(
    window: Window, pasts: Sequence[Past], labels: Sequence[Label | None], context: Context
) -> Iterator[GoldTurn | None]:
    for past, label in zip(pasts, labels, strict=True):
        if label is None:
            yield None
            continue
        steps: list[GoldStep] = []
        for number, slot in enumerate(context.schema):
            held = window.turns[past.turn].wishes.get(slot.id, Wish())
            wordings = functools.partial(window.wordings, past.turn, slot, known=context.known)
            steps += steps_to(label, number, slot, held, wordings)
        yield GoldTurn(past, steps, None)


def _outline(schema: Schema) -> Outline:
    slots = [
        SlotOutline(name=slot.id, kind=slot.kind, many=slot.many, values=slot.values, description=slot.description)
        for slot in schema
    ]
    return Outline(tuple(slots), tuple(schema.intents))
