"""The prior: one softmax over a learned blend of signals."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from convrec.recommender.affinities import FAME, LEADS, Affinities
from convrec.recommender.graph import Layout
from convrec.recommender.lessons import Lessons, Searches
from convrec.recommender.signals import SIMILARITIES, Signals, factorise
from convrec.recommender.vectors import Codes, Vectors

SHIPPED_WEIGHTS = Path(__file__).with_name("blend.json")
GENERAL = (
    *("likes", "never liked", "popularity column", "attribute count", "attribute commonness"),
    *("recent likes", "not liked recently", "earlier likes", "not liked earlier"),
)
FEATURES = (
    *GENERAL,
    *(f"{side} {name}" for side in ("liked", "disliked") for name in SIMILARITIES),
    *(f"{side} {name}" for side in ("liked", "recent") for name in LEADS),
    *("neighbours' likes", "neighbours' recent likes", "recent item neighbours", "history length", "recent length"),
    *(f"{side} {kind} {name}" for side in ("recent", "earlier") for kind in ("taste", "match") for name in FAME),
)
HIDDEN = 16
BLENDED = {"cpu": 32_768, "cuda": 1 << 24}
ALREADY_HAD = -15.0
"""Items in a person's history come last, but a search that only they meet still finds them."""
EMPHASIS = (1.0, 1.0, 1.0, 3.5, 4.0)
SHARPNESS = 10.0
"""Interactions teach only what liking an item says. Asking for something like it says more, and most of all about
content. So the fitted weights of the similarities are multiplied by EMPHASIS, and scaled to sum to SHARPNESS."""


@dataclass(frozen=True)
class History:
    """(people, items) matrices of ones, sparse or as tensors."""

    liked: Any
    recent: Any
    """The likes that came last."""
    disliked: Any
    had: Any
    """Everything, whatever they thought of it."""

    def dense(self, people: Any, device: torch.device) -> "History":
        """Some people's lines of sparse matrices."""

        def ones(matrix: Any) -> Tensor:
            places = (torch.tensor(part, dtype=torch.long, device=device) for part in matrix.nonzero())
            by_column = torch.zeros(matrix.shape[::-1], device=device).T
            return by_column.index_put_(tuple(places), by_column.new_ones(()))

        return History(*(ones(matrix[people]) for matrix in vars(self).values()))

    def without(self, likes: Any) -> "History":
        return History(self.liked - likes, self.recent - self.recent * likes, self.disliked, self.had - likes)


class Blend(nn.Module):
    """Linear weights, a hidden layer that corrects them for one catalog, and the lift that a liked item gives."""

    def __init__(self) -> None:
        super().__init__()
        self.linear = nn.Parameter(torch.zeros(len(FEATURES)))
        self.likeness = nn.Parameter(torch.zeros(len(SIMILARITIES)))
        start = torch.randn(HIDDEN, len(FEATURES), generator=torch.Generator().manual_seed(0))
        self.hidden = nn.Parameter(start / len(FEATURES) ** 0.5)
        self.bias, self.output = nn.Parameter(torch.zeros(HIDDEN)), nn.Parameter(torch.zeros(HIDDEN))

    @classmethod
    def shipped(cls, interactions: bool) -> "Blend":
        """Linear weights for a catalog that has too few interactions to fit its own, or none."""
        weights = json.loads(SHIPPED_WEIGHTS.read_text())["with interactions" if interactions else "without"]
        blend = cls()
        blend.linear.data = torch.tensor([weights["linear"].get(name, 0.0) for name in FEATURES])
        blend.likeness.data = torch.tensor([weights["likeness"][name] for name in SIMILARITIES])
        return blend

    @classmethod
    def stored(cls, weights: Mapping[str, Tensor], features: Sequence[str]) -> "Blend":
        """One that was fitted on these features. Any others get no weight."""
        places = torch.eye(len(FEATURES))[[FEATURES.index(name) for name in features]]
        blend = cls()
        blend.load_state_dict({**weights, "linear": weights["linear"] @ places, "hidden": weights["hidden"] @ places})
        return blend

    def linear_weights(self) -> dict[str, float]:
        return {name: weight for name, weight in zip(FEATURES, self.linear.tolist(), strict=True) if weight}

    def forward(self, features: Mapping[str, Tensor]) -> Tensor:
        """The features broadcast against each other, and one that is left out is zero."""
        stacked = torch.stack(torch.broadcast_tensors(*features.values()))
        weights = torch.cat([self.linear[None], self.hidden])[:, [FEATURES.index(name) for name in features]]
        sums = weights @ stacked.flatten(1)
        # tanh(x) = 2 sigmoid(2x) - 1, which is several times quicker on some processors.
        units = torch.add(2 * self.bias[:, None], sums[1:], alpha=2).sigmoid_()
        return (sums[0] + 2 * self.output @ units - self.output.sum()).view(stacked.shape[1:])


@dataclass(frozen=True)
class Items:
    """What the prior knows of a catalog, apart from its interactions."""

    layout: Layout
    vectors: Vectors
    """Their text, embedded."""
    popularity: NDArray[np.float32]
    """(items,): the popularity column's scores, or zeros."""


class Prior:
    """`everyone` is sparse, and `factors` are those of its likes, if they are already known."""

    def __init__(
        self, items: Items, everyone: History, blend: Blend, device: torch.device, factors: Tensor | Codes | None = None
    ) -> None:
        self.items, likes = items, everyone.liked
        factors = factorise(likes) if factors is None else factors
        self.signals = Signals(items.layout, items.vectors, items.popularity, likes, factors, device)
        self._affinities = Affinities(self.signals, items.layout, likes, everyone.recent) if likes.nnz else None
        self._blend = blend.to(device)
        self.lessons: Lessons | None = None

    def take_in(self, searches: Searches, weights: Mapping[str, float]) -> None:
        """Adds what logs have taught."""
        self.lessons = Lessons(self.signals, self.of_stranger(), searches, weights)

    def of_stranger(self) -> Tensor:
        """(items,) log probabilities."""
        return self.of(History(*torch.zeros(4, 1, self.signals.items, device=self.signals.device)))[0]

    @torch.no_grad()
    def of(self, history: History) -> Tensor:
        """(people, items) log probabilities."""
        features = self.features(history)
        # A few items at a time, so that the hidden layer stays in the cache.
        size = max(1, BLENDED[history.had.device.type] // len(history.had))
        parts = zip(*(values.expand_as(history.had).T.split(size) for values in features.values()), strict=True)
        scores = torch.cat([self._blend(dict(zip(features, part, strict=True))) for part in parts]).T
        scores = scores + self.lessons.lift if self.lessons else scores
        return (scores + ALREADY_HAD * history.had).contiguous().log_softmax(1)

    def features(self, history: History) -> dict[str, Tensor]:
        """Those that aren't zero throughout. Each broadcasts to (people, items)."""
        signals, affinities = self.signals, self._affinities
        features = signals.general | (affinities.general if affinities else {})
        for side, profiles in (("liked", history.liked), ("disliked", history.disliked)):
            if profiles.any():
                features |= {f"{side} {name}": score for name, score in signals.similarity(profiles).items()}
        if history.liked.any():
            features["history length"] = history.liked.sum(1, keepdim=True).log1p() / 4
            if affinities:
                features |= affinities.of(history.liked, history.recent)
            if affinities and affinities.general:
                features["recent length"] = history.recent.sum(1, keepdim=True).log1p() / 2
        return features

    @torch.no_grad()
    def likeness(self, anchors: Tensor) -> Tensor:
        """(people, items): the log likelihood of asking for something like these (people, items) weighted items."""
        weights = self._blend.likeness.clamp(min=0) * anchors.new_tensor(EMPHASIS)
        weights, total = SHARPNESS * nn.functional.normalize(weights, p=1, dim=0), torch.zeros_like(anchors)
        for weight, similarity in zip(weights, self.signals.similarity(anchors).values(), strict=True):
            total.addcmul_(similarity, weight)
        return self.signals.less_popularity(total)
