"""A vector for each item, to be multiplied by a few queries."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import embedding

from convrec.recommender.tensors import MANY, best, where

CHUNK = {"cpu": 1024, "cuda": 1 << 18}
"""Items at a time, so that their copy stays in the cache."""
ROUNDED_CHUNK, FEW_QUERIES = 16_384, 16
RERANKED = 64
SAMPLED = 16_384


class Found(NamedTuple):
    items: Tensor | None
    """Those that were scored, in order, or None for all."""
    products: Tensor
    """(queries, items scored)"""
    best: Tensor
    """(queries, RERANKED): the allowed items with the highest products, the best first, padded with -1."""


class Codes(NamedTuple):
    """Vectors in a byte a dimension: each is the origin, plus its codes times its step."""

    codes: Tensor
    steps: Tensor
    origin: Tensor
    distances: Tensor
    """(items,): from the origin."""


def coded(table: Tensor, centred: bool = True) -> Codes:
    """About their mean, which is the more precise, or else about zero, which keeps a vector of zeros as it is."""
    origin = _mean(table) if centred else table.new_zeros(table.shape[1], dtype=torch.float32)
    codes, (steps, distances) = torch.empty_like(table, dtype=torch.int8), origin.new_empty(2, len(table))
    for start in range(0, len(table), size := CHUNK[table.device.type]):
        some = slice(start, start + size)
        codes[some] = own = _rounded(offsets := table[some] - origin)[0]
        distances[some] = lengths = offsets.norm(dim=1)
        # The queries that find an item point its way, so its step is the one that leaves no error in that direction.
        steps[some] = lengths.square() / (offsets * own).sum(1).clamp(min=1e-30)
    return Codes(codes, steps, origin, distances)


def vectors_of(table: Tensor | Codes, device: torch.device, centred: bool = True) -> "Vectors":
    """Those of MANY items are rounded, since their time goes to reading them from memory."""
    if isinstance(table, Tensor) and len(table) <= MANY:
        return Vectors(table, device)
    return Rounded(coded(table, centred) if isinstance(table, Tensor) else table, device)


class Vectors:
    def __init__(self, table: Tensor, device: torch.device) -> None:
        self._table = table.to(device, torch.float32 if table.is_floating_point() else None)
        self._chunk = CHUNK[device.type]

    def __len__(self) -> int:
        return len(self._table)

    def __getitem__(self, items: Tensor) -> Tensor:
        """A copy. For the padding -1, it has the last item's."""
        return embedding(items % len(self), self._table)

    def products(self, queries: Tensor, items: Tensor | None = None) -> Tensor:
        """(queries, items)"""
        return torch.cat([part @ queries.T for part in self._parts(items, self._chunk)]).T

    def search(self, queries: Tensor, allowed: Tensor | None = None) -> Found:
        """Scores at least the items that an (items,) mask allows, and the best of them without rounding the query."""
        items = None if allowed is None else where(allowed)
        if allowed is not None and items is not None and 2 * len(items) > len(self):
            # Picking out most of them would cost more than it saves.
            products, is_everything, items = self.products(queries), len(items) == len(self), None
            places = best(
                products if is_everything else products.masked_fill(~allowed, -torch.inf), RERANKED, -torch.inf
            )
        else:
            places = best(products := self.products(queries, items), RERANKED, -torch.inf)
        if not products.numel():
            return Found(items, products, places)
        found, places = places >= 0, torch.where(places < 0, places[:, :1], places).clamp(min=0)
        nearest = places if items is None else items[places]
        exact = (self[nearest] * queries[:, None]).sum(2)
        order = exact.masked_fill(~found, -torch.inf).argsort(dim=1, descending=True)
        return Found(items, products.scatter_(1, places, exact), nearest.masked_fill(~found, -1).gather(1, order))

    def moments(self, query: Tensor) -> tuple[Tensor, Tensor]:
        """The mean of all the items' products with the query, and their standard deviation."""
        return self.mean @ query, (query @ self._covariance @ query).clamp(min=0).sqrt()

    @cached_property
    def mean(self) -> Tensor:
        return _mean(self._table)

    @cached_property
    def distances(self) -> Tensor:
        """(items,): from the mean."""
        return torch.cat([(part - self.mean).norm(dim=1) for part in self._table.split(self._chunk)])

    @cached_property
    def _covariance(self) -> Tensor:
        sample = self[torch.arange(0, len(self), max(1, len(self) // SAMPLED), device=self.mean.device)].sub_(self.mean)
        return sample.T @ sample / len(sample)

    def _parts(self, items: Tensor | None, size: int) -> Iterable[Tensor]:
        return self._table.split(size) if items is None else (self._table.index_select(0, s) for s in items.split(size))


class Rounded(Vectors):
    """Products of unit vectors are good to three digits. The origin stands for the mean."""

    def __init__(self, stored: Codes, device: torch.device) -> None:
        super().__init__(stored.codes, device)
        self._steps, self.mean, self.distances = (part.to(device) for part in stored[1:])

    def __getitem__(self, items: Tensor) -> Tensor:
        return super().__getitem__(items).float().mul_(self._steps[items, None]).add_(self.mean)

    def products(self, queries: Tensor, items: Tensor | None = None) -> Tensor:
        codes, scales = _rounded(queries)
        steps = self._steps if items is None else self._steps.index_select(0, items)
        products, start = steps.new_empty(len(queries), len(steps)), 0
        multiply, size = self._multiplier(codes)
        for part in self._parts(items, size) if len(steps) else ():
            products[:, start : (start := start + len(part))] = multiply(part)
        return products.mul_(steps).mul_(scales[:, None]).add_((queries @ self.mean)[:, None])

    def _multiplier(self, codes: Tensor) -> tuple[Callable[[Tensor], Tensor], int]:
        """The quickest way that this hardware has to multiply some items' codes by these, and how many to take."""
        if codes.is_cpu and torch.cpu._is_vnni_supported():
            return lambda part: torch._int_mm(codes, part.T), ROUNDED_CHUNK
        if codes.is_cpu and len(codes) <= FEW_QUERIES and codes.shape[1] % 16 == 0:
            # Bytes are exact in bfloat16, and only the finished sums are rounded to it.
            halves, ones = codes.bfloat16(), codes.new_ones(ROUNDED_CHUNK, dtype=torch.bfloat16)
            return lambda part: torch._weight_int8pack_mm(halves, part, ones[: len(part)]), ROUNDED_CHUNK
        floats = codes.float().T
        return lambda part: (part.float() @ floats).T, self._chunk


class Centred:
    """Unit vectors, less what all the items have in common. They are worked out as needed, and take no memory."""

    def __init__(self, vectors: Vectors) -> None:
        self._vectors, self._scales = vectors, (1 / vectors.distances).masked_fill(vectors.distances < 1e-6, 0)

    def __getitem__(self, items: Tensor) -> Tensor:
        return self._vectors[items].sub_(self._vectors.mean).mul_(self._scales[items, None])

    def products(self, queries: Tensor, items: Tensor | None = None) -> Tensor:
        scales = self._scales if items is None else self._scales[items]
        return self._vectors.products(queries, items).sub_((queries @ self._vectors.mean)[:, None]).mul_(scales)


Units = Vectors | Centred


def _mean(table: Tensor) -> Tensor:
    return torch.stack([part.float().sum(0) for part in table.split(CHUNK[table.device.type])]).sum(0) / len(table)


def _rounded(vectors: Tensor) -> tuple[Tensor, Tensor]:
    """Their codes and steps."""
    steps = vectors.abs().amax(1) / 127
    return (vectors / steps.clamp(min=1e-30)[:, None]).round_().to(torch.int8), steps
