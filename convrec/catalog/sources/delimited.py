"""CSV and its kin: cells parted by commas, semicolons, tabs or bars."""

import csv
import io
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from charset_normalizer import from_bytes

from convrec.catalog.sources.grid import SAMPLE_ROWS, Row, from_grid
from convrec.catalog.table import Table
from convrec.errors import ConvrecError

SEPARATORS = ",;\t|"
csv.field_size_limit(1 << 24)


def decoded(name: str, content: bytes) -> str:
    readings = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1)
    # The library's own ranking can prefer Windows-1252 for UTF-8 whose only other letter is €.
    best = max(readings, key=lambda reading: "utf_8" in reading.could_be_from_charset, default=None)
    text = "\0" if best is None else str(best).lstrip("\ufeff")
    if "\0" in text or text[:1000].lstrip().startswith(("<", "%PDF")):
        raise ConvrecError(f"{name} is not a table; give a CSV, Excel, JSON, Parquet or SQLite file")
    return text


def read(name: str, text: str, most_rows: int | None) -> Table:
    separator = max(SEPARATORS, key=lambda candidate: _regularity(text, candidate))
    return from_grid(
        name, _rows(name, text, separator), "line", most_rows, f"a cell that holds {separator!r} needs quotes"
    )


def _regularity(text: str, separator: str) -> tuple[int, int]:
    """How many of the first rows the separator splits into the same number of cells, and that number."""
    sample = csv.reader(io.StringIO(text[:200_000], newline=""), delimiter=separator)
    widths = [len(cells) for cells in islice((cells for cells in sample if any(cells)), SAMPLE_ROWS)]
    counts = Counter(width for width in widths if width > 1)
    width, count = counts.most_common(1)[0] if counts else (1, 0)
    return (count, width) if 3 * count >= len(widths) else (0, 1)


def _rows(name: str, text: str, separator: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            # Excel may open a file with a line that only names its separator.
            if line > 1 or not text.startswith("sep="):
                yield line, [cell.strip() for cell in cells]
            line = reader.line_num + 1
    except csv.Error as error:
        raise ConvrecError(f"{name}, line {line}: a quoted cell is not closed properly ({error})") from None
