"""The tables of docs/speed.md."""

from collections.abc import Mapping, Sequence
from typing import Any

from harness import stored

Processors = Mapping[str, Mapping[str, Mapping[str, Any]]]
"""By instruction set and then by model, the figures of `speed.measure`."""

_RATIOS = {
    "times_faster": ("baseline", "median"),
    "bulk_over_live": ("bulk", "live"),
    "bulk_over_float32": ("bulk", "float32_singly"),
    "over_torch": ("seconds", "import_torch_seconds"),
}

_TURN = {
    "Median, ms": "{median:.1f}",
    "99th percentile, ms": "{p99:.1f}",
    "Baseline's median, ms": "{baseline:.0f}",
    "Times faster": "{times_faster:.1f}",
    "Outside matrix products": "{outside_products:.0%}",
    "Turn 100 over turn 3": "{turn_100_over_3:.2f}",
    "300 slots over 30": "{slots_300_over_30:.2f}",
}
_BULK = {
    "Bulk, turns a second": "{bulk:.0f}",
    "Live": "{live:.0f}",
    "Live in float32": "{float32_singly:.0f}",
    "Bulk over live": "{bulk_over_live:.2f}",
    "Bulk over float32": "{bulk_over_float32:.1f}",
}
_START = {
    "First state, s": "{seconds:.2f}",
    "`import torch`, s": "{import_torch_seconds:.2f}",
    "Ratio": "{over_torch:.2f}",
    "`load(schema=...)` over `load()`": "{schema_over_own:.2f}",
    "Peak memory, MB": "{megabytes:.0f}",
}


def tables(processors: Processors) -> dict[str, stored.Rows]:
    """Each table by its name in the docs."""
    models = [(name, cpu, figures) for cpu, by_model in processors.items() for name, figures in by_model.items()]
    by_threads = [
        ([name, cpu, threads], measured)
        for name, cpu, figures in models
        for threads, measured in figures["threads"].items()
    ]
    starts = [([name, cpu], figures["start_up"]) for name, cpu, figures in models]
    return {
        "speed-turn": _table(["Recipe", "CPU", "Threads"], _TURN, by_threads),
        "speed-bulk": _table(["Recipe", "CPU", "Threads"], _BULK, by_threads),
        "speed-start": _table(["Recipe", "CPU"], _START, starts),
    }


def _table(
    header: Sequence[str], columns: Mapping[str, str], rows: Sequence[tuple[Sequence[str], Mapping[str, float]]]
) -> stored.Rows:
    body = [[*labels, *(_cell(template, figures) for template in columns.values())] for labels, figures in rows]
    return [[*header, *columns], *body]


def _cell(template: str, figures: Mapping[str, float]) -> str:
    ratios = {name: figures[a] / figures[b] for name, (a, b) in _RATIOS.items() if a in figures and b in figures}
    try:
        return template.format(**figures, **ratios)
    except KeyError:
        return "not run"
