"""Measurements of ReDST's own parts: the filter, the turn beliefs and the mapping to the graph."""

from collections import Counter
from typing import Any

import torch

import sets
from turnstate import Tracker, TurnstateError
from turnstate.kit import DONTCARE
from turnstate.training.objective import outputs_of
from turnstate_graph.graph import EntityGraph
from turnstate_graph.mapping import Mapper
from turnstate_redst.targets import targets

_EXTRACTOR = "redst-span"


@torch.no_grad()
def extractor_on(tracker: Tracker, name: str) -> dict[str, Any]:
    """Each turn is read on the gold state before it, so that no earlier error counts."""
    model, counts = tracker.model, Counter[str]()
    if _EXTRACTOR not in model.components:
        raise TurnstateError(f"this check is for recipes with the {_EXTRACTOR} extractor")
    (encoder,), (reasoner,) = (
        [model.components[name] for name in names]
        for names in (model.recipe.stages.encoder, model.recipe.stages.reasoner)
    )
    graph = EntityGraph(sets.database().bind(model.schema))
    mapper = Mapper(graph, encoder.pieces, reasoner.options.threshold)  # type: ignore[arg-type]
    slots = model.schema.slots
    for output, context, gold in outputs_of(model, reasoner.name, sets.read(name), sets.database()):
        passed, changes = output.extras[_EXTRACTOR].passed, output.candidates.changes(context)
        for target in targets(context, gold):
            b, t = target.dialogue, target.turn
            belief = {edit.slot: edit.value for cell, edit in changes if cell[:2] == (b, t)}
            label = {slots[s].id: tuple(values) for s, values in target.new.items()}
            counts.update(turns=1, right=all(slot.agrees(belief.get(slot.id), label.get(slot.id)) for slot in slots))
            counts.update(true=len(label), kept=int(passed[b, t, list(target.new)].sum()))
            counts.update(passes=int(passed[b, t].sum()))
            for slot in (slot for slot in slots if belief.get(slot.id, DONTCARE) != DONTCARE):
                kind = "names" if slot.identifies else "others"
                counts.update({kind: 1, f"mapped {kind}": mapper.node(slot, belief[slot.id]) is not None})

    def percent(part: int, whole: int) -> float:
        return round(100 * part / max(1, whole), 2)

    return {
        "turns": counts["turns"],
        "turn_belief_accuracy": percent(counts["right"], counts["turns"]),
        "true_slots_kept": percent(counts["kept"], counts["true"]),
        "passes_saved": percent(counts["turns"] * len(slots) - counts["passes"], counts["turns"] * len(slots)),
        "names_mapped": percent(counts["mapped names"], counts["names"]),
        "others_mapped": percent(counts["mapped others"], counts["others"]),
    }
