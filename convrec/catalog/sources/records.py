"""JSON, JSON Lines and Parquet: records that may nest."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import polars as pl

from convrec.catalog.sources.grid import as_text, check_size, frame
from convrec.catalog.table import LIST_SEPARATOR, Table
from convrec.errors import ConvrecError
from convrec.language import load

MOST_COLUMNS = 2000


def is_json(text: str) -> bool:
    return bool(re.match(r'\s*(\{\s*["}]|\[\s*([\[\]{"\d]))', text[:1000]))


def read_json(name: str, text: str, most_rows: int | None) -> Table:
    try:
        try:
            return from_records(name, enumerate(_records(json.loads(text)), 1), "record", most_rows)
        except json.JSONDecodeError as error:
            if error.msg != "Extra data":
                raise ConvrecError(f"{name}, line {error.lineno}: not valid JSON ({error.msg})") from None
        return from_records(name, _lines(name, text), "line", most_rows)
    except RecursionError:
        raise ConvrecError(f"{name} is not a table: it nests too deeply") from None


def read_parquet(name: str, content: bytes, most_rows: int | None) -> Table:
    try:
        check_size(name, pl.scan_parquet(content).select(pl.len()).collect().item(), most_rows)
        # A 32-bit 19.99 is 19.98999977 in 64 bits, but reads back as it was written.
        records = pl.read_parquet(content).with_columns(pl.col(pl.Float32).cast(pl.String))
    except pl.exceptions.PolarsError as error:
        raise ConvrecError(f"{name} is not a table: it cannot be read as Parquet ({error})") from None
    return from_records(name, enumerate(records.iter_rows(named=True), 1), "row", most_rows)


def from_records(name: str, numbered: Iterable[tuple[int, Any]], place: str, most_rows: int | None) -> Table:
    columns: dict[str, list[str]] = {}
    places: list[int] = []
    for number, record in numbered:
        if not isinstance(record, Mapping):
            raise ConvrecError(f"{name}, {place} {number}: not an object with named fields, so this is not a table")
        for row in _rows(record):
            for key, cell in row.items():
                column = columns.setdefault(key, [])
                column.extend([""] * (len(places) - len(column)))
                column.append(cell)
            places.append(number)
        check_size(name, len(places), most_rows)
        if len(columns) > MOST_COLUMNS:
            raise ConvrecError(f"{name} has more than {MOST_COLUMNS:,} fields, which is the limit")
    if not columns:
        raise ConvrecError(f"{name} has no rows")
    try:
        cells = frame((key, column + [""] * (len(places) - len(column))) for key, column in columns.items())
    except UnicodeError as error:
        raise ConvrecError(f"{name} holds text that is not valid Unicode ({error})") from None
    return Table(name, cells, places, place)


def _records(document: Any) -> list[Any]:
    """The list of items, which may be wrapped in an object, or be an object keyed by id."""
    if not isinstance(document, dict):
        return document
    if len(document) > 1 and all(
        isinstance(value, dict) and value.keys() & next(iter(document.values())) for value in document.values()
    ):
        return [{"id": key} | record for key, record in document.items()]
    if set(load("columns")["roles"]["title"]) & set(map(str.casefold, document)) and "id" in document:
        return [document]
    return max(_lists_of_objects(document), key=len, default=[document])


def _lists_of_objects(document: dict[str, Any]) -> Iterator[list[Any]]:
    for value in document.values():
        if isinstance(value, dict):
            yield from _lists_of_objects(value)
        elif isinstance(value, list) and all(isinstance(record, dict) for record in value):
            yield value


def _lines(name: str, text: str) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(text.split("\n"), 1):
        try:
            if line.strip():
                yield number, json.loads(line)
        except json.JSONDecodeError as error:
            raise ConvrecError(f"{name}, line {number}: not valid JSON ({error.msg})") from None


def _rows(record: Mapping[str, Any]) -> list[dict[str, str]]:
    """One row, or one for each variant if the record lists them."""
    for key in load("columns")["variant_lists"]:
        if (variants := record.get(key)) and isinstance(variants, list) and all(isinstance(v, dict) for v in variants):
            shared = _flattened({name: value for name, value in record.items() if name != key})
            return [shared | _flattened(variant, f"{key}.") for variant in variants]
    return [_flattened(record)]


def _flattened(record: Mapping[str, Any], prefix: str = "") -> dict[str, str]:
    cells: dict[str, str] = {}
    for key, value in record.items():
        name = prefix + (key.strip() or "unnamed")
        if isinstance(value, Mapping):
            cells |= _flattened(value, f"{name}.")
        elif isinstance(value, list | tuple):
            parts = [_flattened({key: part}, prefix) for part in value]
            for inner in dict.fromkeys(inner for part in parts for inner in part):
                # The separator at the end marks a list of one as a list too.
                cells[inner] = "".join(part[inner] + LIST_SEPARATOR for part in parts if part.get(inner))
        else:
            cells[name] = as_text(value)
    return cells
