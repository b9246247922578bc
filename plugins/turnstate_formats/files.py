"""Finding a split's files in a folder or an archive."""

import re
import zipfile
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import ClassVar

from turnstate import Dialogue, TurnstateError
from turnstate.kit import SPLIT_NAMES, DialogueReader, File, located

_DATA_SUFFIXES = (".json", ".jsonl", ".ndjson", ".tsv")

_CLUTTER = re.compile(r"(^|/)(\.|__MACOSX)|/$")


def files_in(path: Path) -> list[File]:
    """The file itself, an archive's members, or all that lies in a folder and in the folders just below it."""
    if path.is_dir():
        inside = [inner for inner in path.glob("*") if not _CLUTTER.search(inner.name)]
        if len(inside) == 1 and inside[0].is_dir() and not inside[0].is_symlink():
            return files_in(inside[0])  # as unzipping often leaves it
        found = [*sorted(path.glob("*")), *sorted(path.glob("*/*"))]
        return [
            file for inner in found if inner.is_file() and not inner.name.startswith(".") for file in files_in(inner)
        ]
    if path.suffix.lower() != ".zip":
        return [File(path)]
    try:
        with zipfile.ZipFile(path) as archive:
            names = sorted(archive.namelist())
    except (OSError, zipfile.BadZipFile) as error:
        raise TurnstateError(f"{path}: not a readable zip archive ({error})") from None
    return [File(path, name) for name in names if not _CLUTTER.search(name)]


def _splits(path: Path) -> dict[str, list[File]]:
    """The files of each split, by their names or their folder's. An undivided corpus has the one split ``."""
    files = files_in(path)
    if len(files) == 1 and not path.is_dir():
        return {"": files}
    data = [file for file in files if file.name.endswith(_DATA_SUFFIXES)]
    if whole := [file for file in data if file.name == "data.json"]:
        return {"": _sole(whole, path)}
    ranked: dict[str, dict[tuple[int, bool], list[File]]] = {}
    for file in data:
        parts = PurePath(str(file)).relative_to(path).parts
        folder = parts[-2].lower() if len(parts) > 1 else ""
        words = [folder] if file.name.startswith("dialogues") else re.split(r"[\W_]+", file.name)
        if named := [word for word in words if word in SPLIT_NAMES]:
            rank = (len(parts), words[0] != named[0])
            ranked.setdefault(SPLIT_NAMES[named[0]], {}).setdefault(rank, []).append(file)
    if not ranked:
        return {"": [file for file in data if file.name.startswith("dialogues") or file.name.endswith(".jsonl")]}
    nearest = {split: groups[min(groups)] for split, groups in ranked.items()}
    return {
        split: group if group[0].name.startswith("dialogues") else _sole(group, path)
        for split, group in nearest.items()
    }


def _sole(files: list[File], path: Path) -> list[File]:
    if len(files) > 1:
        raise TurnstateError(f"{path}: holds both {files[0]} and {files[1]}; name the file or the folder to read")
    return files


class Corpus(DialogueReader):
    """A format that is recognised by how its files begin."""

    signature: ClassVar[re.Pattern[str]]

    @abstractmethod
    def parse(self, file: File, *, labelled: bool) -> Iterator[Dialogue]: ...

    def recognises(self, path: Path) -> bool:
        return any(files and self.signature.match(files[0].head()) for files in _splits(path).values())

    def splits(self, path: Path) -> Sequence[str]:
        return [split for split in _splits(path) if split]

    def files(self, path: Path, split: str) -> list[File]:
        splits = _splits(path)
        return splits.get(split) or splits[""]

    def read(self, path: Path, split: str, *, labelled: bool) -> Iterator[Dialogue]:
        for file in self.files(path, split):
            yield from self.parse_any(file, labelled=labelled)

    def parse_any(self, file: File, *, labelled: bool) -> Iterator[Dialogue]:
        """A folder may hold its splits in different formats."""
        formats = [self, *(cls() for cls in Corpus.__subclasses__())]
        head = file.head()
        return next((f for f in formats if f.signature.match(head)), self).parse(file, labelled=labelled)


@contextmanager
def expecting(format_name: str, place: object) -> Iterator[None]:
    """Turn a record that lacks the format's shape into an error that names it."""
    with located(place):
        try:
            yield
        except KeyError as error:
            raise TurnstateError(f"the field {error} of the {format_name} format is missing") from None
        except (TypeError, AttributeError, IndexError, ValueError) as error:
            raise TurnstateError(f"not shaped as the {format_name} format asks ({error})") from None
