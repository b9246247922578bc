"""The database as a bipartite graph of entities and attribute values, and equation 5 of ReDST."""

import functools
import hashlib
import json
import math
from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import NamedTuple

import networkx as nx

from turnstate.kit import Table
from turnstate_graph.cells import value_key


class Node(NamedTuple):
    group: str
    """An entity's naming slot, or an attribute's name without its domain: venues of all kinds share an area."""
    key: str


class EntityGraph:
    """Each row of a table with a naming slot is an entity, joined to its value in each other slot's column."""

    def __init__(self, tables: Mapping[str, Table], *, merge_attributes: bool = False, edges: bool = True) -> None:
        """With `merge_attributes`, equal values of different attributes are one node, as in the paper.

        Without `edges`, A is zero: the paper's ablation.
        """
        self.graph: nx.Graph[Node] = nx.Graph()
        self.choices: dict[str, dict[Node, str]] = defaultdict(dict)
        """For each slot, the nodes that it can mean, and how the database spells them."""
        self._common: dict[frozenset[Node], int] = {}
        for table in tables.values():
            naming = next((slot for slot in table.columns if slot.identifies), None)
            if naming is None:
                continue
            groups = {slot: "" if merge_attributes else slot.name for slot in table.columns if slot.compare == "equal"}
            groups[naming] = naming.id
            for row in table.rows:
                cells = {slot: row.get(table.columns[slot]) for slot in groups}
                nodes = {slot: Node(groups[slot], key) for slot in groups if (key := value_key(slot, cells[slot]))}
                if naming in nodes:
                    for slot, node in nodes.items():
                        self.choices[slot.id].setdefault(node, str(cells[slot]))
                    self.graph.add_nodes_from(nodes.values())
                    entity = nodes.pop(naming)
                    self.graph.add_edges_from((entity, node) for node in nodes.values() if edges)

    @functools.cached_property
    def index(self) -> dict[Node, int]:
        """Each node's place in a vector over the graph, whatever the order of the rows."""
        return {node: n for n, node in enumerate(sorted(self.graph))}

    @functools.cached_property
    def fingerprint(self) -> str:
        joined = [(node, sorted(self.graph[node])) for node in self.index]
        return hashlib.sha256(json.dumps(joined).encode()).hexdigest()

    def reached(self, sources: Collection[Node]) -> set[Node]:
        """Where g(Q)(I + A) is not zero."""
        return set(sources).union(*(self.graph[source] for source in sources))

    def touches(self, one: Node, other: Node) -> bool:
        """An entry of I + A."""
        return one == other or self.graph.has_edge(one, other)

    def spread_norm(self, sources: Collection[Node]) -> float:
        """The length of g(Q)(I + A), without visiting the nodes that it reaches more than once for a pair."""
        return math.sqrt(sum(self._in_common(one, other) for one in sources for other in sources))

    def _in_common(self, one: Node, other: Node) -> int:
        pair = frozenset((one, other))
        if pair not in self._common:
            few, many = sorted((one, other), key=lambda node: len(self.graph[node]))
            self._common[pair] = sum(self.touches(node, many) for node in (few, *self.graph[few]))
        return self._common[pair]

    def credibility(
        self, node: Node, previous: Collection[Node], turn_belief: Collection[Node], *, decay: float, spread: float
    ) -> float:
        """One node's entry of eq. 5, with the propagated term normalised to length 1 as in the authors' code."""
        received = sum(self.touches(source, node) for source in turn_belief)
        return decay * (node in previous) + (spread * received / self.spread_norm(turn_belief) if received else 0.0)
