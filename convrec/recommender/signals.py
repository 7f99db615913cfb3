"""What the prior is blended from: popularity, collaborative filtering and content similarity."""

from typing import Any

import numpy as np
import scipy.sparse
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import normalize

from convrec.recommender.graph import Layout
from convrec.recommender.tensors import product, sparse

GENERAL = ("likes", "never liked", "popularity column", "attribute count")
SIMILARITIES = ("item neighbours", "user neighbours", "factors", "attributes", "text")
FACTORS = 96
ITEMS_A_DEGREE = 50
SHRINKAGE = 10.0
"""Added to an item's number of likes, so that a few coincidences don't make two items neighbours."""


def factorise(likes: Any) -> Tensor:
    """(items, factors) whose products approximate a ridge regression of each item on the others, as in EASE."""
    rank = min(FACTORS, *likes.shape)
    if not likes.nnz:
        return torch.zeros(likes.shape[1], 1)
    damped = likes @ scipy.sparse.diags_array((likes.sum(0) + SHRINKAGE) ** -0.25)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        _, values, vectors = torch.svd_lowrank(sparse(damped, torch.device("cpu")).to_sparse_coo(), rank, niter=4)
    return vectors * (values**2 / (values**2 + values[len(values) // 10] ** 2 + 1e-9)).sqrt()


class Signals:
    """`likes` is sparse (users, items), `vectors` the items' text vectors, `popularity` that column's scores."""

    def __init__(
        self,
        layout: Layout,
        vectors: Tensor,
        popularity: NDArray[np.float32],
        likes: Any,
        factors: Tensor,
        device: torch.device,
    ) -> None:
        edges, counts = layout.item_edges, likes.sum(0)
        rarity = np.log1p(edges.shape[0] / edges.sum(0).clip(min=1))
        # Fields that people have opinions on count for more. A value that one item alone has is shared with nothing,
        # and would only make that item like no other.
        salience = np.sqrt(rarity * layout.ease[layout.attribute_field].clip(min=0.1)) * (edges.sum(0) > 1)
        attributes = edges @ scipy.sparse.diags_array(salience)
        general = [np.log1p(counts), counts == 0, popularity, np.log1p(edges.sum(1))]

        self.device, self.items = device, edges.shape[0]
        self.general = torch.tensor(np.stack(general, 1), dtype=torch.float32, device=device)
        """(items, GENERAL), centred."""
        self.general -= self.general.mean(0)
        self.text = normalize(vectors - vectors.mean(0)).to(device)
        """(items, dimensions): unit vectors, less what all the items' texts have in common."""
        self._factors = factors.to(device)
        powers = self.popularity()[:, None] ** torch.arange(1 + min(3, self.items // ITEMS_A_DEGREE), device=device)
        basis, sizes, _ = torch.linalg.svd(powers.double(), full_matrices=False)
        self._trend = (basis * (sizes > 1e-6 * sizes[0])).float()
        """(items, up to 4): an orthonormal basis for the smooth functions of popularity."""
        self._attributes = _both_ways(_unit_lines(attributes, 1e-9), device)
        self._items = _both_ways(_unit_lines(likes.T, SHRINKAGE), device)
        self._users = _both_ways(_unit_lines(likes, SHRINKAGE).T, device)

    def similarity(self, profiles: Tensor) -> Tensor:
        """(people, items, SIMILARITIES) to (people, items) weights of liked items. An empty profile gives zeros."""
        neighbours = product(self._users[1], profiles)
        scores = [
            product(self._items[0], product(self._items[1], profiles)),
            product(self._users[0], (neighbours / neighbours.amax(1, keepdim=True).clamp(min=1e-9)) ** 3),
            profiles @ self._factors @ self._factors.T,
            product(self._attributes[0], product(self._attributes[1], profiles)),
            profiles @ self.text @ self.text.T,
        ]
        return torch.stack([_standardised(score) for score in scores], 2)

    def resemblance(self, profiles: Tensor) -> Tensor:
        """`similarity`, less what popularity explains. Otherwise every item would resemble the best-sellers."""
        similarity = self.similarity(profiles)
        return similarity - self._trend @ (self._trend.T @ similarity)

    def popularity(self) -> Tensor:
        """(items,): above 0 for items that are more liked, or higher in the popularity column, than most."""
        return self.general[:, GENERAL.index("likes")] + self.general[:, GENERAL.index("popularity column")]

    def closeness(self, items: Tensor, others: Tensor) -> Tensor:
        """(items, others): a rough similarity, enough to say which liked item an item most resembles."""
        return (
            self.text[items] @ self.text[others].T
            + normalize(self._factors[items]) @ normalize(self._factors[others]).T
        )


def _standardised(scores: Tensor) -> Tensor:
    """On one scale for every person and catalog, and logarithmic far from the mean."""
    centred = scores - scores.mean(1, keepdim=True)
    return (centred / centred.square().mean(1, keepdim=True).sqrt().clamp(min=1e-6)).asinh()


def _unit_lines(matrix: Any, shrinkage: float) -> Any:
    return scipy.sparse.diags_array((matrix.power(2).sum(1) + shrinkage) ** -0.5) @ matrix


def _both_ways(matrix: Any, device: torch.device) -> tuple[Tensor, Tensor]:
    """An (items, anything) matrix and its transpose. One of no columns gains an empty one, for sums over them."""
    matrix = matrix if matrix.shape[1] else scipy.sparse.csr_array((matrix.shape[0], 1))
    return sparse(matrix, device), sparse(matrix.T, device)
