"""The graph's own candidates (ours): entities that were named lately, and the attributes of those that are held."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from turnstate import Evidence, Schema, Slot
from turnstate.kit import Turn, Utterance, squash, value_key, words_of
from turnstate_graph.graph import EntityGraph, Node

EARLIER_TURNS = 3
"""An entity stays a candidate for this many turns after the one that names it."""

_MOST_FOR_A_SLOT = 4


class Mention(NamedTuple):
    """An entity that a message names in full."""

    node: Node
    evidence: Evidence
    share: float
    """1 over the number of entities of its kind that the message names."""


class Proposer:
    """Finds the values that the graph has for a slot."""

    def __init__(self, graph: EntityGraph, schema: Schema) -> None:
        self._graph = graph
        self._entities: dict[str, list[Node]] = defaultdict(list)
        for slot in (slot for slot in schema if slot.identifies):
            for node, spelling in graph.choices.get(slot.id, {}).items():
                is_long = len(spelling.split()) > 2  # "The Place" needs its article
                for form in {squash(spelling), squash(node.key if is_long else spelling)}:
                    self._entities[form].append(node)

    def mentions(self, turn: Turn) -> list[Mention]:
        """The entities that a turn names, from its last message to its first."""
        return [mention for utterance in reversed(turn.utterances) for mention in self._mentions_in(utterance)]

    def _mentions_in(self, utterance: Utterance) -> Iterator[Mention]:
        words = words_of(utterance.text)
        found = {
            node: words.characters(run)
            for form, runs in words.runs.items()
            for node in self._entities.get(form, ())
            for run in runs
            if value_key(words.said(run)) == node.key
        }
        whole = {node: span for node, span in found.items() if not any(_within(span, o) for o in found.values())}
        for node, (start, end) in whole.items():
            rivals = sum(other.group == node.group for other in whole)
            yield Mention(node, Evidence(message=utterance.message, start=start, end=end), 1 / rivals)

    def names(self, slot: Slot, mentions: Sequence[Mention], favoured: Sequence[str]) -> list[tuple[str, Evidence]]:
        """A naming slot's entities among the mentions, which come latest first.

        A part of a `favoured` value is left out, so that an unknown "Red Fox Inn" never becomes "Red Fox".
        """
        spellings, longer = self._graph.choices.get(slot.id, {}), [value_key(value) for value in favoured]
        latest: dict[Node, Evidence] = {}
        for node, evidence, _ in mentions:
            if node in spellings and not any(node.key in key for key in longer):
                latest.setdefault(node, evidence)
        return [(spellings[node], evidence) for node, evidence in latest.items()][:_MOST_FOR_A_SLOT]

    def attributes(self, slot: Slot, entities: Sequence[Node]) -> list[tuple[str, Evidence]]:
        """The slot's values that are joined to the entities, as for "in the same area as the hotel"."""
        spellings = self._graph.choices.get(slot.id, {})
        joined = [(node, entity) for entity in entities for node in self._graph.graph[entity] if node in spellings]
        return [(spellings[node], Evidence(slot=entity.group)) for node, entity in joined][:_MOST_FOR_A_SLOT]


def _within(span: tuple[int, int], other: tuple[int, int]) -> bool:
    return span != other and other[0] <= span[0] and span[1] <= other[1]
