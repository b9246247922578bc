"""A run's checkpoint: one file in the user's cache folder, replaced atomically."""

import hashlib
import os
import pickle
from pathlib import Path
from typing import Any

import attrs
import torch

from turnstate.cache import cache_folder
from turnstate.errors import TurnstateError


@attrs.define
class Position:
    """How far a run has come. All but `phase` and `finished` count within the phase."""

    phase: int = 0
    epoch: int = 0
    batch: int = 0
    steps: int = 0
    seconds: float = 0.0
    loss: float = 0.0
    """The mean for a turn, over about the last hundred steps."""
    finished: list[dict[str, Any]] = attrs.field(factory=list)
    """A summary of each phase that has ended."""


@attrs.frozen
class Checkpoint:
    path: Path
    fingerprint: str
    """Of the recipe, schema, data and parent model: a run resumes only with the same ones."""

    @classmethod
    def for_output(cls, out: Path, fingerprint: str) -> "Checkpoint":
        name = hashlib.sha256(os.fsencode(out.resolve())).hexdigest()[:12]
        return cls(cache_folder() / "runs" / f"{out.resolve().name}-{name}.pt", fingerprint)

    def write(self, position: Position, tensors: dict[str, Any]) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        draft = self.path.with_suffix(".part")
        with draft.open("wb") as file:
            torch.save({"fingerprint": self.fingerprint, "position": attrs.asdict(position), **tensors}, file)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(self.path)

    def read(self) -> tuple[Position, dict[str, Any]]:
        try:
            saved = torch.load(self.path, map_location="cpu", weights_only=True)
        except (RuntimeError, OSError, EOFError, pickle.UnpicklingError):
            raise TurnstateError(f"{self.path}: the checkpoint is damaged; start again with --overwrite") from None
        if saved["fingerprint"] != self.fingerprint:
            raise TurnstateError(
                f"{self.path}: the checkpoint was made with another recipe, budget, schema, data or parent model; "
                "resume with the same arguments, or start again with --overwrite in place of --resume"
            )
        return Position(**saved["position"]), saved
