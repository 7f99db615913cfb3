"""Getting a data set's files from its publisher or from a local copy, and writing what is made of them."""

import hashlib
import http.client
import json
import tempfile
import urllib.request
import zipfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from convrec.building.progress import Progress, silent
from convrec.catalog.sources import read_bytes, read_table
from convrec.errors import ConvrecError
from convrec.files import replacing

Lines = list[dict[str, Any]]
"""A log."""
LICENCE = "LICENCE.txt"
TIMEOUT_SECONDS = 30
LARGEST_DOWNLOAD = 1 << 30


@dataclass(frozen=True)
class Files:
    """A copy of a data set. Its files may be gzipped, or lie in a folder within."""

    folder: Path

    def find(self, pattern: str) -> Path | None:
        found = [*self.folder.rglob(pattern), *self.folder.rglob(f"{pattern}.gz")]
        found.sort(key=lambda path: (len(path.parts), len(path.name), path))
        nearest = {path.parent for path in found if len(path.parts) == len(found[0].parts)}
        if len(nearest) > 1:
            folders = " and ".join(map(str, sorted(nearest)[:2]))
            raise ConvrecError(f"{folders} both have a {pattern}; give --from the folder of one data set")
        return next(iter(found), None)

    def read(self, pattern: str, *columns: str) -> pl.DataFrame:
        cells = read_table(path := self._needed(pattern)).cells
        if missing := [column for column in columns if column not in cells]:
            raise ConvrecError(f"{path} has no column {missing[0]!r}, so it is not this data set's file")
        return cells.select(columns)

    def parse[T](self, pattern: str, take: Callable[[Any], T]) -> T:
        """What `take` makes of a JSON file's content."""
        return self._parsed(pattern, lambda content: take(json.loads(content)))

    def parse_lines[T](self, pattern: str, take: Callable[[Any], list[T]]) -> list[T]:
        """All that `take` makes of the lines of a JSON Lines file."""
        return self._parsed(pattern, lambda all: [made for x in all.splitlines() if x for made in take(json.loads(x))])

    def _parsed[T](self, pattern: str, take: Callable[[bytes], T]) -> T:
        content = read_bytes(path := self._needed(pattern))
        try:
            return take(content)
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise ConvrecError(f"{path} is not this data set's file ({error!r})") from None

    def _needed(self, pattern: str) -> Path:
        if (path := self.find(pattern)) is None:
            raise ConvrecError(f"{self.folder} has no {pattern}, so it is not a copy of this data set")
        return path


@dataclass(frozen=True)
class DataSet:
    licence: str
    convert: Callable[[Files], Mapping[str, pl.DataFrame | Lines]]
    downloads: Mapping[str, str] = field(default_factory=dict)
    """The SHA-256 checksum of each, by its address."""
    copy: str = ""
    """Where to find a copy, if the publisher offers no archive to download."""

    def get(self, out: Path, local: Path | None = None, progress: Progress = silent) -> dict[str, int]:
        """Writes the files and the licence, and returns each file's number of rows. `local` is a folder or a zip."""
        if local and not local.exists():
            raise ConvrecError(f"{local} does not exist")
        if not (local or self.downloads):
            raise ConvrecError(f"this data set has no archive to download; get {self.copy}, and pass it as --from")
        try:
            with tempfile.TemporaryDirectory() as scratch:
                tables = self.convert(Files(self._copy(local, Path(scratch), progress)))
            contents = {name: _as_file(table) for name, table in tables.items()} | {LICENCE: self.licence.encode()}
            for name, content in contents.items():
                if (out / name).exists() and (out / name).read_bytes() != content:
                    raise ConvrecError(f"{out / name} exists and differs; move it, or give another --out")
            out.mkdir(parents=True, exist_ok=True)
            for name, content in contents.items():
                with replacing(out / name) as file:
                    file.write(content)
        except OSError as error:
            raise ConvrecError(f"the data set cannot be written to {out}: {error}") from None
        return {name: len(table) for name, table in tables.items()}

    def _copy(self, local: Path | None, scratch: Path, progress: Progress) -> Path:
        if local and local.is_dir():
            return local
        (folder := scratch / "files").mkdir()
        for url, sha256 in () if local else self.downloads.items():
            _download(url, sha256, folder / url.rpartition("/")[2], progress)
        for archive in [local] if local else list(folder.glob("*.zip")):
            try:
                with zipfile.ZipFile(archive) as files:
                    files.extractall(folder)
            except zipfile.BadZipFile:
                raise ConvrecError(f"{archive} is neither a folder nor a zip file") from None
        return folder


def _download(url: str, sha256: str, path: Path, progress: Progress) -> None:
    checksum = hashlib.sha256()
    try:
        with urllib.request.urlopen(url, timeout=TIMEOUT_SECONDS) as response, path.open("wb") as file:
            size = response.length or 0
            while (chunk := response.read(1 << 18)) and file.tell() < LARGEST_DOWNLOAD:
                file.write(chunk)
                checksum.update(chunk)
                progress("Downloading", file.tell(), max(size, file.tell()))
    except (OSError, http.client.HTTPException) as error:
        raise ConvrecError(f"{url} could not be downloaded ({error}); get it yourself, and pass --from") from None
    if checksum.hexdigest() != sha256:
        raise ConvrecError(
            f"the checksum of {url} is {checksum.hexdigest()}, not {sha256}. The download was cut "
            "short, or the publisher has changed the file; if you trust it, get it yourself and pass --from"
        )


def _as_file(table: pl.DataFrame | Lines) -> bytes:
    """Text that a spreadsheet would run as a formula gets an apostrophe, which reading a catalog takes off again."""
    if isinstance(table, list):
        return "".join(json.dumps(line) + "\n" for line in table).encode()
    return (
        table.with_columns(pl.col(pl.String).str.replace(r"^([=+@]|-\D)", "'$1").replace("", None)).write_csv().encode()
    )
