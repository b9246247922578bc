"""The components' outputs turn by turn, in a form that does not depend on the batch."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

from turnstate.assembly.model import DialogueMemory
from turnstate.stages import Belief, Context, Encoding, Update
from turnstate.testing.case import Case

_TOLERANCE = 2e-4

Seen = dict[tuple[str, int, int], dict[str, Tensor]]
"""By component, dialogue and turn: each part of the output."""


@torch.no_grad()
def observe(
    case: Case, stretches: Sequence[tuple[int, slice]], memories: Sequence[DialogueMemory] = ()
) -> tuple[Seen, list[DialogueMemory]]:
    context = case.context(stretches)
    outputs, after = case.model.eval()(context, memories or [{} for _ in stretches])
    seen = {
        (name, dialogue, (turns.start or 0) + t): dict(_parts(output, context, b, t))
        for name, output in outputs.items()
        for b, (dialogue, turns) in enumerate(stretches)
        for t in range(len(context.turns[b]))
    }
    return seen, after


def _parts(output: Any, context: Context, b: int, t: int) -> Iterator[tuple[str, Tensor]]:
    if isinstance(output, Encoding):
        yield "the token vectors", output.split(output.vectors)[b][t]
    elif isinstance(output, Update):
        for edit in output.edits[b][t]:
            yield f"the edit of {edit.slot} to {edit.value!r}", torch.tensor(1 + (edit.confidence or 0.0))
    else:
        yield from _belief(output, context, b, t)


def _belief(belief: Belief, context: Context, b: int, t: int) -> Iterator[tuple[str, Tensor]]:
    for name, tensor in {"the features": belief.features, "the node vectors": belief.nodes}.items():
        if tensor is not None:
            yield name, tensor[b, t]
    if belief.candidates is None:
        return
    for s, slot in enumerate(context.schema):
        values = [repr(proposal.value) for proposal in belief.candidates.proposals.get((b, t, s), ())]
        for column, outcome in enumerate(["keep", "clear", "dontcare", *values]):
            yield f"the probability of {outcome} for {slot.id}", belief.candidates.log_probs[b, t, s, column].exp()
            if belief.credibility is not None:
                yield f"the credibility of {outcome} for {slot.id}", belief.credibility[b, t, s, column]


def compare(case: Case, seen: Seen, expected: Seen, when: str) -> None:
    """Name the first component that differs, since the later ones only inherit its fault."""
    for (name, dialogue, turn), ours in seen.items():
        theirs = expected[name, dialogue, turn]
        for part in ours | theirs:
            both = part in ours and part in theirs and ours[part].shape == theirs[part].shape
            if not (both and torch.allclose(ours[part], theirs[part], rtol=_TOLERANCE, atol=_TOLERANCE)):
                place = f"dialogue {case.dialogues[dialogue].id!r}, turn {turn + 1}"
                raise AssertionError(f"{name!r} gives another output {when}: {part}, in {place}")
