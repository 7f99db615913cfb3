"""From a catalog's table to typed rows, grouped into items."""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import polars as pl

from convrec.catalog import cells, numbers
from convrec.catalog.catalog import Catalog
from convrec.catalog.coding import ITEM
from convrec.catalog.fields import WISH_ROLES, Field, plain_name
from convrec.catalog.intervals import interval_ends, split_spans
from convrec.catalog.roles import FEW_NUMBERS, named_role, tag_separator
from convrec.catalog.shops import fold_export
from convrec.catalog.sources import Source, read_table
from convrec.catalog.table import Table
from convrec.catalog.tidying import with_sale_prices, with_years, without_total
from convrec.errors import ConvrecError
from convrec.language import load
from convrec.language.concepts import unit_in_header
from convrec.language.words import header_words

MOST_ROWS = 2_000_000


def open_catalog(source: Source | Path) -> Table:
    """The table whose columns get roles."""
    table = read_table(source, MOST_ROWS)
    for step in (without_total, fold_export, with_sale_prices, with_years, split_spans):
        table = step(table)
    return table


def read_catalog(table: Table, roles: Mapping[str, str], noun: str) -> tuple[Catalog, list[str]]:
    """The catalog, and notes on every row and cell that is not in it as it was written."""
    if ITEM in roles:
        raise ConvrecError(f"{table.name} has a column named {ITEM!r}, which convrec keeps for itself; rename it")
    if "title" not in roles.values():
        named = ", ".join(table.cells.columns[:12])[:200]
        raise ConvrecError(
            f"{table.name} has no column that names the items; pass --column NAME=title (it has: {named})"
        )
    ends = interval_ends(name for name, role in roles.items() if role == "number")
    fields = {name: Field(name, role) for name, role in roles.items()}
    fields |= {name: replace(fields[name], interval=shared, end=end) for name, (shared, end) in ends.items()}

    columns, notes, asked = [], list(table.notes), set[str]()
    for name in (name for name, role in roles.items() if role != "ignore"):
        field, column = _typed(table, fields[name], notes)
        # Of a price and a list price, or of two ratings, one makes question enough.
        repeats = field.role == "number" and field.concept.name in asked - {""}
        fields[name] = replace(
            field, ask=not repeats and name not in table.unasked and _makes_a_question(field, column)
        )
        asked.add(field.concept.name)
        columns.append(column)
        notes += _unread(table, column, field)

    rows = _grouped(table, pl.DataFrame(columns), list(fields.values()))
    if repeated := len(rows) - len(distinct := rows.unique(maintain_order=True)):
        notes.append(f"Rows that only repeat an earlier one, and count once: {repeated:,}.")
    catalog = Catalog(fields.values(), distinct, noun)
    if not (on_offer := distinct[ITEM].filter(catalog.available).n_unique()):
        raise ConvrecError(f"{table.name} has nothing to offer: every row is sold out or unavailable")
    if on_offer < len(catalog.ids):
        notes.append(f"Items that are sold out or unavailable, and won't be offered: {len(catalog.ids) - on_offer:,}.")
    return catalog, notes


def other_ids(table: Table, roles: Mapping[str, str]) -> dict[str, str]:
    """The item that each SKU belongs to, since orders name those."""
    ids = [table.cells[name] for name, role in roles.items() if role == "id"]
    skus = [column for column in table.cells if header_words(column.name)[-1:] == ("sku",)]
    return {sku: item for column in skus for own in ids for sku, item in zip(column, own, strict=True) if sku}


def _typed(table: Table, field: Field, notes: list[str]) -> tuple[Field, pl.Series]:
    """The column's cells in its role, and the field with what they showed of it."""
    column, people = table.cells[field.name], field.concept.people
    match field.role:
        case "id" | "title":
            return field, column.str.replace_all(r"[\s\x1f]+", " ").str.strip_chars().replace("", None)
        case "number" | "popularity":
            read = numbers.read(column, field.concept, table.decimal_mark)
            if read.doubtful:
                cure = "If its point marks thousands, export without it."
                notes.append(f"{read.doubtful} in {field.name!r} is read as a decimal. {cure}")
            if header_words(field.name)[-1:] in [(word,) for word in load("columns")["hundredths"]]:
                return field, read.values / 100
            unit = read.unit or unit_in_header(field.interval or plain_name(field.name)) or field.concept.unit
            unit = unit or "".join(re.findall(r"\(([^\W\d_]+)\)$", field.name))  # one that only this trade knows
            return replace(field, unit=unit if field.role == "number" else ""), read.values
        case "available":
            kind = named_role(field.name)
            if kind == "ended":
                return field, cells.filled(column).is_null()
            said = cells.yes_or_no(column, "stock").fill_null(numbers.read(column).values > 0)
            return field, ~said if kind == "withdrawn" else said
        case "tags":
            separator = tag_separator(column) or next(
                (s for s in "|;," if column.str.contains(s, literal=True).any()), "|"
            )
            return replace(field, separator=separator), cells.tags(column, separator, people)
        case "category":
            if cells.is_ticks(column):
                return field, (column != "").replace_strict({True: "yes", False: "no"}, return_dtype=pl.String)
            if table.decimal_mark == ",":
                column = column.str.replace(r"^(\d+),(\d+\D*)$", "$1.$2")  # a size, say
            return field, _as_flags(column) if cells.is_flags(column) else cells.categories(column, people)
        case "link" | "image":
            return field, cells.address(column)
        case "text":
            return field, cells.prose(column)
    return field, cells.listed(column)


def _as_flags(column: pl.Series) -> pl.Series:
    """However yes and no were spelt, each takes its commonest spelling."""
    meaning = cells.yes_or_no(column)
    usual = {flag: column.filter(meaning == flag).mode().sort()[0] for flag in meaning.drop_nulls().unique()}
    return meaning.replace_strict(usual, default=None, return_dtype=pl.String) if usual else cells.filled(column)


def _makes_a_question(field: Field, column: pl.Series) -> bool:
    """Whether a shop assistant would ask about it: not a tally, a specification or one end of an interval."""
    values = (column.explode() if field.role == "tags" else column).drop_nulls().unique()
    if field.end or field.role not in WISH_ROLES:
        return False
    if field.concept.name:
        return True
    if field.role == "number":
        return bool(field.unit) or len(values) <= FEW_NUMBERS
    technical = values.str.contains(r"\d").sum() > len(values) / 2
    codes = values.str.contains(r"^[A-Z0-9_-]{4,}$").all()
    return not (technical and (codes or len(values) > FEW_NUMBERS or "version" in header_words(field.name)))


def _unread(table: Table, typed: pl.Series, field: Field) -> list[str]:
    if field.role == "category" and named_role(field.name) in ("available", "offered", "withdrawn"):
        return [f"The words in {field.name!r} aren't known to mean available or not, so every row is offered."]
    if field.role not in ("number", "popularity", "available"):
        return []
    written = cells.filled(table.cells[field.name])
    if not len(lost := (written.is_not_null() & typed.is_null()).arg_true()):
        return []
    expected, taken = ("yes or no", "available") if field.role == "available" else ("a number", "empty")
    problem = f"{written[lost[0]][:60]!r} in {field.name!r} is not {expected}"
    if typed.null_count() == len(typed):
        raise table.error(lost[0], f"{problem}, nor is any other cell; give the column another role")
    return [f"{table.error(lost[0], problem)}, so it counts as {taken} ({len(lost):,} such in all)."]


def _grouped(table: Table, rows: pl.DataFrame, fields: list[Field]) -> pl.DataFrame:
    """With each row's item id, and what variants leave to the first of them filled in."""
    rows = rows.with_columns(_ids(table, rows, fields).alias(ITEM))
    title = next(field.name for field in fields if field.role == "title")
    shared = [field.name for field in fields if field.role in ("title", "text", "image", "link", "popularity")]
    if rows[ITEM].is_duplicated().any():
        rows = rows.with_columns(rows[name].fill_null(cells.first_of_group(rows[name], rows[ITEM])) for name in shared)
    _require(table, rows[title])
    if len(strangers := (rows[title] != cells.first_of_group(rows[title], rows[ITEM])).arg_true()):
        item = rows[ITEM][strangers[0]]
        first = table.where((rows[ITEM] == item).arg_true()[0])
        raise table.error(strangers[0], f"id {item!r} is also on {first}, under another title; give each its own")
    return rows


def _ids(table: Table, rows: pl.DataFrame, fields: list[Field]) -> pl.Series:
    """The id column or, without one, a digest of each row, which survives re-sorting."""
    for field in fields:
        if field.role == "id":
            return _require(table, rows[field.name])
    in_order = pl.DataFrame([rows[name] for name in sorted(rows.columns, key=str.casefold)])
    return pl.Series([hashlib.sha256(json.dumps(row).encode()).hexdigest()[:12] for row in in_order.iter_rows()])


def _require(table: Table, column: pl.Series) -> pl.Series:
    if column.has_nulls():
        raise table.error(
            column.is_null().arg_true()[0], f"the item has no {column.name!r}; fill it in, or delete the row"
        )
    return column
