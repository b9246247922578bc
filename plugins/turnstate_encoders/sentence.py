"""A sentence-transformers model as the encoder."""

import json
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from turnstate import TurnstateError
from turnstate.kit import read_document
from turnstate_encoders.base import POOLING
from turnstate_encoders.huggingface import TransformersEncoder

_SETTINGS = "pooling.json"


class SentenceTransformersEncoder(TransformersEncoder):
    """A sentence-transformers model. Label vectors use its own pooling and normalisation."""

    name = "sentence-transformers"

    def _fetch(self) -> tuple[Any, Any]:
        try:
            from sentence_transformers import SentenceTransformer
        except ImportError:
            raise TurnstateError("this encoder needs turnstate's `sentence-transformers` extra installed") from None

        transformer, *after = SentenceTransformer(self.options.model, device="cpu")
        kinds = [type(module).__name__ for module in after]
        if kinds not in (["Pooling"], ["Pooling", "Normalize"]) or after[0].pooling_mode not in POOLING:
            raise TurnstateError(f"{self.options.model}: only {', '.join(POOLING)} pooling with no dense layer is read")
        self._settings = {"mode": after[0].pooling_mode, "normalise": "Normalize" in kinds}
        return transformer.auto_model.float(), transformer.tokenizer

    def _reopen(self, folder: Path) -> tuple[Any, Any]:
        self._settings = read_document(folder / _SETTINGS)
        return super()._reopen(folder)

    def save_assets(self, folder: Path) -> None:
        super().save_assets(folder)
        (folder / _SETTINGS).write_text(json.dumps(self._settings), encoding="utf-8")

    def _pool(self, tokens: Tensor) -> Tensor:
        vector = POOLING[self._settings["mode"]](tokens)
        return torch.nn.functional.normalize(vector, dim=-1) if self._settings["normalise"] else vector
