"""Text files, whether plain, gzipped or in a zip archive."""

import gzip
import io
import json
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import IO, Any, cast

import attrs

from turnstate.errors import TurnstateError, located

_HEAD = 200_000
"""Characters that a format may look at to recognise a file."""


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
    def binary(self) -> Iterator[IO[bytes]]:
        """The file's bytes, unpacked. Errors raised while it is open are given its name."""
        with located(self):
            try:
                source = zipfile.Path(self.path, self.member) if self.member else self.path
                with source.open("rb") as raw:
                    packed = str(self).lower().endswith(".gz")
                    yield cast(IO[bytes], gzip.GzipFile(mode="rb", fileobj=raw)) if packed else raw
            except (OSError, EOFError, zipfile.BadZipFile, zlib.error) as error:
                raise TurnstateError(getattr(error, "strerror", None) or f"damaged ({error})") from None

    @contextmanager
    def open(self) -> Iterator[IO[str]]:
        """The file's text. Errors raised while it is open are given its name."""
        with self.binary() as raw, io.TextIOWrapper(raw, "utf-8-sig") as text:
            try:
                yield text
            except UnicodeDecodeError:
                raise TurnstateError("not UTF-8 text; save it as UTF-8") from None

    def head(self) -> str:
        """How the text begins. A workbook has none."""
        if self.name.endswith(".xlsx"):
            return ""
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
