"""What a measured recipe leaves: `result.json`, and its predicted states."""

import gzip
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import attrs

import sets
import stored
from turnstate import Dialogue
from turnstate.kit import State, read_document
from turnstate.scoring.protocols import PROTOCOLS, Protocol
from turnstate.scoring.score import Pair, score_pairs

KEPT_PREDICTIONS = ("2.1", "2.4")

Result = dict[str, Any]


def read(name: str) -> Result:
    """Empty for a recipe that has not been measured."""
    path = stored.RESULTS / name / "result.json"
    return read_document(path) if path.exists() else {}


def write(name: str, result: Result) -> None:
    stored.replace(stored.RESULTS / name / "result.json", (json.dumps(result, indent=1) + "\n").encode())


def predictions_path(name: str, version: str) -> Path:
    return stored.RESULTS / name / f"{version}.jsonl.gz"


def write_predictions(name: str, version: str, pairs: Sequence[Pair]) -> None:
    lines = [json.dumps({"id": d.id, "turns": [{"state": state} for state in states]}) + "\n" for d, states in pairs]
    stored.replace(predictions_path(name, version), gzip.compress("".join(lines).encode(), mtime=0))


def scores(pairs: Sequence[Pair]) -> Result:
    """Every metric under `strict`, and joint goal accuracy under the other protocols and on the last turns."""
    strict = score_pairs(pairs)
    protocols = [Protocol(name, sets.ontology() if name == "in-ontology" else None) for name in PROTOCOLS[1:]]
    others = {protocol.name: score_pairs(pairs, protocol) for protocol in protocols}
    return {
        "strict": {**strict.to_dict(), **{name: round(value, 4) for name, value in strict.metrics.items()}},
        **{name: {"jga": round(s.jga, 4), "intervals": {"jga": s.intervals["jga"]}} for name, s in others.items()},
        "jga_by_turns_before_last": [round(_before_last(pairs, back), 2) for back in range(4)],
    }


def _before_last(pairs: Sequence[Pair], back: int) -> float:
    """Dialogues too short to have that turn are skipped."""

    def only(dialogue: Dialogue, states: Sequence[State]) -> Pair:
        return attrs.evolve(dialogue, labels=(dialogue.labels[-1 - back],)), [states[-1 - back]]

    return score_pairs(only(*pair) for pair in pairs if len(pair[1]) > back).jga
