"""What a training run keeps in the cache folder, under its name."""

import json
from pathlib import Path
from typing import Any

import cattrs
from safetensors.torch import load_file, save

from anyschema.settings import Settings
from harness import stored
from turnstate.kit import cache_folder, read_document
from turnstate_anyschema.network import Network
from turnstate_anyschema.pretrained import from_pretrained
from turnstate_anyschema.tokens import Tokenizer

_RECORD, _WEIGHTS = "record.json", "weights.safetensors"


def run_folder(name: str) -> Path:
    return cache_folder() / "anyschema" / name


def keep_result(name: str, network: Network, record: dict[str, Any]) -> None:
    """Keep all that is needed to use a run or to start another from it. It is small enough to copy between machines."""
    trained = {key: weight.detach().half().cpu() for key, weight in network.named_parameters() if weight.requires_grad}
    stored.replace(run_folder(name) / _WEIGHTS, save(trained))
    stored.replace(run_folder(name) / _RECORD, (json.dumps(record, indent=1) + "\n").encode())


def read_record(name: str) -> dict[str, Any]:
    """A run's settings, data, steps and dev scores."""
    return read_document(run_folder(name) / _RECORD)


def open_run(name: str) -> tuple[Network, Tokenizer]:
    """A run's network, with its averaged weights. The frozen ones are the pretrained encoder's."""
    settings = cattrs.structure(read_record(name)["settings"], Settings)
    network, tokenizer = from_pretrained(settings.encoder, settings.query_layers)
    network.load_state_dict(network.state_dict() | load_file(run_folder(name) / _WEIGHTS))
    return network, tokenizer
