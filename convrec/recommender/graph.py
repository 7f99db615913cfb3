"""A catalog as tensors: rows, the items they group into, and the attributes they have."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import scipy.sparse
import torch
from numpy.typing import NDArray
from torch import Tensor

from convrec.recommender.links import Postings
from convrec.recommender.tensors import group_max

TRAITS = 160


@dataclass(frozen=True)
class Layout:
    """The arrays that a graph is made of. Attributes of one field lie side by side."""

    edges: Any
    """Sparse (rows, attributes) of ones. A number field's attributes are its round ranges."""
    row_item: NDArray[np.int64]
    available: NDArray[np.bool_]
    """(rows,)"""
    attribute_field: NDArray[np.int64]
    familiar: NDArray[np.bool_]
    """(attributes,): well enough known to be offered as a choice."""
    multiple: NDArray[np.bool_]
    """(fields,): a cell may hold several values."""
    ease: NDArray[np.float32]
    """(fields,): the chance that a person has an answer when offered a choice. At 0 the field is never asked."""
    namesake: NDArray[np.int64]
    """(items,): the same number for items of the same title."""
    lot: NDArray[np.float32]
    """(items,): a number in [0, 1) that breaks ties and says nothing of an item's id or position."""

    def sayable(self, style: str) -> NDArray[np.bool_]:
        """(attributes,): those that a question of this style may be about."""
        return (self.ease[self.attribute_field] > 0) & (self.familiar | (style == "yes-no"))

    @cached_property
    def has_variants(self) -> bool:
        return not np.array_equal(self.row_item, np.arange(len(self.row_item)))

    @cached_property
    def holders(self) -> Any:
        """`edges` the other way round."""
        holders = scipy.sparse.csr_array(self.edges.T)
        holders.data = self.edges.data
        return holders

    @cached_property
    def item_edges(self) -> Any:
        """Sparse (items, attributes): whether any of the item's rows has the attribute."""
        if not self.has_variants:
            return self.edges
        rows = np.arange(len(self.row_item))
        grouping = scipy.sparse.csr_array((np.ones(len(rows), np.float32), (self.row_item, rows)))
        return (grouping @ self.edges).sign()


class Graph:
    def __init__(self, layout: Layout, device: torch.device) -> None:
        def tensor(array: Any) -> Tensor:
            return torch.as_tensor(array, device=device)

        self.layout, self.device = layout, device
        self.rows, self.attributes = layout.edges.shape
        self.items, self.fields = len(layout.lot), len(layout.ease)
        self.has_variants = layout.has_variants
        shared = np.flatnonzero(np.bincount(layout.namesake)[layout.namesake] > 1)
        self.namesakes = tensor(shared), tensor(np.unique(layout.namesake[shared], return_inverse=True)[1])
        """The items that share a title, and a small number for each one's title."""
        self.row_item, self.available = tensor(layout.row_item), tensor(layout.available)
        self.namesake, self.lot = tensor(layout.namesake), tensor(layout.lot)
        # One more field stands last, for the padding -1 to land on: it is never asked, and every row knows it.
        self.attribute_field = tensor(np.append(layout.attribute_field, -1))
        self.multiple, self.ease = tensor(np.append(layout.multiple, True)), tensor(np.pad(layout.ease, (0, 1)))

        holders, self._holders = layout.holders, Postings(layout.holders, device)
        self._edges = Postings(layout.edges, device)
        ends = holders.indptr[np.searchsorted(layout.attribute_field, np.arange(self.fields + 1))]
        counts = [np.bincount(holders.indices[start:end], minlength=self.rows) for start, end in pairwise(ends)]
        self.value_counts = tensor(np.array([*counts, np.ones(self.rows)], np.int16))
        """(fields + 1, rows): how many values the cell holds. 0 is unknown."""
        variants = np.bincount(layout.row_item, weights=layout.available, minlength=self.items).clip(min=1)
        self.row_share = tensor(-np.log(variants[layout.row_item]).astype(np.float32))
        """(rows,): the log of the row's share of its item's prior."""

    def count(self, attributes: Tensor) -> Tensor:
        """(lines, rows): how many of each line's attributes the row has. The cost follows the edges touched."""
        return self._holders.tally(attributes)

    def traits(self, rows: Tensor) -> Tensor:
        """(..., TRAITS) unit vectors for any rows, of their commonest values among those that people would name."""
        vectors = self._traits.tally(rows.reshape(-1, 1))
        return torch.nn.functional.normalize(vectors).view(*rows.shape, -1)

    @cached_property
    def _traits(self) -> Postings:
        layout = self.layout
        sizes = np.diff(layout.holders.indptr) * layout.sayable("choice")
        commonest = np.argsort(-sizes, kind="stable")[: min(TRAITS, np.count_nonzero(sizes))]
        return Postings(layout.holders[commonest].T, self.device)

    def has(self, rows: Tensor, attributes: Tensor) -> Tensor:
        """Whether each row has each attribute. The two broadcast, and -1 in either gives false."""
        return self._edges.has(rows, attributes)

    def any_row(self, rows: Tensor) -> Tensor:
        """(lines, items) from (lines, rows): whether any of the item's rows is true."""
        return self.sum_rows(rows.float()) > 0 if self.has_variants else rows

    def sum_rows(self, rows: Tensor) -> Tensor:
        """(lines, items) from (lines, rows)."""
        return rows.new_zeros(len(rows), self.items).index_add_(1, self.row_item, rows) if self.has_variants else rows

    def best_row(self, rows: Tensor) -> Tensor:
        """(lines, items) from (lines, rows): the highest value among the item's rows."""
        return group_max(rows, self.row_item, self.items) if self.has_variants else rows

    def share(self, rows: Tensor) -> Tensor:
        """(lines, attributes) from (lines, rows) of weights: the share of them that has each attribute."""
        return self._holders.product(rows) / rows.sum(1, keepdim=True).clamp(min=1e-9)

    def to_rows(self, items: Tensor) -> Tensor:
        """(lines, rows) from (lines, items): each row takes its item's value."""
        return items[:, self.row_item] if self.has_variants else items
