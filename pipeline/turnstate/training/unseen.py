"""Phases with `unseen`: later stages learn from the mistakes that earlier ones make on dialogues new to them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import attrs

from turnstate.assembly.model import Model
from turnstate.assembly.recipe import Recipe
from turnstate.data.dialogue import Dialogue
from turnstate.errors import TurnstateError, located
from turnstate.text.known import KnownValues
from turnstate.training.batches import share_of
from turnstate.training.inputs import fingerprint
from turnstate.training.progress import Reporter


@attrs.frozen
class Parent:
    """The model that a run starts from."""

    model: Model
    manifest: Mapping[str, Any]


def unseen_dialogues(
    recipe: Recipe, dialogues: Sequence[Dialogue], parent: Parent | None, reporter: Reporter
) -> dict[str, list[Dialogue]]:
    """For each phase with `unseen`, its share without any text that the components before its learners learn from."""
    phases = {name: phase for name, phase in recipe.phases.items() if phase.unseen}
    if not phases:
        return {}
    same_data = parent is not None and parent.manifest.get("data", {}).get("sha256") == fingerprint(dialogues)
    is_traced = same_data and parent is not None and not parent.manifest.get("parent")
    if parent and not is_traced:
        reporter.say("The --from model has learnt from other data or models. Make sure that it has not seen this data.")
    recipes = [recipe, parent.model.recipe] if parent and same_data else [recipe]
    order = [name for _, name in recipe.stages.in_order()]
    found = {}
    for name, phase in phases.items():
        earlier = order[: order.index(recipe.learners(phase)[0])]
        seen = {_text(dialogue) for each in recipes for dialogue in _learnt_by(earlier, each, dialogues)}
        share = share_of(dialogues, phase, recipe.training.seed)
        found[name] = [dialogue for dialogue in share if _text(dialogue) not in seen]
        with located(f"phases.{name}.unseen"):
            if not found[name]:
                raise TurnstateError(
                    f"earlier stages learn from all {len(share):,} of its dialogues; "
                    "give their phases a data_to at or below its data_from, and the same seed"
                )
            if parent and is_traced:
                _check_known_values(parent.model, dialogues, found[name])
        if dropped := len(share) - len(found[name]):
            reporter.say(
                f"{name} leaves out {dropped:,} of its {len(share):,} dialogues: earlier stages saw their text."
            )
    return found


def _text(dialogue: Dialogue) -> tuple[str, ...]:
    return tuple(message.text for message in dialogue.messages)


def _learnt_by(components: Sequence[str], recipe: Recipe, dialogues: Sequence[Dialogue]) -> Iterator[Dialogue]:
    for phase in recipe.phases.values():
        if set(recipe.learners(phase)) & set(components):
            yield from share_of(dialogues, phase, recipe.training.seed)


def _check_known_values(parent: Model, dialogues: Sequence[Dialogue], unseen: Sequence[Dialogue]) -> None:
    """Refuse a parent that counted the labels of the unseen dialogues, as those of version 0.1.0 did."""
    held_out = set(map(id, unseen))
    allowed = KnownValues.learn([each for each in dialogues if id(each) not in held_out], parent.schema).counts
    for slot, counts in parent.known.counts.items():
        if any(count > allowed.get(slot, {}).get(value, 0) for value, count in counts.items()):
            raise TurnstateError("the --from model knows the values of these dialogues; train it again")
