"""The previous states that a step trains on: the labelled ones, with mistakes put in, or the model's own."""

import itertools
import random
from collections.abc import Mapping, Sequence

from turnstate.assembly.recipe import Phase
from turnstate.data.dialogue import Dialogue, State
from turnstate.tracking.rollout import Conversation, previous_states
from turnstate.tracking.tracker import Tracker
from turnstate.training.objective import whole_states

ValueCounts = Mapping[str, Mapping[str, int]]
"""For each slot, how often the training labels have each value."""

_RECENT_TURNS = 3
"""A slot can be blanked for this many turns after it was filled."""

_MISTAKES = ("missed", "missed", "other value", "other slot")
"""Each is drawn as often as it is listed."""


def blanked(states: Sequence[State], chance: float, rng: random.Random) -> list[State]:
    """The states with some recently filled slots left out, so that a model learns to pick up what it missed."""
    return [
        {
            slot: value
            for slot, value in state.items()
            if slot in states[max(0, turn - _RECENT_TURNS)] or rng.random() >= chance
        }
        for turn, state in enumerate(states)
    ]


def corrupted(states: Sequence[State], chance: float, values: ValueCounts, rng: random.Random) -> list[State]:
    """The states as a tracker would hold them that gets each change wrong with this chance.

    A mistake stays until its slot's label changes, as a tracker's own does. If it lasted one turn, a model could mend
    it from the state before, and not from what was said.
    """
    if not chance:
        return list(states)
    held = list(states[:1])
    mistakes: dict[str, str | None] = {}
    for before, state in itertools.pairwise(states):
        changed = [slot for slot in {**before, **state} if before.get(slot) != state.get(slot)]
        mistakes = {slot: value for slot, value in mistakes.items() if slot not in changed}
        for slot in changed:
            if rng.random() < chance:
                mistakes |= _mistake(slot, state, held[-1], values, rng)
        held.append({slot: value for slot, value in {**state, **mistakes}.items() if value is not None})
    return held


def _mistake(slot: str, right: State, held: State, values: ValueCounts, rng: random.Random) -> dict[str, str | None]:
    """One slot and its wrong value, for a change of `slot`. Where no other mistake fits, the change is missed."""
    kind, value = rng.choice(_MISTAKES), right.get(slot)
    if value is not None and kind == "other value":
        others = {other: count for other, count in values.get(slot, {}).items() if other != value}
        if others:
            return {slot: rng.choices(list(others), list(others.values()))[0]}
    if value is not None and kind == "other slot":
        empty = [other for other, counts in values.items() if value in counts and other not in right]
        if empty:
            return {rng.choice(empty): value}
    return {slot: held.get(slot)}


def own_turns(dialogue: Dialogue, phase: Phase, rng: random.Random) -> list[bool]:
    """For each turn, whether it is read on the state that the model itself made of the turn before."""
    if phase.sampling == "turn":
        return [rng.random() < phase.own_states for _ in dialogue.labels]
    return [rng.random() < phase.own_states] * len(dialogue.labels)


def sampled(tracker: Tracker, batch: Sequence[tuple[Dialogue, Sequence[State], Sequence[bool]]]) -> list[list[State]]:
    """Scheduled sampling: for each dialogue, its given previous states, with the tracker's in its `own_turns`.

    The tracker reads every turn on the state that is returned for it, so it goes on from a given one.
    """
    conversations = [_conversation(tracker, *each) for each in batch]
    services = [set(dialogue.services) for dialogue, _, _ in batch]
    for offered, alike in itertools.groupby(range(len(batch)), services.__getitem__):
        tracker.for_services(offered).rollout.advance([conversations[n] for n in alike])
    states = []
    for (_, given, own), conversation in zip(batch, conversations, strict=True):
        choices = zip(previous_states(conversation.turns), given, own, strict=True)
        states.append([tracked if is_own else state for tracked, state, is_own in choices])
    return states


def _conversation(tracker: Tracker, dialogue: Dialogue, given: Sequence[State], own: Sequence[bool]) -> Conversation:
    """The dialogue, ready for the turn loop, with its given state before each turn that is not the tracker's own."""
    messages = tuple(tracker.rollout.corrector.checked(message, n) for n, message in enumerate(dialogue.messages))
    whole = whole_states(tracker.schema, dialogue, given)
    starts = [None if is_own else state for state, is_own in zip(whole, own, strict=True)]
    return Conversation(messages, given_states=starts)
