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

from turnstate import Schema
from turnstate.kit import Label, Wish
from turnstate.stages import Belief, Context, Encoding, Extractor, Gold, Memory, Setup
from turnstate_anyschema import storage
from turnstate_anyschema.beliefs import candidates_and_edits
from turnstate_anyschema.inputs import WINDOW
from turnstate_anyschema.labels import steps_to
from turnstate_anyschema.loss import GoldStep, GoldTurn, loss, needed_queries, screen_loss
from turnstate_anyschema.network import SchemaInput
from turnstate_anyschema.outline import Outline, SlotOutline
from turnstate_anyschema.past import Past
from turnstate_anyschema.pretrained import from_pretrained
from turnstate_anyschema.scoring import Pass, Scorer
from turnstate_anyschema.screen import Shortlist
from turnstate_anyschema.window import Window


@attrs.frozen(kw_only=True)
class AnySchemaOptions:
    model: str = "sentence-transformers/all-MiniLM-L6-v2"
    """The folder of a network that has been trained on many schemas, or a BERT to start one from."""
    query_layers: int = attrs.field(default=4, validator=gt(0))
    """For a new network, how many of the BERT's last layers the slots' queries run through."""
    shortlist: int = attrs.field(default=Shortlist().slots, validator=gt(0))
    """How many slots a turn is run on at least. A cheap first look picks them, and adds any other likely ones."""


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
        self._unlabelled = setup.unlabelled
        self.width = self.network.backbone.width
        self._schemas_read: WeakKeyDictionary[Schema, tuple[Outline, SchemaInput]] = WeakKeyDictionary()
        self.register_load_state_dict_post_hook(lambda module, _: module._schemas_read.clear())

    def save_assets(self, folder: Path) -> None:
        storage.save(self.network, self.tokenizer, folder, with_weights=False)

    def train(self, mode: bool = True) -> Self:
        self._schemas_read.clear()
        return super().train(mode)

    def start_fast_path(self) -> None:
        super().start_fast_path()
        # The sample turn may give no value whose end must be found.
        slots, tokens = torch.zeros(1, 1, 8, self.width), torch.zeros(1, 40, self.width)
        self.network.ends(slots, tokens, torch.zeros(11, 4, dtype=torch.long), torch.ones(11, 16, dtype=torch.bool))

    def forward(self, given: Encoding | None, context: Context, memory: Memory) -> tuple[Belief, Memory]:
        outline, schema = self._read_schema(context)
        # In training every slot is run, since the first look may miss the very edit that is to be learnt.
        shortlist = Shortlist(slots=len(outline.slots) if self.training else self.options.shortlist)
        scorer = Scorer(self.network, self.tokenizer, outline, schema, shortlist, context)
        passes = scorer.turn_by_turn(memory) if self.fast else scorer.all_at_once(memory)

        features = self._features(passes, context) if "features" in context.wanted else None
        belief = Belief(features=features, extras={self.name: passes})
        if "candidates" in context.wanted:
            found = [cell for each in passes for cell in each.possible_edits(self.network)]
            candidates, edits = candidates_and_edits(found, outline, context)
            intents = {turn: choice for each in passes for turn, choice in each.intents()}
            belief = attrs.evolve(belief, candidates=candidates, edits=edits, intents=intents)
        last_windows = {row: window for each in passes for row, window in zip(each.rows, each.windows, strict=True)}
        return belief, [window.remembered() for window in last_windows.values()]

    def loss(self, output: Belief, context: Context, gold: Gold) -> Tensor:
        (whole,) = output.extras[self.name]
        outline, histories = whole.selection.whole, whole.histories
        turns = [list(_gold_turns(*parts, context)) for parts in zip(whole.windows, whole.pasts, gold, strict=True)]
        # From labels that never fill a slot, the network would learn never to fill it.
        untaught = [number for number, slot in enumerate(outline.slots) if slot.name in self._unlabelled]
        edits, _ = loss(self.network, whole.scores, outline, histories, turns, untaught)
        # A dialogue's labels name no intent, so the first look learns of the slots alone.
        slots = [number for number in range(len(outline.slots)) if number not in untaught]
        needed = needed_queries(outline, histories, turns)[..., slots]
        is_labelled = pad_sequence([torch.tensor([turn is not None for turn in each]) for each in turns], True)
        return edits + screen_loss(whole.first_look[..., slots][is_labelled], needed[is_labelled])

    def _features(self, passes: Sequence[Pass], context: Context) -> Tensor:
        """Each slot's query as it ends. That of a slot which the first look passed over is zero."""
        if not self.fast:
            return passes[0].scores.slots
        features = torch.zeros(*context.shape, self.width)
        for each in passes:
            features[each.rows[0], each.first_turn, each.selection.slots] = each.scores.slots[0, 0]
        return features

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
