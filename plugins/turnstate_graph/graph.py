"""The database as a bipartite graph of entities and attribute values, and equation 5 of ReDST."""

import functools
import hashlib
import json
import math
from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import NamedTuple

from turnstate import Slot
from turnstate.kit import Table
from turnstate_graph.cells import cell_text, read_column, value_key


class Node(NamedTuple):
    group: str
    """An entity's naming slot, or an attribute's name without its domain: venues of all kinds share an area."""
    key: str


def _node(group: str, slot: Slot, text: str) -> Node | None:
    return Node(group, key) if (key := value_key(slot, text)) else None


class EntityGraph:
    """Each row of a table with a naming slot is an entity, joined to its value in each other slot's column."""

    def __init__(self, tables: Mapping[str, Table], *, merge_attributes: bool = False, edges: bool = True) -> None:
        """With `merge_attributes`, equal values of different attributes are one node, as in the paper.

        Without `edges`, A is zero: the paper's ablation.
        """
        import networkx as nx  # slow to import, and most recipes build no graph

        self.graph: nx.Graph[Node] = nx.Graph()
        self.choices: dict[str, dict[Node, str]] = defaultdict(dict)
        """For each slot, the nodes that it can mean, and how the database spells them."""
        self._around = functools.lru_cache(maxsize=1024)(self._with_neighbours)
        self._in_common = functools.lru_cache(maxsize=65_536)(self._count_in_common)
        for table in tables.values():
            naming = next((slot for slot in table.columns if slot.identifies), None)
            if naming is None:
                continue
            groups = {slot: "" if merge_attributes else slot.name for slot in table.columns if slot.compare == "equal"}
            groups[naming] = naming.id
            entities = read_column(table, naming, functools.partial(_node, naming.id))
            for slot, group in groups.items():
                nodes = entities if slot is naming else read_column(table, slot, functools.partial(_node, group))
                held = [(e, node, row) for e, node, row in zip(entities, nodes, table.rows, strict=True) if e and node]
                choices, column = self.choices[slot.id], table.columns[slot]
                for _, node, row in held:
                    if node not in choices:
                        choices[node] = cell_text(row[column])
                self.graph.add_nodes_from(choices)
                if edges and slot is not naming:
                    self.graph.add_edges_from((entity, node) for entity, node, _ in held)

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
        return math.sqrt(sum(self._in_common(*sorted((one, other))) for one in sources for other in sources))

    def _with_neighbours(self, node: Node) -> frozenset[Node]:
        return frozenset((node, *self.graph[node]))

    def _count_in_common(self, one: Node, other: Node) -> int:
        return len(self._around(one) if one == other else self._around(one) & self._around(other))

    def credibility(
        self, node: Node, previous: Collection[Node], turn_belief: Collection[Node], *, decay: float, spread: float
    ) -> float:
        """One node's entry of eq. 5, with the propagated term normalised to length 1 as in the authors' code."""
        received = sum(self.touches(source, node) for source in turn_belief)
        return decay * (node in previous) + (spread * received / self.spread_norm(turn_belief) if received else 0.0)
