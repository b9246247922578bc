"""The fast path: methods marked `hot` are exported from torch, and run in int8 on ONNX Runtime. See docs/speed.md."""

from turnstate.runtime.deferred import Deferred
from turnstate.runtime.fast import accelerate, graphs_in_use, is_accelerated
from turnstate.runtime.loading import NoInitialisation, load_for_fast_path
from turnstate.runtime.marking import hot
from turnstate.runtime.store import GraphStore
from turnstate.runtime.weights import SCALE, Weights

__all__ = [
    "SCALE",
    "Deferred",
    "GraphStore",
    "NoInitialisation",
    "Weights",
    "accelerate",
    "graphs_in_use",
    "hot",
    "is_accelerated",
    "load_for_fast_path",
]
