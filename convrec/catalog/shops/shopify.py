"""Shopify's product CSV, with its older column names or its newer ones.

A product's first row holds what its variants share. Later rows of the same handle add a variant, or only an image.
"""

import re

import polars as pl

from convrec.catalog import numbers
from convrec.catalog.roles import sounds_internal
from convrec.catalog.shops.folding import (
    AVAILABLE,
    first_of_product,
    leaving_out,
    option_columns,
    option_key,
    or_else,
    with_roles,
)
from convrec.catalog.table import Table
from convrec.language.concepts import concept_of

HANDLE = ("Handle", "URL handle")
PRICE = ("Variant Price", "Price")
IMAGE = ("Image Src", "Product image URL")
SHARED = {
    ("Title",): "title",
    ("Type", "Product Type", "Custom Product Type"): "category",
    ("Vendor",): "category",
    ("Product Category", "Standardized Product Type"): "tags",
    ("Tags",): "tags",
    ("Body (HTML)", "Body HTML", "Description"): "text",
}
PLACEHOLDER = "title"
"""The option name of a product that has no options."""
FOR_MACHINES = re.compile(r"[_#]|(hide|hidden|exclude)\b", re.IGNORECASE)
STANDARD_METAFIELD = re.compile(r"(.+) \(product\.metafields\.shopify\.[^)]+\)", re.IGNORECASE)


def recognises(table: Table) -> bool:
    return bool(table.column(*HANDLE) and table.column("Title") and table.column("Option1 Value", "Variant Price"))


def fold(table: Table) -> Table:
    handle = table.text(*HANDLE)
    if len(blank := (handle == "").arg_true()):
        raise table.error(blank[0], f"the row has no {handle.name!r}; fill it in, or delete the row")

    def shared(*names: str) -> pl.Series:
        return first_of_product(table.text(*names), handle)

    options = option_columns((_option(table, handle, number) for number in (1, 2, 3)), table.cells.columns)
    options = [
        _with_tagged(option, shared("Tags")) if concept_of(option.name, False).shades else option for option in options
    ]
    keys = {option_key(option.name) for option in options}
    # A product's list of colours would let a red one match for a variant that is blue.
    metafields = [
        name
        for name in table.cells.columns
        if (found := STANDARD_METAFIELD.fullmatch(name)) and option_key(found[1]) not in keys
    ]
    roles = {table.column(*names): role for names, role in SHARED.items()} | dict.fromkeys(metafields, "tags")
    columns = [shared(name) for name in roles if name] + options + [_available(table).alias(AVAILABLE)]
    if tags := table.column("Tags"):
        columns = [_public_tags(column) if column.name == tags else column for column in columns]
    if image := table.column(*IMAGE):
        columns.append(or_else(table.text("Variant Image", "Variant image URL"), shared(image)).alias(image))

    published, status = shared("Published", "Published on online store"), shared("Status")
    hidden = (published.str.to_lowercase() == "false") | ~status.str.to_lowercase().is_in(["", "active"])
    is_variant = (table.text("Option1 Value") != "") | (table.text(*PRICE) != "")
    has_variant = first_of_product(is_variant.cast(pl.String).replace("false", ""), handle) != ""
    kept = is_variant | (~has_variant & handle.is_first_distinct())

    folded = table.with_columns(columns).keeping(kept)
    folded = leaving_out(folded, hidden.filter(kept), handle.filter(hidden).n_unique(), "unpublished products")
    roles = (
        {handle.name: "id", table.column(*PRICE): "number"} | roles | {option.name: "category" for option in options}
    )
    return with_roles(folded, roles | {image: "image", AVAILABLE: "available"}, unasked=[table.column("Tags")])


def _option(table: Table, handle: pl.Series, number: int) -> tuple[pl.Series, pl.Series]:
    names, values = first_of_product(table.text(f"Option{number} Name"), handle), table.text(f"Option{number} Value")
    placeholder = names.str.to_lowercase() == PLACEHOLDER
    pairs = pl.DataFrame({"handle": handle, "value": values})
    several = pairs.select((pl.col("value") != "").sum().over("handle") > 1).to_series()
    return names.set(placeholder, "").set(placeholder & several, "Option"), values


def _public_tags(cells: pl.Series) -> pl.Series:
    """Shops also tag products for their themes, apps and staff."""
    lists, tag = cells.str.split(","), pl.element().str.strip_chars()
    every = lists.explode().str.strip_chars().unique()
    private = [text for text in every if FOR_MACHINES.match(text) or sounds_internal(text)]
    return lists.list.eval(tag.filter(~tag.is_in(private))).list.join(", ")


def _with_tagged(colours: pl.Series, tags: pl.Series) -> pl.Series:
    """A product that comes in one colour has no such option, but often has the colour, and no other, as a tag."""
    known = colours.filter(colours != "").str.to_lowercase().unique().to_list()
    tag = pl.element().str.strip_chars()
    tagged = tags.str.split(",").list.eval(tag.filter(tag.str.to_lowercase().is_in(known)))
    return or_else(colours, tagged.list.first().set(tagged.list.len() != 1, "").fill_null(""))


def _available(table: Table) -> pl.Series:
    """Sold out is: its stock is tracked, none is left, and it isn't sold on regardless."""
    trackers = ("Variant Inventory Tracker", "Inventory tracker")
    tracked = (table.text(*trackers) != "") | (table.column(*trackers) is None)
    stock = numbers.read(table.text("Variant Inventory Qty", "Inventory quantity")).values
    policy = table.text("Variant Inventory Policy", "Continue selling when out of stock").str.to_lowercase()
    return (~(tracked & (stock <= 0).fill_null(False) & ~policy.is_in(["continue", "true"]))).cast(pl.String)
