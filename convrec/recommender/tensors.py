"""The few tensor operations that torch lacks."""

import warnings
from dataclasses import fields, replace
from typing import Any, TypeVar

import numpy as np
import scipy.sparse
import torch
from torch import Tensor

from convrec.errors import ConvrecError

Batch = TypeVar("Batch", bound=Any)


def choose_device(name: str) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise ConvrecError("device=cuda, but torch finds no CUDA GPU; use device=auto or device=cpu")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


def sparse(matrix: Any, device: torch.device) -> Tensor:
    """A SciPy matrix as a CSR tensor."""
    csr = scipy.sparse.csr_array(matrix, dtype=np.float32)
    csr.sum_duplicates()
    parts = (csr.indptr.astype(np.int32), csr.indices.astype(np.int32), csr.data)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")
        starts, columns, values = (torch.tensor(part, device=device) for part in parts)
        return torch.sparse_csr_tensor(starts, columns, values, csr.shape, device=device, check_invariants=False)


def product(matrix: Tensor, batch: Tensor) -> Tensor:
    """A sparse (m, n) matrix times each line of a dense (lines, n) batch, as (lines, m)."""
    if not matrix.values().numel():
        return batch.new_zeros(len(batch), matrix.shape[0])
    return (matrix @ batch.T.contiguous()).T.contiguous()


def marks(positions: Tensor, width: int) -> Tensor:
    """(lines, width): true at each line's positions. -1 marks nothing."""
    marked = torch.zeros(len(positions), width + 1, dtype=torch.bool, device=positions.device)
    return marked.scatter_(1, positions + 1, True)[:, 1:]


def at(values: Tensor, positions: Tensor) -> Tensor:
    """Each line's values at its positions, and zero at -1."""
    return values.gather(1, positions.clamp(min=0)).masked_fill(positions < 0, 0)


def best(scores: Tensor, count: int, floor: float) -> Tensor:
    """(lines, count): the positions of the highest scores above the floor, best first, padded with -1."""
    top = scores.topk(min(count, scores.shape[-1]))
    positions = top.indices.masked_fill(top.values <= floor, -1)
    return torch.nn.functional.pad(positions, (0, count - positions.shape[-1]), value=-1)


def group_max(values: Tensor, groups: Tensor, count: int) -> Tensor:
    """(lines, count): the highest of each line's values in each group."""
    empty = values.new_zeros(len(values), count)
    return empty.scatter_reduce_(1, groups.expand_as(values), values, "amax", include_self=False)


def select(batch: Batch, lines: Tensor) -> Batch:
    """Some lines of a dataclass of tensors."""
    return replace(batch, **{field.name: getattr(batch, field.name)[lines] for field in fields(batch)})
