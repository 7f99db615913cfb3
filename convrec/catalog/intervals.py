"""Pairs of columns that are the two ends of an interval, such as min_players and max_players."""

import re
from collections.abc import Iterable
from dataclasses import replace

from convrec.catalog import cells
from convrec.catalog.fields import plain_name
from convrec.catalog.table import Table
from convrec.language import load
from convrec.language.concepts import concept_of, unit_in_header
from convrec.language.words import header_words

_SPAN = r"^(\D{0,2}\d[\d.,]*)\s*(?:-|–|to)\s*(\D?\d[\d.,]*)\s*(\p{L}*)$"
SPANS = 0.3
"""A column is of intervals if this share of its cells is written as one."""


def interval_ends(names: Iterable[str]) -> dict[str, tuple[str, str]]:
    """For each column that has a partner: what their names share, and `min` or `max`."""
    ends = {name: found for name in names if (found := end_of(name))}
    present = set(ends.values())
    return {
        name: (shared, end) for name, (shared, end) in ends.items() if {(shared, "min"), (shared, "max")} <= present
    }


def split_spans(table: Table) -> Table:
    """A column of cells such as "2-6" gains a column for each end, and is itself only told."""
    for column in table.cells:
        values = cells.filled(column).drop_nulls()
        spans = values.str.contains(_SPAN)
        is_numeric = concept_of(plain_name(column.name), numeric=True).name not in ("", "year") or unit_in_header(
            column.name
        )
        if column.name in table.roles or not is_numeric or not spans.any() or spans.sum() < SPANS * len(values):
            continue
        ends = [
            column.str.replace(_SPAN, f"${{{n}}} $3").str.strip_chars().alias(f"{column.name} {end}")
            for n, end in ((1, "min"), (2, "max"))
        ]
        if not any(end.name in table.cells for end in ends):
            table = replace(table.with_columns(ends), roles={**table.roles, column.name: "detail"})
    return table


def end_of(name: str) -> tuple[str, str] | None:
    language = load("columns")["ends"]
    parts = header_words(re.sub(r"(?i)^(min|max)(?!imum)(?=[a-z]{3})", r"\1 ", name))
    for at, word in enumerate(parts):
        for end, words in language.items():
            if word in words and len(parts) > 1:
                shared = (*parts[:at], *parts[at + 1 :])
                return plain_name(("." if "." in name else " ").join(shared)), end
    return None
