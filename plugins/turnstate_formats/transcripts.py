"""CSV, TSV and xlsx with one row a message."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from turnstate import Dialogue, TurnstateError
from turnstate.kit import SPLIT_NAMES, File
from turnstate_formats.files import Corpus, files_in
from turnstate_formats.sheets import SHEET_SUFFIXES, Sheet, holds_messages, parse_dialogue_sheet, read_sheets

_ROLE_HEADING = re.compile(
    r'(^|[,;|\t])[" ]*(role|speaker|sender|author)[" ]*([,;|\t]|$)', re.IGNORECASE | re.MULTILINE
)


def _split_named(name: str) -> str | None:
    return next((SPLIT_NAMES[word] for word in re.split(r"[\W_]+", name.lower()) if word in SPLIT_NAMES), None)


def _sheets(file: File) -> list[Sheet]:
    """Those with messages. If none has any, the first, whose header then gets the blame."""
    sheets = read_sheets(file)
    return [sheet for sheet in sheets if holds_messages(sheet)] or sheets[:1]


def _files(path: Path) -> dict[str, File]:
    """The sheet of each split; of the split `` if there is one for all. Other tables may lie beside them."""
    files = files_in(path)
    tables = [file for file in files if file.name.endswith(SHEET_SUFFIXES)]
    if len(files) == 1 and not path.is_dir():
        return {"": tables[0]} if tables and not tables[0].head().startswith("# Dialogue ID\t") else {}
    found: dict[str, File] = {}
    for file in tables:
        split = _split_named(file.name) or ("" if file.name.startswith("dialogues") else None)
        if split is not None and _has_messages(file) and found.setdefault(split, file) != file:
            raise TurnstateError(f"{path}: holds both {found[split]} and {file}; name the file to read")
    return {split: file for split, file in found.items() if split} or found


def _has_messages(file: File) -> bool:
    return holds_messages(_sheets(file)[0]) if file.name.endswith(".xlsx") else bool(_ROLE_HEADING.search(file.head()))


class Transcripts(Corpus):
    """Splits are named by a folder's files, some of which may be in other formats, or by a workbook's sheets."""

    name = "one row a message"
    signature = re.compile(r"(?!)")

    def recognises(self, path: Path) -> bool:
        return bool(_files(path))

    def splits(self, path: Path) -> Sequence[str]:
        files = _files(path)
        if "" not in files:
            return list(dict.fromkeys([*files, *super().splits(path)]))
        return list(self._divided(files[""]))

    def _divided(self, file: File) -> dict[str, list[Sheet]]:
        sheets = _sheets(file) if file.name.endswith(".xlsx") else []
        divided: dict[str, list[Sheet]] = {}
        if len(sheets) > 1 and any(_split_named(sheet.name) for sheet in sheets):
            for sheet in sheets:
                if not (split := _split_named(sheet.name)):
                    raise TurnstateError(f"{sheet.place}: name it train, dev or test, as other sheets are named")
                divided.setdefault(split, []).append(sheet)
        return divided

    def read(self, path: Path, split: str, *, labelled: bool) -> Iterator[Dialogue]:
        files = _files(path)
        if "" in files:
            for sheet in self._divided(files[""]).get(split) or _sheets(files[""]):
                yield from parse_dialogue_sheet(sheet, labelled=labelled)
        elif split in files:
            if split in super().splits(path) and (other := self.files(path, split)[0]) != files[split]:
                raise TurnstateError(f"{path}: holds both {files[split]} and {other}; name the file to read")
            yield from self.parse(files[split], labelled=labelled)
        else:
            yield from super().read(path, split, labelled=labelled)

    def parse(self, file: File, *, labelled: bool) -> Iterator[Dialogue]:
        for sheet in _sheets(file):
            yield from parse_dialogue_sheet(sheet, labelled=labelled)
