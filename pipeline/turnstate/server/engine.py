"""The one thread that runs the model, with its queue and its cache."""

import asyncio
import contextlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import attrs
from fastapi import HTTPException

from turnstate.data.edits import Edit, Rejection, apply_edits
from turnstate.server.cache import digest, session_cache
from turnstate.server.metrics import Metrics
from turnstate.tracking.corrections import Corrected
from turnstate.tracking.session import Session, TrackedTurn
from turnstate.tracking.tracker import Tracker

T = TypeVar("T")


class Engine:
    """Only `run` is for the event loop; the rest is for the work that it is given."""

    def __init__(self, tracker: Tracker, metrics: Metrics, *, queue: int, cache_megabytes: int) -> None:
        self.tracker, self.metrics = tracker, metrics
        self.cache = session_cache(cache_megabytes)
        self._thread = ThreadPoolExecutor(1, "tracker")
        self._queue, self._admitted = queue, 0
        metrics.queue.set_function(lambda: max(0, self._admitted - 1))
        metrics.cache_bytes.set_function(lambda: self.cache.currsize)

    async def run(self, work: Callable[[], T]) -> T:
        if self._admitted > self._queue:
            raise HTTPException(503, f"overloaded: the queue of {self._queue} is full", {"Retry-After": "1"})
        self._admitted += 1
        try:
            return await asyncio.wrap_future(self._thread.submit(work))
        finally:
            self._admitted -= 1

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)

    def step(self, session: Session, **new: Any) -> Session:
        after = self.tracker.step(session, **new)
        self.metrics.turns.inc(len(after.turns) - len(session.turns))
        return after

    def remember(self, key: bytes, session: Session, instead_of: bytes) -> None:
        """A conversation keeps only its latest session."""
        self.cache.pop(instead_of, None)
        with contextlib.suppress(ValueError):  # larger than the whole cache
            self.cache[key] = session

    def track(self, session: object = None, **new: Any) -> dict[str, Any]:
        """The answer to `POST /v1/track`."""
        before = Session() if session is None else Session.from_dict(session)
        key = digest(before.to_dict())
        if before.turns:
            self.metrics.cache.labels("hit" if key in self.cache else "miss").inc()
            before = self.cache.get(key, before)
        after = self.step(before, **new)
        stored = after.to_dict()
        self.remember(digest(stored), after, key)
        return {
            "state": after.state,
            "dates": after.dates,
            "edits": [edit.to_dict() for edit in _edits_between(before, after)],
            "rejections": [rejection.to_dict() for rejection in _rejections_between(before, after)],
            **attrs.asdict(after.findings),
            "session": stored,
        }


def _made_since(before: Session, after: Session) -> list[TrackedTurn | Corrected]:
    """The first of these repeats the corrections that were pending in `before`."""
    return [*after.turns[len(before.turns) :], after.pending or Corrected()]


def _edits_between(before: Session, after: Session) -> list[Edit]:
    """All that changed the one state into the other, in order."""
    edits: list[Edit] = []
    state, last = before.state, before.turns[-1].state if before.turns else {}
    for made in _made_since(before, after):
        corrected = {edit.slot for edit in made.edits if edit.source == "correction"}
        # A correction that takes back a pending one leaves no edit in the session.
        new = [
            Edit(slot, "set" if slot in last else "clear", last.get(slot), source="correction")
            for slot in state | last
            if slot not in corrected and state.get(slot) != last.get(slot)
        ]
        new += [edit for edit in made.edits if edit.source != "correction" or state.get(edit.slot) != edit.value]
        state = last = apply_edits(state, new)
        edits += new
    return edits


def _rejections_between(before: Session, after: Session) -> list[Rejection]:
    told = len(before.pending.rejections) if before.pending else 0
    return [rejection for made in _made_since(before, after) for rejection in made.rejections][told:]
