"""Dialogue state tracking from pluggable stages.

The public names are those in `__all__` here, and in `turnstate.stages`, `kit`, `research`, `testing` and `server`.
Importing this package imports no torch.
"""

import importlib
from typing import TYPE_CHECKING, Any

from turnstate.api.comparing import compare
from turnstate.api.evaluation import evaluate
from turnstate.api.extractor import TurnExtractor
from turnstate.api.training import train
from turnstate.assembly.registry import Registry
from turnstate.data.database import Conflict, Database, Match
from turnstate.data.dialogue import Dialogue, Turn
from turnstate.data.edits import Edit, Evidence, Rejection
from turnstate.data.intent import Intent, IntentChoice
from turnstate.data.message import Message
from turnstate.data.schema import Schema, Slot
from turnstate.errors import ParseError, TurnstateError
from turnstate.io.reading import read_database, read_dialogues, read_schema
from turnstate.scoring.comparison import Comparison
from turnstate.scoring.score import Score, score
from turnstate.support.garbage import collection_paused
from turnstate.tracking.session import Session

if TYPE_CHECKING:
    from turnstate.api.building import build
    from turnstate.tracking.tracker import Tracker, load

__all__ = [
    "Comparison",
    "Conflict",
    "Database",
    "Dialogue",
    "Edit",
    "Evidence",
    "Intent",
    "IntentChoice",
    "Match",
    "Message",
    "ParseError",
    "Registry",
    "Rejection",
    "Schema",
    "Score",
    "Session",
    "Slot",
    "Tracker",
    "Turn",
    "TurnExtractor",
    "TurnstateError",
    "build",
    "compare",
    "evaluate",
    "load",
    "read_database",
    "read_dialogues",
    "read_schema",
    "score",
    "train",
]

_NEEDING_TORCH = {
    "Tracker": "turnstate.tracking.tracker",
    "build": "turnstate.api.building",
    "load": "turnstate.tracking.tracker",
}
"""The names that are imported on first use, and their modules."""


def __getattr__(name: str) -> Any:
    if name in _NEEDING_TORCH:
        with collection_paused():
            return getattr(importlib.import_module(_NEEDING_TORCH[name]), name)
    raise AttributeError(f"module 'turnstate' has no attribute {name!r}")
