"""Components without weights."""

from turnstate.kit import hookimpl


@hookimpl
def turnstate_components() -> list[type]:
    from turnstate_rules.components import CarryFuser, NoReasoner, RuleUpdater

    return [CarryFuser, NoReasoner, RuleUpdater]
