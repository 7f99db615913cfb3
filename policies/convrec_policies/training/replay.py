"""Prioritised replay (Schaul et al., 2016) of any dataclass of tensors."""

import math
from collections.abc import Callable, Iterator
from dataclasses import fields, replace
from typing import Any

import torch
from torch import Tensor

ALPHA = 0.4
"""How strongly a transition's error raises its chance of being replayed."""


def each(function: Callable[..., Tensor], *batches: Any) -> Any:
    """Apply a function to the matching tensors of nested dataclasses."""
    if isinstance(batches[0], Tensor):
        return function(*batches)
    names = [field.name for field in fields(batches[0])]
    return replace(batches[0], **{name: each(function, *(getattr(b, name) for b in batches)) for name in names})


class ReplayBuffer[Batch: Any]:
    """Holds `count` lines, of equal priority until they have been replayed."""

    def __init__(self, lines: Batch, count: int, device: torch.device) -> None:
        self._lines, self._priority = lines, torch.ones(count, device=device)

    def sample(self, count: int) -> tuple[Batch, Tensor, Tensor]:
        """Lines, their places, and the importance weights that undo the bias of choosing them so."""
        cumulative = self._priority.cumsum(0)
        draws = torch.rand(count, device=cumulative.device) * cumulative[-1]
        places = torch.searchsorted(cumulative, draws).clamp(max=len(cumulative) - 1)
        importance = 1 / self._priority[places]
        return self._at(places), places, importance / importance.mean()

    def shuffled(self, most: int) -> Iterator[Batch]:
        """Every line once, in batches of equal size."""
        places = torch.randperm(len(self._priority), device=self._priority.device)
        return map(self._at, places.tensor_split(math.ceil(len(places) / most)))

    def prioritise(self, places: Tensor, errors: Tensor) -> None:
        self._priority[places] = (errors + 0.1) ** ALPHA

    def _at(self, places: Tensor) -> Batch:
        return each(lambda tensor: tensor.index_select(0, places), self._lines)
