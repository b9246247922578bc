"""MultiWOZ as tab-separated turns: STAR's files and SUMBT's."""

import csv
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from turnstate import Dialogue, Schema, TurnstateError
from turnstate.kit import Download, File, Label
from turnstate_formats.files import Corpus, expecting
from turnstate_formats.multiwoz import downloads, slots


class Tabular(Corpus):
    name = "MultiWOZ TSV"
    signature = re.compile(r"# Dialogue ID\t")
    respell = staticmethod(slots.respell)

    def parse(self, file: File, *, labelled: bool) -> Iterator[Dialogue]:
        dialogues: dict[str, list[tuple[str, str, Label]]] = {}
        with file.open() as text:
            rows = csv.reader(text, delimiter="\t", quoting=csv.QUOTE_NONE)
            header = [name for name in next(row for row in rows if row) if name]
            for row in filter(any, rows):
                with expecting(self.name, f"line {rows.line_num}"):
                    if len(row) < len(header):
                        raise TurnstateError(f"{len(row)} columns where the header has {len(header)}")
                    cells = dict(zip(header, row, strict=False))
                    state = {name: value for name, value in cells.items() if "-" in name}
                    exchange = (cells["System Response"], cells["User Utterance"], slots.label(state))
                    dialogues.setdefault(row[0], []).append(exchange)
            return iter([Dialogue.from_exchanges(name, exchanges) for name, exchanges in dialogues.items()])

    def schema(self, path: Path) -> Schema:
        return slots.schema()

    def downloads(self) -> Sequence[Download]:
        return downloads.TABULAR
