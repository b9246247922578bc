"""JSON Lines, read one bounded line at a time."""

import functools
import json
from collections.abc import Iterator
from typing import IO, Any

import attrs

from turnstate import limits
from turnstate.data.dialogue import Dialogue
from turnstate.errors import TurnstateError, located


def parse_json_lines(stream: IO[str]) -> Iterator[tuple[int, Any]]:
    """(line number, value) for each line that is not blank."""
    for number, line in enumerate(iter(functools.partial(stream.readline, limits.LINE_CHARACTERS + 1), ""), 1):
        if len(line.rstrip("\n")) > limits.LINE_CHARACTERS:
            raise TurnstateError(f"line {number}: longer than the limit of {limits.LINE_CHARACTERS:,} characters")
        if line.strip():
            try:
                value = json.loads(line.rstrip())
            except json.JSONDecodeError as error:
                raise TurnstateError(f"line {number}, column {error.colno}: not JSON: {error.msg}") from None
            except (RecursionError, ValueError):
                raise TurnstateError(f"line {number}: JSON nested too deeply, or with too long a number") from None
            yield number, value


def parse_dialogue_lines(stream: IO[str], *, labelled: bool) -> Iterator[Dialogue]:
    """Dialogues in turnstate's own format. One without an id is named after its line."""
    for number, value in parse_json_lines(stream):
        with located(f"line {number}"):
            dialogue = Dialogue.from_dict(value, labelled=labelled)
        yield attrs.evolve(dialogue, id=dialogue.id or f"line-{number}", lines=(number,) * len(dialogue.messages))
