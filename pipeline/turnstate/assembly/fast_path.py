"""Putting an opened model on the fast path."""

from collections.abc import Sequence
from pathlib import Path

import attrs
import torch

from turnstate.assembly.model import Model
from turnstate.data.dialogue import split_turns
from turnstate.data.intent import Intent
from turnstate.data.message import Message
from turnstate.data.schema import Schema, Slot
from turnstate.runtime import GraphStore, accelerate, is_accelerated
from turnstate.support.cache import cache_folder

GRAPHS = "graphs"
"""The folder of exported graphs, in a model directory and in the cache folder."""

_SAMPLE = (Message("assistant", "Hello, how can I help?"), Message("user", "A table for two at seven, please."))
_SAMPLE_SCHEMA = Schema(
    [
        Slot(id="table-seating", kind="category", values=("inside", "on the terrace"), description="where to sit"),
        Slot(id="table-people", kind="number", description="how many people will come to eat, children included"),
        Slot(id="table-time", kind="time", description="the time of day at which the guests expect to arrive"),
        Slot(id="table-name", description="the name of the person under which the table is to be kept"),
    ],
    [Intent(name="book", slots=("table-people", "table-time")), Intent(name="cancel", slots=("table-name",))],
)
"""It has several of everything, since a graph that is traced on one of a thing serves no other number."""


def start_fast_path(model: Model, model_folders: Sequence[Path]) -> None:
    """Run the model's hot methods on ONNX Runtime, with the graphs of these model directories where they fit.

    One sample turn is read, so that no real turn waits for a graph, and a missing one is exported from a turn of
    ordinary sizes.
    """
    accelerate(model, GraphStore(cache_folder() / GRAPHS, [folder / GRAPHS for folder in model_folders]))
    accelerated = [name for name, component in model.components.items() if is_accelerated(component)]
    for name in accelerated:
        model.components[name].start_fast_path()
    if accelerated:
        context = model.context([split_turns(_SAMPLE)], [[{}]], None)
        if all(model.components[name].follows_any_schema for name in _up_to(model, accelerated[-1])):
            context = attrs.evolve(context, schema=_SAMPLE_SCHEMA)
        with torch.no_grad():
            model(context, [{}], until=accelerated[-1])


def _up_to(model: Model, last: str) -> list[str]:
    names = list(model.components)
    return names[: names.index(last) + 1]
