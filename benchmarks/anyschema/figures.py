"""Score a model on schemas that it never saw: `python -m anyschema.figures MODEL [dev|test] [PART...]`.

Every figure comes from the whole tracker, on its own previous states. The test split is for final figures alone.
"""

import json
import random
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import attrs

import turnstate
from anyschema import guided
from anyschema.episodes import turns_of
from anyschema.labelled import dialogues_of, schema_of
from anyschema.mixture import written
from anyschema.reading import descriptions
from checks.confidence import calibration, judged
from harness import sets
from turnstate import Dialogue, Schema, Session, Tracker
from turnstate.kit import squash
from turnstate.research import FrameRules, Protocol, score_pairs
from turnstate_augment.written.business import Conversation

_DEV_DIALOGUES = 300
"""Of Schema-Guided Dialogue's dev split. The test split is scored whole."""

_PROTOCOL = Protocol(respell=lambda _, value: re.sub("(?i)^the ", "", value))
"""`strict`, but for a leading "the", which the written corpus's labels leave out and Schema-Guided's keep."""

Figures = dict[str, Any]


def businesses(tracker: Tracker, split: str) -> Figures:
    """The written corpus: whole states, intents, each kind of talk, and the edits' confidence."""
    results: dict[str, list[bool]] = defaultdict(list)
    edits: list[tuple[float, bool]] = []
    for business in written(split):
        tracked = list(tracker.with_schema(schema_of(business)).track(dialogues_of(business)))
        edits += judged(tracked, _PROTOCOL)
        for conversation, (dialogue, session) in zip(business.conversations, tracked, strict=True):
            for name, is_right in _turn_results(conversation, dialogue, session):
                results[name].append(is_right)
    shares = {name: round(100 * fmean(each), 1) for name, each in sorted(results.items())}
    return {"turns": len(results["joint"]), **shares, "confidence": calibration(edits)}


def _turn_results(conversation: Conversation, dialogue: Dialogue, session: Session) -> Iterator[tuple[str, bool]]:
    """`turn` and each kind of talk forgive a slot that was wrong already, unless the message was about it."""
    wrong_before: set[str] = set()
    intent = None
    for (_, line), turn, label in zip(turns_of(conversation), session.turns, dialogue.labels, strict=True):
        wrong = _PROTOCOL.compare(turn.state, label or {}).wrong()
        forgiven = wrong_before - {squash(change.slot) for change in line.changes}
        intent = intent if line.intent is None else line.intent or None
        yield "joint", not wrong
        yield from ((name, wrong <= forgiven) for name in ("turn", *(f"talk.{kind}" for kind in line.kinds)))
        if intent:
            yield "intent", turn.intent == intent
        wrong_before = wrong


def services(tracker: Tracker, split: str) -> Figures:
    """Schema-Guided Dialogue, by its official rules."""
    schema, dialogues = _guided_split(split)
    return _frame_scores(tracker, schema, schema, dialogues)


def rewordings(tracker: Tracker, split: str) -> Figures:
    """The same under each of SGD-X's five wordings of the schema, and with its slots in reverse order."""
    schema, dialogues = _guided_split(split)
    variants = {f"v{n}": _reworded(schema, each) for n, each in enumerate(guided.wordings(_data(), split), 1)}
    figures = {name: _frame_scores(tracker, schema, variant, dialogues) for name, variant in variants.items()}
    backwards = Schema(schema.slots[::-1], schema.intents)
    return figures | {"reversed": _frame_scores(tracker, backwards, backwards, dialogues)}


def multiwoz(tracker: Tracker, split: str) -> Figures:
    """MultiWOZ under `strict`, with all 30 slots at once."""
    names = ("2.4", "2.1") if split == "test" else ("2.4-dev-sample",)
    return {name: round(turnstate.evaluate(tracker, sets.read(name)).jga, 1) for name in names}


def _data() -> Path:
    return sets.locate("sgd").parent


def _guided_split(split: str) -> tuple[Schema, list[Dialogue]]:
    dialogues = list(turnstate.read_dialogues(sets.locate("sgd/all"), split))
    sample = dialogues if split == "test" else random.Random(0).sample(dialogues, _DEV_DIALOGUES)
    schema = turnstate.read_schema(sets.locate(f"sgd/all/{split}/schema.json"))
    return schema, sorted(sample, key=lambda dialogue: sorted(dialogue.services))


def _reworded(schema: Schema, wording: guided.Wording) -> Schema:
    names, descriptions = wording.names, wording.descriptions
    slots = [attrs.evolve(slot, id=names[slot.id], description=descriptions[slot.id]) for slot in schema]
    intents = [
        attrs.evolve(
            intent,
            name=names[intent.name],
            description=descriptions[intent.name],
            slots=tuple(names[slot] for slot in intent.slots),
            required=tuple(names[slot] for slot in intent.required),
        )
        for intent in schema.intents
    ]
    return Schema(slots, intents)


def _frame_scores(tracker: Tracker, schema: Schema, shown: Schema, dialogues: Sequence[Dialogue]) -> Figures:
    """The model is given `shown`, which has the labelled schema's slots in their order, perhaps under other names."""
    labelled = {theirs.id: ours.id for theirs, ours in zip(shown, schema, strict=True)}
    pairs = [
        (dialogue, [{labelled[slot]: value for slot, value in turn.state.items()} for turn in session.turns])
        for dialogue, session in tracker.with_schema(shown).track(dialogues)
    ]
    rules = FrameRules(schema, seen=frozenset(guided.services(_data(), "train")))
    metrics = score_pairs(pairs, Protocol("sgd", frames=rules)).metrics
    return {"dialogues": len(pairs), **{name: round(metrics[name], 1) for name in ("jga", "jga_seen", "jga_unseen")}}


PARTS: dict[str, Callable[[Tracker, str], Figures]] = {
    part.__name__: part for part in (businesses, descriptions, services, rewordings, multiwoz)
}


def main(model: str, split: str = "dev", *parts: str) -> None:
    tracker = turnstate.load(model)
    for name in parts or PARTS:
        print(json.dumps({name: PARTS[name](tracker, split)}), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
