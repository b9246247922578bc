"""MultiWOZ as one business. Its training split has the corrected labels."""

import random
from collections.abc import Iterator, Sequence

from harness import sets
from turnstate import Dialogue, Message, Slot
from turnstate.kit import DONTCARE, KnownValues, State
from turnstate_augment.corrected import corrected
from turnstate_augment.swap import SwapOptions, SwapValues
from turnstate_augment.typed import AsTyped, TypedOptions
from turnstate_augment.withdrawals import MoreWithdrawals, WithdrawalOptions
from turnstate_augment.written.business import Business, Change, Conversation, Field, Line
from turnstate_formats.multiwoz.slots import schema


def training_dialogues() -> list[Dialogue]:
    return [corrected(dialogue) for dialogue in sets.read("train")]


def training_business() -> Business:
    """With more withdrawals and some unseen values. The corpus's text was cleaned, so most of it is also retyped."""
    dialogues, chance = training_dialogues(), random.Random(0)
    known = KnownValues.learn(dialogues, schema())
    pools = {"restaurant-food": "food", "train-departure": "town", "train-destination": "town"}
    for augmenter in (
        MoreWithdrawals(WithdrawalOptions(copies=1), schema()),
        SwapValues(SwapOptions(names=0.25, others=0.15, pools=pools), schema()),
        AsTyped(TypedOptions(), schema()),
    ):
        dialogues = augmenter(dialogues, chance)
    return _business(dialogues, known)


def dev_business() -> Business:
    dialogues = sets.read("2.4-dev-sample")
    return _business(dialogues, KnownValues.learn(dialogues, schema()))


def _business(dialogues: Sequence[Dialogue], known: KnownValues) -> Business:
    fields = {
        slot.id: Field(name=slot.id, kind=slot.kind, values=slot.values, description=slot.description)
        for slot in schema()
    }
    conversations = tuple(_conversation(dialogue, known) for dialogue in dialogues)
    return Business(name="multiwoz", description="", fields=fields, intents={}, conversations=conversations)


def _conversation(dialogue: Dialogue, known: KnownValues) -> Conversation:
    before = dialogue.previous_labels()
    changes = {}
    for turn, held, label in zip(dialogue.turns, before, dialogue.labels, strict=True):
        if label is not None:
            state = {slot: held[slot] if held.get(slot) in values else values[0] for slot, values in label.items()}
            said = dialogue.messages[: turn.user.message + 1]
            changes[turn.user.message] = tuple(_changes(held, state, said, known))
    return tuple(
        Line(
            number=number,
            role="user" if message.role == "user" else "assistant",
            text=message.text,
            changes=changes.get(number, ()),
        )
        for number, message in enumerate(dialogue.messages)
    )


def _changes(held: State, state: State, said: Sequence[Message], known: KnownValues) -> Iterator[Change]:
    yield from (Change(slot, "clear") for slot in held if slot not in state)
    for slot, value in state.items():
        if value == held.get(slot):
            continue
        if value == DONTCARE:
            yield Change(slot, "any")
        else:
            words, *others = _wordings(schema()[slot], value, said, known)
            yield Change(slot, "set", words, value, tuple(others))


def _wordings(slot: Slot, value: str, said: Sequence[Message], known: KnownValues) -> list[str]:
    """How the latest message that gives a value words it. Failing one, the value itself."""
    if slot.kind == "category":
        return [value]
    for message in reversed(said):
        if wordings := known.wordings(slot, value, message.text):
            return wordings
    return [value]
