"""FPDSC (Zhou et al., 2021): slot attention, fusion gates over predicted states, and ranking values by distance."""

from turnstate.kit import hookimpl


@hookimpl
def turnstate_components() -> list[type]:
    from turnstate_fpdsc.extractor import SlotAttention
    from turnstate_fpdsc.fuser import FusionGates
    from turnstate_fpdsc.nearest import NearestValue

    return [SlotAttention, FusionGates, NearestValue]
