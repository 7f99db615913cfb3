"""Addresses in a message. A link may name an item, but the words and numbers in one are never wishes."""

import re
from collections.abc import Iterator
from functools import cached_property

import polars as pl

from convrec.catalog.catalog import Catalog
from convrec.catalog.coding import ITEM
from convrec.understanding.layers import Items, Mention, Unmet
from convrec.understanding.message import LINK, Message

NOTE = "I can't open links, and that is none of the catalog's."
_SOMEONE = re.compile(rf"({LINK.pattern})|(?<![\w.+-])[\w.+-]*@[^\W\d][\w-]*(?:\.[\w-]+)*")


def without_people(text: str, catalog: Catalog) -> str:
    """Less the handles and email addresses, unless a title or a value is spelt with one."""
    return _SOMEONE.sub(lambda found: found[0] if found[1] or found[0].lower() in catalog.spelt_with_at else " ", text)


class LinkFinder:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def find(self, message: Message) -> Iterator[Mention]:
        for at in range(len(message)):
            if LINK.fullmatch(link := message.typed(at, at + 1)):
                # Shops add to the query where a visitor came from, but some have the item's id there.
                forms = _bare(pl.Series([link, link.partition("&")[0], link.partition("?")[0]]))
                found = (self._links.filter(pl.col("link") == form)[ITEM].unique() for form in forms)
                item = next((items[0] for items in found if len(items) == 1), None)
                yield Mention(
                    at, at + 1, Items((item,)) if item else Unmet(link, "not-in-catalog", NOTE, is_title=True)
                )

    @cached_property
    def _links(self) -> pl.DataFrame:
        rows = self._catalog.rows
        columns = [rows.select(ITEM, link=_bare(rows[field.name])) for field in self._catalog.having("link")]
        return pl.concat(columns) if columns else rows.clear().select(ITEM, link=ITEM)


def _bare(links: pl.Series) -> pl.Series:
    return links.str.to_lowercase().str.replace_all(r"^(https?://)?(www\.)?|/?(#.*)?$", "")
