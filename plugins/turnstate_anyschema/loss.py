"""The training loss: every right edit above zero by some route, and all wrong routes together below it.

This is the adaptive threshold of Zhou et al. (2021), with the routes to one edit added up.
"""

from collections.abc import Iterator, Sequence

import attrs
import torch
from torch import Tensor
from torch.nn import functional

from turnstate_anyschema.backbone import NEVER
from turnstate_anyschema.heads import MOST_VALUE_TOKENS, Scores
from turnstate_anyschema.inputs import History
from turnstate_anyschema.network import Network, Opening
from turnstate_anyschema.outline import VALUE_OPERATIONS, Outline
from turnstate_anyschema.past import Past, Step
from turnstate_anyschema.routes import ANY, CLEAR, FIRST_SOURCE, RouteLayout

_SCREEN_WEIGHT = 0.15


@attrs.frozen
class GoldStep:
    """A labelled edit, and the wordings of its value that may be copied. One that is only implied has none."""

    step: Step
    wordings: tuple[str, ...] = ()


@attrs.frozen
class GoldTurn:
    """A labelled turn: the state before it, its edits, and the intent after it."""

    past: Past
    steps: Sequence[GoldStep]
    intent: int | None


@attrs.frozen
class _Route:
    column: int
    span: tuple[int, int] | None = None
    is_taught: bool = True
    """False for a route that gives the right value for a poor reason. It is neither rewarded nor punished."""


def _routes_to(gold: GoldStep, past: Past, outline: Outline, history: History, layout: RouteLayout) -> Iterator[_Route]:
    step, slot = gold.step, outline.slots[gold.step.slot]
    if step.operation in ("clear", "any"):
        yield _Route(CLEAR if step.operation == "clear" else ANY)
        return
    operation = 0 if step.operation == "add" else VALUE_OPERATIONS.index(step.operation)

    wordings = gold.wordings if slot.kind != "category" else ()
    mentions = [mention for words in wordings for mention in history.mentions(words, past.turn)]
    mentions = [(turn, first, last) for turn, first, last in mentions if last - first < MOST_VALUE_TOKENS]
    latest = max((turn for turn, _, _ in mentions), default=None)
    for turn, first, last in mentions:
        yield _Route(layout.span(operation, first), (first, last), is_taught=turn == latest)

    if (place := outline.place_in_list(step.slot, step.value)) is not None:
        yield _Route(layout.listed(operation, place), is_taught=not mentions)
    yield from (_Route(FIRST_SOURCE + source) for source in _sources(gold, past, outline))


def _sources(gold: GoldStep, past: Past, outline: Outline) -> list[int]:
    """The other slots that hold the value which an edit gives."""
    step, slot = gold.step, outline.slots[gold.step.slot]
    if step.operation not in ("set", "add"):
        return []
    keys = {slot.key(words) for words in (step.value, *gold.wordings)}
    return [source for source, value in past.single_values().items() if source != step.slot and slot.key(value) in keys]


def needed_queries(outline: Outline, histories: Sequence[History], gold: Sequence[Sequence[GoldTurn | None]]) -> Tensor:
    """(batch, turns, queries): the edited slots, those whose values they take over unsaid, and the intent."""
    needed = torch.zeros(len(gold), max(map(len, gold)), outline.query_count, dtype=torch.bool)
    for dialogue, turns in enumerate(gold):
        for number, turn in enumerate(turns):
            if turn is not None:
                sources = [
                    slot
                    for step in turn.steps
                    for slot in _unsaid_sources(step, turn.past, outline, histories[dialogue])
                ]
                intent = -1 if turn.intent is None else len(outline.slots) + turn.intent
                needed[dialogue, number, [*(step.step.slot for step in turn.steps), *sources, intent]] = True
    return needed


def _unsaid_sources(gold: GoldStep, past: Past, outline: Outline, history: History) -> list[int]:
    is_said = any(history.turns[past.turn].find(words) for words in gold.wordings)
    return [] if is_said else _sources(gold, past, outline)


def screen_loss(logits: Tensor, needed: Tensor) -> Tensor:
    """The loss of the first look, summed over all queries. It is a means to the edits, and so weighs less."""
    return _SCREEN_WEIGHT * functional.binary_cross_entropy_with_logits(logits, needed.to(logits), reduction="sum")


def loss(
    network: Network,
    scores: Scores,
    outline: Outline,
    histories: Sequence[History],
    gold: Sequence[Sequence[GoldTurn | None]],
    untaught: Sequence[int] = (),
) -> tuple[Tensor, Tensor]:
    """The loss of the edits and that of the intents, each summed over the turns.

    A turn without a label is None. The edits of the `untaught` slots cost nothing.
    """
    device = scores.routes.device
    layout = RouteLayout(len(outline.slots), outline.most_listed, scores.tokens.shape[1])
    counted = torch.zeros(scores.routes.shape[:3])
    intents = torch.full(scores.routes.shape[:2], -100)
    not_wrong: list[tuple[int, int, int, int]] = []
    taught: list[tuple[tuple[int, int, int], list[_Route]]] = []
    for dialogue, turns in enumerate(gold):
        for number, turn in enumerate(turns):
            if turn is None:
                continue
            counted[dialogue, number] = 1
            intents[dialogue, number] = len(outline.intents) if turn.intent is None else turn.intent
            for step in turn.steps:
                cell = (dialogue, number, step.step.slot)
                routes = list(_routes_to(step, turn.past, outline, histories[dialogue], layout))
                not_wrong += [(*cell, route.column) for route in routes]
                if routes:
                    taught.append((cell, [route for route in routes if route.is_taught]))
                else:
                    counted[cell] = 0  # no route gives this label, so the cell teaches nothing

    counted[..., list(untaught)] = 0

    places = tuple(torch.tensor(not_wrong, dtype=torch.long, device=device).view(-1, 4).T)
    wrong = scores.routes.index_put(places, scores.routes.new_tensor(NEVER)).logsumexp(-1)
    wrong_or_none = functional.softplus(wrong)
    edits = (wrong_or_none * counted.to(device)).sum()
    if taught:
        edits = edits + _missed(network, scores, histories, taught, wrong_or_none)
    return edits, functional.cross_entropy(scores.intents.flatten(0, 1), intents.flatten().to(device), reduction="sum")


def _missed(
    network: Network,
    scores: Scores,
    histories: Sequence[History],
    taught: Sequence[tuple[tuple[int, int, int], list[_Route]]],
    wrong_or_none: Tensor,
) -> Tensor:
    """Minus the log probability of each right edit, against the wrong routes of its cell and against no edit."""
    device = scores.routes.device
    most = max(len(routes) for _, routes in taught)
    cells = torch.tensor([cell for cell, _ in taught], device=device)
    columns = torch.tensor([[r.column for r in routes] + [-1] * (most - len(routes)) for _, routes in taught])
    columns = columns.to(device)
    logits = scores.routes[(*cells.T[..., None], columns)].masked_fill(columns < 0, NEVER)

    openings, places = [], []
    for edit, (cell, routes) in enumerate(taught):
        for place, route in enumerate(routes):
            if route.span:
                openings.append(Opening(*cell, route.span[0]))
                places.append((edit, place, route.span[1] - route.span[0]))
    edits, among_routes, lengths = torch.tensor(places, dtype=torch.long, device=device).view(-1, 3).T
    right_ends = network.lengths(scores, histories, openings).gather(1, lengths[:, None])[:, 0]
    right = logits.index_put((edits, among_routes), right_ends, accumulate=True).logsumexp(-1)

    everything = torch.logaddexp(logits.logsumexp(-1), wrong_or_none[tuple(cells.T)])
    is_reachable = right > NEVER / 2
    return ((everything - right) * is_reachable).sum()
