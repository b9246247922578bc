"""How well an edit's confidence foretells whether it is right."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from harness import sets
from turnstate import Dialogue, Session, Tracker
from turnstate.kit import squash
from turnstate.research import Protocol

_BINS = 10


def judged(tracked: Iterable[tuple[Dialogue, Session]], protocol: Protocol) -> Iterator[tuple[float, bool]]:
    """Each edit's confidence, and whether its slot then agrees with that turn's label."""
    for dialogue, session in tracked:
        for turn, label in zip(session.turns, dialogue.labels, strict=True):
            if label is not None:
                wrong = protocol.compare(turn.state, label).wrong()
                yield from ((e.confidence, squash(e.slot) not in wrong) for e in turn.edits if e.confidence is not None)


def calibration(edits: Sequence[tuple[float, bool]]) -> dict[str, Any]:
    """Calibration error and AUROC of the edits. Without both right and wrong ones, only their count."""
    from sklearn.metrics import roc_auc_score

    if len({right for _, right in edits}) < 2:
        return {"edits": len(edits)}
    confidence, right = np.array(edits, dtype=float).T
    bins = np.minimum((confidence * _BINS).astype(int), _BINS - 1)
    figures = {
        "right": right.mean(),
        "confidence": confidence.mean(),
        "error": np.abs(np.bincount(bins, confidence - right)).sum() / len(edits),
        "auroc": roc_auc_score(right, confidence),
    }
    return {"edits": len(edits), **{name: round(float(value), 4) for name, value in figures.items()}}


def on(tracker: Tracker, name: str) -> dict[str, Any]:
    return {"set": name, **calibration(list(judged(tracker.track(sets.read(name)), Protocol())))}
