"""From a column of text to typed cells. Null means that the catalog doesn't say."""

import unicodedata
from collections import Counter

import polars as pl

from convrec.language import load
from convrec.language.concepts import unit_named

_NUMBER = r"^(?P<before>[$€£]?)\s*(?P<digits>[-+]?(?:\d[\d.,]*|\.\d+)(?:[eE][-+]?\d+)?)\s*(?P<after>[a-zA-Z$€£]*|\")$"
_GROUPED = r"^[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?$"


def filled(column: pl.Series) -> pl.Series:
    return column.set(column.str.contains(load("columns")["empty"]), None)


def numbers(column: pl.Series) -> tuple[pl.Series, str]:
    """The numbers, in the column's commonest unit, and that unit's symbol. A cell that isn't one becomes null."""
    before, digits, after = filled(column).str.normalize("NFKC").str.extract_groups(_NUMBER).struct.unnest()
    decimal_comma = (digits.str.contains(r",\d+$") & ~digits.str.contains(_GROUPED)).any()
    if decimal_comma:
        digits = digits.str.replace_all(r"\.(\d{3})\b", "$1").str.replace(",", ".")
    values = digits.str.replace_all(",", "").cast(pl.Float64, strict=False)

    written = (before + after).replace('"', "inch")
    known = [(text, unit) for text in written.drop_nulls().unique().sort() if (unit := unit_named(text))]
    scales, symbol = {"": 1.0}, ""
    if known:
        usual = max(known, key=lambda pair: (written == pair[0]).sum())[1]
        scales |= {text: unit.size / usual.size for text, unit in known if unit.dimension == usual.dimension}
        symbol = usual.symbol
    values = values * written.replace_strict(scales, default=None, return_dtype=pl.Float64)
    return values.set(values.is_infinite(), None).round(9).alias(column.name), symbol


def flags(column: pl.Series) -> pl.Series:
    """Yes or no, from words or from a count."""
    language = load("columns")
    meanings = dict.fromkeys(language["yes"], True) | dict.fromkeys(language["no"], False)
    said = column.str.to_lowercase().replace_strict(meanings, default=None, return_dtype=pl.Boolean)
    return said.fill_null(numbers(column)[0] > 0)


def categories(column: pl.Series) -> pl.Series:
    """Values that differ only in case or spacing take their commonest spelling."""
    values = filled(column)
    spellings: dict[str, Counter[str]] = {}
    for value, count in sorted(values.drop_nulls().alias("value").value_counts().rows()):
        spellings.setdefault(value_key(value), Counter())[value] = count
    usual = {value: group.most_common(1)[0][0] for group in spellings.values() for value in group}
    return values.replace(usual)


def tags(column: pl.Series, separator: str) -> pl.Series:
    parts = pl.DataFrame({"tag": filled(column).str.split(separator)}).with_row_index().explode("tag")
    parts = parts.with_columns(categories(parts["tag"].str.strip_chars()))
    cells = parts.group_by("index", maintain_order=True).agg(pl.col("tag").drop_nulls().unique(maintain_order=True))
    return cells.select(pl.when(pl.col("tag").list.len() > 0).then("tag").alias(column.name)).to_series()


def value_key(value: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", value).casefold().split())
