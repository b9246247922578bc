"""The `int8` encoder: a saved BERT on the fast path, opened without importing `transformers`."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from turnstate import TurnstateError
from turnstate.kit import read_document
from turnstate.stages import Deferred, Setup, pause
from turnstate_encoders.base import EncoderOptions, PieceEncoder, as_indices
from turnstate_encoders.layout import Piece
from turnstate_encoders.network import PieceNetwork

_CACHED_TEXTS = 4096

_ARCHITECTURE = (
    "vocab_size",
    "hidden_size",
    "num_hidden_layers",
    "num_attention_heads",
    "intermediate_size",
    "hidden_act",
    "max_position_embeddings",
    "type_vocab_size",
    "layer_norm_eps",
)
"""The keys of a BERT's configuration that decide what it computes. BERTs that agree on them share a graph."""


class Int8Encoder(PieceEncoder):
    """Stands in for `transformers` when a model with int8 weights is loaded on a CPU. No recipe names it."""

    name = "int8"
    replaces = "transformers"

    @classmethod
    def can_replace(cls, setup: Setup) -> bool:
        if setup.assets is None or "labels" in setup.needed:
            return False
        config = read_document(setup.assets / "config.json")
        return config["model_type"] == "bert" and config.get("position_embedding_type", "absolute") == "absolute"

    def __init__(self, options: EncoderOptions, setup: Setup) -> None:
        super().__init__(options, setup)
        if not (setup.assets and setup.weights):
            raise TurnstateError("the int8 encoder is built from a saved model; name `transformers` in the recipe")
        from tokenizers import Tokenizer

        config = read_document(setup.assets / "config.json")
        tokenizer_config = read_document(setup.assets / "tokenizer_config.json")
        tokenizer = Tokenizer.from_file(str(setup.assets / "tokenizer.json"))
        marks: list[Any] = [tokenizer.token_to_id(tokenizer_config[mark]) for mark in ("cls_token", "sep_token")]
        self._take_tokenizer(tokenizer, marks, config["max_position_embeddings"])

        self.width = config["hidden_size"]
        self._embeddings = functools.partial(setup.weights.rows, "network.embeddings.word_embeddings.weight")
        self._word_vector = functools.lru_cache(_CACHED_TEXTS)(self._summed_embeddings)
        architecture = {key: config[key] for key in _ARCHITECTURE}
        self.network = Deferred(PieceNetwork, setup.weights, config=architecture, last_layers=options.last_layers)

    def _summed_embeddings(self, text: str) -> np.ndarray:
        return self._embeddings(as_indices(self._ids(text))).numpy().sum(0)

    def word_vectors(self, texts: Sequence[str]) -> Tensor:
        """The weights are fixed, and the same few values are asked for turn after turn, so each is computed once."""
        vectors = np.array([self._word_vector(text) for text in texts], np.float32)
        return torch.from_numpy(vectors.reshape(len(texts), self.width))

    def _encode(self, pieces: Sequence[Piece]) -> Tensor:
        """Each piece has a pass of its own, so that its vectors are the same in any batch."""
        kept = []
        for piece in pieces:
            pause()
            words = self._embeddings(as_indices(piece.ids))
            vectors = self.network(words, as_indices(piece.segments))
            kept.append(vectors.numpy()[list(piece.keep)])
        return torch.from_numpy(np.concatenate(kept))
