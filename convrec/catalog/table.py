"""Reading a delimited file into a table of trimmed text cells."""

import csv
import gzip
import io
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import polars as pl
from charset_normalizer import from_bytes

from convrec.errors import ConvrecError

SEPARATORS = ",;\t|"
SAMPLE_LINES = 100
CHUNK = 100_000
csv.field_size_limit(1 << 24)


@dataclass(frozen=True)
class Table:
    path: Path
    cells: pl.DataFrame
    lines: list[int]
    """The line of the file on which each row starts."""

    def error(self, row: int, problem: str) -> ConvrecError:
        return ConvrecError(f"{self.path}, line {self.lines[row]}: {problem}")


def read_bytes(path: Path) -> bytes:
    try:
        content = path.read_bytes()
        return gzip.decompress(content) if path.suffix.lower() == ".gz" else content
    except FileNotFoundError:
        raise ConvrecError(f"{path} does not exist") from None
    except (OSError, EOFError, zlib.error) as error:
        raise ConvrecError(f"{path} cannot be read: {getattr(error, 'strerror', None) or error}") from None


def read_table(path: Path, most_rows: int | None = None) -> Table:
    decoded = from_bytes(read_bytes(path), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    text = "\0" if decoded is None else str(decoded).lstrip("\ufeff")
    if "\0" in text or text[:1000].lstrip().startswith(("{", "[", "<")):
        raise ConvrecError(f"{path} is not a CSV file; save it as CSV, with a header row that names the columns")
    if not text.strip():
        raise ConvrecError(f"{path} is empty")

    separator = max(SEPARATORS, key=lambda candidate: _regularity(text, candidate))
    rows = _rows(path, text, separator)
    header = _header(path, rows, width=_regularity(text, separator)[1])
    lines, chunks = [], []
    while chunk := list(islice(rows, CHUNK)):
        for line, cells in chunk:
            if len(cells) < len(header) or any(cells[len(header) :]):
                cure = (
                    f"a cell that holds {separator!r} needs quotes"
                    if len(cells) > len(header)
                    else "complete the row, or delete it"
                )
                raise ConvrecError(f"{path}, line {line}: {len(cells)} cells, but the header has {len(header)}; {cure}")
            lines.append(line)
        if most_rows and len(lines) > most_rows:
            raise ConvrecError(f"{path} has more than {most_rows:,} rows, which is the limit")
        columns = zip(header, zip(*(cells for _, cells in chunk), strict=False), strict=False)
        chunks.append(pl.DataFrame({name: pl.Series(column, dtype=pl.String) for name, column in columns}))
    if not chunks:
        raise ConvrecError(f"{path} has a header but no rows")
    return Table(path, pl.concat(chunks), lines)


def _regularity(text: str, separator: str) -> tuple[int, int]:
    """How many of the first rows the separator splits into the same number of cells, and that number."""
    sample = csv.reader(io.StringIO(text[:200_000], newline=""), delimiter=separator)
    widths = [len(cells) for cells in islice((cells for cells in sample if any(cells)), SAMPLE_LINES)]
    counts = Counter(width for width in widths if width > 1)
    width, count = counts.most_common(1)[0] if counts else (1, 0)
    return (count, width) if 2 * count >= len(widths) else (0, 1)


def _rows(path: Path, text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not blank, with its line number."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            if any(trimmed := [cell.strip() for cell in cells]):
                yield line, trimmed
            line = reader.line_num + 1
    except csv.Error as error:
        raise ConvrecError(f"{path}, line {line}: a quoted cell is not closed properly ({error})") from None


def _header(path: Path, rows: Iterator[tuple[int, list[str]]], width: int) -> list[str]:
    """The first row that fills more than half of the columns. What stands above it is a title."""
    for line, cells in islice(rows, SAMPLE_LINES):
        if 2 * sum(map(bool, cells)) > width:
            while not cells[-1]:
                cells.pop()
            names = [cell or f"column {number}" for number, cell in enumerate(cells, 1)]
            if repeated := [name for name, count in Counter(names).items() if count > 1]:
                raise ConvrecError(f"{path}, line {line}: two columns are named {repeated[0]!r}; rename one")
            return names
    raise ConvrecError(f"{path} has no header row that names the columns")
