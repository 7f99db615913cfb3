"""What the prior is blended from, first part: what holds of an item for everyone, and its similarity to others."""

from typing import Any

import numpy as np
import scipy.sparse
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import normalize

from convrec.recommender.graph import Layout
from convrec.recommender.links import Links, Postings
from convrec.recommender.tensors import where
from convrec.recommender.vectors import Centred, Codes, Units, Vectors, vectors_of

SIMILARITIES = ("item neighbours", "user neighbours", "factors", "attributes", "text")
FACTORS, ITERATIONS = 96, 4
ITEMS_A_DEGREE = 50
SHRINKAGE = 10.0
"""Added to an item's number of likes, so that a few coincidences don't make two items neighbours."""


def factorise(likes: Any) -> Tensor:
    """(items, factors) whose products approximate a ridge regression of each item on the others, as in EASE."""
    rank = min(FACTORS, *likes.shape)
    if not likes.nnz:
        return torch.zeros(likes.shape[1], 1)
    damped = likes @ scipy.sparse.diags_array((likes.sum(0) + SHRINKAGE) ** -0.25)
    values, vectors = _leading_directions(damped, rank)
    return vectors * (values**2 / (values**2 + values[len(values) // 10] ** 2 + 1e-9)).sqrt()


def _leading_directions(matrix: Any, rank: int) -> tuple[Tensor, Tensor]:
    """Singular values, and (columns, rank) singular vectors, by subspace iteration (Halko et al., 2011).

    Only the shorter side is kept orthogonal on the way, which spares the costliest steps of torch's own.
    """
    is_wide = matrix.shape[0] < matrix.shape[1]
    tall, wide = (Postings(m, torch.device("cpu"), weighted=True) for m in (matrix.T, matrix)[:: 1 if is_wide else -1])
    short = torch.randn(min(matrix.shape), rank, generator=torch.Generator().manual_seed(0))
    for _ in range(ITERATIONS):
        short = torch.linalg.qr(wide.product(tall.product(short.T)).T).Q
    long = tall.product(short.T).T
    squares, axes = torch.linalg.eigh((long.T @ long).double())
    whiten = (axes * squares.rsqrt().where(squares > 1e-6 * squares[-1], 0)).float()
    of_short, values, turn = torch.linalg.svd(wide.product(long.T).T @ whiten, full_matrices=False)
    return values, long @ (whiten @ turn.T) if is_wide else of_short


class Signals:
    """`likes` is sparse (users, items), `vectors` the items' text vectors, `popularity` that column's scores."""

    def __init__(
        self,
        layout: Layout,
        vectors: Vectors,
        popularity: NDArray[np.float32],
        likes: Any,
        factors: Tensor | Codes,
        device: torch.device,
    ) -> None:
        edges, counts = layout.item_edges, likes.sum(0)
        self.device, self.items = device, edges.shape[0]
        self.fans = Links(likes.T, device, likes)
        self.attributes = Links(edges, device, None if layout.has_variants else layout.holders)
        held, holders = (sizes.cpu().numpy() for sizes in (self.attributes.counts, self.attributes.sizes))
        general = {
            "likes": np.log1p(counts),
            "never liked": counts == 0,
            "popularity column": popularity,
            "attribute count": np.log1p(held),
            "attribute commonness": edges @ np.log1p(holders) / (3 * held.clip(min=1)),
        }
        self.general = {name: self.tensor(values - values.mean()) for name, values in general.items()}
        """(items,) for each, centred."""
        self.text, self._factors = Centred(vectors), vectors_of(factors, device, centred=False)
        degrees = torch.arange(1 + min(3, self.items // ITEMS_A_DEGREE), device=device)
        basis, sizes, _ = torch.linalg.svd((self.popularity()[:, None] ** degrees).double(), full_matrices=False)
        self._trend = (basis * (sizes > 1e-6 * sizes[0])).T.float().contiguous()
        """(up to 4, items): an orthonormal basis for the smooth functions of popularity."""

        # Fields that people have opinions on count for more. A value that one item alone has is shared with nothing,
        # and would only make that item like no other.
        rarity = np.log1p(self.items / holders.clip(min=1))
        salience = rarity * layout.ease[layout.attribute_field].clip(min=0.1) * (holders > 1)
        self._salience, self._per_attribute = self.tensor(salience), self.tensor((edges @ salience + 1e-9) ** -0.5)
        self._per_fan, self.per_like = (self.fans.counts + SHRINKAGE) ** -0.5, (self.fans.sizes + SHRINKAGE) ** -0.5

    def tensor(self, values: Any) -> Tensor:
        return torch.tensor(values, dtype=torch.float32, device=self.device)

    def similarity(self, profiles: Tensor) -> dict[str, Tensor]:
        """Each of the SIMILARITIES to (people, items) weights of liked items. An empty profile gives zeros."""
        shared = self.attributes.forth(profiles * self._per_attribute) * self._salience
        scores = [
            self.item_neighbours(profiles),
            self.fans.back(self.neighbours(profiles) ** 3 * self.per_like),
            _through(self._factors, profiles),
            self.attributes.back(shared).mul_(self._per_attribute),
            _through(self.text, profiles),
        ]
        return {name: standardised(score) for name, score in zip(SIMILARITIES, scores, strict=True)}

    def item_neighbours(self, profiles: Tensor) -> Tensor:
        """(people, items): the cosine of each item's fans with those of the profile's items, summed."""
        return self.fans.back(self.fans.forth(profiles * self._per_fan)).mul_(self._per_fan)

    def neighbours(self, profiles: Tensor) -> Tensor:
        """(people, users): how alike their likes are, the closest user being 1."""
        overlap = self.fans.forth(profiles) * self.per_like
        return overlap / overlap.amax(1, keepdim=True).clamp(min=1e-9) if overlap.numel() else overlap

    def resemblance(self, profiles: Tensor) -> Tensor:
        """(people, items, SIMILARITIES)"""
        return torch.stack([self.less_popularity(score) for score in self.similarity(profiles).values()], 2)

    def less_popularity(self, similarity: Tensor) -> Tensor:
        """(people, items), less what popularity explains, or every item would resemble best-sellers."""
        return torch.addmm(similarity, similarity @ self._trend.T, self._trend, alpha=-1)

    def popularity(self) -> Tensor:
        """(items,): above 0 for items that are more liked, or higher in the popularity column, than most."""
        return self.general["likes"] + self.general["popularity column"]

    def closeness(self, items: Tensor, others: Tensor) -> Tensor:
        """(items, others): a rough similarity, enough to say which liked item an item most resembles."""
        return (
            self.text[items] @ self.text[others].T
            + normalize(self._factors[items]) @ normalize(self._factors[others]).T
        )


def _through(vectors: Units, profiles: Tensor) -> Tensor:
    """(people, items): each item's product with the sum of the profile's vectors."""
    liked = where(profiles.bool().any(0))
    return vectors.products(profiles[:, liked] @ vectors[liked])


def standardised(scores: Tensor) -> Tensor:
    """On one scale for every person and catalog, and logarithmic far from the mean."""
    z = scores - scores.mean(1, keepdim=True)
    squares = z.square()
    scale = squares.mean(1, keepdim=True).clamp_(min=1e-12).rsqrt_()
    # This is asinh, whose own kernel is not vectorised.
    return squares.mul_(scale**2).add_(1).sqrt_().addcmul_(z.abs(), scale).log_().copysign_(z)
