"""Generated catalogs with the skew of real ones, for training, timing and tests. They need no files."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse
import torch
from torch import Tensor

from convrec.recommender.graph import Layout

TOPICS = 24


@dataclass(frozen=True)
class FieldShape:
    values: int
    per_row: float = 1
    """The mean number of values in a cell. Above 1, the field holds tags."""
    ease: float = 0.9
    empty: float = 0
    """The share of cells left empty."""


@dataclass(frozen=True)
class GeneratedCatalog:
    layout: Layout
    vectors: Tensor
    """(items, topics), of unit length. Items that lie close share values."""
    popularity: Tensor
    """(items,): log probabilities, up to a constant."""

    def priors(self, count: int, keenness: float, seed: int) -> Tensor:
        """(count, items): log priors of people who each lean towards some item, from not at all to `keenness`."""
        generator = torch.Generator().manual_seed(seed)
        tastes = self.vectors[torch.randint(len(self.vectors), (count,), generator=generator)]
        lean = keenness * torch.rand(count, 1, generator=generator) ** 2
        return (self.popularity + lean * (tastes @ self.vectors.T)).log_softmax(1)


def generate(items: int, shapes: list[FieldShape], seed: int, skew: float = 1, variants: int = 1) -> GeneratedCatalog:
    """`skew` is the spread of log popularity, and `variants` the most rows an item has."""
    rng = np.random.default_rng(seed)
    topic = rng.integers(TOPICS, size=items)
    vectors = np.eye(TOPICS)[topic] + 0.25 * rng.normal(size=(items, TOPICS))
    row_item = np.repeat(np.arange(items), rng.integers(1, variants + 1, size=items))

    blocks = []
    for shape in shapes:
        counts = (1 + rng.poisson(shape.per_row - 1, len(row_item))) * (rng.random(len(row_item)) >= shape.empty)
        rows = np.repeat(np.arange(len(row_item)), counts)
        zipf = 1 / np.arange(1, shape.values + 1) ** rng.uniform(0.4, 1.2)
        values = rng.choice(shape.values, len(rows), p=zipf / zipf.sum())
        # Half the draws follow an order of values that is the topic's own, which ties the fields together.
        shifts = rng.integers(shape.values, size=TOPICS)[topic[row_item[rows]]] * (rng.random(len(rows)) < 0.5)
        cells = (np.ones(len(rows), np.float32), (rows, (values + shifts) % shape.values))
        blocks.append(scipy.sparse.csr_array(cells, shape=(len(row_item), shape.values)).sign())

    edges = scipy.sparse.hstack(blocks, format="csr")
    layout = Layout(
        edges=edges,
        row_item=row_item,
        available=np.ones(len(row_item), bool),
        attribute_field=np.repeat(np.arange(len(shapes)), [shape.values for shape in shapes]),
        familiar=edges.sum(0) >= max(2, len(row_item) / 500),
        multiple=np.array([shape.per_row > 1 for shape in shapes]),
        ease=np.array([shape.ease for shape in shapes], np.float32),
        namesake=np.arange(items),
        lot=rng.random(items, np.float32),
    )
    unit_vectors = torch.nn.functional.normalize(torch.tensor(vectors, dtype=torch.float32))
    return GeneratedCatalog(layout, unit_vectors, torch.tensor(skew * rng.normal(size=items), dtype=torch.float32))
