"""The docs' tables, made from the stored results. Each stands between `<!-- table NAME -->` and `<!-- end -->`."""

from collections.abc import Callable, Sequence

import fpdsc_tables
import plots
import redst_tables
import results
import sets
import stored
from cells import figure
from results import Result
from stored import Rows
from turnstate.scoring.metrics import METRICS
from turnstate.scoring.protocols import PROTOCOLS


def recipe_label(result: Result) -> str:
    return result["recipe"] + (" (given gold turn beliefs)" if result["oracle"] else "")


def _measured() -> list[Result]:
    return [results.read(path.parent.name) for path in sorted(stored.RESULTS.glob("*/result.json"))]


def _by_version(versions: Sequence[str]) -> Rows:
    measured = [result for result in _measured() if result["sets"].keys() & set(versions)]
    turns = {name: scores["strict"]["turns"] for result in measured for name, scores in result["sets"].items()}
    header = ["Recipe", *(f"{name}, {turns[name]:,} turns" if name in turns else name for name in versions)]
    return [header, *([recipe_label(r), *(figure(r, name) for name in versions)] for r in measured)]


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
    rows = [[f"Joint goal accuracy, `{p}`", *(figure(result, v, p) for v in versions)] for p in PROTOCOLS]
    rows += [[METRICS[key], *(figure(result, v, metric=key) for v in versions)] for key in METRICS if key != "jga"]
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


TABLES: dict[str, Callable[[], Rows]] = {
    "test": lambda: _by_version(sets.VERSIONS),
    "dev": lambda: _by_version(["2.1-dev", "2.4-dev-sample"]),
    "budgets": _budgets,
    "default-metrics": _default_metrics,
    "robustness": _robustness,
    "everyday": _everyday,
    **redst_tables.TABLES,
    **fpdsc_tables.TABLES,
}


def rewrite_docs() -> None:
    stored.rewrite_tables(TABLES)
    scored = {r["recipe"]: r["sets"]["2.1"]["strict"] for r in _measured() if "2.1" in r["sets"]}
    if "redst-gru" in scored:
        shown = {name: scored[name] for name in ("redst-gru", "default") if name in scored}
        plots.slot_errors(shown, stored.DOCS / "redst-slot-errors.svg")
