"""Reasoning over the database as a bipartite graph (ReDST, section 3.2.1)."""

from turnstate.kit import hookimpl


@hookimpl
def turnstate_components() -> list[type]:
    from turnstate_graph.reasoner import BipartiteReasoner

    return [BipartiteReasoner]
