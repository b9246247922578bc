"""The share of a turn that is spent outside matrix products, by ONNX Runtime's profiler."""

import json
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any
from unittest import mock

import onnxruntime

from timing.steps import live_times
from turnstate import Dialogue, Tracker

_PRODUCTS = ("MatMul", "Gemm")
"""Parts of operators' names. An int8 product's time includes the scaling that its operator does."""


class _ProfiledSession(onnxruntime.InferenceSession):
    def __init__(self, prefix: Path, graph: bytes, options: Any, *others: Any, **named: Any) -> None:
        options.enable_profiling, options.profile_file_prefix = True, str(prefix)
        super().__init__(graph, options, *others, **named)
        self.timed_runs = 0

    def run(self, *arguments: Any) -> Any:
        self.timed_runs += 1
        return super().run(*arguments)

    def milliseconds_in_products(self) -> float:
        """Over the last `timed_runs` runs. The quickest operator's time stands for what the profiler adds to each."""
        by_run: list[list[dict[str, Any]]] = [[]]
        for event in json.loads(Path(self.end_profiling()).read_text("utf-8")):
            if event["cat"] == "Node":
                by_run[-1].append(event)
            elif event["name"] == "model_run":
                by_run.append([])
        operators = [event for run in by_run[-1 - self.timed_runs :] for event in run]
        added = min((event["dur"] for event in operators), default=0)
        products = [event for event in operators if any(name in event["args"]["op_name"] for name in _PRODUCTS)]
        return sum(event["dur"] - added for event in products) / 1000


def outside_products(tracker: Tracker, load: Callable[[], Tracker], dialogues: Sequence[Dialogue]) -> dict[str, float]:
    """The products are timed in a second tracker, which `load` gives, since the profiler slows a turn."""
    sessions: list[_ProfiledSession] = []
    with tempfile.TemporaryDirectory() as folder:

        def profiled_session(*arguments: Any, **named: Any) -> _ProfiledSession:
            sessions.append(_ProfiledSession(Path(folder) / str(len(sessions)), *arguments, **named))
            return sessions[-1]

        with mock.patch("onnxruntime.InferenceSession", profiled_session):
            profiled = load()
            profiled.warm_up()
        for session in sessions:
            session.timed_runs = 0
        whole = 0.0
        for dialogue in dialogues:
            whole += sum(live_times(tracker, [dialogue]))
            live_times(profiled, [dialogue])
        in_products = sum(session.milliseconds_in_products() for session in sessions)
    return {"outside_products": 1 - in_products / whole} if sessions else {}
