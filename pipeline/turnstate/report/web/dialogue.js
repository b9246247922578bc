// One dialogue, turn by turn: its messages, what changed, its errors and its state.

import { LETTERS, isComparison, report } from "./data.js";
import { badge, counted, make, numberHeading, percent, scrolling, soft, table, valueOrEmpty } from "./dom.js";
import { faultBox } from "./fault.js";
import { highlighted, markedSpans, quoted } from "./words.js";

const OPERATIONS = { set: "", add: "add ", remove: "remove ", exclude: "not ", min: "from ", max: "up to ", clear: "" };

const runBadge = (run) => isComparison && [badge(LETTERS[run]), " "];

function messageLine([message, role, text], number, spans) {
  const speaker = make("small", {}, role === "user" ? `User, turn ${number + 1}` : "Assistant");
  const words = highlighted(text, spans.filter((span) => span.message === message));
  return make("p", { class: `said ${role}` }, speaker, make("span", {}, words));
}

function editReasons({ source, confidence, evidence = {} }, dialogue) {
  const said = quoted(dialogue, evidence);
  const reasons = [
    source === "correction" && "the application's correction",
    confidence !== undefined && `${percent(confidence)} sure`,
    said && `from “${said.words}” in turn ${said.turn}`,
    evidence.slot && `from ${evidence.slot}`,
    evidence.row !== undefined && `from database row ${evidence.row}`,
  ];
  return reasons.filter(Boolean).join(", ");
}

/** What one run did in a turn. A file of predictions has no edits, so its changes of state stand in for them. */
function changeLines(turn, run, dialogue) {
  const { changed = [], wrong = [], rejections = [], conflicts = [], edits } = turn.runs[run];
  const line = (kind, ...children) => make("p", { class: kind }, runBadge(run), children);
  const editLine = (edit) => {
    const [tone, sign] = !turn.label ? ["", ""] : wrong.includes(edit.slot) ? ["bad", "✗ "] : ["good", "✓ "];
    const change = make("span", { class: tone }, `${sign}${edit.slot}: ${OPERATIONS[edit.op]}`, valueOrEmpty(edit.value));
    return line("edit", change, " ", make("small", {}, editReasons(edit, dialogue)));
  };
  return [
    (edits ?? changed.map(([slot, value]) => ({ slot, value, op: "set" }))).map(editLine),
    rejections.map(({ slot, value, reason }) => line("rejection bad", `${slot}: “${value}” was refused: ${reason}`)),
    conflicts.map((reason) => line("conflict bad", `Database: ${reason}`)),
  ];
}

function matchTable({ domain, count: matching, rows }, run) {
  const cells = rows.map((number) => new Map(report.rows[number]));
  const columns = [...new Set(cells.flatMap((row) => [...row.keys()]))];
  const title = `${domain || "Database"}: ${counted(matching, "matching row")}`;
  if (rows.length === 0) return make("p", { class: "soft" }, runBadge(run), title);
  const shown = table(columns, cells.map((row) => columns.map((column) => row.get(column))));
  return make("details", { class: "match" }, make("summary", {}, runBadge(run), title), scrolling(title, shown));
}

/** The label beside each run's state. All are maps from slots to texts. */
function stateTable(turn, label, states) {
  const slots = [...new Set([...(turn.label ? label.keys() : []), ...states.flatMap((state) => [...state.keys()])])];
  const predictedCell = (slot, run) => {
    const isWrong = turn.runs[run].wrong?.includes(slot);
    return make("td", { class: isWrong && "bad" }, isWrong && "✗ ", valueOrEmpty(states[run].get(slot)));
  };
  const row = (slot) => [
    slot,
    turn.label ? valueOrEmpty(label.get(slot)) : soft("no label"),
    ...states.map((_, run) => predictedCell(slot, run)),
  ];
  const finding = ({ wrong }, run) =>
    `${isComparison ? `${LETTERS[run]} is ` : ""}${wrong ? `wrong in ${wrong.join(", ")}` : "right"}`;
  const title = `State: ${turn.label ? turn.runs.map(finding).join("; ") : "no label"}`;
  const shown = table(["Slot", "Label", ...(isComparison ? LETTERS : ["Predicted"])], slots.sort().map(row));
  return make("details", { class: "state" }, make("summary", {}, title), scrolling("State", shown));
}

const OF_A_GATE = "the share of the previous state that is kept, in %";
const OF_CREDIBILITY = "the database graph's score for the slot's likeliest value, times 100";

/** A heat map of each of a run's gates and of its credibility, for the slots that the dialogue fills or gets wrong. */
function gateTables(dialogue, run) {
  const turns = dialogue.turns.map((turn) => turn.runs[run]);
  const used = new Set(turns.flatMap(({ edits = [], wrong = [] }) => [...edits.map((edit) => edit.slot), ...wrong]));
  const slots = [...report.runs[run].slots.entries()].filter(([, slot]) => used.has(slot));
  const headings = ["Turn", ...turns.map((_, number) => numberHeading(number + 1))];
  const heatCell = (share) => make("td", { class: "number", style: `--share: ${share}%` }, share);
  return Object.keys(turns[0]?.gates ?? {}).map((gate) => {
    const rows = slots.map(([place, slot]) => [slot, ...turns.map((turn) => heatCell(turn.gates[gate][place]))]);
    const title = make("h3", {}, runBadge(run), gate, " ", soft(gate === "credibility" ? OF_CREDIBILITY : OF_A_GATE));
    return make("div", { class: "gates" }, title, scrolling(gate, table(headings, rows)));
  });
}

function applyChanges(state, changes) {
  for (const [slot, text] of changes ?? []) {
    if (text === null) state.delete(slot);
    else state.set(slot, text);
  }
}

/** The dialogue's turns and gates. `current` is the error that is open, if any. */
export function dialogueParts(dialogue, current) {
  const spans = markedSpans(dialogue);
  const [label, states] = [new Map(), report.runs.map(() => new Map())];
  const turns = dialogue.turns.map((turn, number) => {
    applyChanges(label, turn.label);
    states.forEach((state, run) => applyChanges(state, turn.runs[run].changed));
    const finding = !turn.label ? "unlabelled" : turn.runs.some((run) => run.wrong) ? "wrong" : "right";
    return make(
      "article",
      { class: `turn ${finding}` },
      turn.said.map((said) => messageLine(said, number, spans)),
      turn.runs.map((_, run) => changeLines(turn, run, dialogue)),
      dialogue.faults.filter((fault) => fault.turn === number).map((fault) => faultBox(fault, fault === current)),
      turn.runs.map(({ matches = [] }, run) => matches.map((match) => matchTable(match, run))),
      stateTable(turn, label, states),
    );
  });
  return [turns, report.runs.map((_, run) => gateTables(dialogue, run))];
}
