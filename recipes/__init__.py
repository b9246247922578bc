"""The built-in recipes."""

from pathlib import Path

from turnstate.kit import hookimpl


@hookimpl
def turnstate_recipes() -> list[Path]:
    return sorted(Path(__file__).parent.glob("*.toml"))
