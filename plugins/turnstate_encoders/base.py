"""What the encoders share: the way from turns and texts to pieces, and from the pieces' vectors back."""

import functools
import itertools
from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal

import attrs
import numpy as np
import torch
from torch import Tensor

from turnstate.kit import Turn
from turnstate.stages import Context, Encoder, Encoding, Memory, Reading, Tokens
from turnstate_encoders.layout import Piece, TurnReader

POOLING = {
    "cls": lambda tokens: tokens[0],
    "mean": lambda tokens: tokens.mean(0),
    "max": lambda tokens: tokens.amax(0),
}


@attrs.frozen(kw_only=True)
class EncoderOptions:
    model: str = "sentence-transformers/all-MiniLM-L6-v2"
    """A name on the Hugging Face hub, or a folder."""
    window: int = attrs.field(default=128, validator=attrs.validators.ge(16))
    """Tokens read together. A longer turn is read in overlapping pieces."""
    dropout: float = attrs.field(default=0.0, validator=[attrs.validators.ge(0), attrs.validators.lt(1)])
    last_layers: int = attrs.field(default=1, validator=attrs.validators.ge(1))
    """A token's vector is the mean of this many last layers."""
    pooling: Literal["cls", "mean", "max"] = "cls"
    """How a slot's or a value's tokens become one vector. A sentence-transformers model has its own."""
    disk_cache: bool = False
    """In a phase with `cache`, keep the vectors in the cache folder and not in memory."""


def as_indices(numbers: Iterable[int]) -> Tensor:
    """Several times as quick as `torch.tensor` on a turn's few numbers."""
    return torch.from_numpy(np.fromiter(numbers, np.int64))


class PieceEncoder(Encoder):
    """An encoder with a Hugging Face tokenizer. A subclass supplies the network."""

    Options = EncoderOptions
    provides = frozenset({"tokens", "queries"})
    lookback = 0

    @abstractmethod
    def _encode(self, pieces: Sequence[Piece]) -> Tensor:
        """(tokens, width): the kept tokens of each piece, in order."""

    def _take_tokenizer(self, backend: Any, marks: Sequence[int], positions: int) -> None:
        backend.no_truncation()
        backend.no_padding()
        backend.encode_special_tokens = True  # a "[SEP]" that someone types is text
        self._read = TurnReader(backend, marks[0], marks[1], min(self.options.window, positions - 2))
        self._ids = functools.lru_cache(maxsize=4096)(lambda text: backend.encode(text, add_special_tokens=False).ids)

    def forward(self, given: None, context: Context, memory: Memory) -> tuple[Encoding, Memory]:
        # After a correction, one turn stands in several rows of the batch. It is encoded once.
        distinct = {id(turn): turn for turns in context.turns for turn in turns}
        by_turn = dict(zip(distinct, self._encode_turns(list(distinct.values())), strict=True))
        encoded = [by_turn[id(turn)] for turns in context.turns for turn in turns]
        tokens = (tokens for tokens, _ in encoded)
        by_dialogue = [list(itertools.islice(tokens, len(turns))) for turns in context.turns]
        return Encoding(torch.cat([vectors for _, vectors in encoded]), by_dialogue), memory

    def _encode_turns(self, turns: Sequence[Turn]) -> Sequence[tuple[Tokens, Tensor]]:
        return self.cached(turns, lambda new: self._by_turn(new, self._encode))

    def _by_turn(
        self, turns: Sequence[Turn], encode: Callable[[Sequence[Piece]], Tensor]
    ) -> list[tuple[Tokens, Tensor]]:
        laid_out = [self._read(turn) for turn in turns]
        vectors = encode([piece for _, pieces in laid_out for piece in pieces])
        parts = vectors.split([len(tokens) for tokens, _ in laid_out])
        return [(tokens, part) for (tokens, _), part in zip(laid_out, parts, strict=True)]

    def read(self, inputs: Sequence[tuple[str, Sequence[str]]]) -> list[Reading]:
        """The summary is the [CLS] vector; of texts read in several pieces, the maximum over their [CLS] vectors."""
        laid_out = [self._read.queried(query, texts) for query, texts in inputs]
        flat = [piece for _, _, pieces in laid_out for piece in pieces]
        parts = iter(self._encode_queried(flat).split([size for piece in flat for size in (1, len(piece.keep) - 1)]))
        readings = []
        for owners, offsets, pieces in laid_out:
            own = list(itertools.islice(parts, 2 * len(pieces)))
            readings.append(Reading(torch.cat(own[::2]).amax(0), torch.cat(own[1::2]), owners, offsets))
        return readings

    def _encode_queried(self, pieces: Sequence[Piece]) -> Tensor:
        return self._encode(pieces)

    def pieces(self, text: str) -> list[str]:
        return self._read.tokenizer.encode(text, add_special_tokens=False).tokens

    def _pool(self, tokens: Tensor) -> Tensor:
        return POOLING[self.options.pooling](tokens)

    def _sentences(self, pieces: Sequence[Piece], vectors: Tensor) -> Tensor:
        return torch.stack([self._pool(part) for part in vectors.split([len(piece.ids) for piece in pieces])])

    def label_vectors(self, texts: Sequence[str]) -> Tensor:
        pieces = [self._read.label((text,)) for text in texts]
        return self._sentences(pieces, self._encode(pieces))
