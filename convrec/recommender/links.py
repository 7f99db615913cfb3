"""Sparse matrices, and their products with batches of weights."""

from typing import Any

import numpy as np
import scipy.sparse
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, pad

from convrec.recommender.tensors import MANY, where

FOLLOWING_COST = 12
"""Of one link followed by itself, in links of a whole product."""
LONGEST_PIECE = {"cuda": 512}
"""A GPU gives each sum to one thread, so there a long line is summed in pieces."""


class Postings:
    """A sparse (lines, columns) matrix, of ones unless `weighted`. It shares SciPy's memory where it can."""

    def __init__(self, matrix: Any, device: torch.device, weighted: bool = False) -> None:
        (csr := scipy.sparse.csr_array(matrix)).sum_duplicates()
        self._values = torch.as_tensor(csr.data, dtype=torch.float32, device=device) if weighted else None
        parts = (csr.indptr, np.pad(np.diff(csr.indptr), (0, 1)), csr.indices)
        self._starts, self.sizes, self._columns = (torch.as_tensor(p, dtype=torch.int32, device=device) for p in parts)
        self.cells, self._width = csr.nnz, max(1, csr.shape[1])
        self._stages = [(self._columns, self._starts, self._values)]
        if (piece := LONGEST_PIECE.get(device.type)) and parts[1].max() > piece:
            cuts = np.union1d(csr.indptr, np.arange(0, csr.nnz, piece))
            parts = (cuts, np.arange(len(cuts) - 1), np.searchsorted(cuts, csr.indptr))
            starts, pieces, first_pieces = (torch.as_tensor(p, dtype=torch.int32, device=device) for p in parts)
            self._stages = [(self._columns, starts, self._values), (pieces, first_pieces, None)]

    def product(self, batch: Tensor) -> Tensor:
        """(batch, lines) from (batch, columns). It lies in memory column by column, as the next product wants it."""
        if not self.cells:
            return batch.new_zeros(len(batch), len(self._starts) - 1)
        # The same sums as torch's sparse product, and up to four times as quick.
        table = batch.T.contiguous().view(-1).view(-1, len(batch))
        for terms, starts, values in self._stages:
            table = embedding_bag(terms, table, starts, mode="sum", per_sample_weights=values, include_last_offset=True)
        return table.T

    def tally(self, chosen: Tensor, weights: Tensor | None = None) -> Tensor:
        """(batch, columns): the sums of the lines that each of a batch names, -1 for none. It reads only those."""
        (slot, place), device = self._cells_of(chosen), chosen.device
        cells = self._columns.index_select(0, place).long()
        if len(chosen) > 1:
            batch_starts = torch.arange(len(chosen), device=device).repeat_interleave(chosen.shape[1]) * self._width
            cells += batch_starts.index_select(0, slot)
        sums = torch.zeros(len(chosen) * self._width, device=device)
        values = sums.new_ones(len(cells)) if weights is None else weights.flatten().index_select(0, slot)
        values = values if self._values is None else values * self._values.index_select(0, place)
        return sums.index_add_(0, cells, values).view(len(chosen), self._width)

    def has(self, lines: Tensor, columns: Tensor) -> Tensor:
        """The two broadcast, and -1 in either gives false. It reads only those lines."""
        (slot, place), span = self._cells_of(lines), self._width + 1
        # Each of their cells as a number, in order, and then one that is higher than any.
        keys = pad(slot * span + self._columns.index_select(0, place), (0, 1), value=lines.numel() * span)
        sought = (span * torch.arange(lines.numel(), device=lines.device).view(lines.shape) + columns).contiguous()
        return keys.take(torch.searchsorted(keys, sought)) == sought

    def _cells_of(self, lines: Tensor) -> tuple[Tensor, Tensor]:
        """For each of their cells, which of the lines it is in, and its place among all the matrix's."""
        flat = lines.flatten()
        sizes = self.sizes[flat].long()
        slot = torch.repeat_interleave(sizes)
        place = (self._starts[flat] - sizes.cumsum(0) + sizes).index_select(0, slot)
        return slot, place.add_(torch.arange(len(slot), device=lines.device))


class Links:
    """A sparse (items, others) matrix of ones, to carry (batch, items) weights to the others and back."""

    def __init__(self, matrix: Any, device: torch.device, transposed: Any = None) -> None:
        self._of_items = Postings(matrix, device)
        self._of_others = Postings(matrix.T if transposed is None else transposed, device)
        self.counts, self.sizes = (side.sizes[:-1].float() for side in (self._of_items, self._of_others))
        """The number of links that each item has, and that each of the others has."""
        self._may_follow = max(matrix.shape) > MANY and device.type == "cpu"

    def forth(self, weights: Tensor) -> Tensor:
        return self._carried(weights, self._of_items, self._of_others)

    def back(self, weights: Tensor) -> Tensor:
        return self._carried(weights, self._of_others, self._of_items)

    def _carried(self, weights: Tensor, sources: Postings, targets: Postings) -> Tensor:
        """One person's likes or matches often touch few of a large matrix's links, and then only those are followed."""
        if self._may_follow and len(weights) == 1:
            is_active = weights[0].bool()
            if int(is_active.count_nonzero()) * FOLLOWING_COST < len(is_active):
                active = where(is_active)
                if int(sources.sizes[active].sum()) * FOLLOWING_COST < sources.cells:
                    return sources.tally(active[None], weights[:, active])
        return targets.product(weights)
