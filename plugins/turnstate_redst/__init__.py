"""ReDST (Liao et al., 2021): the turn-belief generator and the learned updaters. Its graph is `turnstate_graph`."""

from turnstate.kit import hookimpl


@hookimpl
def turnstate_components() -> list[type]:
    from turnstate_redst.extractor import SpanExtractor
    from turnstate_redst.oracle import OracleExtractor
    from turnstate_redst.updaters import GruUpdater, MlpUpdater

    return [SpanExtractor, OracleExtractor, MlpUpdater, GruUpdater]
