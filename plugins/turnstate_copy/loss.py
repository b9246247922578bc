"""The loss: minus the log of the summed probability of all routes that give the gold value."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from turnstate import Slot
from turnstate.kit import DONTCARE, State, closest_run, squash
from turnstate.stages import CLEAR, DONT_CARE, FIRST_VALUE, KEEP, Cell, Context, Gold
from turnstate_copy.layers import NEVER
from turnstate_copy.routes import Route, Routes, first_columns
from turnstate_copy.slots import may_copy
from turnstate_copy.window import Passage


def route_loss(routes: Routes, context: Context, gold: Gold) -> Tensor:
    """Summed over the labelled cells. A change that no route explains adds nothing."""
    log_probs = routes.scores.log_probs
    explained = list(_explained_cells(routes, context, gold))
    if not explained:
        return log_probs.sum() * 0
    places, rows = [], []
    for cell_number, (cell, gold_routes) in enumerate(explained):
        for route_number, route in enumerate(gold_routes):
            places.append((*cell, route.column))
            rows.append((cell_number, route_number, route.words - 1))
    cell_numbers, route_numbers, extra_words = torch.tensor(rows, device=context.device).T
    scores = routes.log_probs_by_length(places).gather(1, extra_words[:, None])[:, 0]

    most_routes = max(len(gold_routes) for _, gold_routes in explained)
    by_cell = scores.new_full((len(explained), most_routes), NEVER).index_put((cell_numbers, route_numbers), scores)
    return -by_cell.logsumexp(1).sum()


def _explained_cells(routes: Routes, context: Context, gold: Gold) -> Iterator[tuple[Cell, list[Route]]]:
    """Each labelled cell that has a route to its gold value, with all such routes."""
    columns = first_columns(context.schema)
    for dialogue, labels in enumerate(gold):
        for turn, label in enumerate(labels):
            if label is None:
                continue
            previous, passages = context.previous[dialogue][turn], routes.window.visible(dialogue, turn)
            for number, slot in enumerate(context.schema):
                if found := _gold_routes(context, slot, label.get(slot.id, ()), previous, passages, *columns):
                    yield (dialogue, turn, number), found


def _gold_routes(
    context: Context,
    slot: Slot,
    values: Sequence[str],
    previous: State,
    passages: Sequence[Passage],
    first_slot: int,
    first_word: int,
) -> list[Route]:
    """The routes by which a slot would get one of these values, or be empty if there are none."""
    held = previous.get(slot.id)
    if not values:
        return [Route(KEEP if held is None else CLEAR)]
    keys = {slot.key(value) for value in values}
    routes = [Route(KEEP)] if held is not None and slot.key(held) in keys else []
    if DONTCARE in keys:
        return [*routes, Route(DONT_CARE)]
    routes += [Route(FIRST_VALUE + number) for number, listed in enumerate(slot.values) if slot.key(listed) in keys]
    for number, source in enumerate(context.schema):
        if source.id in previous and may_copy(slot, source) and slot.key(previous[source.id]) in keys:
            routes.append(Route(first_slot + number))

    # Where "11 am" is written as said, the span "11" is the same time but another value.
    verbatim = sorted(set(map(squash, values))) if context.known.as_said(slot) else []
    mentions = sorted({key for value in values for key in context.known.keys(slot, value)})
    routes += _spans(None, verbatim, passages, first_word) or _spans(slot, mentions, passages, first_word, values)
    if not routes and slot.kind == "text" and (key := closest_run(values[0], (each.words for each in passages))):
        return _spans(slot, [key], passages, first_word)
    return routes


def _spans(
    slot: Slot | None, keys: Sequence[str], passages: Sequence[Passage], first_word: int, labels: Sequence[str] = ()
) -> list[Route]:
    """The runs of words that have one of the slot's keys or, without a slot, one of these squashed texts."""
    spans = []
    for passage in passages:
        for key in keys:
            runs = passage.words.find(slot, key) if slot else passage.words.runs.get(key, ())
            runs = [passage.words.with_article_of(labels, run) for run in runs]
            spans += [Route(first_word + passage.first_word + first, last - first + 1) for first, last in runs]
    return spans
