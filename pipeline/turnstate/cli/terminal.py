"""Writing to a terminal, where users' text must stay text."""

import re

from rich.console import Console

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: object) -> str:
    """The text with its control characters spelt out, so that none can steer the terminal."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], str(text))


def console(*, stderr: bool = False) -> Console:
    """A console that reads no markup into what it prints."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def complain(message: str) -> None:
    console(stderr=True).print(plain(message), soft_wrap=True)
