"""Make a model directory of a run: `python -m anyschema.publish NAME FOLDER`, from the benchmarks folder.

The model has MultiWOZ's 30 slots as its own, and follows any other schema that `load` is given.
"""

import json
import sys
import tempfile
from pathlib import Path
from typing import Any

from anyschema import multiwoz
from anyschema.runs import open_run, read_record
from turnstate import Registry
from turnstate.research import fingerprint, load_recipe, save_model, starting_model
from turnstate_anyschema import storage
from turnstate_formats.multiwoz.slots import schema

RECIPE = Path(__file__).parents[1] / "recipes/any-schema.toml"


def publish(name: str, out: Path) -> None:
    records = _lineage(name)
    # Before it has learnt from MultiWOZ, a model must not know that corpus's values or spellings either.
    dialogues = multiwoz.training_dialogues() if any("multiwoz" in record["data"] for record in records) else []
    registry = Registry()
    with tempfile.TemporaryDirectory() as folder:
        storage.save(*open_run(name), Path(folder), with_weights=True)
        recipe = load_recipe(RECIPE, registry, [f"options.any-schema.model={json.dumps(folder)}"])
        model = starting_model(recipe, schema(), dialogues, registry)
    model.recipe = load_recipe(RECIPE, registry)
    provenance = {
        "parent": None,
        "seed": records[-1]["settings"]["seed"],
        "data": {"name": "see each phase", "dialogues": len(dialogues), "sha256": fingerprint(dialogues)},
        "phases": [_phase(record) for record in records],
    }
    save_model(model.eval(), out, provenance, {}, overwrite=True)


def _lineage(name: str) -> list[dict[str, Any]]:
    """The records of the runs that this one started from, and its own."""
    record = {"name": name, **read_record(name)}
    start = record["settings"]["start"]
    return [*_lineage(start), record] if start else [record]


def _phase(record: dict[str, Any]) -> dict[str, Any]:
    return {
        "name": record["name"],
        "steps": record["step"],
        "minutes": round(record["processor_seconds"] / 60, 1),
        "corpora": record["data"],
        "settings": record["settings"],
        "earlier": record.get("earlier", []),
        "dev": record["dev"][-1] if record["dev"] else {},
    }


if __name__ == "__main__":
    publish(sys.argv[1], Path(sys.argv[2]))
