"""From rows of text, as a CSV file or a sheet holds them, to a table: finds the header and checks each row."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import date, datetime, time, timedelta
from itertools import chain, islice
from typing import Any

import polars as pl

from convrec.catalog.table import Table
from convrec.errors import ConvrecError

Row = tuple[int, list[str]]
SAMPLE_ROWS = 100
CHUNK = 50_000
_DEFUSED = r"^'([=+\-@])"
"""Exports put an apostrophe before text that a spreadsheet would run as a formula."""


def as_text(value: Any) -> str:
    """A typed cell as a CSV file would have it."""
    match value:
        case str():
            return value.strip()
        case None | bytes():
            return ""
        case bool():
            return "true" if value else "false"
        case float():
            return f"{value:.15g}"
        case datetime() if value.time() == time():
            return date.isoformat(value)
        case timedelta():
            return f"{value.total_seconds() / 60:g} min"
    return str(value)


def check_size(name: str, rows: int, most_rows: int | None) -> None:
    if most_rows and rows > most_rows:
        raise ConvrecError(f"{name} has more than {most_rows:,} rows, which is the limit")


def frame(columns: Iterable[tuple[str, Iterable[str]]]) -> pl.DataFrame:
    return pl.DataFrame(
        {name: pl.Series(cells, dtype=pl.String).str.replace(_DEFUSED, "$1") for name, cells in columns}
    )


def from_grid(name: str, numbered: Iterable[Row], place: str, most_rows: int | None, overfull: str) -> Table:
    """`overfull` is the cure for a row with too many cells."""
    header, rows = _header(name, place, ((number, cells) for number, cells in numbered if any(cells)))
    places, chunks = [], []
    while chunk := list(islice(rows, CHUNK)):
        for number, cells in chunk:
            if len(cells) < len(header) or any(cells[len(header) :]):
                cure = overfull if len(cells) > len(header) else "complete the row, or delete it"
                raise ConvrecError(
                    f"{name}, {place} {number}: {len(cells)} cells, but the header has {len(header)}; {cure}"
                )
            places.append(number)
        check_size(name, len(places), most_rows)
        chunks.append(frame(zip(header, zip(*(cells for _, cells in chunk), strict=False), strict=False)))
    if not chunks:
        raise ConvrecError(f"{name} has a header but no rows")
    whole = pl.concat(chunks, rechunk=True)
    margins = [column.name for column in whole if re.fullmatch(r"column \d+", column.name) and (column == "").all()]
    return Table(name, whole.drop(margins), places, place)


def _header(name: str, place: str, rows: Iterator[Row]) -> tuple[list[str], Iterator[Row]]:
    """The first row that fills more than half of the columns in use, and the rows after it. Above it is a title."""
    sample = list(islice(rows, SAMPLE_ROWS))
    if not sample:
        raise ConvrecError(f"{name} is empty")
    filled = [sum(map(bool, cells)) for _, cells in sample]
    usual = sorted(filled)[len(filled) * 3 // 4]
    at = next(at for at, count in enumerate(filled) if 2 * count > usual)
    number, cells = sample[at]
    width = max(position for position, cell in enumerate(cells, 1) if cell)
    names = [" ".join(cell.split()) or f"column {position}" for position, cell in enumerate(cells[:width], 1)]
    if repeated := [column for column, count in Counter(names).items() if count > 1]:
        raise ConvrecError(f"{name}, {place} {number}: two columns are named {repeated[0]!r}; rename one")
    return names, chain(sample[at + 1 :], rows)
