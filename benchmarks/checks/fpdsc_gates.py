"""FPDSC with both gates against its base: frozen, on equal budgets, over several seeds. See docs/fpdsc.md."""

import statistics
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from harness import halves, models, stored
from harness.measuring import Bench, Figure, Subject
from harness.paired import lead, lead_over_seeds
from harness.results import Result
from tables.cells import NOT_RUN
from turnstate import TurnstateError
from turnstate.kit import did_you_mean
from turnstate.research import Subset

BASE, DUAL = "fpdsc-plus-frozen-base", "fpdsc-plus-frozen-dual"

_DELETION_CHECKS = {"2.1": "deleted-values", "2.4": "deleted-values", "2.1-dev": "deleted-values-dev"}
"""The sets that have a deleted-value test, and the check that runs it."""


def compare(
    steps: Annotated[tuple[int, int], Option(help="Of each variant: in the first phase, and in the second.")],
    seeds: Annotated[int, Option(min=1)] = 3,
    version: Annotated[str, Option(help="The set to score. Choose settings on a dev set.")] = "2.1-dev",
    few_shot: Annotated[float | None, Option(metavar="PERCENT", help="Train on this share of the dialogues.")] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="Keep the results here, and leave the docs alone.")] = None,
) -> None:
    """Train what is missing, and compare the two variants. It goes on where it was stopped."""
    if version not in halves.names():
        raise TurnstateError(f"unknown version {version!r}{did_you_mean(version, halves.names())}")
    if out and out.is_file():
        raise TurnstateError(f"{out} is a file; --out takes a folder")
    stored.RESULTS = out or stored.RESULTS
    registry, subset = models.benchmark_registry(), Subset(few_shot=few_shot)
    bench = Bench(registry)

    def measured(recipe: str, figures: Sequence[Figure], after: str | None = None) -> list[Result]:
        subjects = Subject.seeds(recipe, registry, seeds, after, subset, steps=steps)
        return [bench.measure(subject, figures) for subject in subjects]

    scores = [("sets", version)]
    deletions = [("checks", _DELETION_CHECKS[version])] if version in _DELETION_CHECKS else []
    dual = measured(DUAL, scores + deletions)
    after_teacher = measured(DUAL, scores, after="teacher")
    base = measured(BASE, scores + deletions)
    rows = _table(base, after_teacher, dual, version)
    print(stored.markdown(rows), end="")
    if not out:
        stored.rewrite_tables({"fpdsc-gates": lambda: rows})


def _table(base: Sequence[Result], teacher: Sequence[Result], dual: Sequence[Result], version: str) -> stored.Rows:
    """A column for each model, with its mean over the seeds, and one for the lead of `dual` over `base`."""

    def scores(result: Result) -> Result:
        return result["sets"][version]

    def deletions(result: Result) -> Result:
        return result["checks"].get(_DELETION_CHECKS.get(version), {}).get(version, {})

    def mended(result: Result) -> float | None:
        counts = scores(result)["mending"]
        return 100 * counts["mended"] / counts["wrong"] if counts["wrong"] else None

    def spoilt(result: Result) -> float:
        return 100 * scores(result)["mending"]["spoilt"] / scores(result)["strict"]["turns"]

    def row(name: str, figure: Callable[[Result], float | None], ahead: str = "") -> list[str]:
        return [name, *(_mean([figure(result) for result in seeds]) for seeds in (base, teacher, dual)), ahead]

    def paired(counts: Callable[[Result], str]) -> str:
        ours, theirs = ([counts(result) for result in seeds] for seeds in (dual, base))
        return str(lead_over_seeds(ours, theirs)) if all(ours + theirs) else NOT_RUN

    steps = " + ".join(f"{phase['steps']:,}" for phase in dual[0]["phases"])
    method = f"{version}; {steps} steps on {dual[0]['trained_on']['summary']}; seeds: {len(dual)}"
    by_seed = ", ".join(f"{lead(*pair, version).points:+.2f}" for pair in zip(dual, base, strict=True))
    accuracy_lead = f"{paired(lambda r: scores(r)['right_by_dialogue'])}; by seed {by_seed}"
    deletion_lead = paired(lambda r: deletions(r).get("by_source_dialogue", ""))
    return [
        [method, "base", "dual after phase 1", "dual", "Lead of dual over base"],
        row("Joint goal accuracy, `strict`", lambda r: scores(r)["strict"]["jga"], accuracy_lead),
        row("Deleted values", lambda r: deletions(r).get("success"), deletion_lead),
        row("Wrong slots mended, %", mended),
        row("Right slots spoilt in 100 turns", spoilt),
        row("Mean turn-level gate", lambda r: scores(r).get("gates", {}).get("turn-gate")),
        row("Mean passage-level gate", lambda r: scores(r).get("gates", {}).get("passage-gate")),
    ]


def _mean(by_seed: Sequence[float | None]) -> str:
    """With the standard deviation if there are several seeds. Empty if the model has no such figure."""
    figures = [figure for figure in by_seed if figure is not None]
    if not figures:
        return ""
    return f"{statistics.mean(figures):.2f}" + (f" ± {statistics.stdev(figures):.2f}" if figures[1:] else "")


def main() -> None:
    typer.run(compare)


if __name__ == "__main__":
    main()
