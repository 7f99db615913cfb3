"""Which rows meet a wish, which break it, and of which the catalog doesn't say."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from convrec.catalog.catalog import Catalog
from convrec.recommender.graph import Graph
from convrec.state import (
    About,
    Attribute,
    Bounds,
    Has,
    Indifferent,
    Lacks,
    Sort,
    Wish,
    Within,
    Word,
    fields_of,
    is_hard,
)
from convrec.understanding.text_index import TextIndex


@dataclass(frozen=True)
class Verdict:
    meets: Tensor
    """(1, rows)"""
    known: Tensor
    """(1, rows). A row that is known and does not meet the wish breaks it."""


class Judge:
    def __init__(self, catalog: Catalog, graph: Graph, index: TextIndex) -> None:
        self._catalog, self._graph, self._index = catalog, graph, index
        self.field_position = {field.name: position for position, field in enumerate(catalog.wishable)}
        sortable = [*(field.name for field in catalog.having("number", "popularity")), *catalog.scales]
        self.numbers = {name: torch.tensor(catalog.ranks(name), device=graph.device) for name in sortable}
        self.verdict = lru_cache(maxsize=max(16, 10_000_000 // graph.rows // 8))(self._verdict)

    def attributes(self, attributes: Iterable[Attribute]) -> Tensor:
        """(1, attributes): their positions in the graph."""
        return self._line(self._catalog.attribute_position[attribute] for attribute in attributes)

    def items(self, ids: Iterable[str]) -> Tensor:
        """(1, items): their positions in the graph. Those that a rebuild has removed are left out."""
        return self._line(self._catalog.position[item] for item in ids if item in self._catalog.position)

    def meeting(self, wishes: Iterable[Wish], sold_out: bool = False) -> Tensor:
        """(1, rows): those that are available, or else sold out, and confirmed to meet every hard wish."""
        rows = ~self._graph.available[None] if sold_out else self._graph.available[None]
        for wish in wishes:
            if is_hard(wish) and not self.is_stale(wish):
                rows = rows & self.verdict(wish).meets
        return rows

    def matching(self, wishes: Iterable[Wish]) -> NDArray[np.bool_]:
        """`meeting`, as (rows,) on the CPU."""
        return self.meeting(wishes)[0].cpu().numpy()

    def occurs(self, phrase: About, wishes: Iterable[Wish]) -> bool:
        """Whether any of the phrase's words is in a row that meets the wishes, or in any row if none does."""
        rows = self.matching(wishes)
        return any(
            (self._index.containing(word) & (rows | ~rows.any())).any() for word in self._index.content(phrase.text)
        )

    def is_stale(self, wish: Wish) -> bool:
        """Whether it names a field or a value that the catalog has lost since."""
        catalog = self._catalog
        match wish:
            case Has(attributes):
                return any(a not in catalog.attribute_position or a.field in catalog.numbers for a in attributes)
            case Lacks(field, value) if field in catalog.numbers:
                return Bounds.parse(value) is None
            case Lacks(field, value):
                return (field, value) not in catalog.attribute_position
            case Within(field):
                return field not in catalog.numbers
            case Sort(field):
                return field not in self.numbers
            case Indifferent(field):
                return field not in catalog.values
        return False

    def _verdict(self, wish: Wish) -> Verdict:
        graph = self._graph
        fields = () if isinstance(wish, Sort) else fields_of(wish)
        known = torch.ones_like(graph.available)[None]
        for field in fields:
            known &= graph.value_counts[self.field_position[field]].bool()
        match wish:
            case Has(attributes):
                meets = graph.count(self.attributes(attributes)) > 0
            case Lacks(field, label) if field in self._catalog.numbers and (bounds := Bounds.parse(label)):
                meets = known & ~self._within(field, bounds)
            case Lacks(field, value):
                meets = known & (graph.count(self.attributes([Attribute(field, value)])) == 0)
            case Within(field, bounds):
                meets = self._within(field, bounds)
            case Word(text, wanted):
                meets = torch.tensor(self._index.containing(text) == wanted, device=graph.device)[None]
            case About() | Indifferent() | Sort():
                meets = torch.ones_like(known)
        return Verdict(meets, known)

    def _within(self, field: str, bounds: Bounds) -> Tensor:
        return ((bounds.min <= self.numbers[field]) & (self.numbers[field] <= bounds.max))[None]

    def _line(self, positions: Iterable[int]) -> Tensor:
        return torch.tensor([list(positions)], dtype=torch.long, device=self._graph.device)
