"""Train what is missing, measure recipes on MultiWOZ, and write the tables. See docs/benchmarks.md."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import halves
import sets
import stored
import tables
import versions
from breakdowns import KINDS
from cells import recipe_label
from locks import lock
from measuring import CHECKS, Bench, Subject
from paired import lead
from turnstate import Registry, TurnstateError
from turnstate.errors import did_you_mean, raise_all


def main(
    recipes: Annotated[list[str] | None, Argument(help="Names or files. With none, only the tables.")] = None,
    version: Annotated[list[str] | None, Option(help="A data set; repeat it. Default: every test set.")] = None,
    check: Annotated[list[str] | None, Option(help=f"Also one of {', '.join(CHECKS)}; repeat it.")] = None,
    after: Annotated[str | None, Option(metavar="PHASE", help="Measure the weights kept after this phase.")] = None,
    seeds: Annotated[int, Option(min=1, help="Train and measure each recipe with this many seeds.")] = 1,
    against: Annotated[str | None, Option(metavar="RECIPE", help="Also a paired test against this one.")] = None,
    by: Annotated[list[str] | None, Option(help=f"Print a breakdown by {', '.join(KINDS)}; repeat it.")] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="Keep the results here, and leave the docs alone.")] = None,
) -> None:
    """Train what is missing, measure the recipes, and write the tables. It goes on where it was stopped."""
    names, checks, kinds = version or ([] if check or not recipes else sets.VERSIONS), check or [], by or []
    asked = [("version", names, halves.names()), ("check", checks, list(CHECKS)), ("breakdown", kinds, list(KINDS))]
    raise_all(
        f"unknown {k} {n!r}{did_you_mean(n, known)}" for k, given, known in asked for n in given if n not in known
    )
    if out:
        if out.is_file():
            raise TurnstateError(f"{out} is a file; --out takes a folder")
        stored.RESULTS = out
    # All is checked before the first recipe trains.
    registry, figures = Registry(), [("sets", name) for name in names] + [("checks", name) for name in checks]
    subjects = [subject for source in recipes or () for subject in Subject.seeds(source, registry, seeds, after)]
    rivals = Subject.seeds(against, registry, 1, None) if against else []
    raise_all(dict.fromkeys(problem for subject in subjects + rivals for problem in subject.problems(figures)))

    bench, measured = Bench(registry), []
    theirs = [bench.measure(rival, figures[: len(names)]) for rival in rivals]
    for subject in subjects:
        measured.append(result := bench.measure(subject, figures))
        label, trained_on = recipe_label(result), result["trained_on"]["summary"]
        for name in names:
            strict = result["sets"][name]["strict"]
            print(f"{label} on {name}: {strict['jga']:.2f} strict, {strict['turns']:,} turns, trained on {trained_on}")
            for other in theirs:
                print(f"  against {recipe_label(other)}: {lead(result, other, name)}")
        for name in checks:
            print(f"{label}, {name}: {result['checks'][name]}")
    for name, kind in ((name, kind) for name in names for kind in kinds):
        print(f"\n{name}, by {kind}:\n\n{stored.markdown(tables.breakdown(measured + theirs, name, kind))}", end="")
    with lock(stored.RESULTS):
        versions.write_files()
        if not out:
            tables.rewrite_docs()


if __name__ == "__main__":
    try:
        typer.run(main)
    except TurnstateError as error:
        sys.exit(f"error: {error}")
