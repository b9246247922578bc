"""Turns and schema texts as word pieces."""

import functools
import math
import re
from collections.abc import Sequence
from typing import Any

import attrs

SHAPES = 6
"""A token is in lower case, capitalised or in capitals, and follows a space or does not."""

_MOST_SCHEMA_TOKENS = 62
_MOST_PIECE_TOKENS = 160
_CACHED_TEXTS = 4096
_LETTERS = re.compile(r"[^\W\d_]+")


@attrs.frozen
class Text:
    """Tokens that the encoder reads together."""

    ids: list[int]
    types: list[int]
    """1 for the user's message, and otherwise 0."""
    shapes: list[int]
    words: list[str]
    """The run of letters that each token lies in, if any."""

    def __len__(self) -> int:
        return len(self.ids)

    def pieces(self) -> list["Text"]:
        """The text itself or, if it is long, parts of like length that are read apart."""
        size = math.ceil(len(self) / math.ceil(len(self) / _MOST_PIECE_TOKENS))
        parts = [slice(start, start + size) for start in range(0, len(self), size)]
        return [Text(self.ids[part], self.types[part], self.shapes[part], self.words[part]) for part in parts]


@attrs.frozen(eq=False)
class TurnTokens:
    """A turn as `[CLS] assistant [SEP] user [SEP]`, and the tokens at which a value may start and end."""

    messages: tuple[str, ...]
    """The assistant's messages, then the user's."""
    text: Text
    places: list[tuple[int, int, int] | None]
    """For each token, its message and its first and last characters there. None for [CLS] and [SEP]."""
    can_start: list[bool]
    can_end: list[bool]
    _found: dict[str, list[tuple[int, int]]] = attrs.field(factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.text)

    def find(self, words: str) -> list[tuple[int, int]]:
        """The first and last token of each mention of these words, in any case."""
        if words not in self._found:
            self._found[words] = self._search(_lower(words))
        return self._found[words]

    def _search(self, words: str) -> list[tuple[int, int]]:
        lowered = [_lower(message) for message in self.messages]
        if not any(words in message for message in lowered):
            return []
        last_tokens = {(place[0], place[2]): n for n, place in enumerate(self.places) if place and self.can_end[n]}
        mentions = []
        for first, place in enumerate(self.places):
            if place and self.can_start[first] and lowered[place[0]].startswith(words, place[1]):
                last = last_tokens.get((place[0], place[1] + len(words)))
                if last is not None:
                    mentions.append((first, last))
        return mentions

    def characters(self, first: int, last: int) -> tuple[int, int, int]:
        """The message that these tokens lie in, and the characters that they cover."""
        opening, closing = self.places[first], self.places[last]
        assert opening and closing, "a value neither starts nor ends at [CLS] or [SEP]"
        return opening[0], opening[1], closing[2]


class Tokenizer:
    """Wraps a `tokenizers.Tokenizer` of BERT's kind."""

    def __init__(self, backend: Any) -> None:
        self._backend = backend
        self._backend.no_truncation()
        self._backend.no_padding()
        self._backend.encode_special_tokens = True  # a "[SEP]" that someone types is text
        self._opener, self._separator = backend.token_to_id("[CLS]"), backend.token_to_id("[SEP]")
        self.ids = functools.lru_cache(_CACHED_TEXTS)(self._ids)  # a held value is asked for turn after turn

    def to_json(self) -> str:
        return self._backend.to_str()

    def _ids(self, text: str) -> list[int]:
        """The text's word pieces, without [CLS] and [SEP]."""
        return self._encode(text).ids

    def _encode(self, text: str) -> Any:
        """Half of a surrogate pair, as in an emoji that was cut short, is read as a question mark."""
        return self._backend.encode(text.encode(errors="replace").decode(), add_special_tokens=False)

    def schema_text(self, text: str) -> Text:
        """A slot's or an intent's text, or a listed value. A very long one is cut short."""
        encoded = self._encode(text)
        ids = [self._opener, *encoded.ids[:_MOST_SCHEMA_TOKENS], self._separator]
        words = ["", *_words_at(text, encoded.offsets[:_MOST_SCHEMA_TOKENS]), ""]
        return Text(ids, [0] * len(ids), [0] * len(ids), words)

    def turn(self, assistant: Sequence[str], user: str) -> TurnTokens:
        messages = (*(assistant or [""]), user)
        ids, words = [self._opener], [""]
        places: list[tuple[int, int, int] | None] = [None]
        for number, message in enumerate(messages):
            user_start = len(ids)
            encoded = self._encode(message)
            ids += [*encoded.ids, self._separator]
            words += [*_words_at(message, encoded.offsets), ""]
            places += [*((number, start, end) for start, end in encoded.offsets), None]
        types = [int(position >= user_start) for position in range(len(ids))]
        shapes = [_shape(messages[place[0]], place[1], place[2]) if place else 0 for place in places]
        return TurnTokens(
            messages=messages,
            text=Text(ids, types, shapes, words),
            places=places,
            can_start=[place is not None and _is_boundary(messages[place[0]], place[1]) for place in places],
            can_end=[place is not None and _is_boundary(messages[place[0]], place[2]) for place in places],
        )


def _lower(text: str) -> str:
    """The text in lower case, with every character in its place."""
    return text.lower() if text.isascii() else "".join(character.lower()[0] for character in text)


def _words_at(text: str, offsets: Sequence[tuple[int, int]]) -> list[str]:
    word_at: dict[int, str] = {}
    for word in _LETTERS.finditer(text):
        word_at |= dict.fromkeys(range(*word.span()), word[0])
    return [word_at.get(start, "") for start, _ in offsets]


def _shape(message: str, start: int, end: int) -> int:
    """What an uncased encoder loses: the token's case, and whether it is joined to the token before it."""
    piece = message[start:end]
    case = 0 if not piece[:1].isupper() else 2 if len(piece) > 1 and piece.isupper() else 1
    joined = start > 0 and not message[start - 1].isspace()
    return 2 * case + joined


def _is_boundary(message: str, position: int) -> bool:
    """Whether a value may start or end here: anywhere but between two letters or two digits."""
    pair = message[max(0, position - 1) : position + 1]
    return len(pair) < 2 or not (pair.isalpha() or pair.isdigit())
