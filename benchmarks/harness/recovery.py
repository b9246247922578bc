"""How a tracker treats its previous state: how far its gates open, and how many of its mistakes it mends."""

import contextlib
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from turnstate import Tracker
from turnstate.research import Pair, Protocol


@contextlib.contextmanager
def gate_means(tracker: Tracker) -> Iterator[dict[str, float]]:
    """A dict that is filled on leaving: each gate's mean share of the state, over all slots of the turns tracked."""
    sums: dict[str, float] = defaultdict(float)
    cells = Counter[str]()

    def add(_: object, given: tuple[Any, ...], returned: object) -> None:
        for name, notes in given[0].trace.items():
            if name.endswith("-gate"):
                sums[name] += notes[0].sum().item()
                cells[name] += notes[0].numel()

    means: dict[str, float] = {}
    with tracker.model.register_forward_hook(add):
        yield means
    means |= {name: round(sums[name] / cells[name], 4) for name in sums}


def mending(pairs: Sequence[Pair]) -> dict[str, int]:
    """Counts of slots whose label stays the same from one turn to the next, under `strict`.

    `wrong` were wrong in the first turn, and `mended` are those of them that are right in the second.
    `spoilt` were right in the first turn, and are wrong in the second.
    """
    protocol, counts = Protocol(), {"wrong": 0, "mended": 0, "spoilt": 0}
    for dialogue, states in pairs:
        labelled = zip(states, dialogue.labels, strict=True)
        turns = [protocol.compare(state, label) for state, label in labelled if label is not None]
        for first, second in itertools.pairwise(turns):
            relabelled = {slot for slot in {*first.gold, *second.gold} if first.gold.get(slot) != second.gold.get(slot)}
            before, after = first.wrong() - relabelled, second.wrong() - relabelled
            counts["wrong"] += len(before)
            counts["mended"] += len(before - after)
            counts["spoilt"] += len(after - before)
    return counts
