"""Reading the states that `track --json` printed."""

from pathlib import Path
from typing import Any

from turnstate.data.dialogue import State
from turnstate.data.files import File
from turnstate.data.lines import parse_json_lines
from turnstate.data.message import scalar_text
from turnstate.errors import TurnstateError, located
from turnstate.scoring.score import dialogue_key


def read_predictions(path: Path) -> dict[str, list[State]]:
    """Each dialogue's states, by id."""
    predictions: dict[str, list[State]] = {}
    with File(path).open() as text:
        for line, record in parse_json_lines(text):
            with located(f"line {line}"):
                if not isinstance(record, dict) or "id" not in record or not isinstance(record.get("turns"), list):
                    raise TurnstateError("expected an object with an 'id' and a list of 'turns'")
                name = dialogue_key(scalar_text(record["id"], "'id'"))
                if name in predictions:
                    raise TurnstateError(f"dialogue {record['id']} is predicted twice")
                predictions[name] = [_state(turn, n) for n, turn in enumerate(record["turns"], 1)]
    return predictions


def _state(turn: Any, number: int) -> State:
    with located(f"turn {number}"):
        if not isinstance(turn, dict) or not isinstance(turn.get("state"), dict):
            raise TurnstateError("expected an object with a 'state' of slots and values")
        return {slot: scalar_text(v, f"the value of {slot!r}") for slot, v in turn["state"].items() if v is not None}
