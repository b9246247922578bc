"""Scores for choosing a design: the network alone, on its own previous states, on dev sets."""

import math
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean

import attrs
import torch
from rapidfuzz import fuzz, utils

from anyschema import guided, multiwoz
from anyschema.episodes import history_of, outline_of, turns_of
from anyschema.mixture import written
from turnstate.kit import DONTCARE, Wish, parse_time
from turnstate_anyschema import decoding, inputs
from turnstate_anyschema.network import Network
from turnstate_anyschema.outline import SlotOutline
from turnstate_anyschema.past import Past, Step
from turnstate_anyschema.queries import Awake
from turnstate_anyschema.screen import Shortlist
from turnstate_anyschema.tokens import Tokenizer
from turnstate_augment.written.business import Business, Conversation

_GUIDED_DIALOGUES = 200


@torch.no_grad()
def track(network: Network, tokenizer: Tokenizer, business: Business) -> list[list[Past]]:
    """The state after each turn of each conversation."""
    outline = outline_of(business)
    histories = [history_of(conversation, tokenizer) for conversation in business.conversations]
    schema, tokens = network.read_both(tokenizer, outline, histories)
    states = [[Past()] for _ in histories]
    for turn in range(max(len(history.turns) for history in histories)):
        going = [number for number, history in enumerate(histories) if turn < len(history.turns)]
        active, pasts = [histories[number] for number in going], [states[number][-1:] for number in going]
        state = inputs.state_input(network.backbone, tokenizer, outline, active, pasts)
        length = state.buckets.shape[-1]
        history = tokens.part(going, slice(length))
        first_look = network.first_look(schema, history, state.buckets, state.flags)
        awake = Awake.of(Shortlist().awake(first_look, len(outline.slots)))
        scores = network(schema.queries, schema.heads, history, state, awake)
        steps: dict[int, list[Step]] = defaultdict(list)
        for (row, _, slot), possible in decoding.find(network, scores, outline, active, pasts).items():
            steps[row] += [edit.step for edit in decoding.choose(outline.slots[slot], possible)]
        for row, intent in enumerate(scores.intents[:, 0].argmax(-1).tolist()):
            states[going[row]].append(
                pasts[row][0].after(steps[row], intent if intent < len(outline.intents) else None)
            )
    return [each[1:] for each in states]


def _comparable(slot: SlotOutline, wish: Wish) -> object:
    """A wish by its values' keys. A time's half of the day is left to the reader of times."""

    def key(value: str | None) -> str | None:
        time = parse_time(value) if value and slot.kind == "time" else None
        return f"{int(time[:2]) % 12}{time[2:]}" if time else value and slot.key(value)

    return set(map(key, wish.values)), set(map(key, wish.excluded)), key(wish.least), key(wish.most)


def gold_states(business: Business, conversation: Conversation) -> Iterator[tuple[Past, Past]]:
    """After each turn, the labelled state in the conversation's words and in normal forms."""
    slots, intents = list(business.fields), list(business.intents)
    as_said = normal = Past()
    for _, line in turns_of(conversation):
        intent = as_said.intent if line.intent is None else intents.index(line.intent) if line.intent else None
        as_said = as_said.after([Step(slots.index(c.slot), c.operation, c.words) for c in line.changes], intent)
        normal = normal.after([Step(slots.index(c.slot), c.operation, c.value) for c in line.changes], intent)
        yield as_said, normal


def wrong_slots(slots: Sequence[SlotOutline], state: Past, right: Sequence[Past]) -> set[int]:
    return {
        number
        for number, slot in enumerate(slots)
        if all(
            _comparable(slot, state.wishes.get(number, Wish())) != _comparable(slot, gold.wishes.get(number, Wish()))
            for gold in right
        )
    }


class Dev:
    """The written corpus's dev businesses, and samples of Schema-Guided Dialogue's dev split and perhaps MultiWOZ's."""

    def __init__(self, data: Path, with_multiwoz: bool) -> None:
        self.written = written("dev")
        self._multiwoz = list(_in_parts(multiwoz.dev_business())) if with_multiwoz else []
        self._schema = guided.services(data, "dev")
        self._seen = set(guided.services(data, "train"))
        self._guided = defaultdict(list)
        for record in random.Random(0).sample(list(guided.dialogues(data, "dev")), _GUIDED_DIALOGUES):
            self._guided[tuple(sorted(record["services"]))].append(record)

    def scores(self, network: Network, tokenizer: Tokenizer) -> dict[str, float]:
        """In per cent. `turn` and each kind of talk count the turns that put no slot wrong that was right before."""
        results: dict[str, list[float]] = defaultdict(list)
        for business in self.written:
            for name, result in self._written(business, track(network, tokenizer, business)):
                results[name].append(result)
        for business in self._multiwoz:
            for name, result in self._written(business, track(network, tokenizer, business)):
                if name != "intent":
                    results[f"multiwoz.{name}"].append(result)
        for services, records in self._guided.items():
            business = guided.business(self._schema, services, [guided.conversation(record) for record in records])
            for record, states in zip(records, track(network, tokenizer, business), strict=True):
                for name, result in self._frames(business, guided.frames(record), states):
                    results[name].append(result)
        return {name: round(100 * fmean(each), 1) for name, each in sorted(results.items())}

    def _written(self, business: Business, tracked: Sequence[Sequence[Past]]) -> Iterator[tuple[str, float]]:
        slots = outline_of(business).slots
        for conversation, states in zip(business.conversations, tracked, strict=True):
            wrong_before: set[int] = set()
            turns = zip(turns_of(conversation), states, gold_states(business, conversation), strict=True)
            for (_, line), state, right in turns:
                wrong = wrong_slots(slots, state, right)
                touched = {number for number, slot in enumerate(slots) for c in line.changes if c.slot == slot.name}
                is_right = not wrong - (wrong_before - touched)
                yield from [("joint", not wrong), ("intent", state.intent == right[0].intent), ("turn", is_right)]
                yield from ((f"talk.{kind}", is_right) for kind in line.kinds)
                wrong_before = wrong

    def _frames(
        self, business: Business, frames: Sequence[guided.Frames], states: Sequence[Past]
    ) -> Iterator[tuple[str, float]]:
        names = list(business.fields)
        for turn, state in zip(frames, states, strict=True):
            held = {names[slot]: (*wish.values, wish.least, wish.most)[0] for slot, wish in state.wishes.items()}
            for service, right in turn.items():
                score = math.prod(
                    _slot_score(slot["is_categorical"], right.get(slot["name"]), held.get(f"{service}-{slot['name']}"))
                    for slot in self._schema[service]["slots"]
                )
                yield "guided.seen" if service in self._seen else "guided.unseen", score


def _in_parts(business: Business, size: int = 10) -> Iterator[Business]:
    """The business with a few conversations of like length at a time, so that little of a batch is padding."""
    by_length = sorted(business.conversations, key=len)
    for first in range(0, len(by_length), size):
        yield attrs.evolve(business, conversations=tuple(by_length[first : first + size]))


def _slot_score(is_category: bool, right: Sequence[str] | None, value: str | None) -> float:
    """By the corpus's own rule: a category must be equal, and other values score their likeness."""
    if not right or value is None:
        return float(not right and value is None)
    if is_category or value == DONTCARE:
        return float(value == right[0])
    return max(round(fuzz.token_sort_ratio(each, value, processor=utils.default_process)) for each in right) / 100
