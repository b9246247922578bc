"""ReDST's mapping g, from a slot's value to a node."""

import functools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable

from turnstate import Slot
from turnstate_graph.cells import value_key
from turnstate_graph.graph import EntityGraph, Node


class Mapper:
    """Maps by the overlap of word pieces, among the slot's own nodes. It finds a node and never changes a value."""

    def __init__(self, graph: EntityGraph, pieces: Callable[[str], Iterable[str]], threshold: float) -> None:
        self._graph, self._pieces, self._threshold = graph, pieces, threshold
        self.node = functools.lru_cache(maxsize=16_384)(self._map)
        self._index = functools.cache(self._build_index)

    def _build_index(self, slot: Slot) -> tuple[dict[str, list[Node]], dict[Node, int]]:
        """The nodes that have each piece, and each node's number of pieces."""
        having, sizes = defaultdict(list), {}
        for node, spelling in self._graph.choices[slot.id].items():
            pieces = set(self._pieces(spelling))
            sizes[node] = len(pieces)
            for piece in pieces:
                having[piece].append(node)
        return dict(having), sizes

    def _map(self, slot: Slot, value: str) -> Node | None:
        choices, key = self._graph.choices.get(slot.id), value_key(slot, value)
        if not choices or key is None:
            return None
        if (exact := Node(next(iter(choices)).group, key)) in choices:
            return exact
        having, sizes = self._index(slot)
        pieces = set(self._pieces(value))
        shared = Counter(node for piece in pieces for node in having.get(piece, ()))
        overlaps = {node: count / max(len(pieces), sizes[node]) for node, count in shared.items()}
        most = max(overlaps.values(), default=0.0)
        best = [node for node, overlap in overlaps.items() if overlap == most]
        return best[0] if most > self._threshold and len(best) == 1 else None
