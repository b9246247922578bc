"""The tables of docs/redst.md."""

from harness import results
from harness.stored import Rows
from tables.cells import NOT_RUN, figure, gain


def _redst_accuracy() -> Rows:
    paper = {"rule": "", "mlp": "51.1", "mlp-no-graph": "50.7", "gru": "53.2", "gru-no-graph": "53.0"}
    ours = {name: results.read(f"redst-{name}") for name in paper}
    rows = [
        [f"redst-{name}", figure(r, "2.1-dev"), figure(r, "2.1"), figure(r, "2.1", "exact"), paper[name]]
        for name, r in ours.items()
    ]
    return [["Recipe", "2.1 dev, `strict`", "2.1, `strict`", "2.1, `exact`", "The paper"], *rows]


def _graph_gain() -> Rows:
    def of(recipe: str) -> str:
        return gain(results.read(recipe), results.read(f"{recipe}-no-graph"), "2.1")

    return [["Updater", "Ours", "The paper"], ["MLP", of("redst-mlp"), "+0.4"], ["GRU", of("redst-gru"), "+0.2"]]


def _overrulings() -> Rows:
    def row(recipe: str) -> list[str]:
        result = results.read(recipe)
        found = result.get("checks", {}).get("overrulings")
        counts = (f"{found[key]:,}" if found else NOT_RUN for key in ("mended", "spoilt", "wrong", "beyond_help"))
        return [recipe, gain(result, results.read("redst-rule"), "2.1-dev"), *counts]

    heading = [
        "On dev",
        "Lead over `redst-rule`",
        "Slots mended",
        "Slots spoilt",
        "Slots wrong",
        "Of those, beyond help",
    ]
    return [heading, row("redst-mlp"), row("redst-gru")]


def _choosing() -> Rows:
    checks = results.read("redst-choice-gru").get("checks", {})

    def row(label: str, check: str) -> list[str]:
        if not (found := checks.get(check)):
            return [label, *[NOT_RUN] * 3]
        others = (f"{found[key]:.2f}<br>{found[f'{key}_lead']}" for key in ("learned", "perfect"))
        return [label, f"{found['rule']:.2f}", *others]

    heading = ["redst-choice-gru", "By rule", "Its updater", "A perfect chooser"]
    return [heading, row("2.1 dev", "updater-dev"), row("2.1", "updater-test")]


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


TABLES = {
    "redst-accuracy": _redst_accuracy,
    "redst-graph-gain": _graph_gain,
    "redst-overrulings": _overrulings,
    "redst-choosing": _choosing,
    "redst-last-turns": _last_turns,
    "redst-extractor": _extractor,
}
