"""A business's conversations as the network's inputs and labels."""

import random
from collections.abc import Iterator, Sequence

import attrs

from turnstate.kit import parse_number
from turnstate_anyschema.inputs import History
from turnstate_anyschema.loss import GoldStep, GoldTurn
from turnstate_anyschema.outline import IMPLIED_NUMBERS, Outline, SlotOutline
from turnstate_anyschema.past import Past, Step
from turnstate_anyschema.tokens import Tokenizer
from turnstate_augment.written.business import Business, Change, Conversation, Line

_MISSED = 0.03
"""The share of values that the state is made to miss for one turn, so that the model learns to catch up."""

_MISTAKEN = 0.06
"""The share of turns that are told a wrong previous intent, as they will be in use, so that no slot hangs on it."""


def outline_of(business: Business) -> Outline:
    slots = tuple(SlotOutline(**attrs.asdict(field)) for field in business.fields.values())
    return Outline(slots, tuple(business.intents.values()))


def turns_of(conversation: Conversation) -> Iterator[tuple[list[str], Line]]:
    """Each user message, with the assistant's messages that lead up to it."""
    assistant: list[str] = []
    for line in conversation:
        if line.role == "assistant":
            assistant.append(line.text)
        else:
            yield assistant, line
            assistant = []


def history_of(conversation: Conversation, tokenizer: Tokenizer) -> History:
    return History([tokenizer.turn(assistant, line.text) for assistant, line in turns_of(conversation)])


def gold_of(conversation: Conversation, outline: Outline, chance: random.Random | None = None) -> list[GoldTurn]:
    """With `chance`, a few values reach the state a turn late, and a few previous intents are wrong."""
    slots = {slot.name: number for number, slot in enumerate(outline.slots)}
    intents = {intent.name: number for number, intent in enumerate(outline.intents)}
    past, turns = Past(), []
    late: Sequence[GoldStep] = []
    for _, line in turns_of(conversation):
        steps = [
            step
            for change in line.changes
            if change.slot in slots
            for step in _steps(change, slots[change.slot], outline, past)
        ]
        touched = [gold.step.slot for gold in steps]
        caught_up = [gold for gold in late if gold.step.slot not in touched]
        intent = past.intent if line.intent is None else intents.get(line.intent)
        told = past
        if chance and past.turn and chance.random() < _MISTAKEN:
            told = attrs.evolve(past, intent=chance.choice([*intents.values(), None]))
        turns.append(GoldTurn(told, [*caught_up, *steps], intent))
        can_miss = [gold for gold in steps if gold.step.operation == "set" and touched.count(gold.step.slot) == 1]
        late = [gold for gold in can_miss if chance and chance.random() < _MISSED]
        past = past.after([gold.step for gold in turns[-1].steps if gold not in late], intent)
    return turns


def _steps(change: Change, number: int, outline: Outline, past: Past) -> Iterator[GoldStep]:
    slot, operation = outline.slots[number], change.operation
    if operation == "clear" and number not in past.wishes:
        return
    if operation == "set" and slot.many:
        operation = "add"
        if number in past.wishes and past.wishes[number].values:
            yield GoldStep(Step(number, "clear"))
    if slot.kind == "number" and change.value in IMPLIED_NUMBERS and parse_number(change.words) != change.value:
        yield GoldStep(Step(number, operation, change.value))
    else:
        yield GoldStep(Step(number, operation, change.words), (change.words, *change.other_words))
