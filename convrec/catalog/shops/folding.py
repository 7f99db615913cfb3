"""What the shops' exports have in common."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import polars as pl

from convrec.catalog.cells import first_of_group
from convrec.catalog.fields import plain_name
from convrec.catalog.roles import sounds_internal
from convrec.catalog.table import Table
from convrec.errors import ConvrecError
from convrec.language.concepts import concepts

AVAILABLE = "Available"


def first_of_product(cells: pl.Series, product: pl.Series) -> pl.Series:
    """For each row, the first filled cell among its product's rows."""
    return first_of_group(cells.replace("", None), product).fill_null("")


def or_else(cells: pl.Series, others: pl.Series) -> pl.Series:
    return cells.zip_with(cells != "", others)


def option_columns(pairs: Iterable[tuple[pl.Series, pl.Series]], taken: Iterable[str]) -> list[pl.Series]:
    """From pairs of columns, one of option names and one of their values, a column for each name."""
    headers, columns = {name.casefold() for name in taken}, dict[str, pl.Series]()
    for names, values in pairs:
        for name in names.filter((names != "") & (values != "")).unique(maintain_order=True):
            cells = values.set(names != name, "").alias(f"{name} (option)" if name.casefold() in headers else name)
            key = option_key(name)
            columns[key] = or_else(columns[key], cells) if key in columns else cells
    return list(columns.values())


def option_key(name: str) -> str:
    """The same for "Color" and "colour"."""
    plain = name.casefold()
    return next((kind.name for kind in concepts().values() if kind.shades and plain in kind.headers), plain)


def leaving_out(table: Table, rows: pl.Series, count: int, what: str) -> Table:
    if rows.all():
        raise ConvrecError(f"{table.name} has nothing to offer: it holds only {what}")
    note = f"Left out {what}: {count:,}, the first on {table.where(rows.arg_true()[0])}." if rows.any() else None
    return table.keeping(~rows).noting(note) if note else table


def with_roles(table: Table, roles: Mapping[str | None, str], unasked: Iterable[str | None]) -> Table:
    """Every other column is ignored, as is one that is empty or sounds internal. The rest come first, in order."""
    known = {
        name: role
        for name, role in roles.items()
        if name and (table.cells[name] != "").any() and not sounds_internal(plain_name(name))
    }
    every = known | {name: "ignore" for name in table.cells.columns if name not in known}
    cells = pl.DataFrame([table.cells[name] for name in every])
    return replace(table, cells=cells, roles=every, unasked=frozenset(filter(None, unasked)))
