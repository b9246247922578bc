"""States and their changes, laid out for people."""

from collections.abc import Mapping, Sequence

from rich import box
from rich.table import Table
from rich.text import Text

from turnstate.data.database import Findings, Match
from turnstate.data.dialogue import split_turns
from turnstate.data.edits import Edit, Rejection
from turnstate.data.schema import Schema
from turnstate.data.state import DialogueState
from turnstate.support.terminal import plain
from turnstate.tracking.session import Session, TrackedTurn


def state_text(state: DialogueState, edits: Sequence[Edit]) -> Text:
    """One slot a line, then the intent and what to ask. `+` marks a changed slot, and `-` a cleared one."""
    changed = {edit.slot for edit in edits}
    lines = []
    for slot in sorted(state.wishes.keys() | changed):
        if slot not in state.wishes:
            lines.append(Text(plain(f"- {slot}"), "bold red"))
        else:
            mark, style = ("+", "bold green") if slot in changed else (" ", "dim")
            lines.append(Text(plain(f"{mark} {slot}: {_wish_text(state, slot)}"), style))
    lines = lines or [Text("  (empty)", "dim")]
    if state.intent:
        lines.append(Text(plain(f"> intent: {state.intent}"), "magenta"))
    for slot, values in state.open_choices.items():
        lines.append(Text(plain(f"? {slot}: {' or '.join(values)}"), "yellow"))
    if state.missing:
        lines.append(Text(plain(f"? missing: {', '.join(state.missing)}"), "yellow"))
    return Text("\n").join(lines)


def _wish_text(state: DialogueState, slot: str) -> str:
    """A slot's wish, with the day that each date names or the reason why it names none."""

    def with_day(value: str) -> str:
        day = state.day(slot, value)
        return f"{value} ({day})" if day and day != value else value

    text = state.wish(slot).respelt(with_day).description
    return f"{text} (no date: {state.unresolved[slot]})" if slot in state.unresolved else text


def rejections_text(rejections: Sequence[Rejection]) -> Text:
    lines = [f'x {rejection.slot}: "{rejection.value}" is {rejection.reason}' for rejection in rejections]
    return Text("\n").join(Text(plain(line), "bold red") for line in lines)


def turn_text(turn: TrackedTurn | Session, findings: Findings, schema: Schema) -> Text:
    """The state, the values that were rejected, what the database says, and any warnings."""
    parts = [state_text(turn.whole, turn.edits), rejections_text(turn.rejections), findings_text(findings, schema)]
    parts += [Text(plain(f"warning: {warning}"), "bold yellow") for warning in turn.warnings]
    return Text("\n").join(filter(None, parts))


def gates_text(gates: Mapping[str, Mapping[str, float]], state: DialogueState) -> Text:
    """A line for each gate and for credibility, with the number of each slot in the state."""
    slots = sorted(state.wishes)
    lines = [
        f"~ {name}: " + ", ".join(f"{slot} {by_slot[slot]:.2f}" for slot in slots) for name, by_slot in gates.items()
    ]
    return Text("\n").join(Text(plain(line), "blue") for line in lines if slots)


def findings_text(findings: Findings, schema: Schema) -> Text:
    lines = [Text(plain(_matching(match, schema)), "cyan") for match in findings.matches]
    lines += [Text(plain(f"! {conflict.reason}"), "bold yellow") for conflict in findings.conflicts]
    return Text("\n").join(lines)


def _matching(match: Match, schema: Schema) -> str:
    line = f"= {match.domain}: {match.count} {'row matches' if match.count == 1 else 'rows match'}"
    key = next((slot for slot in schema if slot.domain == match.domain and slot.identifies), None)
    names = [str(row[column]) for row in match.rows[:3] if key and (column := key.column_in(row))]
    return f"{line} ({', '.join(names)}{', ...' if match.count > len(names) else ''})" if names else line


def dialogue_table(name: str, session: Session, schema: Schema) -> Table:
    """A row for each turn. What the database says is shown for the domains that the turn changed."""
    table = Table(title=Text(plain(name)), box=box.SIMPLE_HEAD, show_lines=False, leading=1, pad_edge=False)
    table.add_column("Conversation", ratio=1, overflow="fold")
    table.add_column("State  (+ set, - cleared, x rejected)", ratio=1, overflow="fold")
    for turn, tracked in zip(split_turns(session.messages), session.turns, strict=True):
        said = [
            Text(plain(f"{utterance.role.capitalize()}: {utterance.text}"), "" if utterance.role == "user" else "dim")
            for utterance in turn.utterances
        ]
        domains = {schema[edit.slot].domain for edit in tracked.edits if edit.slot in schema}
        changed = Findings(
            tuple(match for match in tracked.findings.matches if match.domain in domains),
            tuple(conflict for conflict in tracked.findings.conflicts if schema[conflict.slots[0]].domain in domains),
        )
        table.add_row(Text("\n").join(said), turn_text(tracked, changed, schema))
    return table
