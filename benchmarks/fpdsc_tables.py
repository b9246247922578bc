"""The tables of docs/fpdsc.md."""

from collections.abc import Callable, Mapping

import results
from cells import checked, figure
from results import Result
from stored import Rows

_VARIANTS = ("base", "turn", "passage", "dual", "single", "no-gate")
_SETS = ("2.1-dev", "2.1", "2.0")

# The paper's figures, in the order of _SETS.
_SAMPLED = {
    "turn": "61.39 / 57.88 / 55.03",
    "passage": "61.11 / 55.86 / 52.31",
    "dual": "61.89 / 59.07 / 53.17",
    "single": "60.94 / 56.70",
    "no-gate": "52.58 / 49.24",
}
_TEACHER = {
    "base": "58.01 / 54.91 / 51.03",
    "turn": "56.17 / 54.08",
    "passage": "55.21 / 52.40",
    "dual": "56.17 / 54.08",
    "single": "57.25 / 54.40",
    "no-gate": "46.38 / 43.03",
}
_TEACHER_ON_GOLD = {"turn": "69.13 / 65.82", "passage": "66.84 / 61.92", "dual": "70.22 / 67.17"}
_STRESS = {"base": "2.84 / 46.63", "turn": "22.87 / 57.85", "passage": "23.98 / 62.23", "dual": "25.22 / 70.85"}


def _on_gold(result: Result, version: str) -> str:
    return checked(result, version, "gold-previous", "jga")


def _variants(suffix: str, cell: Callable[[Result, str], str], paper: Mapping[str, str]) -> Rows:
    ours = {variant: results.read(f"fpdsc-frozen-{variant}{suffix}") for variant in _VARIANTS}
    rows = [[variant, *(cell(r, name) for name in _SETS), paper.get(variant, "")] for variant, r in ours.items()]
    return [["Variant", *_SETS, "The paper"], *rows]


def _dual() -> Rows:
    result = results.read("fpdsc-dual")
    row = ["fpdsc-dual", figure(result, "2.1"), figure(result, "2.1", "in-ontology"), "59.07"]
    return [["Recipe", "2.1, `strict`", "2.1, `in-ontology`", "The paper"], row]


def _stress() -> Rows:
    recipes = {f"fpdsc-frozen-{v}": _STRESS.get(v, "") for v in _VARIANTS} | {"fpdsc-dual": "", "default": ""}
    rows = [
        [name, *(checked(results.read(name), "2.1", c, "success") for c in ("deleted-values", "related-slots")), paper]
        for name, paper in recipes.items()
    ]
    return [["Recipe", "Deleted values", "Related slots", "The paper"], *rows]


TABLES: dict[str, Callable[[], Rows]] = {
    "fpdsc-dual": _dual,
    "fpdsc-sampled": lambda: _variants("", figure, _SAMPLED),
    "fpdsc-teacher": lambda: _variants("/after-teacher", figure, _TEACHER),
    "fpdsc-sampled-gold": lambda: _variants("", _on_gold, {}),
    "fpdsc-teacher-gold": lambda: _variants("/after-teacher", _on_gold, _TEACHER_ON_GOLD),
    "fpdsc-stress": _stress,
}
