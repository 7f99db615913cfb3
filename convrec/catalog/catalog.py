"""A catalog in memory: its rows by name and id, and the same as arrays for the recommender."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import polars as pl
import scipy.sparse
from numpy.typing import NDArray
from scipy.special import ndtri

from convrec.catalog.arrays import Arrays
from convrec.catalog.cells import plurals, value_key, yes_or_no
from convrec.catalog.coding import ITEM, code_rows, values_and_edges
from convrec.catalog.fields import FEW_VALUES, WISH_ROLES, Field
from convrec.catalog.ranges import round_ranges
from convrec.catalog.scales import in_order, scale_of
from convrec.language.concepts import Scale
from convrec.language.words import stems
from convrec.recommender.graph import Layout
from convrec.state import Attribute, Has

MOST_ORDERED = 500
BOILERPLATE_SHARE = 0.4
FAMILIAR_SHARE = 0.004
"""In a field of many values, one is offered as a choice only if its items hold this share of all popularity."""


class Catalog:
    def __init__(self, fields: Iterable[Field], rows: pl.DataFrame, noun: str, coded: Arrays | None = None) -> None:
        """`coded` is what `code_rows` makes of them, if that is at hand."""
        self.fields = {field.name: field for field in fields}
        self.wishable = [field for field in self.fields.values() if field.role in WISH_ROLES]
        self.rows, self.noun, self._recent_cells = rows, noun, lru_cache(maxsize=4096)(self._cells)
        coded = coded or code_rows(self.fields.values(), rows)
        self.first_rows, self._namesake, self._lot = coded["first rows"], coded["namesakes"], coded["lots"]
        self.ids: list[str] = rows[ITEM].gather(self.first_rows).to_list()
        self.position = dict(zip(self.ids, range(len(self.ids)), strict=True))
        self.titles = rows[self.having("title")[0].name].gather(self.first_rows)
        self.numbers = {field.name: rows[field.name].to_numpy() for field in self.having("number")}

        self.available = np.ones(len(rows), bool)
        for field in self.having("available"):
            self.available &= rows[field.name].fill_null(True).to_numpy()
        self.intervals = {
            low.interval: (low, high)
            for low in self.wishable
            for high in self.wishable
            if (low.end, high.end) == ("min", "max") and low.interval == high.interval
        }

        self.scales: dict[str, tuple[Scale, dict[str, int]]] = {}
        """The fields whose values have an order, each with its scale and its values' steps."""
        self.values: dict[str, list[str]] = {}
        """Each wishable field's values, in order; for a number, the labels of its round ranges."""
        blocks = [scipy.sparse.csr_array((len(rows), 0)), *(self._connect(field, coded) for field in self.wishable)]
        self._all_edges = scipy.sparse.hstack(blocks, "csr", np.float32)
        self.attributes = [Attribute(name, value) for name, values in self.values.items() for value in values]
        self.attribute_position = {attribute: position for position, attribute in enumerate(self.attributes)}

    def having(self, *roles: str) -> list[Field]:
        return [field for field in self.fields.values() if field.role in roles]

    def positions_of(self, items: pl.Series) -> NDArray[np.int32]:
        """Of ids that the catalog has."""
        known = self.rows[ITEM].gather(self.first_rows).to_frame("id").with_row_index()
        found = items.to_frame("id").join(known, "id", how="left", maintain_order="left")
        return found["index"].to_numpy().astype(np.int32)

    def title(self, item: str) -> str:
        return str(self.titles[self.position[item]])

    def namesakes(self, item: str) -> list[str]:
        """The items that have its title, itself included."""
        titles = self.layout.namesake
        own = titles[self.position[item]]
        return [self.ids[n] for n in np.flatnonzero(titles == own)] if self._bearers[own] > 1 else [item]

    def cells(self, row: int) -> dict[str, Any]:
        """A row's filled cells: tags as lists, numbers as numbers."""
        return {name: cell.copy() if isinstance(cell, list) else cell for name, cell in self._recent_cells(row).items()}

    def _cells(self, row: int) -> dict[str, Any]:
        cells = self.rows.row(row, named=True)
        del cells[ITEM]
        return {name: whole(cell) for name, cell in cells.items() if cell is not None and not self.fields[name].private}

    def cells_of(self, item: str) -> dict[str, Any]:
        return self.cells(int(self.first_rows[self.position[item]]))

    def telling_apart(self, items: list[str]) -> str | None:
        """A field in which these all differ: their year, or else who made them, or else any."""
        cells = [self.cells_of(item) for item in items]
        in_order = sorted(
            self.wishable, key=lambda f: (f.name != self.year_field, not f.concept.leads, f.role == "number")
        )
        differing = (
            f.name for f in in_order if len({str(own[f.name]) for own in cells if f.name in own}) == len(cells)
        )
        return next(differing, None)

    def rows_of(self, item: str) -> NDArray[np.int64]:
        """Its variants."""
        position = self.position[item]
        if len(self.ids) == len(self.rows):
            return self.first_rows[position : position + 1]
        return np.flatnonzero(self._row_item == position)

    def items_at(self, rows: NDArray[np.int64]) -> list[str]:
        return [self.ids[position] for position in self._row_item[rows].tolist()]

    def one_row_each(self, chosen: NDArray[np.bool_]) -> NDArray[np.int64]:
        """The first chosen row of each item, so that one with many variants counts once."""
        rows = np.flatnonzero(chosen)
        return rows if len(self.ids) == len(self.rows) else rows[np.unique(self._row_item[rows], return_index=True)[1]]

    def variations(self, item: str) -> dict[str, list[Any]]:
        """The wishable fields in which an item's variants differ, each with the values that are available."""
        if len(self.ids) == len(self.rows):
            return {}
        rows = self.rows_of(item)
        variants, available = (
            self.rows[rows],
            self.rows[rows[self.available[rows]] if self.available[rows].any() else rows],
        )
        differing = [field for field in self.wishable if variants[field.name].n_unique() > 1]
        columns = (available[f.name].explode() if f.role == "tags" else available[f.name] for f in differing)
        return {column.name: list(map(whole, column.drop_nulls().unique(maintain_order=True))) for column in columns}

    @cached_property
    def yes_and_no(self) -> dict[str, dict[bool, str]]:
        """The fields that hold nothing but yes and no, with how they spell each."""
        spellings = {}
        for field in self.having("category"):
            values = self.values[field.name]
            meanings = yes_or_no(pl.Series(values[:3], dtype=pl.String)).to_list()
            if None not in meanings and len(set(meanings)) == len(values):
                spellings[field.name] = dict(zip(meanings, values, strict=True))
        return spellings

    def with_other_end(self, field: str) -> list[str]:
        """Both ends, if the field is one end of an interval."""
        return [end.name for end in self.intervals.get(self.fields[field].interval, [self.fields[field]])]

    def spelt(self, field: str, value: str) -> str | None:
        """The value as the catalog spells it, if it has it."""
        return self._spellings.get((field, value_key(value)))

    def any_of(self, attributes: Iterable[Attribute], soft: bool = False) -> Has:
        """The wish for at least one of them."""
        ordered = tuple(sorted(set(attributes)))
        sole = ordered[0].field == ordered[-1].field and self.fields[ordered[0].field].role == "category"
        return Has(ordered, soft, sole)

    def has_few_values(self, field: str) -> bool:
        return len(self.values[field]) <= FEW_VALUES and not self.fields[field].concept.people

    def step(self, field: str) -> float:
        """The precision of a number field: what "under 50" lies below 50 by."""
        return self._steps[field]

    @cached_property
    def spelt_with_at(self) -> str:
        """The titles and values that have an @, in lower case."""
        titles = self.titles.filter(self.titles.str.contains("@", literal=True))
        return " ".join([*titles, *(value for _, value in self.attributes if "@" in value)]).lower()

    @cached_property
    def compounds(self) -> dict[tuple[str, str], list[tuple[str, set[str]]]]:
        """By field and stem: the values of several words that have it, each with all its stems. People aside."""
        found = defaultdict(list)
        for field, value in self.attributes:
            if not (value.isalpha() or self.fields[field].concept.people):
                for root in (roots := set(stems(value))):
                    found[field, root].append((value, roots))
        return found

    @cached_property
    def year_field(self) -> str | None:
        return next((field.name for field in self.wishable if field.concept.name == "year"), None)

    @cached_property
    def popularity(self) -> NDArray[np.float32]:
        """(items,): the popularity column's ranks as normal scores, so that its scale doesn't matter. Else zeros."""
        if not (fields := self.having("popularity")):
            return np.zeros(len(self.ids), np.float32)
        column = self.rows[fields[0].name].gather(self.first_rows)
        return ndtri((column.fill_null(-np.inf).rank().to_numpy() - 0.5) / len(column)).astype(np.float32)

    @cached_property
    def renown(self) -> NDArray[np.float64]:
        """(attributes,): the share of all popularity that the attribute's rows hold."""
        return self.renown_among(np.ones(len(self.rows), bool))

    def renown_among(self, rows: NDArray[np.bool_]) -> NDArray[np.float64]:
        weights = np.exp(self.popularity[self._row_item]) * rows
        return self._all_edges.T @ weights / weights.sum()

    @cached_property
    def layout(self) -> Layout:
        sizes = [len(values) for values in self.values.values()]
        few = np.repeat([self.has_few_values(name) for name in self.values], sizes).astype(bool)
        return Layout(
            edges=self._all_edges,
            row_item=self._row_item,
            available=self.available,
            attribute_field=np.repeat(np.arange(len(sizes)), sizes),
            familiar=few | ((self.renown >= FAMILIAR_SHARE) & (self._all_edges.sum(0) >= 3)),
            multiple=np.array([field.role == "tags" for field in self.wishable], bool),
            ease=np.array([self._ease(field) for field in self.wishable], np.float32),
            namesake=self._namesake,
            lot=self._lot,
        )

    def ranks(self, field: str) -> NDArray[np.float64]:
        """(rows,): what the field sorts by: its numbers, or its values' steps on their scale."""
        if field not in self.scales:
            return self.rows[field].to_numpy()
        steps = pl.element().replace_strict(self.scales[field][1], default=None, return_dtype=pl.Float64)
        lists = (
            self.rows[field] if self.fields[field].role == "tags" else self.rows[field].reshape((-1, 1)).arr.to_list()
        )
        return lists.list.eval(steps).list.min().to_numpy()

    def descriptions(self) -> list[str]:
        """The text that stands for each item when it is matched by meaning."""
        kinds = [
            field
            for field in self.having("category", "tags")
            if (self.has_few_values(field.name) or field.concept.name == "kind") and field.name not in self.yes_and_no
        ]
        return self.joined([*self.having("title"), *kinds, *self.having("text")]).gather(self.first_rows).to_list()

    def joined(self, fields: list[Field]) -> pl.Series:
        """(rows,): the cells of these fields as one text."""
        parts = [
            self.rows[f.name].list.join(", ") if f.role == "tags" else self.own_text.get(f.name, self.rows[f.name])
            for f in fields
        ]
        return pl.DataFrame(parts).select(pl.concat_str(pl.all(), separator=". ", ignore_nulls=True)).to_series()

    @cached_property
    def own_text(self) -> dict[str, pl.Series]:
        """(rows,) for each text field: less a first paragraph that starts alike in many items, as a notice does."""
        texts = {}
        for field in self.having("text"):
            column = self.rows[field.name]
            distinct = column.is_first_distinct()
            openings = column.str.extract(r"^((?:\S+ ){4}\S+)")
            counts = openings.filter(distinct).drop_nulls().alias("opening").value_counts()
            common = counts.filter(pl.col("count") >= max(5, BOILERPLATE_SHARE * column.n_unique()))["opening"]
            trimmed = column.str.replace(r"^[^\n]*\n", "")
            texts[field.name] = trimmed.zip_with(openings.is_in(common.implode()).fill_null(False), column)
        return texts

    def _connect(self, field: Field, coded: Arrays) -> Any:
        """Notes the field's values, and returns the sparse (rows, values) matrix of which row has which."""
        if field.role == "number":
            numbers = self.numbers[field.name]
            ranges = round_ranges(numbers, years=field.concept.name == "year")
            self.values[field.name] = [bounds.label for bounds in ranges]
            lows, highs = np.array([(bounds.min, bounds.max) for bounds in ranges]).reshape(-1, 2).T
            return scipy.sparse.csr_array((lows <= numbers[:, None]) & (numbers[:, None] <= highs), dtype=np.float32)
        values, edges = values_and_edges(coded, field.name)
        self.values[field.name] = values
        if not field.concept.people and len(values) <= MOST_ORDERED:
            if scale := scale_of(field, values):
                self.scales[field.name] = scale
            self.values[field.name] = ordered = in_order(values, scale[1] if scale else {})
            if ordered != values:
                edges = edges[:, list(map(values.index, ordered))].sorted_indices()
        return edges

    def _ease(self, field: Field) -> float:
        if not field.ask:
            return 0
        if field.concept.ease is not None:
            return field.concept.ease
        values = self.values[field.name]
        in_plain_words = 2 * sum(any(map(str.isdigit, value)) for value in values[:FEW_VALUES]) < len(values)
        return 0.65 if in_plain_words and self.has_few_values(field.name) else 0.4

    @cached_property
    def _bearers(self) -> NDArray[np.int32]:
        return np.bincount(self.layout.namesake).astype(np.int32)

    @cached_property
    def _row_item(self) -> NDArray[np.int64]:
        if len(self.ids) == len(self.rows):
            return self.first_rows
        return self.positions_of(self.rows[ITEM]).astype(np.int64)

    @cached_property
    def _spellings(self) -> dict[tuple[str, str], str]:
        keys = {(field, value_key(value)): value for field, value in self.attributes}
        kinds = {pair: value for pair, value in keys.items() if not self.fields[pair[0]].concept.people}
        others = {
            (field, form): value
            for (field, key), value in kinds.items()
            for form in (*plurals(key), key.removesuffix("s"))
        }
        return others | keys

    @cached_property
    def _steps(self) -> dict[str, float]:
        def places(numbers: NDArray[np.float64]) -> int:
            return next((p for p in range(6) if np.array_equal(numbers, numbers.round(p), equal_nan=True)), 6)

        return {name: 10.0 ** -places(numbers) for name, numbers in self.numbers.items()}


def whole(cell: Any) -> Any:
    """A number without a fraction as an int, so that a year reads 1992."""
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell
