"""Joint goal accuracy over a data set."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import attrs

from turnstate.data.dialogue import Dialogue, State
from turnstate.errors import TurnstateError, did_you_mean, located
from turnstate.scoring.strict import wrong_slots

PROTOCOLS = {"strict": wrong_slots}


@attrs.frozen
class Score:
    jga: float
    """The percentage of labelled turns whose whole state is right."""
    turns: int
    dialogues: int
    protocol: str
    slot_errors: Mapping[str, int]
    """The turns on which each slot is wrong, worst first."""


def dialogue_key(name: str) -> str:
    """Ids match whatever their letter case, with or without `.json`."""
    return name.strip().upper().removesuffix(".JSON")


def check_protocol(protocol: str) -> None:
    if protocol not in PROTOCOLS:
        raise TurnstateError(f"unknown protocol {protocol!r}{did_you_mean(protocol, PROTOCOLS)}")


def score_pairs(pairs: Iterable[tuple[Dialogue, Sequence[State]]], protocol: str = "strict") -> Score:
    """Score each dialogue's predicted states, one for each user message."""
    check_protocol(protocol)
    errors: Counter[str] = Counter()
    right = turns = dialogues = 0
    for dialogue, states in pairs:
        dialogues += 1
        with located(f"dialogue {dialogue.id}"):
            if len(states) != len(dialogue.labels):
                raise TurnstateError(f"{len(states)} predicted turns for {len(dialogue.labels)} user messages")
            for state, label in zip(states, dialogue.labels, strict=True):
                if label is not None:
                    wrong = PROTOCOLS[protocol](state, label)
                    errors.update(wrong)
                    turns += 1
                    right += not wrong
    if not turns:
        raise TurnstateError("nothing to score: no user message of the data has a 'state'")
    return Score(100 * right / turns, turns, dialogues, protocol, dict(errors.most_common()))


def score(predictions: Mapping[str, Sequence[State]], dialogues: Iterable[Dialogue], protocol: str = "strict") -> Score:
    """Score predicted states, by dialogue id. A missing dialogue or turn is an error, never skipped."""
    predicted = {dialogue_key(name): states for name, states in predictions.items()}
    gold = list(dialogues)
    keys = Counter(dialogue_key(dialogue.id) for dialogue in gold)
    if repeated := [key for key, count in keys.items() if count > 1]:
        raise TurnstateError(f"the data has more than one dialogue {repeated[0]}")
    if missing := [dialogue.id for dialogue in gold if dialogue_key(dialogue.id) not in predicted]:
        raise TurnstateError(f"no prediction for {len(missing)} of {len(gold)} dialogues: {', '.join(missing[:5])}")
    return score_pairs(((dialogue, predicted[dialogue_key(dialogue.id)]) for dialogue in gold), protocol)
