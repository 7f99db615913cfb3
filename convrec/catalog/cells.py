"""From a column of text to typed cells. Null means that the catalog doesn't say."""

import re
import unicodedata
from collections import Counter
from html.parser import HTMLParser

import polars as pl

from convrec.catalog.table import LIST_SEPARATOR
from convrec.language import load
from convrec.language.words import plural

PATH_SEPARATOR = " > "
BRACKETED = r"""^\[\s*['"].*['"]\s*\]$"""
"""A list as a script writes one into a cell: ['a', 'b']"""
SHORTEST_SINGULAR = 3


def filled(column: pl.Series) -> pl.Series:
    return column.set(column.str.contains(load("columns")["empty"]), None)


def listed(column: pl.Series) -> pl.Series:
    """Cells that were lists, as people write them."""
    return filled(column.str.strip_chars(LIST_SEPARATOR).str.replace_all(LIST_SEPARATOR, ", "))


def yes_or_no(column: pl.Series, *more: str) -> pl.Series:
    """`more` names further tables of columns.toml to take words from."""
    tables = [load("columns")[name] for name in ("flags", *more)]
    meanings = {word: meaning == "yes" for table in tables for meaning, words in table.items() for word in words}
    plain = column.str.to_lowercase().str.replace(r"^https?://schema\.org/", "").str.replace_all("[_-]", " ")
    return plain.replace_strict(meanings, default=None, return_dtype=pl.Boolean)


def is_flags(column: pl.Series) -> bool:
    """Whether every filled cell says yes or no."""
    return not yes_or_no(filled(column).drop_nulls()).has_nulls()


def is_ticks(column: pl.Series) -> bool:
    """Whether a cell holds a tick or nothing, so that nothing means no."""
    ticks = column.filter(column != "").str.to_lowercase()
    return bool(len(ticks) and ticks.is_in(load("columns")["ticks"]).all())


def categories(column: pl.Series, names: bool = False) -> pl.Series:
    """Values that differ only in case, spacing or (unless they are people's names) a plural take one spelling."""
    values = listed(column).str.replace_all(r"\s+", " ")
    counts = sorted(values.drop_nulls().alias("value").value_counts().rows())
    keys = {value: value_key(value) for value, _ in counts}
    singular = {} if names else {form: key for key in keys.values() for form in plurals(key)}
    spellings: dict[str, Counter[str]] = {}
    for value, count in counts:
        spellings.setdefault(singular.get(keys[value], keys[value]), Counter())[value] = count
    usual = {value: group.most_common(1)[0][0] for group in spellings.values() if len(group) > 1 for value in group}
    return values.replace(usual)


def tags(column: pl.Series, separator: str, names: bool = False) -> pl.Series:
    """Each step of a path such as "Clothing > Hats" is a tag too."""
    cells = (
        filled(column)
        .str.replace_all(PATH_SEPARATOR, LIST_SEPARATOR)
        .str.replace_all(separator, LIST_SEPARATOR, literal=True)
    )
    bracketed = cells.str.contains(BRACKETED).fill_null(False)
    cells = cells.str.replace_all(rf"""^\[\s*['"]?|['"]?\s*\]$|['"]?({LIST_SEPARATOR})\s*['"]?""", "$1").zip_with(
        bracketed, cells
    )
    parts = pl.DataFrame({"tag": cells.str.split(LIST_SEPARATOR)}).with_row_index().explode("tag")
    parts = parts.with_columns(categories(parts["tag"].str.strip_chars(), names))
    lists = parts.group_by("index", maintain_order=True).agg(pl.col("tag").drop_nulls().unique(maintain_order=True))
    return lists.select(pl.when(pl.col("tag").list.len() > 0).then("tag").alias(column.name)).to_series()


def address(column: pl.Series) -> pl.Series:
    """The first, if a cell has several."""
    first = filled(column).str.replace(rf"(?s){LIST_SEPARATOR}.*|[,|;\s]+https?://.*", "")
    return first.str.replace(r"^www\.", "https://www.").str.replace(r"^//", "https://")


def prose(column: pl.Series) -> pl.Series:
    """Text, with a line for each paragraph if it was HTML."""
    cells = listed(column)
    marked_up = cells.str.contains(r"(?i)</[a-z][a-z0-9]*>|<br\s*/?>|<p>|&(amp|nbsp|quot|#\d+);")
    texts = {cell: _PlainText.of(cell) or None for cell in cells.filter(marked_up).unique()}
    return cells.replace(texts) if texts else cells


def first_of_group(column: pl.Series, groups: pl.Series) -> pl.Series:
    """For each row, the first cell of its group that isn't null."""
    first = pl.col("cell").drop_nulls().first().over("group").alias(column.name)
    return pl.DataFrame({"cell": column, "group": groups}).select(first).to_series()


def values_in(cell: str | list[str]) -> list[str]:
    """A category's one value, or the tags."""
    return cell if isinstance(cell, list) else [cell]


def value_key(value: str) -> str:
    """The same for "Mac OS" and "macOS", but not for "1 28" and "12 8"."""
    return re.sub(r"(?<!\d)\s+|\s+(?!\d)|(?<=[^\W\d])-(?=[^\W\d])", "", unicodedata.normalize("NFKC", value).casefold())


def plurals(key: str) -> set[str]:
    return {key + "s", plural(key)} if len(key) >= SHORTEST_SINGULAR and key[-1].isalpha() else set()


class _PlainText(HTMLParser):
    BLOCKS = re.compile(r"p|div|br|li|tr|h\d|ul|ol|table|blockquote|section")
    UNSEEN = ("script", "style", "template", "title")

    def __init__(self) -> None:
        super().__init__()
        self.parts, self.hidden = list[str](), False

    @classmethod
    def of(cls, html: str) -> str:
        parser = cls()
        parser.feed(html)
        parser.close()
        return "\n".join(filter(None, (" ".join(line.split()) for line in "".join(parser.parts).split("\0"))))

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self.handle_endtag(tag)
        self.hidden = tag in self.UNSEEN

    def handle_endtag(self, tag: str) -> None:
        self.hidden = False
        self.parts.append("\0" if self.BLOCKS.fullmatch(tag) else " " if tag in ("td", "th") else "")

    def handle_data(self, data: str) -> None:
        self.parts.append("" if self.hidden else data)
