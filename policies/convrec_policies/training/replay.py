"""Prioritised replay (Schaul et al., 2016) of any dataclass of tensors."""

from collections.abc import Callable
from dataclasses import fields, replace
from typing import Any, Generic

import torch
from torch import Tensor

from convrec.recommender.tensors import Batch

ALPHA = 0.4
"""How strongly a transition's error raises its chance of being replayed."""


def each(function: Callable[..., Tensor], *batches: Any) -> Any:
    """Apply a function to the matching tensors of nested dataclasses."""
    if isinstance(batches[0], Tensor):
        return function(*batches)
    names = [field.name for field in fields(batches[0])]
    return replace(batches[0], **{name: each(function, *(getattr(b, name) for b in batches)) for name in names})


class ReplayBuffer(Generic[Batch]):
    """Holds the latest `capacity` lines. `example` gives their shapes and device."""

    def __init__(self, example: Batch, capacity: int, device: torch.device) -> None:
        self._lines = each(lambda tensor: tensor.new_zeros(capacity, *tensor.shape[1:]), example)
        self._priority = torch.zeros(capacity, device=device)
        self._added = 0

    def add(self, batch: Batch, count: int) -> None:
        places = torch.arange(self._added, self._added + count, device=self._priority.device) % len(self._priority)
        each(lambda stored, new: stored.index_copy_(0, places, new), self._lines, batch)
        self._priority[places] = self._priority.max().clamp(min=1)
        self._added += count

    def sample(self, count: int) -> tuple[Batch, Tensor, Tensor]:
        """Lines, their places, and the importance weights that undo the bias of choosing them so."""
        cumulative = self._priority[: self._added].cumsum(0)
        draws = torch.rand(count, device=cumulative.device) * cumulative[-1]
        places = torch.searchsorted(cumulative, draws).clamp(max=len(cumulative) - 1)
        importance = 1 / self._priority[places]
        return each(lambda tensor: tensor[places], self._lines), places, importance / importance.mean()

    def prioritise(self, places: Tensor, errors: Tensor) -> None:
        self._priority[places] = (errors + 0.1) ** ALPHA
