"""Latency, throughput, start-up time and memory, each beside a baseline in the same run. See docs/speed.md."""

import enum
import functools
import json
import sys
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Annotated, Any

import torch
import typer

import turnstate
from harness import models, sets, stored
from timing import launch, products, schemas, steps, turns
from timing.tables import tables
from turnstate import Dialogue, Tracker, TurnstateError
from turnstate.research import read_manifest

DATA = "2.1-dev"

Part = enum.StrEnum("Part", ["latency", "growth", "bulk", "products", "slots", "launch"])

_PROFILED_DIALOGUES = 10
"""The profiler writes a record of every operator that it runs."""


def _turn_figures(
    load: Callable[..., Tracker], dialogues: Sequence[Dialogue], count: int, parts: Collection[Part]
) -> dict[str, float]:
    """Each part has dialogues of its own, so that no cache of words flatters it."""
    tracker, (warm_up, *others) = load(), dialogues
    steps.live_times(tracker, [warm_up])
    figures: dict[str, float] = {}
    if Part.latency in parts:
        figures |= turns.latency(tracker, others[:count])
    if Part.growth in parts:
        figures |= turns.growth(tracker, others[count : 2 * count])
    if Part.bulk in parts:
        plain = load(fast=False)
        steps.live_times(plain, [warm_up])
        figures |= turns.bulk(tracker, plain, others[2 * count : 4 * count])
    if Part.products in parts:
        figures |= products.outside_products(tracker, load, others[4 * count :][:_PROFILED_DIALOGUES])
    if Part.slots in parts:
        figures |= schemas.large_against_small(tracker)
    return figures


def measure(folder: Path, threads: Sequence[int], count: int, parts: Collection[Part]) -> dict[str, Any]:
    try:
        database, model = None, turnstate.load(folder).model
    except TurnstateError:  # it is tied to its database
        database = sets.locate(sets.DATABASE)
        model = turnstate.load(folder, database=database).model
    figures = {"steps": read_manifest(folder)["steps"], "runtime": model.stand_ins, "start_up": {}, "threads": {}}
    if Part.launch in parts:
        figures["start_up"] = launch.start_up(folder, database, with_schema=model.follows_any_schema)
    load, needed = functools.partial(turnstate.load, folder, database=database), 1 + 4 * count + _PROFILED_DIALOGUES
    for run, number in enumerate(threads):
        torch.set_num_threads(number)
        dialogues = sets.read(DATA)[run * needed :][:needed]
        if len(dialogues) < needed:
            raise TurnstateError(f"{DATA} has too few dialogues for {count} in each figure")
        figures["threads"][str(number)] = _turn_figures(load, dialogues, count, parts)
    return json.loads(json.dumps(figures), parse_float=lambda text: round(float(text), 3))


def _store(cpu: str, name: str, figures: dict[str, Any]) -> None:
    """The ratios depend on the CPU, so each instruction set keeps its own figures."""
    processors = stored.read("speed").get("processors", {})
    processors.setdefault(cpu, {})[name] = figures
    stored.write("speed", {"data": DATA, "processors": processors})
    stored.rewrite_tables({table: rows.copy for table, rows in tables(processors).items()})


def main(
    sources: Annotated[list[str] | None, typer.Argument(help="Recipes or model directories. Default: default.")] = None,
    threads: Annotated[list[int] | None, typer.Option(min=1, help="Repeat it. Default: 1 and all cores.")] = None,
    dialogues: Annotated[int, typer.Option(min=10, help="For each figure.")] = 30,
    only: Annotated[list[Part] | None, typer.Option(help="Repeat it. Default: all parts.")] = None,
) -> None:
    """Time models, training any recipe's that is missing. The machine should be otherwise idle.

    The figures of a whole run on a recipe are stored, and go into the docs. Others are only printed.
    """
    registry, threads = models.benchmark_registry(), threads or sorted({1, torch.get_num_threads()})
    folders = {source: Path(source) for source in sources or () if Path(source).is_dir()}
    plans = [models.plan(source, registry) for source in sources or ["default"] if source not in folders]
    of_recipes = {plan.name: models.trained(plan, registry) for plan in plans}
    cpu, measured = torch.backends.cpu.get_cpu_capability(), {}
    for name, folder in (of_recipes | folders).items():
        measured[name] = measure(folder, threads, dialogues, only or list(Part))
        if name in of_recipes and not only:
            _store(cpu, name, measured[name])
    print("\n".join(map(stored.markdown, tables({cpu: measured}).values())))


if __name__ == "__main__":
    try:
        typer.run(main)
    except TurnstateError as error:
        sys.exit(f"error: {error}")
