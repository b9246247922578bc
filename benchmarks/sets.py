"""The public data sets, by name, under the folder that TURNSTATE_DATA gives."""

import functools
import os
from pathlib import Path

import turnstate
from turnstate import Database, Dialogue, Schema, TurnstateError
from turnstate.kit import File
from turnstate.training.run import fingerprint
from turnstate_formats import schemas

SETS = {
    "train": ("multiwoz/2.1/star.zip", "train"),
    "2.0": ("multiwoz/2.0/test.json.zip", "test"),
    "2.1": ("multiwoz/2.1/test.json.zip", "test"),
    "2.1-star": ("multiwoz/2.1/star.zip", "test"),
    "2.2-sample": ("multiwoz/2.2/test_100.jsonl.gz", "test"),
    "2.3": ("multiwoz/2.3/test_dials.json.gz", "test"),
    "2.4": ("multiwoz/2.4/test_dials.json.gz", "test"),
    "2.0-dev-typed": ("multiwoz/2.0/sumbt_dev.tsv.gz", "dev"),
    "2.1-dev": ("multiwoz/2.1/val.json.zip", "dev"),
    "2.1-star-dev": ("multiwoz/2.1/star.zip", "dev"),
    "2.4-dev-sample": ("multiwoz/2.4/dev_100.json.gz", "dev"),
}
"""Each set's file and split."""

VERSIONS = ("2.0", "2.1", "2.2-sample", "2.3", "2.4")

DATABASE = "multiwoz/db"


def locate(relative: str) -> Path:
    if not os.environ.get("TURNSTATE_DATA"):
        raise TurnstateError("set TURNSTATE_DATA to the folder of corpora that docs/benchmarks.md describes")
    return Path(os.environ["TURNSTATE_DATA"]) / relative


@functools.cache
def read(name: str) -> list[Dialogue]:
    relative, split = SETS[name]
    return list(turnstate.read_dialogues(locate(relative), split))


@functools.cache
def sha256(name: str) -> str:
    return fingerprint(read(name))


@functools.cache
def database() -> Database:
    return turnstate.read_database(locate(DATABASE))


@functools.cache
def ontology() -> Schema:
    """DST-STAR's. It holds test values, so it serves the `in-ontology` protocol and nothing else."""
    return schemas.ontology(File(locate(SETS["train"][0]), "mwz2.1/ontology-modified.json"))
