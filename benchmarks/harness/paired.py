"""The paired test between two stored results, on the same dialogues."""

from collections.abc import Sequence

from harness.results import Result, ratios
from turnstate import TurnstateError
from turnstate.research import Lead


def lead(ours: Result, theirs: Result, version: str) -> Lead:
    """The lead of one result over another on a set, in `strict` joint goal accuracy."""
    if ours["sets"][version]["sha256"] != theirs["sets"][version]["sha256"]:
        raise TurnstateError(f"{ours['recipe']} and {theirs['recipe']} were scored on different copies of {version}")
    return Lead(*(ratios(result["sets"][version]["right_by_dialogue"]) for result in (ours, theirs)))


def stress_lead(ours: Result, theirs: Result, check: str, version: str) -> Lead | None:
    """The lead in a stress test, by source dialogue. None unless both were measured on the same counts of cases."""
    one, other = (
        ratios(result.get("checks", {}).get(check, {}).get(version, {}).get("by_source_dialogue", ""))
        for result in (ours, theirs)
    )
    return Lead(one, other) if one and [cases for _, cases in one] == [cases for _, cases in other] else None


def lead_over_seeds(ours: Sequence[str], theirs: Sequence[str]) -> Lead:
    """The lead of one recipe's mean over another's, from each seed's stored counts on the same dialogues."""

    def summed(seeds: Sequence[str]) -> list[tuple[float, float]]:
        by_dialogue = zip(*map(ratios, seeds), strict=True)
        return [(sum(right for right, _ in each), sum(scored for _, scored in each)) for each in by_dialogue]

    return Lead(summed(ours), summed(theirs))
