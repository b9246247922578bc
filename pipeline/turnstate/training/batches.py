"""Which dialogues each step sees."""

import math
import random
from collections.abc import Sequence

from turnstate.assembly.hooks import Augmenter
from turnstate.assembly.recipe import Phase, Recipe
from turnstate.data.dialogue import Dialogue


def share_of(dialogues: Sequence[Dialogue], phase: Phase, seed: int) -> list[Dialogue]:
    """The phase's dialogues. Phases with shares that do not overlap have none in common."""
    order = random.Random(seed).sample(dialogues, len(dialogues))
    return order[round(phase.data_from * len(order)) : round(phase.data_to * len(order))]


def source_of_values(dialogues: Sequence[Dialogue], recipe: Recipe) -> list[Dialogue]:
    """The dialogues whose values a model may know: those that its extractor learns from, or else that any phase does.

    A share that is kept for later stages must be as new to the extractor as a test set is.
    """
    phases = list(recipe.phases.values())
    teaching = [phase for phase in phases if set(recipe.learners(phase)) & set(recipe.stages.extractor)]
    teaching = teaching or [phase for phase in phases if not phase.unseen]
    seen = {id(dialogue) for phase in teaching for dialogue in share_of(dialogues, phase, recipe.training.seed)}
    return [dialogue for dialogue in dialogues if id(dialogue) in seen or not phases]


def held_out(dialogues: Sequence[Dialogue], share: float, seed: int) -> tuple[list[Dialogue], list[Dialogue]]:
    """Training and dev dialogues. Each gets at least one if there are two."""
    count = min(math.ceil(share * len(dialogues)), len(dialogues) - 1)
    dev = set(random.Random(seed).sample(range(len(dialogues)), count))
    return [d for n, d in enumerate(dialogues) if n not in dev], [dialogues[n] for n in sorted(dev)]


def augment_all(
    dialogues: Sequence[Dialogue], augmenters: Sequence[Augmenter], rng: random.Random
) -> Sequence[Dialogue]:
    """The dialogues after each augmenter in turn. They are all that an augmenter can draw its values from."""
    for augment in augmenters:
        dialogues = augment(dialogues, rng)
    return dialogues


def epoch_batches(dialogues: Sequence[Dialogue], batch_turns: int, rng: random.Random) -> list[list[Dialogue]]:
    """One epoch, in random order. A batch has about `batch_turns` turns, from dialogues of similar length."""
    batches: list[list[Dialogue]] = []
    turns = batch_turns
    for dialogue in sorted(dialogues, key=lambda dialogue: len(dialogue.labels) + 2 * rng.random()):
        if turns + len(dialogue.labels) / 2 > batch_turns:
            batches.append([])
            turns = 0
        batches[-1].append(dialogue)
        turns += len(dialogue.labels)
    rng.shuffle(batches)
    return batches
