"""The `bipartite` reasoner."""

import functools
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import attrs
import numpy as np
import torch
from attrs.validators import ge, le
from numpy.typing import NDArray
from torch import Tensor

from turnstate import Database, Edit, Schema, TurnstateError
from turnstate.kit import Findings, Wish, read_document
from turnstate.stages import FIRST_VALUE, KEEP, Belief, Candidates, Cell, Context, Memory, Reasoner, Setup
from turnstate_graph.graph import EntityGraph, Node
from turnstate_graph.mapping import Mapper
from turnstate_graph.proposals import EARLIER_TURNS, Mention, Proposer
from turnstate_graph.widening import RowNames, Widening
from turnstate_tables import completion
from turnstate_tables.matching import TableIndex
from turnstate_tables.names import Names

NUMBERS = ("mapped", "credibility", "agreement")
"""For each candidate: whether it has a node; eq. 5 at that node; and, from -1 to 1, how far the domain's other
values are joined to it. Keep stands for the value held."""

MORE_NUMBERS = ("unmapped", "named")
"""With `proposals`: whether it lacks a node although its slot has some; and `Mention.share` of its latest mention."""

_GRAPH = "graph.json"

Places = dict[tuple[int, int], Node]
"""The nodes of one turn's candidates, by (slot, column)."""


@attrs.frozen(kw_only=True)
class BipartiteOptions:
    decay: float = attrs.field(default=0.5, validator=ge(0))
    """Gamma in eq. 5."""
    spread: float = attrs.field(default=0.2, validator=ge(0))
    """Eta in eq. 5."""
    threshold: float = attrs.field(default=0.5, validator=[ge(0), le(1)])
    """Epsilon: a value maps to a node only if they share more than this part of their word pieces."""
    merge_attributes: bool = False
    """Whether equal values of different attributes, such as the yes of parking and of internet, are one node."""
    edges: bool = True
    """False sets the adjacency matrix to zero."""
    node_vectors: bool = False
    """Also give vectors over all nodes. The model then works only with the database that it was trained with."""
    proposals: bool = False
    """Ours: add the graph's own candidates, for an updater with `choices`."""


class _Prepared:
    """What is worked out once for a database, each part on first use."""

    def __init__(self, database: Database, schema: Schema, options: BipartiteOptions) -> None:
        self._tables, self._schema, self._options = database.bind(schema), schema, options
        self._mapper: Mapper | None = None

    @functools.cached_property
    def indexes(self) -> dict[str, TableIndex]:
        return {domain: TableIndex(domain, table) for domain, table in self._tables.items()}

    @functools.cached_property
    def names(self) -> dict[str, Names]:
        return {slot: names for index in self.indexes.values() for slot, names in index.names.items()}

    @functools.cached_property
    def graph(self) -> EntityGraph:
        return EntityGraph(self._tables, merge_attributes=self._options.merge_attributes, edges=self._options.edges)

    @functools.cached_property
    def proposer(self) -> Proposer:
        return Proposer(self.graph, self._schema)

    def mapper(self, pieces: Callable[[str], Iterable[str]]) -> Mapper:
        self._mapper = self._mapper or Mapper(self.graph, pieces, self._options.threshold)
        return self._mapper


class BipartiteReasoner(Reasoner):
    """Weighs candidates against a graph of the database, and searches its tables for the tracker."""

    name = "bipartite"
    Options = BipartiteOptions
    needs = frozenset({"candidates"})
    provides = frozenset({"credibility"})

    def __init__(self, options: BipartiteOptions, setup: Setup) -> None:
        super().__init__(options, setup)
        self._schema = setup.schema
        self._prepared: WeakKeyDictionary[Database, _Prepared] = WeakKeyDictionary()
        """Trackers with different databases may share one model."""
        self._weighs = "credibility" in setup.needed
        self.lookback = EARLIER_TURNS if options.proposals and self._weighs else 0
        self._numbers = len(NUMBERS) + options.proposals * len(MORE_NUMBERS)
        self._nodes, self._fingerprint = 0, ""
        if options.node_vectors and setup.database:
            graph = self._prepare(setup.database).graph
            self._nodes, self._fingerprint = len(graph.index), graph.fingerprint
        elif options.node_vectors and setup.assets:
            saved = read_document(setup.assets / _GRAPH)
            self._nodes, self._fingerprint = saved["nodes"], saved["sha256"]

    def next_setup(self, setup: Setup) -> Setup:
        return attrs.evolve(setup, credibility_width=self._numbers, nodes=self._nodes)

    def save_assets(self, folder: Path) -> None:
        if self._nodes:
            folder.mkdir()
            (folder / _GRAPH).write_text(json.dumps({"nodes": self._nodes, "sha256": self._fingerprint}), "utf-8")

    def check_database(self, database: Database | None) -> None:
        if self._nodes and not (database and self._prepare(database).graph.fingerprint == self._fingerprint):
            raise TurnstateError(
                f"this model has weights for each of the {self._nodes} nodes of the database that it was trained with "
                f"(graph {self._fingerprint[:12]}), and tracks only with that one; pass it with --database"
            )
        if database:  # now, so that no turn waits for it and an unclear cell is refused at once
            prepared = self._prepare(database)
            _ = prepared.indexes, self._weighs and prepared.graph, self.lookback and prepared.proposer

    def _prepare(self, database: Database) -> _Prepared:
        if database not in self._prepared:
            self._prepared[database] = _Prepared(database, self._schema, self.options)
        return self._prepared[database]

    def inspect(self, state: Mapping[str, Any], database: Database) -> Findings:
        found = [index.inspect(state) for index in self._prepare(database).indexes.values()]
        return Findings(tuple(m for m, _ in found if m), tuple(c for _, conflicts in found for c in conflicts))

    def complete(self, edit: Edit, wishes: Mapping[str, Wish], database: Database) -> list[Edit]:
        indexes = self._prepare(database).indexes.values()
        index = next((index for index in indexes if edit.slot in index.names), None)
        return completion.complete(index, edit, wishes) if index else [edit]

    def choices(self, wishes: Mapping[str, Wish], database: Database) -> dict[str, tuple[str, ...]]:
        names = self._prepare(database).names
        found = {slot: completion.choices(names[slot], wish) for slot, wish in wishes.items() if slot in names}
        return {slot: values for slot, values in found.items() if values}

    def forward(self, given: Belief, context: Context, memory: Memory) -> tuple[Belief, Memory]:
        assert given.candidates is not None
        if "credibility" not in context.wanted:
            return given, memory
        candidates, extras, mentions = given.candidates, given.extras, {}
        if self.options.proposals and context.database is not None:
            proposer = self._prepare(context.database).proposer
            widening = Widening(context, proposer, self._mapper(context.database, context), self.complete)
            memory = widening.remember(memory)
            candidates = widening.widened(candidates)
            extras, mentions = {**extras, "row-names": widening.row_names}, widening.mentions
        credibility, nodes = self._credibility(candidates, context, extras.get("row-names", {}), mentions)
        if context.database is not None:
            top = candidates.log_probs.argmax(-1, keepdim=True)
            context.note("credibility", credibility[..., NUMBERS.index("credibility")].gather(-1, top)[..., 0])
        return attrs.evolve(given, candidates=candidates, credibility=credibility, nodes=nodes, extras=extras), memory

    def _mapper(self, database: Database, context: Context) -> Mapper:
        return self._prepare(database).mapper(context.encoder.pieces if context.encoder else _lower_words)

    def _credibility(
        self,
        candidates: Candidates,
        context: Context,
        row_names: RowNames,
        mentions: Mapping[tuple[int, int], Sequence[Mention]],
    ) -> tuple[Tensor, Tensor | None]:
        """`Belief.credibility` and `Belief.nodes`."""
        numbers = np.zeros((*candidates.log_probs.shape, self._numbers), np.float32)
        vectors = np.zeros((*context.shape[:2], 3, self._nodes), np.float32)
        if context.database is not None:
            graph, mapper = self._prepare(context.database).graph, self._mapper(context.database, context)
            best = candidates.log_probs.argmax(-1).tolist()
            for b, states in enumerate(context.previous):
                for t, previous in enumerate(states):
                    found = {
                        (s, column): mapper.node(slot, value)
                        for s, slot in enumerate(context.schema)
                        if graph.choices.get(slot.id)
                        for column, value in _values(previous.get(slot.id), (b, t, s), candidates, row_names)
                    }
                    places = {place: node for place, node in found.items() if node}
                    self._weigh(graph, places, best[b][t], numbers[b, t, ..., : len(NUMBERS)], vectors[b, t])
                    if self.options.proposals:
                        _more_numbers(found, mentions[b, t], numbers[b, t, ..., len(NUMBERS) :])
        credibility, nodes = (torch.from_numpy(array).to(context.device) for array in (numbers, vectors))
        return credibility, nodes if self._nodes else None

    def _weigh(
        self,
        graph: EntityGraph,
        places: Places,
        best: Sequence[int],
        numbers: NDArray[np.float32],
        vectors: NDArray[np.float32],
    ) -> None:
        """Fill one turn's `numbers` (slots, columns, NUMBERS) and `vectors` (3, nodes)."""
        slots = self._schema.slots
        previous = {node for (_, column), node in places.items() if column == KEEP}
        chosen = {s: node for (s, column), node in places.items() if column == best[s]}
        turn_belief = {node for s, node in chosen.items() if best[s] >= FIRST_VALUE}

        def score(node: Node) -> float:
            return graph.credibility(node, previous, turn_belief, decay=self.options.decay, spread=self.options.spread)

        for (s, column), node in places.items():
            across = [
                1 if graph.touches(node, other) else -1
                for n, other in chosen.items()
                if slots[n].domain == slots[s].domain and slots[n].identifies != slots[s].identifies
            ]
            numbers[s, column] = (1.0, score(node), self.options.edges * sum(across) / max(1, len(across)))
        for node in previous | graph.reached(turn_belief) if self._nodes else ():
            vectors[:, graph.index[node]] = (node in turn_belief, score(node), node in previous)


def _lower_words(text: str) -> list[str]:
    return text.lower().split()


def _values(held: str | None, cell: Cell, candidates: Candidates, row_names: RowNames) -> list[tuple[int, str]]:
    """(column, value) for the candidates that have a value."""
    proposals = enumerate(candidates.proposals.get(cell, ()), FIRST_VALUE)
    new = [(column, row_names.get((cell, column), proposal.value)) for column, proposal in proposals]
    return new if held is None else [(KEEP, held), *new]


def _more_numbers(
    found: Mapping[tuple[int, int], Node | None], mentions: Sequence[Mention], numbers: NDArray[np.float32]
) -> None:
    """Fill one turn's `numbers` (slots, columns, MORE_NUMBERS)."""
    shares = {mention.node: mention.share for mention in reversed(mentions)}
    for place, node in found.items():
        numbers[place] = (1.0, 0.0) if node is None else (0.0, shares.get(node, 0.0))
