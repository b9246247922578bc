"""Timing a tracker turn by turn."""

import functools
import statistics
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from turnstate import Dialogue, Message, Session, Tracker

Step = list[Message]
"""The messages of one turn."""


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    """The milliseconds that some work takes, and its result."""
    started = time.perf_counter()
    result = work()
    return 1000 * (time.perf_counter() - started), result


def steps_of(*dialogues: Dialogue) -> list[Step]:
    steps: list[Step] = [[]]
    for message in (message for dialogue in dialogues for message in dialogue.messages):
        steps[-1].append(message)
        if message.role == "user":
            steps.append([])
    return steps[:-1]


def follow(tracker: Tracker, steps: Iterable[Step]) -> tuple[list[float], Session]:
    """Each turn's milliseconds, and the last session."""
    session, times = tracker.start(), []
    for messages in steps:
        took, session = timed(functools.partial(tracker.step, session, messages=messages))
        times.append(took)
    return times, session


def live_times(tracker: Tracker, dialogues: Iterable[Dialogue]) -> list[float]:
    """The milliseconds of every turn."""
    return [took for dialogue in dialogues for took in follow(tracker, steps_of(dialogue))[0]]


def median_ratio(pairs: Sequence[tuple[Callable[[], Any], Callable[[], Any]]]) -> float:
    """How much longer the second of each pair takes. They take turns to go first, since caches favour the other."""
    ratios = []
    for number, pair in enumerate(pairs):
        took = {side: timed(pair[side])[0] for side in (number % 2, 1 - number % 2)}
        ratios.append(took[1] / took[0])
    return statistics.median(ratios)
