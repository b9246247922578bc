"""What 20 labelled dialogues and three minutes do for a model: `python -m anyschema.adapting MODEL [dev|test]`.

The services are those of Schema-Guided Dialogue that its training split lacks. Each schema also has the slots of the
next such service, which the labels never fill. Further arguments change the recipe, as `--set` does.
"""

import json
import random
import sys
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import attrs

import turnstate
from anyschema import guided
from anyschema.publish import RECIPE
from harness import sets
from turnstate import Dialogue, Schema, Tracker
from turnstate.research import FrameRules, Protocol, score_pairs

_LABELLED = 20
_LEAST_SCORED, _MOST_SCORED = 20, 60
_SERVICES = 3


def unseen_services(split: str) -> dict[str, list[Dialogue]]:
    """The first few, by name, that have enough dialogues with no other service. The dialogues are shuffled."""
    seen = guided.services(sets.locate("sgd").parent, "train")
    by_service = defaultdict(list)
    for dialogue in turnstate.read_dialogues(sets.locate("sgd/all"), split):
        if len(dialogue.services) == 1 and dialogue.services[0] not in seen:
            by_service[dialogue.services[0]].append(dialogue)
    large = sorted(name for name, dialogues in by_service.items() if len(dialogues) >= _LABELLED + _LEAST_SCORED)
    return {name: random.Random(0).sample(by_service[name], len(by_service[name])) for name in large[:_SERVICES]}


def _adapted(model: str, schema: Schema, dialogues: Sequence[Dialogue], settings: Sequence[str]) -> Tracker:
    with tempfile.TemporaryDirectory() as scratch:
        data = Path(scratch) / "train.jsonl"
        records = (attrs.evolve(dialogue, services=()).to_dict() for dialogue in dialogues)
        data.write_text("".join(json.dumps(record) + "\n" for record in records), "utf-8")
        out = Path(scratch) / "model"
        return turnstate.load(turnstate.train(RECIPE, data=data, schema=schema, from_=model, out=out, set=settings))


def _score(tracker: Tracker, dialogues: Sequence[Dialogue]) -> float:
    """Joint goal accuracy by the corpus's official rules."""
    pairs = [(dialogue, [turn.state for turn in session.turns]) for dialogue, session in tracker.track(dialogues)]
    return round(score_pairs(pairs, Protocol("sgd", frames=FrameRules(tracker.schema))).jga, 1)


def main(model: str, split: str = "dev", *settings: str) -> None:
    whole = turnstate.read_schema(sets.locate(f"sgd/all/{split}/schema.json"))
    services, start = unseen_services(split), turnstate.load(model)
    names = list(services)
    for name, other in zip(names, [*names[1:], names[0]], strict=True):
        schema = whole.within({name, other})
        trackers = start.with_schema(schema), _adapted(model, schema, services[name][:_LABELLED], settings)
        for scored in (name, other):
            dialogues = services[scored][_LABELLED : _LABELLED + _MOST_SCORED]
            before, after = (_score(tracker, dialogues) for tracker in trackers)
            print(json.dumps({"labelled": name, "scored": scored, "before": before, "after": after}), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
