"""Writing to a terminal, where users' text must stay text."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from rich.console import Console

T = TypeVar("T")

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: object) -> str:
    """The text with its control characters spelt out, so that none can steer the terminal."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], str(text))


def console(*, stderr: bool = False) -> "Console":
    """A console that reads no markup into what it prints."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def complain(message: str) -> None:
    """Print a message on standard error."""
    console(stderr=True).print(plain(message), soft_wrap=True)


def with_progress(tracked: Iterable[T], dialogues: int) -> Iterable[T]:
    """Pass the tracked dialogues on, and show a progress bar if standard error is a terminal."""
    from rich.progress import track

    errors = console(stderr=True)
    if not errors.is_terminal:
        return tracked
    return track(tracked, "Tracking", dialogues, console=errors, transient=True)
