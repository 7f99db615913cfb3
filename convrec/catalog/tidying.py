"""Steps that make an owner's table say what a customer would take it to say. Each leaves a note."""

import re
from dataclasses import replace
from datetime import date

import polars as pl

from convrec.catalog import numbers
from convrec.catalog.table import Table
from convrec.language import load
from convrec.language.concepts import concept_of
from convrec.language.words import header_words


def without_total(table: Table) -> Table:
    first_filled = next(filter(None, table.cells.row(-1)), "")
    if len(table.cells) == 1 or not re.fullmatch(load("columns")["total"], first_filled):
        return table
    last = pl.int_range(len(table.cells), eager=True) == len(table.cells) - 1
    return table.keeping(~last).noting(f"Left out {table.where(-1)}, which is a total.")


def with_years(table: Table) -> Table:
    """Titles such as "Name (1999)" give a year column, if there is none."""
    title = table.column(*load("columns")["roles"]["title"])
    if not title or any(concept_of(name, numeric=True).name == "year" for name in table.cells.columns):
        return table
    years = table.cells[title].str.extract(r"\((1[5-9]\d\d|20\d\d)\)$")
    if years.null_count() > len(years) / 5:
        return table
    return table.with_columns([years.fill_null("").alias("year")]).noting(
        f"Took a column 'year' from the ends of {title!r}."
    )


def with_sale_prices(table: Table) -> Table:
    """Beside a price, a sale price is what is paid, while its dates, as a product feed gives them, allow."""
    named = {header_words(name): name for name in table.cells.columns}
    price, sale = named.get(("price",)), named.get(("sale", "price"))
    if not (price and sale) or price in table.roles:
        return table
    dates = table.text(named.get(("sale", "price", "effective", "date"), "")).str.extract_all(r"\d{4}-\d\d-\d\d")
    running = on_sale(table.cells[sale], dates.list.first().fill_null(""), dates.list.last().fill_null(""))
    table = table.with_columns([table.cells[sale].zip_with(running, table.cells[price]).alias(price)])
    table = replace(table, roles={**table.roles, sale: "ignore"})
    return table.noting(f"Rows whose {price!r} is their {sale!r}: {running.sum():,}.") if running.any() else table


def on_sale(sale: pl.Series, starts: pl.Series, ends: pl.Series) -> pl.Series:
    """Whether each row has a sale price today. Dates are ISO text, and may be empty."""
    today = date.today().isoformat()
    return (starts <= today) & ((ends == "") | (ends >= today)) & (numbers.read(sale).values > 0).fill_null(False)
