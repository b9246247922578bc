"""`turnstate evaluate` and `score`."""

import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import attrs
from typer import Argument, Option

import turnstate
from turnstate.cli import options
from turnstate.cli.terminal import console, plain
from turnstate.scoring.predictions import read_predictions
from turnstate.scoring.score import Score, check_protocol, score_pairs

_WORST_SLOTS = 5


class Previous(StrEnum):
    OWN = "own"
    GOLD = "gold"


def evaluate(
    data: options.Data,
    split: options.Split = "test",
    model: options.Model = None,
    database: options.Database = None,
    protocol: options.Protocol = "strict",
    previous: Annotated[Previous, Option(help="The states that each turn builds on.")] = Previous.OWN,
    device: options.Device = "cpu",
    as_json: options.Json = False,
) -> None:
    """Track labelled dialogues, and score the states."""
    check_protocol(protocol)
    dialogues = list(turnstate.read_dialogues(data, split))

    from rich.progress import track

    from turnstate.scoring.evaluation import check_slots, predict

    tracker = turnstate.load(model, database=database, device=device)
    check_slots(tracker.schema, dialogues, data)
    errors = console(stderr=True)
    predicted = predict(tracker, dialogues, gold_previous=previous is Previous.GOLD)
    shown = track(predicted, "Tracking", len(dialogues), console=errors, transient=True, disable=not errors.is_terminal)
    conditions = {"data": str(data), "model": model or "default", "previous": previous.value}
    _report(score_pairs(shown, protocol), conditions, as_json=as_json)


def score(
    predictions: Annotated[Path, Argument(help="States as `track --json` prints them.")],
    data: options.Data,
    split: options.Split = "test",
    protocol: options.Protocol = "strict",
    as_json: options.Json = False,
) -> None:
    """Score predicted states against labelled dialogues."""
    result = turnstate.score(read_predictions(predictions), turnstate.read_dialogues(data, split), protocol)
    _report(result, {"data": str(data)}, as_json=as_json)


def _report(result: Score, conditions: dict[str, Any], *, as_json: bool) -> None:
    if as_json:
        print(json.dumps({**attrs.asdict(result), **conditions}))
        return
    worst = list(result.slot_errors.items())[:_WORST_SLOTS]
    rows = {
        "Joint goal accuracy": f"{result.jga:.2f}%",
        "Turns": f"{result.turns:,} in {result.dialogues:,} dialogues",
        "Protocol": result.protocol,
        "Previous states": conditions.get("previous"),
        "Model": conditions.get("model"),
        "Data": conditions["data"],
        "Most often wrong": ", ".join(f"{slot} ({turns:,})" for slot, turns in worst),
    }
    console().print(plain("\n".join(f"{name:<21}{value}" for name, value in rows.items() if value)), soft_wrap=True)
