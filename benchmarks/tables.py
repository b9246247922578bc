"""The docs' tables, made from the stored results. Each stands between `<!-- table NAME -->` and `<!-- end -->`."""

import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import plots
import results
import sets
from results import Result
from turnstate.scoring.bootstrap import interval
from turnstate.scoring.metrics import METRICS
from turnstate.scoring.predictions import read_predictions
from turnstate.scoring.protocols import PROTOCOLS
from turnstate.scoring.score import score

DOCS = Path(__file__).parent.parent / "docs"

NOT_RUN = "not run"

Rows = list[Sequence[str]]
"""A header and the rows under it."""


def recipe_label(result: Result) -> str:
    return result["recipe"] + (" (given gold turn beliefs)" if result["oracle"] else "")


def _measured() -> list[Result]:
    return [results.read(path.parent.name) for path in sorted(results.RESULTS.glob("*/result.json"))]


def _figure(result: Result, version: str, protocol: str = "strict", metric: str = "jga") -> str:
    scores = result.get("sets", {}).get(version, {}).get(protocol)
    return "{:.2f} ({:.1f} to {:.1f})".format(scores[metric], *scores["intervals"][metric]) if scores else NOT_RUN


def _by_version(versions: Sequence[str]) -> Rows:
    measured = [result for result in _measured() if result["sets"].keys() & set(versions)]
    turns = {name: scores["strict"]["turns"] for result in measured for name, scores in result["sets"].items()}
    header = ["Recipe", *(f"{name}, {turns[name]:,} turns" if name in turns else name for name in versions)]
    return [header, *([recipe_label(r), *(_figure(r, name) for name in versions)] for r in measured)]


def _budgets() -> Rows:
    def budget(phase: Result) -> str:
        return "{epochs:g} epochs on {dialogues:,} dialogues, {steps:,} steps, {minutes:.0f} min".format(**phase)

    rows = [
        [recipe_label(r), r["encoder"] or "none", "; then ".join(map(budget, r["phases"])) or "none", r["machine"]]
        for r in _measured()
    ]
    return [["Recipe", "Encoder", "Training", "Machine"], *rows]


def _default_metrics() -> Rows:
    result, versions = results.read("default"), results.KEPT_PREDICTIONS
    rows = [[f"Joint goal accuracy, `{p}`", *(_figure(result, v, p) for v in versions)] for p in PROTOCOLS]
    rows += [[METRICS[key], *(_figure(result, v, metric=key) for v in versions)] for key in METRICS if key != "jga"]
    return [["", *versions], *rows]


def _robustness() -> Rows:
    checks = results.read("default").get("checks", {})
    rows = [
        [name, f"{c['turns']:,}", f"{c['before']:.2f}", f"{c['after']:.2f}", f"{c['after'] - c['before']:+.2f}"]
        for name in ("typed-text", "invented-names")
        if (c := checks.get(name))
    ]
    return [["Check", "Turns", "Before", "After", "Change"], *rows]


def _everyday() -> Rows:
    kinds = results.read("default").get("checks", {}).get("everyday-talk", {})
    return [["Kind", "Right on every turn"], *([kind, "{right} of {of}".format(**n)] for kind, n in kinds.items())]


def _redst_accuracy() -> Rows:
    paper = {"rule": "", "mlp": "51.1", "mlp-no-graph": "50.7", "gru": "53.2", "gru-no-graph": "53.0"}
    ours = {name: results.read(f"redst-{name}") for name in paper}
    rows = [
        [f"redst-{name}", _figure(r, "2.1-dev"), _figure(r, "2.1"), _figure(r, "2.1", "exact"), paper[name]]
        for name, r in ours.items()
    ]
    return [["Recipe", "2.1 dev, `strict`", "2.1, `strict`", "2.1, `exact`", "The paper"], *rows]


def _graph_gain() -> Rows:
    def gain(recipe: str) -> str:
        paths = [results.predictions_path(name, "2.1") for name in (recipe, f"{recipe}-no-graph")]
        if not all(path.exists() for path in paths):
            return NOT_RUN
        ours, without = (score(read_predictions(path), sets.read("2.1")) for path in paths)
        low, high = interval(ours.by_dialogue["jga"], minus=without.by_dialogue["jga"])
        verdict = "within the noise" if low <= 0 <= high else "beyond the noise"
        return f"{ours.jga - without.jga:+.2f} ({low:+.1f} to {high:+.1f}): {verdict}"

    return [["Updater", "Ours", "The paper"], ["MLP", gain("redst-mlp"), "+0.4"], ["GRU", gain("redst-gru"), "+0.2"]]


def _last_turns() -> Rows:
    ours = results.read("redst-gru").get("sets", {}).get("2.1", {}).get("jga_by_turns_before_last")
    return [
        ["", "T-3", "T-2", "T-1", "T"],
        ["redst-gru", *([f"{jga:.1f}" for jga in reversed(ours)] if ours else [NOT_RUN] * 4)],
        ["The paper, ReDST with GRU", "48.7", "44.0", "39.1", "37.7"],
        ["The paper, TRADE", "41.1", "33.9", "26.9", "28.2"],
    ]


def _extractor() -> Rows:
    columns = {
        "turn_belief_accuracy": "Turn-belief accuracy",
        "true_slots_kept": "True slots kept",
        "passes_saved": "Passes saved",
        "names_mapped": "Names mapped",
        "others_mapped": "Other values mapped",
    }

    def row(recipe: str, split: str) -> list[str]:
        found = results.read(recipe).get("checks", {}).get(f"extractor-{split}")
        return [f"{recipe}, {split}", *(f"{found[key]:.1f}" if found else NOT_RUN for key in columns)]

    return [
        ["", *columns.values()],
        row("redst-rule", "test"),
        ["The paper, test", "80.8", "", "", "60.5", "12.2"],
        *(row(recipe, "dev") for recipe in ("redst-rule", "redst-short", "redst-short-no-previous")),
    ]


TABLES: dict[str, Callable[[], Rows]] = {
    "test": lambda: _by_version(sets.VERSIONS),
    "dev": lambda: _by_version(["2.1-dev", "2.4-dev-sample"]),
    "budgets": _budgets,
    "default-metrics": _default_metrics,
    "robustness": _robustness,
    "everyday": _everyday,
    "redst-accuracy": _redst_accuracy,
    "redst-graph-gain": _graph_gain,
    "redst-last-turns": _last_turns,
    "redst-extractor": _extractor,
}


def markdown(rows: Iterable[Sequence[str]]) -> str:
    header, *body = rows
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, ["---"] * len(header), *body])


def rewrite_docs() -> None:
    block = re.compile(r"(<!-- table ([\w-]+) -->\n).*?(<!-- end -->)", re.DOTALL)
    for page in DOCS.glob("*.md"):
        text = block.sub(lambda found: found[1] + markdown(TABLES[found[2]]()) + found[3], page.read_text("utf-8"))
        page.write_text(text, "utf-8")
    scored = {r["recipe"]: r["sets"]["2.1"]["strict"] for r in _measured() if "2.1" in r["sets"]}
    if "redst-gru" in scored:
        shown = {name: scored[name] for name in ("redst-gru", "default") if name in scored}
        plots.slot_errors(shown, DOCS / "redst-slot-errors.svg")
