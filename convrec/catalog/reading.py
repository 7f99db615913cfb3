"""From a catalog file's table to typed rows, grouped into items."""

import hashlib
import json
from collections.abc import Mapping

import polars as pl

from convrec.catalog import cells
from convrec.catalog.catalog import ITEM, Catalog
from convrec.catalog.fields import Field, describe
from convrec.catalog.table import Table

MOST_ROWS = 2_000_000


def read_catalog(table: Table, roles: Mapping[str, str], noun: str) -> tuple[Catalog, list[str]]:
    """The catalog, and notes on any cells that could not be used."""
    fields = [describe(column, roles[column.name]) for column in table.cells]
    kept = [field for field in fields if field.role != "ignore"]
    rows = pl.DataFrame([_typed(table.cells[field.name], field) for field in kept])
    notes = [note for field in kept if (note := _unread(table, rows[field.name], field))]

    rows = rows.with_columns(_ids(table, rows, kept).alias(ITEM))
    title = next(field.name for field in kept if field.role == "title")
    # Variants often leave what they share to the first row.
    shared = [field.name for field in kept if field.role in ("title", "text", "image", "link", "popularity")]
    if rows[ITEM].is_duplicated().any():
        rows = rows.with_columns(rows[name].fill_null(_first_of_item(rows, name)) for name in shared)
    if rows[title].has_nulls():
        raise table.error(
            rows[title].is_null().arg_true()[0], f"the item has no {title!r}; fill it in, or delete the row"
        )
    if len(strangers := (rows[title] != _first_of_item(rows, title)).arg_true()):
        item = rows[ITEM][strangers[0]]
        first = table.lines[(rows[ITEM] == item).arg_true()[0]]
        raise table.error(strangers[0], f"id {item!r} is also on line {first}, under another title; give each its own")
    return Catalog(fields, rows, noun), notes


def _typed(column: pl.Series, field: Field) -> pl.Series:
    match field.role:
        case "id" | "title":
            return column.replace("", None)
        case "number" | "popularity":
            return cells.numbers(column)[0]
        case "available":
            return cells.flags(column)
        case "tags":
            return cells.tags(column, field.separator)
        case "link" | "image":
            return cells.filled(column).str.replace(r"^www\.", "https://www.")
        case "category":
            return cells.categories(column)
    return cells.filled(column)


def _unread(table: Table, typed: pl.Series, field: Field) -> str | None:
    if field.role not in ("number", "popularity", "available"):
        return None
    written = cells.filled(table.cells[field.name])
    if not len(lost := (written.is_not_null() & typed.is_null()).arg_true()):
        return None
    problem = (
        f"{written[lost[0]]!r} in {field.name!r} is not {'yes or no' if field.role == 'available' else 'a number'}"
    )
    if typed.null_count() == len(typed):
        raise table.error(lost[0], f"{problem}, nor is any other cell; give the column another role")
    return f"{table.error(lost[0], problem)}, so it counts as empty ({len(lost):,} such in all)"


def _ids(table: Table, rows: pl.DataFrame, fields: list[Field]) -> pl.Series:
    """The id column or, without one, a digest of each row, which survives re-sorting."""
    for field in fields:
        if field.role == "id":
            if rows[field.name].has_nulls():
                raise table.error(
                    rows[field.name].is_null().arg_true()[0],
                    f"the item has no {field.name!r}; fill it in, or delete the row",
                )
            return rows[field.name]
    in_order = pl.DataFrame([rows[name] for name in sorted(rows.columns, key=str.casefold)])
    return pl.Series([hashlib.sha256(json.dumps(row).encode()).hexdigest()[:12] for row in in_order.iter_rows()])


def _first_of_item(rows: pl.DataFrame, name: str) -> pl.Series:
    pairs = pl.DataFrame({"item": rows[ITEM], "cell": rows[name]})
    return pairs.select(pl.col("cell").drop_nulls().first().over("item")).to_series()
