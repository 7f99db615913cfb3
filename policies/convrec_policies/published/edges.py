"""Sparse matrices of ones, to draw training examples from."""

from typing import Any

import numpy as np
import scipy.sparse
import torch
from torch import Tensor


class Edges:
    """Line -1 is empty, and -1 pads."""

    def __init__(self, matrix: Any, device: torch.device) -> None:
        csr = scipy.sparse.csr_array(matrix).sorted_indices()
        csr.eliminate_zeros()
        sizes, self.width, self.count = np.diff(csr.indptr), csr.shape[1], csr.nnz
        keys = np.repeat(np.arange(len(sizes)), sizes) * self.width + csr.indices
        parts = (csr.indptr, np.pad(sizes, (0, 1)), np.append(keys, np.iinfo(np.int64).max))
        self._starts, self.sizes, self._keys = (torch.tensor(part, dtype=torch.long, device=device) for part in parts)

    def pairs(self, count: int) -> tuple[Tensor, Tensor]:
        """The lines and columns of random edges."""
        keys = self._keys[torch.randint(self.count, (count,), device=self._keys.device)]
        return keys // self.width, keys % self.width

    def draw(self, lines: Tensor, count: int) -> Tensor:
        """(lines, count): random columns of each line, with replacement."""
        return self._columns(
            lines, (torch.rand(len(lines), count, device=lines.device) * self.sizes[lines, None]).long()
        )

    def spread(self, lines: Tensor, count: int) -> Tensor:
        """(lines, count): each line's columns or, if there are more, some that lie evenly among them."""
        steps = torch.arange(count, device=lines.device)
        return self._columns(lines, steps * self.sizes[lines, None].clamp(min=count) // count)

    def has(self, lines: Tensor, columns: Tensor) -> Tensor:
        """The two broadcast."""
        keys = (lines * self.width + columns).contiguous()
        return (self._keys[torch.searchsorted(self._keys, keys)] == keys) & (columns >= 0)

    def _columns(self, lines: Tensor, places: Tensor) -> Tensor:
        missing = places >= self.sizes[lines, None]
        keys = self._keys[(self._starts[lines, None] + places).masked_fill(missing, -1)]
        return (keys % max(1, self.width)).masked_fill(missing, -1)
