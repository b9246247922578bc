"""`turnstate data label`."""

import json
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import attrs
from typer import Argument, Option

import turnstate
from turnstate.cli import options
from turnstate.cli.terminal import complain, console, plain
from turnstate.data.dialogue import Dialogue
from turnstate.data.schema import Schema
from turnstate.data.sheets import SHEET_SUFFIXES
from turnstate.data.transcripts import write_dialogue_sheet
from turnstate.errors import TurnstateError, located
from turnstate.labels import drafts
from turnstate.labels.calls import schema_of_calls, tool_calls
from turnstate.labels.checks import count_turns

_SUFFIXES = (*SHEET_SUFFIXES, ".jsonl")


def label(
    log: Annotated[Path, Argument(help="Dialogues in any known format.")],
    out: Annotated[Path, Option(metavar="FILE", help="The sheet to write: .xlsx, .csv or .tsv; or .jsonl.")],
    schema: Annotated[Path | None, Option(metavar="FILE", help="Default: the calls' or the model's slots.")] = None,
    model: Annotated[str | None, Option(metavar="DIR", help="Draft with a model, or `default`, not calls.")] = None,
    database: options.Database = None,
    split: options.Split = "train",
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the file if it exists.")] = False,
) -> None:
    """Draft states for a log, from its tool calls or with a model, into a sheet to correct."""
    _check_destination(out, log, overwrite=overwrite)
    dialogues = [dialogue for dialogue in turnstate.read_dialogues(log, split) if dialogue.turns]
    if not dialogues:
        raise TurnstateError(f"{log}: holds no dialogue with a user message")
    slots = turnstate.read_schema(schema) if schema else None
    if model is None and any(any(tool_calls(message)) for dialogue in dialogues for message in dialogue.messages):
        with located(log):
            slots = slots or schema_of_calls(dialogues)
        drafted, source = _from_calls(dialogues, slots), "from tool calls"
    else:
        tracker = turnstate.load(model, database=database)
        slots = slots or tracker.schema
        drafted, source = _from_model(dialogues, slots, tracker), f"with {model or 'the shipped model'}"
    _write(out, sorted(_with_unique_ids(drafted), key=drafts.certainty), slots)
    counts = count_turns(drafted)
    lines = [f"Drafted {counts['model_labelled']:,} of {counts['turns']:,} turns {source}, marked model-labelled."]
    if left := counts["turns"] - counts["labelled"]:
        lines.append(f"Turns left unlabelled, in dialogues without a usable tool call: {left:,}.")
    lines.append(f"Correct {out}, which has the least certain dialogues first, then pass it to `turnstate train`.")
    console().print(plain("\n".join(lines)), soft_wrap=True)


def _check_destination(out: Path, log: Path, *, overwrite: bool) -> None:
    if out.suffix.lower() not in _SUFFIXES:
        raise TurnstateError(f"{out}: the name must end in one of {', '.join(_SUFFIXES)}")
    if not out.parent.is_dir():
        raise TurnstateError(f"{out.parent}: no such folder")
    if out.resolve() == log.resolve():
        raise TurnstateError(f"{out} is the log itself; write the drafts to another file")
    if out.exists() and not overwrite:
        raise TurnstateError(f"{out} exists and may hold corrections; pass --overwrite to replace it")


def _from_calls(dialogues: Sequence[Dialogue], schema: Schema) -> list[Dialogue]:
    places: dict[str, list[str]] = {}

    def warn(place: str, problem: str) -> None:
        places.setdefault(problem, []).append(place)

    drafted = [drafts.with_drafts(dialogue, drafts.from_calls(dialogue, schema, warn)) for dialogue in dialogues]
    for problem, (first, *others) in places.items():
        complain(f"warning: {first}: left out: {problem}" + (f" (and {len(others):,} more like it)" if others else ""))
    return drafted


def _from_model(dialogues: Sequence[Dialogue], schema: Schema, tracker: "turnstate.Tracker") -> list[Dialogue]:
    if not any(slot.id in tracker.schema for slot in schema):
        raise TurnstateError(
            f"the model tracks no slot of the schema, such as {schema.slots[0].id!r}; label some dialogues, "
            "run `turnstate train adapt` on them, and pass the result as --model"
        )
    return [
        drafts.with_drafts(each, drafts.from_session(session, schema)) for each, session in tracker.track(dialogues)
    ]


def _with_unique_ids(dialogues: Sequence[Dialogue]) -> list[Dialogue]:
    """In a sheet, dialogues that share an id would become one."""
    named: dict[str, Dialogue] = {}
    for n, dialogue in enumerate(dialogues, 1):
        name = dialogue.id
        while name in named:
            name += f" ({n})"
        named[name] = attrs.evolve(dialogue, id=name)
    return list(named.values())


def _write(out: Path, dialogues: Sequence[Dialogue], schema: Schema) -> None:
    """The file appears whole or not at all."""
    labelled = [slot for dialogue in dialogues for label in dialogue.labels for slot in label or ()]
    slots = list(dict.fromkeys([*(slot.id for slot in schema), *labelled]))
    try:
        with tempfile.TemporaryDirectory(dir=out.parent, prefix=".") as folder:
            draft = Path(folder, out.name)
            if out.suffix.lower() == ".jsonl":
                draft.write_text("".join(json.dumps(dialogue.to_dict()) + "\n" for dialogue in dialogues))
            else:
                write_dialogue_sheet(draft, dialogues, slots)
            draft.replace(out)
    except OSError as error:
        raise TurnstateError(f"{out}: {error.strerror}") from None
