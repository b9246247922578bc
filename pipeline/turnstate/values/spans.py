"""What the readers of times, numbers and dates take and give."""

import re
from collections.abc import Callable, Iterator

import attrs

Place = tuple[int, int]
"""The start and the end of some characters in a text."""

_TOKEN = re.compile(r"\d+(?:[:.,/]\d+)*[^\W_]*|[^\W_]+")
PIECE = re.compile(r"\d+(?:[:.,/]\d+)*|[^\W\d_]+")
"""A word, or only its digits or its letters: `15kg` has two pieces."""
_REACH = 120
"""How many characters on either side of a span can belong to its value."""
_MOST_TOKENS = 16
"""The most words of a value, and the most by which a span can fall short of it on either side."""


@attrs.frozen
class Span:
    """Some characters of a message, marked as a value, with what was said before that message."""

    text: str
    """The whole message."""
    start: int
    end: int
    earlier: tuple[str, ...] = ()
    """The messages before it, oldest first."""

    @classmethod
    def whole(cls, text: str, earlier: tuple[str, ...] = ()) -> "Span":
        """The span of a value that stands alone, such as a correction."""
        return cls(text, 0, len(text), earlier)

    @property
    def words(self) -> str:
        return self.text[self.start : self.end]

    def before(self, position: int) -> str:
        """The nearby text that ends at a position, in lower case."""
        return self.text[max(0, position - _REACH) : position].lower()

    def after(self, position: int) -> str:
        """The nearby text that starts at a position, in lower case."""
        return self.text[position : position + _REACH].lower()

    def words_outside(self, place: Place) -> tuple[list[str], list[str]]:
        """The span's words before a place and after it, in lower case."""
        leading, trailing = self.text[self.start : place[0]], self.text[place[1] : self.end]
        return _TOKEN.findall(leading.lower()), _TOKEN.findall(trailing.lower())

    def phrases(self, may_belong: Callable[[str], object], word: re.Pattern[str] = _TOKEN) -> Iterator[Place]:
        """The runs of words that overlap the span, longest first. `may_belong` is true of each word, in lower case."""
        nearby = word.finditer(self.text, max(0, self.start - _REACH), min(self.end, self.start + _REACH) + _REACH)
        tokens = [(token.span(), may_belong(token[0].lower())) for token in nearby]
        places = []
        for first, ((start, _), _) in enumerate(tokens):
            if start >= self.end:
                break
            for (_, end), belongs in tokens[first : first + _MOST_TOKENS]:
                if not belongs:
                    break
                if end > self.start:
                    places.append((start, end))
        yield from sorted(places, key=lambda place: place[0] - place[1])


@attrs.frozen
class ReadValue:
    """The value that a span gives, or the reason why it gives none."""

    value: str | None
    start: int
    end: int
    """The words that were read. They reach past a span that marked only a part of the value."""
    reason: str = ""
    upper: str | None = None
    """If the span covers a range, its upper end. `value` is then the lower one."""

    @classmethod
    def refused(cls, span: Span, reason: str) -> "ReadValue":
        return cls(None, span.start, span.end, reason)
