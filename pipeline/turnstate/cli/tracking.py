"""`turnstate demo`, `chat` and `track`."""

import io
import itertools
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from typer import Argument

import turnstate
from turnstate.cli import options
from turnstate.cli.tables import dialogue_table, findings_text, state_text
from turnstate.cli.terminal import complain, console
from turnstate.data.dialogue import Dialogue
from turnstate.data.lines import parse_dialogue_lines
from turnstate.errors import TurnstateError, located
from turnstate.tracking.session import Session

_DEMO = Path(__file__).with_name("demo")

_CHAT_HELP = (
    "Type what the user says. For the other side, begin a line with 'assistant:' or 'a:'.\n"
    "/undo takes back a message, /reset starts again and /quit leaves."
)


def demo() -> None:
    """Watch the shipped model follow a conversation."""
    track(str(_DEMO / "conversation.jsonl"), database=_DEMO / "database")
    console().print("Try your own with `turnstate chat`.")


def track(
    file: Annotated[str, Argument(help="Dialogues in any known format, or - for JSON Lines on standard input.")],
    model: options.Model = None,
    database: options.Database = None,
    split: options.Split = "test",
    device: options.Device = "cpu",
    as_json: options.Json = False,
) -> None:
    """Track dialogues, and print each turn's state and changes."""
    dialogues = _standard_input() if file == "-" else turnstate.read_dialogues(file, split, labelled=False)
    first = next(dialogues, None)  # bad input is refused before the model loads
    if first is None:
        raise TurnstateError(f"{'standard input' if file == '-' else file}: holds no dialogue")
    tracker = turnstate.load(model, database=database, device=device)
    screen = console()
    # A program at the other end of a pipe may wait for each answer before it sends the next dialogue.
    for dialogue, session in tracker.track(itertools.chain([first], dialogues), batch=1 if file == "-" else 32):
        if as_json:
            print(json.dumps({"id": dialogue.id, "turns": [turn.to_dict() for turn in session.turns]}), flush=True)
        else:
            screen.print(dialogue_table(dialogue.id, session, tracker.schema))


def _standard_input() -> Iterator[Dialogue]:
    with located("standard input"):
        try:
            yield from parse_dialogue_lines(io.TextIOWrapper(sys.stdin.buffer, "utf-8-sig"), labelled=False)
        except UnicodeDecodeError:
            raise TurnstateError("not UTF-8 text") from None


def chat(model: options.Model = None, database: options.Database = None, device: options.Device = "cpu") -> None:
    """Type both sides of a conversation, and see the state after each user message."""
    tracker = turnstate.load(model, database=database, device=device)
    screen = console()
    screen.print(_CHAT_HELP)
    history = [tracker.start()]
    for line in _typed_lines():
        command = line.lower()
        if command in ("/quit", "/exit"):
            break
        if command in ("/undo", "/reset"):
            history = history[: max(1, len(history) - 1) if command == "/undo" else 1]
            screen.print(state_text(history[-1].state, ()))
        elif command.startswith("/"):
            screen.print(_CHAT_HELP)
        elif session := _say(tracker, history[-1], line):
            history.append(session)
            if session.messages[-1].role == "user":
                screen.print(state_text(session.state, session.edits))
                if notes := findings_text(session.findings, tracker.schema):
                    screen.print(notes)


def _say(tracker: "turnstate.Tracker", session: Session, line: str) -> Session | None:
    """The session with one more message, or None if the message is refused. The conversation goes on."""
    prefix, colon, text = line.partition(":")
    roles = {"a": "assistant", "assistant": "assistant", "bot": "assistant", "u": "user", "user": "user"}
    role = roles.get(prefix.strip().lower()) if colon else None
    try:
        return tracker.step(session, messages=[{"role": role or "user", "content": text.strip() if role else line}])
    except TurnstateError as error:
        complain(f"error: {error}")
        return None


def _typed_lines() -> Iterator[str]:
    try:
        while True:
            if line := input("> " if sys.stdin.isatty() else "").strip():
                yield line
    except EOFError:
        return
