"""A learned updater beside the rule and a perfect chooser, all behind the very same extractor."""

from collections.abc import Callable, Sequence
from typing import Any

from harness import halves
from turnstate import Dialogue, Tracker, TurnstateError
from turnstate.research import Lead, Pair, predict, score_pairs
from turnstate.stages import Belief, Context, Memory, Update
from turnstate_redst.decisions import Decision
from turnstate_redst.updaters import LearnedUpdater

Policy = Callable[[Decision, Context], Sequence[int]]
"""The place of the choice to make in each cell."""


def on(tracker: Tracker, name: str) -> dict[str, Any]:
    """`strict` joint goal accuracy of the three, each on its own states, and the paired leads over the rule."""
    if not tracker.model.of_type(LearnedUpdater):  # type: ignore[type-abstract]
        raise TurnstateError("this check is for recipes with the mlp or the gru updater")
    dialogues = halves.read(name)
    scores = {
        "rule": score_pairs(_predict_by(lambda decision, _: decision.by_rule, tracker, dialogues)),
        "learned": score_pairs(predict(tracker, dialogues)),
        "perfect": score_pairs(pair for each in dialogues for pair in _predict_by(_perfect(each), tracker, [each])),
    }
    rule = scores["rule"].by_dialogue["jga"]
    leads = {f"{key}_lead": str(Lead(scores[key].by_dialogue["jga"], rule)) for key in ("learned", "perfect")}
    return {"set": name, "turns": scores["rule"].turns, **{key: round(s.jga, 2) for key, s in scores.items()}, **leads}


def _perfect(dialogue: Dialogue) -> Policy:
    """Follows the rule unless another choice makes the slot right. It reads labels, so it only gives a ceiling."""
    labels = {turn.user.message: label for turn, label in zip(dialogue.turns, dialogue.labels, strict=True)}

    def policy(decision: Decision, context: Context) -> list[int]:
        places = []
        for cell, by_rule in zip(decision.choices, decision.by_rule, strict=True):
            right = decision.right(cell, context, labels[context.turns[cell[0]][cell[1]].user.message])
            places.append(right[0] if right and by_rule not in right else by_rule)
        return places

    return policy


def _predict_by(policy: Policy, tracker: Tracker, dialogues: Sequence[Dialogue]) -> list[Pair]:
    """Track with the policy's choices in place of the updater's."""

    def overrule(updater: Any, given: tuple[Belief, Context, Memory], returned: tuple[Update, Memory]) -> Any:
        (belief, context, _), (update, memory) = given, returned
        decision = update.extras[updater.name]
        return Update.passing_on(belief, decision.edits(context, policy(decision, context))), memory

    (updater,) = tracker.model.recipe.stages.updater
    with tracker.model.components[updater].register_forward_hook(overrule):
        return list(predict(tracker, dialogues))
