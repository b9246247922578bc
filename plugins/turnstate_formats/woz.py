"""WOZ 2.0. Its state is the three informable slots; what the user requests is left out, as joint goal accuracy asks."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from turnstate import Dialogue, Schema, Slot
from turnstate.kit import File, Label, parse_label, squash
from turnstate_formats.files import Corpus, expecting

_SCHEMA = Schema(
    (
        Slot(
            id="restaurant-area",
            description="part of town where the restaurant is",
            kind="category",
            values=("centre", "north", "south", "east", "west"),
        ),
        Slot(id="restaurant-food", description="kind of food that the restaurant serves"),
        Slot(
            id="restaurant-pricerange",
            description="price range of the restaurant",
            kind="category",
            values=("cheap", "moderate", "expensive"),
        ),
    )
)
_RESPELT = {"center": "centre", "east side": "east"}
"""The two labels that are not among the corpus's own areas."""


class Woz(Corpus):
    name = "WOZ 2.0"
    # TRADE's files have the same shape, but their slots begin with a domain.
    signature = re.compile(
        r'\[\s*\{(?=.*?"system_transcript").*?"slots"\s*:\s*\[\s*\[\s*"(food|area|price range|slot)"', re.DOTALL
    )

    def parse(self, file: File, *, labelled: bool) -> Iterator[Dialogue]:
        for n, record in enumerate(file.json(), 1):
            with expecting(self.name, f"{file}: dialogue {n}"):
                exchanges = [(t["system_transcript"], t["transcript"], _goal(t)) for t in record["dialogue"]]
                yield Dialogue.from_exchanges(str(record["dialogue_idx"]), exchanges)

    def schema(self, path: Path) -> Schema:
        return _SCHEMA


def _goal(turn: Any) -> Label:
    informed = [pair for item in turn["belief_state"] if item["act"] == "inform" for pair in item["slots"]]
    return parse_label({f"restaurant-{squash(slot)}": _RESPELT.get(value, value) for slot, value in informed})
