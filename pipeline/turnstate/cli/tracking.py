"""`turnstate demo`, `chat` and `track`."""

import itertools
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import turnstate
from turnstate.cli import llm_flags, options
from turnstate.cli.bulk import track_entries
from turnstate.cli.schema_argument import named_schema
from turnstate.cli.tables import dialogue_table, gates_text, state_text, turn_text
from turnstate.data.language_model import LanguageModel
from turnstate.data.message import SPEAKERS
from turnstate.errors import TurnstateError
from turnstate.io.streaming import Entry, read_entries
from turnstate.io.vocabulary import role_of
from turnstate.support.processes import Processes
from turnstate.support.terminal import complain, console
from turnstate.tracking.session import Session

_DEMO = Path(__file__).with_name("demo")

_CHAT_HELP = (
    "Type what the user says. For the other side, begin a line with 'assistant:' or 'a:'.\n"
    "/undo takes back a message, /reset starts again and /quit leaves."
)


def demo() -> None:
    """Watch the shipped model follow a conversation."""
    track(str(_DEMO / "conversation.jsonl"), database=str(_DEMO / "database"))
    console().print("Try your own with `turnstate chat`.")


def track(
    file: Annotated[str, Argument(help="Dialogues in any known format, or - for JSON Lines on standard input.")],
    model: options.ModelOrRecipe = None,
    schema: options.Schema = None,
    database: options.Database = None,
    split: options.Split = "test",
    device: options.Device = "cpu",
    batch: Annotated[
        int | None, Option(min=1, metavar="N", help="Dialogues tracked together. Default: 32, but 1 for -.")
    ] = None,
    keep_going: Annotated[bool, Option("--keep-going", help="Report a bad line and go on with the next.")] = False,
    as_json: options.Json = False,
    llm: llm_flags.Url = None,
    llm_model: llm_flags.Name = None,
    llm_threshold: llm_flags.Threshold = None,
    llm_timeout: llm_flags.Timeout = None,
    llm_set: llm_flags.Parameters = None,
) -> None:
    """Track dialogues, and print each turn's state and changes."""
    language_model = llm_flags.named_llm(llm, llm_model, llm_threshold, llm_timeout, llm_set)
    # A program at the other end of a pipe may wait for each answer before it sends the next dialogue.
    batch = batch or (1 if file == "-" else 32)
    tracked, faults, last_fault = 0, 0, None
    with Processes(device) as processes:
        try:
            entries = _open_entries(file, split, keep_going) if processes.is_main else iter(())
        except TurnstateError as error:
            if processes.count == 1:
                raise
            entries, keep_going = iter([(file, error)]), False  # the other processes wait to be told to stop
        tracker = _load(model, schema, database, processes.device, language_model)
        for outcome in track_entries(tracker, entries, processes, batch=batch, keep_going=keep_going):
            if isinstance(outcome, TurnstateError):
                faults, last_fault = faults + 1, outcome
                if keep_going:
                    complain(f"error: {outcome}")
                continue
            tracked += 1
            name, session = outcome
            if as_json:
                print(json.dumps({"id": name, "turns": [turn.to_dict() for turn in session.turns]}), flush=True)
            else:
                console().print(dialogue_table(name, session, tracker.schema))
    if last_fault:
        raise TurnstateError(f"{tracked:,} tracked, {faults:,} not read") if keep_going else last_fault


def _load(
    model: str | None, schema: str | None, database: str | None, device: str, llm: LanguageModel | None
) -> "turnstate.Tracker":
    """Load a tracker. The files are read first, so that a bad one is refused without waiting for torch."""
    slots = named_schema(schema)
    tables = turnstate.read_database(database) if database else None

    from turnstate.api.opening import open_tracker

    return open_tracker(model, schema=slots, database=tables, device=device, llm=llm)


def _open_entries(file: str, split: str, keep_going: bool) -> Iterator[Entry]:
    """The file's entries. Input of which nothing will be tracked is refused here, before the model loads."""
    entries = read_entries(file, split)
    first = list(itertools.islice(entries, 1))
    if not first:
        raise TurnstateError(f"{'standard input' if file == '-' else file}: holds no dialogue")
    place, item = first[0]
    if isinstance(item, TurnstateError) and (place == file or not keep_going):
        raise item
    return itertools.chain(first, entries)


def chat(
    model: options.ModelOrRecipe = None,
    schema: options.Schema = None,
    database: options.Database = None,
    device: options.Device = "cpu",
    llm: llm_flags.Url = None,
    llm_model: llm_flags.Name = None,
    llm_threshold: llm_flags.Threshold = None,
    llm_timeout: llm_flags.Timeout = None,
    llm_set: llm_flags.Parameters = None,
) -> None:
    """Type both sides of a conversation, and see the state after each user message."""
    language_model = llm_flags.named_llm(llm, llm_model, llm_threshold, llm_timeout, llm_set)
    tracker = _load(model, schema, database, device, language_model)

    from turnstate.report.watching import Pass, model_steps

    screen = console()
    screen.print(_CHAT_HELP)
    history = [tracker.start()]
    for line in _typed_lines():
        command = line.lower()
        if command in ("/quit", "/exit"):
            break
        if command in ("/undo", "/reset"):
            history = history[: max(1, len(history) - 1) if command == "/undo" else 1]
            screen.print(state_text(history[-1].whole, ()))
        elif command.startswith("/"):
            screen.print(_CHAT_HELP)
        else:
            with model_steps(tracker) as steps:
                session = _say(tracker, history[-1], line)
            if session is None:
                continue
            history.append(session)
            if session.messages[-1].role == "user":
                screen.print(turn_text(session, session.findings, tracker.schema))
            if steps and (gates := gates_text(Pass(*steps[-1], row=0).gates(), session.whole)):
                screen.print(gates)


def _say(tracker: "turnstate.Tracker", session: Session, line: str) -> Session | None:
    """The session with one more message, or None if the message is refused. The conversation goes on."""
    prefix, colon, text = line.partition(":")
    named = {"a": "assistant", "u": "user"}.get(prefix.strip().lower()) or role_of(prefix)
    role = named if colon and named in SPEAKERS else None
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
