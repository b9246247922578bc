"""A recipe's model with the dialogues to check it on."""

from collections.abc import Sequence
from pathlib import Path

import attrs
import torch

from turnstate.assembly.model import Model
from turnstate.assembly.registry import Registry
from turnstate.assembly.resolve import load_recipe
from turnstate.data.database import Database
from turnstate.data.dialogue import Dialogue
from turnstate.data.schema import Schema
from turnstate.stages import Context
from turnstate.testing.samples import DATABASE, DIALOGUES, SCHEMA
from turnstate.text.known import KnownValues

_NOISE = 0.05


@attrs.frozen
class Case:
    """What `build` gives and the checks take. Its fields are not public."""

    model: Model
    registry: Registry
    dialogues: Sequence[Dialogue]
    database: Database | None

    def context(self, stretches: Sequence[tuple[int, slice]]) -> Context:
        """Some turns of some dialogues, on their gold previous states."""
        chosen = [(self.dialogues[n], turns) for n, turns in stretches]
        context = self.model.context(
            [d.turns[turns] for d, turns in chosen], [d.previous_labels()[turns] for d, turns in chosen], self.database
        )
        beliefs = [d.turn_beliefs()[turns] for d, turns in chosen] if self.model.reads_gold else None
        return attrs.evolve(context, gold_turn_beliefs=beliefs)


def build(
    recipe: str | Path,
    overrides: Sequence[str] = (),
    *,
    registry: Registry | None = None,
    schema: Schema = SCHEMA,
    dialogues: Sequence[Dialogue] = DIALOGUES,
    database: Database | None = DATABASE,
) -> Case:
    """Build a recipe, with `key=value` overrides, for labelled dialogues. Nothing is trained.

    The weights get some noise, since one that starts at zero would hide whatever lies behind it.
    """
    registry = registry or Registry()
    resolved = load_recipe(recipe, registry, [*overrides, "training.weights=float32"])
    with torch.random.fork_rng([]), torch.no_grad():
        torch.manual_seed(0)
        model = Model(resolved, schema, KnownValues.learn(dialogues, schema), registry, database=database)
        for parameter in model.parameters():
            parameter.add_(_NOISE * torch.randn_like(parameter))
    return Case(model.eval(), registry, dialogues, database)
