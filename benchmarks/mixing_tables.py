"""The tables of docs/mixing.md."""

import functools
from collections.abc import Callable

import halves
import results
from cells import NOT_RUN, figure, gain
from stored import Rows


def _ladder(mix: str, alone: str, dev: str) -> Rows:
    """Each step's accuracy, and its lead over the extractor alone."""
    versions, base = (dev, "2.1", "2.4"), results.read(alone)
    steps = {
        "+ `fpdsc`, `nearest-value`": results.read(f"{mix}/after-fuser"),
        "+ `gru`, on a graph with no edges": results.read(f"{mix}-no-graph"),
        f"+ `bipartite`'s edges: `{mix}`": results.read(mix),
    }

    def cell(result: results.Result, version: str) -> str:
        found = figure(result, version)
        return found if found == NOT_RUN else f"{found}<br>{gain(result, base, version)}"

    return [
        ["Stages", *versions],
        [f"The extractor alone: `{alone}`", *(figure(base, version) for version in versions)],
        *([step, *(cell(result, version) for version in versions)] for step, result in steps.items()),
    ]


def _invented_names() -> Rows:
    def row(recipe: str) -> list[str]:
        found = results.read(recipe).get("checks", {}).get("invented-names")
        return [recipe, *(f"{found[key]:.2f}" if found else NOT_RUN for key in ("before", "after"))]

    recipes = ("fpdsc-dual", "redst-rule", "hybrid", "redst-plus")
    return [["Recipe", "Real names", "Invented names"], *map(row, recipes)]


TABLES: dict[str, Callable[[], Rows]] = {
    "hybrid": functools.partial(_ladder, "hybrid", "redst-rule", "2.1-dev"),
    "copy-gates": functools.partial(_ladder, "copy-gates", "copy-alone", halves.CHOOSING),
    "mixing-names": _invented_names,
}
