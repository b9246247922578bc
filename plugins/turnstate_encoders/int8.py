"""The `int8` encoder: a saved BERT on ONNX Runtime, for tracking on a CPU."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from turnstate import TurnstateError
from turnstate.kit import read_document
from turnstate.stages import Setup
from turnstate_encoders.base import EncoderOptions, PieceEncoder
from turnstate_encoders.layout import Piece


class Int8Encoder(PieceEncoder):
    """Stands in for `transformers` when a model with int8 weights is loaded on a CPU. No recipe names it."""

    name = "int8"
    replaces = "transformers"

    @classmethod
    def can_replace(cls, setup: Setup) -> bool:
        if setup.assets is None or "labels" in setup.needed:
            return False
        config = read_document(setup.assets / "config.json")
        kind = (config["model_type"], config.get("hidden_act"), config.get("position_embedding_type", "absolute"))
        return kind == ("bert", "gelu", "absolute") and config["hidden_size"] % 2 == 0

    def __init__(self, options: EncoderOptions, setup: Setup) -> None:
        super().__init__(options, setup)
        if not (setup.assets and setup.weights):
            raise TurnstateError("the int8 encoder is built from a saved model; name `transformers` in the recipe")
        import onnxruntime
        from tokenizers import Tokenizer

        from turnstate_encoders.graph import bert_graph

        config = read_document(setup.assets / "config.json")
        named = read_document(setup.assets / "tokenizer_config.json")
        tokenizer = Tokenizer.from_file(str(setup.assets / "tokenizer.json"))
        marks = [tokenizer.token_to_id(named[mark]) for mark in ("cls_token", "sep_token")]
        self._take_tokenizer(tokenizer, marks, config["max_position_embeddings"])
        self.width = config["hidden_size"]

        weights = {name.removeprefix("network."): tensor for name, tensor in setup.weights.items()}
        self._words, self._positions, self._segments = (
            weights[f"embeddings.{table}_embeddings.weight"] for table in ("word", "position", "token_type")
        )
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = torch.get_num_threads()
        # The stages after this one need the same cores.
        settings.add_session_config_entry("session.force_spinning_stop", "1")
        settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        graph = bert_graph(weights, config, options.last_layers)
        self._runtime = onnxruntime.InferenceSession(graph, settings, ["CPUExecutionProvider"])

    def _word_table(self) -> Tensor:
        return self._words

    def _encode(self, pieces: Sequence[Piece]) -> Tensor:
        """Each piece has a pass of its own, so that its vectors are the same in any batch."""
        return torch.from_numpy(np.concatenate([self._pass(piece) for piece in pieces]))

    def _pass(self, piece: Piece) -> NDArray[np.float32]:
        embedded = self._words.numpy()[piece.ids] + self._positions.numpy()[: len(piece.ids)]
        embedded += self._segments.numpy().take(piece.segments, 0, mode="clip")
        return self._runtime.run(None, {"embedded": embedded[None]})[0][0, piece.keep]
