"""Readers of corpora, schemas and databases, and augmenters that vary what they read."""

from turnstate.kit import Reader, hookimpl


@hookimpl
def turnstate_readers() -> list[Reader]:
    from turnstate_formats import chat, databases, guided, schemas
    from turnstate_formats.multiwoz import original, tables, turnwise

    return [
        chat.ChatLines(),
        guided.SchemaGuided(),
        guided.Columns(),
        original.Original(),
        tables.Tabular(),
        turnwise.Trade(),
        turnwise.InContext(),
        schemas.TomlSchema(),
        schemas.Ontology(),
        schemas.GuidedSchema(),
        databases.JsonTables(),
    ]


@hookimpl
def turnstate_components() -> list[type]:
    from turnstate_formats.augment import swap, talk, typed

    return [talk.EverydayTalk, swap.SwapValues, typed.AsTyped]
