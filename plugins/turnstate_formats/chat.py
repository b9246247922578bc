"""turnstate's own format: JSON Lines of chat messages."""

import re
from collections.abc import Iterator
from pathlib import Path

import attrs

from turnstate import Dialogue
from turnstate.kit import File, parse_dialogue_lines
from turnstate_formats.files import Corpus


class ChatLines(Corpus):
    name = "chat JSON Lines"
    signature = re.compile(r'\{[^\n]*?"messages"\s*:')

    def recognises(self, path: Path) -> bool:
        # Going by the name too, a broken first line is reported as such, not as an unknown format.
        return File(path).name.endswith((".jsonl", ".ndjson")) or super().recognises(path)

    def parse(self, file: File, *, labelled: bool) -> Iterator[Dialogue]:
        with file.open() as text:
            for dialogue in parse_dialogue_lines(text, labelled=labelled):
                yield attrs.evolve(dialogue, source=str(file))
