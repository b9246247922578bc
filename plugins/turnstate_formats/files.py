"""Finding a split's files in a folder or an archive, and opening them whether compressed or not."""

import gzip
import io
import json
import re
import zipfile
import zlib
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import IO, Any, ClassVar

import attrs

from turnstate import Dialogue, TurnstateError
from turnstate.kit import SPLIT_NAMES, DialogueReader, located

_HEAD = 200_000
"""Characters that a format may look at to recognise a file."""

_DATA_SUFFIXES = (".json", ".jsonl", ".ndjson", ".tsv")


@attrs.frozen
class File:
    """A file on disk, or a member of a zip archive."""

    path: Path
    member: str | None = None

    def __str__(self) -> str:
        return f"{self.path}/{self.member}" if self.member else str(self.path)

    @property
    def name(self) -> str:
        """In lower case, without `.gz`."""
        return PurePath(str(self)).name.lower().removesuffix(".gz")

    @contextmanager
    def open(self) -> Iterator[IO[str]]:
        """The file's text. Errors raised while it is open are given its name."""
        with located(self):
            try:
                raw = zipfile.ZipFile(self.path).open(self.member) if self.member else self.path.open("rb")
                with raw, io.TextIOWrapper(gzip.open(raw) if str(self).endswith(".gz") else raw, "utf-8-sig") as text:
                    yield text
            except UnicodeDecodeError:
                raise TurnstateError("not UTF-8 text; save it as UTF-8") from None
            except (OSError, EOFError, zipfile.BadZipFile, zlib.error) as error:
                raise TurnstateError(getattr(error, "strerror", None) or f"damaged ({error})") from None

    def head(self) -> str:
        with self.open() as text:
            return text.read(_HEAD).lstrip()

    def json(self) -> Any:
        with self.open() as text:
            try:
                return json.load(text)
            except json.JSONDecodeError as error:
                raise TurnstateError(f"line {error.lineno}, column {error.colno}: not JSON: {error.msg}") from None
            except RecursionError:
                raise TurnstateError("JSON nested too deeply") from None


def files_in(path: Path) -> list[File]:
    """The file itself, an archive's members, or all that lies in a folder and in the folders just below it."""
    if path.is_dir():
        found = [*sorted(path.glob("*")), *sorted(path.glob("*/*"))]
        return [file for inner in found if inner.is_file() and not inner.name.startswith(".") for file in files_in(inner)]
    if path.suffix.lower() != ".zip":
        return [File(path)]
    try:
        with zipfile.ZipFile(path) as archive:
            names = sorted(archive.namelist())
    except (OSError, zipfile.BadZipFile) as error:
        raise TurnstateError(f"{path}: not a readable zip archive ({error})") from None
    return [File(path, name) for name in names if not re.search(r"(^|/)(\.|__MACOSX)|/$", name)]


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
    return {split: group if group[0].name.startswith("dialogues") else _sole(group, path) for split, group in nearest.items()}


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
            # A folder may hold its splits in different formats.
            formats = [self, *(cls() for cls in Corpus.__subclasses__())]  # type: ignore[abstract]
            head = file.head()
            yield from next((f for f in formats if f.signature.match(head)), self).parse(file, labelled=labelled)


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
