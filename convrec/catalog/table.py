"""A catalog or an interactions file as a table of trimmed text cells, whatever its format was."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import polars as pl

from convrec.errors import ConvrecError

LIST_SEPARATOR = "\x1f"
"""Parts the values of a cell that was a list in its source."""
SAMPLE = 2000


@dataclass(frozen=True)
class Table:
    name: str
    """Where it came from, for messages. Never with a password."""
    cells: pl.DataFrame
    places: Sequence[int]
    """Where in the source each row is."""
    place: str = "line"
    """What those numbers count."""
    roles: Mapping[str, str] = field(default_factory=dict)
    """The columns whose role the format settles."""
    unasked: frozenset[str] = frozenset()
    """Columns that the format knows to make poor questions."""
    notes: tuple[str, ...] = ()
    """What the owner should know, such as rows that were left out."""

    def where(self, row: int) -> str:
        return f"{self.place} {self.places[row]}"

    def error(self, row: int, problem: str) -> ConvrecError:
        return ConvrecError(f"{self.name}, {self.where(row)}: {problem}")

    def column(self, *names: str) -> str | None:
        """The first of these that the table has, in any letter case, as the table spells it."""
        spelt = {name.casefold(): name for name in reversed(self.cells.columns)}
        return next((spelt[name.casefold()] for name in names if name.casefold() in spelt), None)

    def text(self, *names: str) -> pl.Series:
        """The cells of that column, or empty ones if there is none."""
        return self.cells[name] if (name := self.column(*names)) else pl.repeat("", len(self.cells), eager=True)

    def with_columns(self, columns: Iterable[pl.Series]) -> Self:
        return replace(self, cells=self.cells.with_columns(columns))

    def keeping(self, rows: pl.Series) -> Self:
        return replace(self, cells=self.cells.filter(rows), places=pl.Series(self.places).filter(rows).to_list())

    def noting(self, note: str) -> Self:
        return replace(self, notes=(*self.notes, note))

    @cached_property
    def decimal_mark(self) -> str:
        """The mark, if the table shows that it uses only one. That settles what 1.250 and 1,250 mean in it."""
        cells = pl.concat(self.cells.head(SAMPLE).get_columns())

        def shows(mark: str, other: str) -> bool:
            fraction = rf"^\D{{0,4}}\d+[{mark}](\d{{1,2}}|\d{{4,}})\D{{0,8}}$"
            # No price has three decimals, and no number has two decimal marks.
            thousands = rf"\d{{1,3}}[{other}]\d{{3}}"
            grouped = rf"^(\p{{Sc}} ?{thousands}|{thousands} ?(\p{{Sc}}|EUR)|{thousands}[{other}]\d{{3}}\D{{0,8}})$"
            return bool(cells.str.contains(f"{fraction}|{grouped}").any())

        comma, point = shows(",", "."), shows(".", ",")
        return "" if comma == point else "," if comma else "."
