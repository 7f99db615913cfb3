"""The few tensor operations that torch lacks."""

import math
from dataclasses import fields, replace
from typing import Any

import torch
from torch import Tensor

from convrec.errors import ConvrecError

CELLS, LARGEST_BATCH = 1_200_000, 512
BYTES_A_CELL = 400
"""Twice what the prior's signals take for one person and item."""
MANY = 80_000
"""From this many items on, a pass over all of them costs more than the calls that would save it."""


def choose_device(name: str) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise ConvrecError("device=cuda, but torch finds no CUDA GPU; use device=auto or device=cpu")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


def batches(count: int, width: int, device: torch.device) -> list[slice]:
    """Cuts `count` lines of this width into batches that fit in a processor's cache, or in a GPU's memory."""
    cells = torch.cuda.get_device_properties(device).total_memory // BYTES_A_CELL if device.type == "cuda" else CELLS
    size = max(1, min(LARGEST_BATCH, cells // width))
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def where(mask: Tensor) -> Tensor:
    """Where a line is true. NumPy's is many times quicker than torch's."""
    return torch.from_numpy(mask.numpy().nonzero()[0]) if mask.is_cpu else mask.nonzero()[:, 0]


def marks(positions: Tensor, width: int) -> Tensor:
    """(lines, width): true at each line's positions. -1 marks nothing."""
    marked = torch.zeros(len(positions), width + 1, dtype=torch.bool, device=positions.device)
    return marked.scatter_(1, positions + 1, True)[:, 1:]


def at(values: Tensor, positions: Tensor) -> Tensor:
    """Each line's values at its positions, and zero at -1."""
    if not values.shape[1]:
        return values.new_zeros(positions.shape)
    return values.gather(1, positions.clamp(min=0)).masked_fill(positions < 0, 0)


def packed(positions: Tensor, width: int) -> Tensor:
    """(lines, width): each line's last positions, the latest first, padded with -1."""
    places = torch.arange(1, positions.shape[1] + 1, device=positions.device) * (positions >= 0)
    return at(positions + 1, best(places, width, 0)) - 1


def best(scores: Tensor, count: int, floor: float) -> Tensor:
    """(lines, count): the positions of the highest scores above the floor, best first, padded with -1."""
    width = scores.shape[1]
    if width > max(MANY, 64 * count):
        # The best lie in the groups whose own best are highest, and a maximum is many times quicker than a sort.
        size = math.isqrt(width // count)
        groups, left_over = width // size, torch.arange(size * (width // size), width, device=scores.device)
        leading = scores[:, : size * groups].unflatten(1, (size, groups)).amax(1).topk(count).indices
        members = (leading[..., None] + groups * torch.arange(size, device=scores.device)).flatten(1)
        members = torch.cat([members, left_over.expand(len(scores), -1)], 1)
        values, places = scores.gather(1, members).topk(count)
        return members.gather(1, places).masked_fill_(values <= floor, -1)
    values, positions = scores.topk(min(count, width))
    positions.masked_fill_(values <= floor, -1)
    return positions if count <= width else torch.nn.functional.pad(positions, (0, count - width), value=-1)


def group_max(values: Tensor, groups: Tensor, count: int) -> Tensor:
    """(lines, count): the highest of each line's values in each group."""
    empty = values.new_zeros(len(values), count)
    return empty.scatter_reduce_(1, groups.expand_as(values), values, "amax", include_self=False)


def chance(seeds: Tensor, turn: int, keys: Tensor) -> Tensor:
    """(lines, keys) in [0, 1), fixed by each line's seed, the turn and the key, whatever the batch or the device."""
    mixed = seeds[:, None] * 1_000_000_000_039 + turn * 7_919_993_011 + keys * 1_009
    for multiplier in (0x2545F4914F6CDD1D, 0x5851F42D4C957F2D, 0x2545F4914F6CDD1D):
        mixed = (mixed ^ (mixed >> 31 & 0x1FFFFFFFF)) * multiplier
    return (mixed >> 40 & 0xFFFFFF).float() / (1 << 24)


def select[Batch: Any](batch: Batch, lines: Tensor) -> Batch:
    """Some lines of a dataclass of tensors."""
    return replace(batch, **{field.name: getattr(batch, field.name).index_select(0, lines) for field in fields(batch)})
