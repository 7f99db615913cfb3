"""WooCommerce's product CSV.

A variation is a row of its own that names its parent by id or SKU, and takes from it whatever it leaves empty.
"""

import re
from itertools import count, takewhile

import polars as pl

from convrec.catalog.shops.folding import AVAILABLE, leaving_out, option_columns, or_else, with_roles
from convrec.catalog.table import LIST_SEPARATOR, Table
from convrec.catalog.tidying import on_sale

PRICE = "Price"
"""What a customer pays today, which no one column of the export holds."""
LISTS = ("Categories", "Brands", "Tags")
PARENTS_OWN = {"Name": "title", **dict.fromkeys(LISTS, "tags"), "Short description": "text", "Description": "text"}
INHERITED = {"Images": "image", "External URL": "link"}
MEASURE = re.compile(r"(weight|length|width|height) \(.+\)", re.IGNORECASE)


def recognises(table: Table) -> bool:
    marks = ("Parent", "Visibility in catalog", "Is featured?", "Attribute 1 name")
    return bool(
        table.column("Name") and table.column("Regular price") and table.column("Type") and table.column(*marks)
    )


def fold(table: Table) -> Table:
    is_variation = table.text("Type").str.to_lowercase().str.contains("variation")
    own_id = or_else(table.text("ID"), table.text("SKU")).alias(table.column("ID", "SKU") or "ID")
    parent = _parents(table, is_variation)

    def inherited(cells: pl.Series) -> pl.Series:
        return or_else(cells, cells.gather(parent))

    measures = [name for name in table.cells.columns if MEASURE.fullmatch(name)]
    options = [inherited(option) for option in option_columns(_attributes(table, is_variation), table.cells.columns)]
    columns = [own_id.gather(parent), _price(table), *options]
    columns += [_cleaned(table.cells[name]).gather(parent) for wanted in PARENTS_OWN if (name := table.column(wanted))]
    columns += [inherited(table.cells[name]) for name in (*map(table.column, INHERITED), *measures) if name]
    in_stock = ~table.text("In stock?").str.to_lowercase().is_in(["0", "false"])
    columns.append(in_stock.cast(pl.String).alias(AVAILABLE))

    unpublished = ~table.text("Published").str.to_lowercase().is_in(["", "1", "true"])
    hidden = unpublished | ((table.text("Visibility in catalog").str.to_lowercase() == "hidden") & ~is_variation)
    kept = ~pl.int_range(len(parent), eager=True).is_in(parent.filter(is_variation).implode())
    folded = table.with_columns(columns).keeping(kept)
    left_out = int((hidden & (~is_variation | ~hidden.gather(parent))).sum())
    folded = leaving_out(
        folded, (hidden | hidden.gather(parent)).filter(kept), left_out, "unpublished or hidden products"
    )

    roles: dict[str | None, str] = {own_id.name: "id", PRICE: "number"}
    roles |= {table.column(name): role for name, role in (PARENTS_OWN | INHERITED).items()}
    for option in options:
        roles[option.name] = "tags" if folded.cells[option.name].str.contains(LIST_SEPARATOR).any() else "category"
    unasked = [table.column("Regular price"), *measures]
    roles |= dict.fromkeys(unasked, "number") | {AVAILABLE: "available"}
    return with_roles(folded, roles, [*unasked, table.column("Tags")])


def _parents(table: Table, is_variation: pl.Series) -> pl.Series:
    """The row of each row's product: its own, unless it is a variation."""
    rows: dict[str, int] = {}
    for row, (number, sku, variation) in enumerate(zip(table.text("ID"), table.text("SKU"), is_variation, strict=True)):
        if number and rows.setdefault(f"id:{number}", row) != row:
            raise table.error(row, f"id {number!r} is also on {table.where(rows[f'id:{number}'])}; give each its own")
        if sku and not variation:
            rows.setdefault(sku, row)
    parents = []
    for row, (named, variation) in enumerate(zip(table.text("Parent"), is_variation, strict=True)):
        if variation and named not in rows:
            raise table.error(row, f"the variation's parent {named!r} is not in the file; export the products with it")
        parents.append(rows[named] if variation else row)
    return pl.Series(parents)


def _attributes(table: Table, is_variation: pl.Series) -> list[tuple[pl.Series, pl.Series]]:
    """Names and values, less those that the shop hides on its own pages."""
    numbered = takewhile(lambda number: table.column(f"Attribute {number} name"), count(1))
    columns = [
        [table.text(f"Attribute {number} {part}") for part in ("name", "value(s)", "visible")] for number in numbered
    ]
    # What variations differ by is always on show, as the choice between them.
    varied = {name for names, _, _ in columns for name in names.filter(is_variation)}
    chosen_by = list(varied & {name for names, values, _ in columns for name in names.filter(values.str.contains(","))})
    return [
        (names, _as_list(values).set((visible == "0") & ~names.is_in(chosen_by), ""))
        for names, values, visible in columns
    ]


def _price(table: Table) -> pl.Series:
    sale = table.text("Sale price")
    running = on_sale(sale, *(table.text(f"Date sale price {end}").str.slice(0, 10) for end in ("starts", "ends")))
    return sale.zip_with(running, table.text("Regular price")).alias(PRICE)


def _cleaned(cells: pl.Series) -> pl.Series:
    is_list = cells.name.casefold() in map(str.casefold, LISTS)
    return _as_list(cells) if is_list else cells.str.replace_all("\\n", "\n", literal=True)


def _as_list(cells: pl.Series) -> pl.Series:
    """Commas part the values, and a backslash marks one that doesn't."""
    return cells.str.replace_all(r"([^\\]),", f"${{1}}{LIST_SEPARATOR}").str.replace_all("\\,", ",", literal=True)
