"""What logged searches add to the prior: which items came up, with which others, and after which words."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from convrec.recommender.links import Links
from convrec.recommender.signals import SIMILARITIES, Signals

HUNCHES = ("likes", "phrases")
"""The likelihoods that chat sets by judgement. Each may be idle talk, and logs show the log odds of that."""
START = {
    "prior": 0.0, "earlier likes": 0.0, "came up": 0.5, "recommended": 0.0, "chosen": 0.3, "disliked": -0.5,
    "never came up": 0.0, "attribute lift": 0.1, "with known items": 0.0, "with known items, by share": 0.5,
    "after these cues": 1.0,
    **{f"known {name}": 0.0 for name in SIMILARITIES},
    **{f"idle {name}": -3.0 for name in HUNCHES},
}  # fmt: skip
"""The weights that fitting starts from, and stays near if the logs are few."""
UNSEEN = 3.0
"""Counts are smoothed as if this many more searches had shown nothing special."""
TELLING_SHARE = 0.3
"""A cue is telling if one item came up in this share of its searches, and in two at least."""


@dataclass(frozen=True)
class Searches:
    """Sparse (searches, items) matrices of ones."""

    came_up: Any
    """Recommended by the other side, or named by the person and not disliked."""
    recommended: Any
    chosen: Any
    """Liked or accepted."""
    disliked: Any
    cues: Any
    """(searches, cues): the words and values that were wished for."""
    cue_names: list[str]


@dataclass(frozen=True)
class Soft:
    """What one conversation has said that rules nothing out. Each tensor is (1, items)."""

    hunches: dict[str, Tensor]
    """The log likelihood of what was liked and disliked in this search, and that of the free phrases."""
    earlier: Tensor
    """What their likes from before this search add to the log prior."""
    known: Tensor
    """Ones for the items that they have liked, seen or chosen, or that are being discussed."""
    cues: Collection[str]


class Lessons:
    """`stranger` is the (items,) log prior of someone without a history, before these lessons."""

    def __init__(self, signals: Signals, stranger: Tensor, searches: Searches, weights: Mapping[str, float]) -> None:
        self._signals, self._stranger, device = signals, stranger, signals.device
        self.weights = {name: signals.tensor(weights.get(name, 0.0)) for name in START}
        self._came_up, self._cues = Links(searches.came_up.T, device), Links(searches.cues.T, device)
        self._kinds = {name: Links(getattr(searches, name).T, device) for name in ("recommended", "chosen", "disliked")}
        self._cue_position = {cue: position for position, cue in enumerate(searches.cue_names)}
        self.searches = searches.came_up.shape[0]
        self._all = torch.ones(1, self.searches, device=device)
        self.lift = self.scores(self.general(self._all))
        """(1, items): what is added to everyone's log prior."""

        strongest = (searches.cues.T @ searches.came_up).max(1).toarray() if searches.cue_names else np.zeros(0)
        is_telling = strongest >= (TELLING_SHARE * searches.cues.sum(0)).clip(min=2)
        self.telling = {cue for cue, tells in zip(searches.cue_names, is_telling, strict=True) if tells}

    def likelihood(self, soft: Soft) -> Tensor:
        """(1, items): the log likelihood of all that is soft in one conversation."""
        return self.scores(self.particular(self._all, soft))

    def scores(self, features: Mapping[str, Tensor]) -> Tensor:
        """A hunch counts as a mixture with idle talk, so an item that fits one very well still comes first."""
        terms = (
            torch.logaddexp(self.weights[f"idle {name}"], values) if name in HUNCHES else self.weights[name] * values
            for name, values in features.items()
        )
        return sum(terms, torch.zeros(1, 1, device=self._signals.device))

    def general(self, counted: Tensor) -> dict[str, Tensor]:
        """(1, items) for each feature. `counted` is (1, searches): fitting leaves out the one that it predicts."""
        counts, attributes = self._came_up.back(counted), self._signals.attributes
        expected = attributes.forth(self._stranger.exp()[None] * counts.sum())
        return {name: links.back(counted).log1p() for name, links in self._kinds.items()} | {
            "prior": self._stranger[None],
            "came up": counts.log1p(),
            "never came up": (counts == 0).float(),
            "attribute lift": attributes.back(((attributes.forth(counts) + UNSEEN) / (expected + UNSEEN)).log()) / 3,
        }

    def particular(self, counted: Tensor, soft: Soft) -> dict[str, Tensor]:
        """The features that depend on the conversation, less those that are zero throughout."""
        came_up, known, cues = self._came_up, soft.known, soft.cues
        features = {name: values - (self._stranger + values).logsumexp(1) for name, values in soft.hunches.items()}
        features["earlier likes"] = soft.earlier
        if known.any():
            resemblance = self._signals.resemblance(known).unbind(2)
            features |= {f"known {name}": values for name, values in zip(SIMILARITIES, resemblance, strict=True)}
            per_mention = (came_up.back(counted) + 2) ** -0.5
            together = came_up.back(came_up.forth(known * per_mention) * counted * (came_up.sizes + 2) ** -0.5)
            features["with known items"] = (10 * together).log1p()
            features["with known items, by share"] = (20 * together * per_mention).log1p()
        if positions := [self._cue_position[cue] for cue in cues if cue in self._cue_position]:
            shares = torch.zeros_like(uses := self._cues.back(counted))
            shares[:, positions] = 1 / (uses[:, positions] + UNSEEN)
            features["after these cues"] = (30 * came_up.back(self._cues.forth(shares) * counted)).log1p()
        return features
