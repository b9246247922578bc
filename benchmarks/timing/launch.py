"""From launching Python to the first state: time against `import torch`, memory, and the cost of another schema."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import tomli_w

from timing.schemas import SMALL, joined_schema

_LAUNCHES = 5

_LAUNCHER = """
import json, resource, subprocess, sys, time
started = time.perf_counter()
printed = subprocess.run([sys.executable, "-c", *sys.argv[1:]], check=True, stdout=subprocess.PIPE).stdout
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(json.dumps([time.perf_counter() - started, peak / 1e6, float(printed or 0)]))
"""
"""A child's peak memory starts at its parent's, so a small process stands between it and this one."""

_FIRST_STATE = """
import sys, time
from turnstate import load
started = time.perf_counter()
tracker = load(sys.argv[1], database=sys.argv[2] or None, schema=sys.argv[3] or None)
tracker.step(tracker.start(), user="A cheap hotel up north").state
print(time.perf_counter() - started)
"""


def _launch(*arguments: object) -> list[float]:
    """The seconds until the process ends, its peak memory in MB, and the number that it prints."""
    command = [sys.executable, "-c", _LAUNCHER, *map(str, arguments)]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def start_up(folder: Path, database: Path | None, *, with_schema: bool) -> dict[str, float]:
    """Medians over launches that take turns, after one of each that fills the system's file cache.

    A schema is encoded in its first turn, so `load` is timed together with that turn.
    """
    with tempfile.TemporaryDirectory() as scratch:
        programs: list[list[object]] = [["import torch"], [_FIRST_STATE, folder, database or "", ""]]
        if with_schema:
            schema = Path(scratch) / "schema.toml"
            schema.write_text(tomli_w.dumps(joined_schema(SMALL)[0].to_dict()), "utf-8")
            programs.append([_FIRST_STATE, folder, "", schema])
        launches = [[_launch(*program) for program in programs] for _ in range(1 + _LAUNCHES)]
    seconds, megabytes, loading = np.median(launches[1:], 0).T
    figures = {"seconds": seconds[1], "megabytes": megabytes[1], "import_torch_seconds": seconds[0]}
    return figures | {"schema_over_own": loading[2] / loading[1]} if with_schema else figures
