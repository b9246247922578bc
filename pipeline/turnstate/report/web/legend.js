// The legend: every term of this report in plain words.

import { COLUMNS } from "./columns.js";
import { hasModel, isComparison, report } from "./data.js";
import { make } from "./dom.js";
import { BASICS, ENDINGS, KEYS, KINDS, METRICS, OUTSIDE_THE_MODEL, PROTOCOLS, STAGES, VALUES } from "./terms.js";

function legendCard(title, terms) {
  const entry = ([term, meaning]) => [make("dt", {}, term), make("dd", {}, meaning)];
  return make("section", { class: "card" }, make("h2", {}, title), make("dl", {}, terms.filter(Boolean).map(entry)));
}

const comparisonTerms = () => [
  ["A", report.runs[0].name],
  ["B", report.runs[1].name],
  ["Only A wrong", "The turns in which A has a slot wrong and B has it right. Each slot counts by itself."],
  ["A minus B", "How far A is ahead. If its interval reaches across 0, these dialogues do not show which is better."],
];

function stageTerms() {
  const components = report.runs.flatMap((run) => run.stages).filter(([stage]) => stage in STAGES);
  const meanings = new Map(components.map(([stage, component]) => [component, STAGES[stage]]));
  return [...meanings, ...Object.entries(OUTSIDE_THE_MODEL)];
}

const dialogueTerms = () => [
  hasModel && [make("mark", {}, "Marked words"), "The model took a value from them."],
  [make("span", { class: "mention" }, "Underlined words"), "They say a label that the prediction got wrong."],
  ["The label is said", "Where its words, or nearly those, stand. Yes, no and dontcare are not looked for."],
  ["✓ and ✗", "Whether the slot is right after the turn. A red edge marks a turn with any wrong slot."],
  hasModel && ["Would give", "The values that a stage found likeliest for the slot, each with its chance."],
  hasModel && ["Matching rows", "If there is a database, the first of its rows that fit the state."],
  hasModel && ["Gate", "Some models mix each turn with the previous state. A darker cell keeps more of that state."],
  hasModel && ["Credibility", "Some models weigh values against the database. A darker cell has more support there."],
];

export function legendCards() {
  const columns = new Map([...COLUMNS.errors, ...COLUMNS.dialogues].map((column) => [column.name, column.help]));
  const protocols = report.scores.map(({ protocol: name }) => [name, PROTOCOLS[name]]);
  return [
    legendCard("The basics", [...Object.entries(BASICS), ...protocols]),
    isComparison && legendCard("Side by side", comparisonTerms()),
    legendCard("Kinds of error", Object.entries(KINDS)),
    legendCard("How errors end", Object.values(ENDINGS)),
    hasModel && legendCard("Stages", stageTerms()),
    legendCard("Values", Object.entries(VALUES)),
    legendCard("In a dialogue", dialogueTerms()),
    legendCard("Columns", [...columns]),
    legendCard("Scores", Object.entries(report.metrics).map(([metric, name]) => [name, METRICS[metric]])),
    legendCard("Keys", Object.entries(KEYS)),
  ];
}
