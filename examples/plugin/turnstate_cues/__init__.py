"""The hooks. Every command imports this module, so torch is imported only inside the hook that needs it."""

from pathlib import Path

from turnstate.kit import Reader, hookimpl
from turnstate_cues.reader import TalkReader


@hookimpl
def turnstate_components() -> list[type]:
    from turnstate_cues.extractor import CueExtractor

    return [CueExtractor]


@hookimpl
def turnstate_readers() -> list[Reader]:
    return [TalkReader()]


@hookimpl
def turnstate_recipes() -> list[Path]:
    return [Path(__file__).with_name("cues-rule.toml")]
