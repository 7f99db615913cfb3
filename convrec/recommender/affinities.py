"""What the prior is blended from, second part: where a person's history leads, going by everyone else's.

Recent likes get signals of their own, since what comes next is often more like them than like older ones.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from convrec.recommender.graph import Layout
from convrec.recommender.links import Links
from convrec.recommender.signals import Signals, standardised

LEADS = ("loyalty", "mean loyalty", "short walk", "long walk", "walked attributes")
FAME = ("recent likes", "earlier likes")
"""What a person's taste for the well known, or for the new, is measured in."""
UNSEEN_PAIRS, UNSEEN_STICKINESS = 3, 0.1
"""An attribute's stickiness is estimated as if it had this many more pairs of likes, of this stickiness."""
ENOUGH_LIKES = 500_000
"""Where there are several times more, a sample of the people tells the stickiness."""


class Affinities:
    """`likes` is sparse (users, items), and `recent` the part of it that came last."""

    def __init__(self, signals: Signals, layout: Layout, likes: Any, recent: Any) -> None:
        self._signals, self._fans, self._attributes = signals, signals.fans, signals.attributes
        self._recent_fans = Links(recent.T, signals.device) if recent.nnz else None
        lately, earlier = recent.sum(0), likes.sum(0) - recent.sum(0)
        general = {
            "recent likes": np.log1p(lately),
            "not liked recently": lately == 0,
            "earlier likes": np.log1p(earlier),
            "not liked earlier": earlier == 0,
        }
        centred = {name: signals.tensor(values - values.mean()) for name, values in general.items()}
        self.general = centred if recent.nnz else {}
        self._fame = {name: centred[name] for name in FAME if self.general or name == "earlier likes"}
        self._fame_of_likes = {name: fame @ self._fans.counts / likes.nnz for name, fame in self._fame.items()}
        self._base, self._inertia = map(signals.tensor, _urns(likes, layout.item_edges))
        self._lift, self._ways_on = 30 * (likes.nnz / (self._fans.counts + 0.5)), self._fans.counts + 1
        self._per_attribute = 1 / self._attributes.counts.clamp(min=1)

    def of(self, liked: Tensor, recent: Tensor) -> dict[str, Tensor]:
        """(people, items) for each signal, from two (people, items) profiles. Empty profiles give zeros."""
        signals, new = self._signals, 1 - liked
        neighbours = signals.neighbours(liked) ** 2 * signals.per_like
        chance = self._chance(liked, self._base)
        scores = {f"liked {name}": score for name, score in self._leads(liked, chance, new).items()}
        scores["neighbours' likes"] = standardised(self._fans.back(neighbours).mul_(new))
        if self._recent_fans:
            leads = self._leads(recent, self._chance(recent, chance), new)
            scores |= {f"recent {name}": score for name, score in leads.items()}
            scores["neighbours' recent likes"] = standardised(self._recent_fans.back(neighbours).mul_(new))
            scores["recent item neighbours"] = standardised(signals.item_neighbours(recent))
            scores |= self._taste("recent", recent)
        return scores | self._taste("earlier", liked - recent if self._recent_fans else liked)

    def _taste(self, side: str, profiles: Tensor) -> dict[str, Tensor]:
        """How much better known their likes are than most people's, and that times how well known each item is."""
        scores: dict[str, Tensor] = {}
        for name, fame in self._fame.items():
            taste = (profiles @ (fame - self._fame_of_likes[name]))[:, None] / (profiles.sum(1, keepdim=True) + 1)
            scores |= {f"{side} taste {name}": 2 * taste, f"{side} match {name}": (fame[:, None] * taste.T).T}
        return scores

    def _chance(self, profiles: Tensor, base: Tensor) -> Tensor:
        """(people, attributes): that the next item they like has the attribute."""
        counts = self._attributes.forth(profiles)
        return (counts + self._inertia * base) / (profiles.sum(1, keepdim=True) + self._inertia)

    def _leads(self, profiles: Tensor, chance: Tensor, new: Tensor) -> dict[str, Tensor]:
        having, lacking = (chance / self._base).log(), ((1 - chance).clamp(min=1e-4) / (1 - self._base)).log()
        near = self._step(profiles).mul_(new)
        near /= near.sum(1, keepdim=True).clamp(min=1e-9)
        far, walked = self._step(self._step(near)), (10 * self._attributes.forth(near) / self._base).log1p_()
        # In one pass over the links.
        loyalty, mean, walked = self._attributes.back(torch.cat([(having - lacking) / 3, having, walked])).chunk(3)
        scores = [
            loyalty + lacking.sum(1, keepdim=True) / 3,
            mean * self._per_attribute,
            near.mul_(self._signals.items).log1p_().div_(2),
            far.mul_(self._lift).log1p_().div_(2),
            walked * self._per_attribute,
        ]
        return dict(zip(LEADS, scores, strict=True))

    def _step(self, weights: Tensor) -> Tensor:
        """One step of a random walk: from an item to one of its fans, and on to something else that they like."""
        fans = self._fans
        return fans.back(fans.forth(weights / self._ways_on) / (fans.sizes + 1))


def _urns(likes: Any, edges: Any) -> tuple[Any, Any]:
    """For each attribute, a beta distribution over people of its share in their likes: the mean and the weight.

    People stick to some attributes, such as a town, and not to others. The weight is how many of a person's own likes
    it takes to halve the pull of the mean, estimated from how often two likes of one person share the attribute.
    """
    likes = likes[:: max(1, likes.nnz // ENOUGH_LIKES)]
    counts, sizes = (likes @ edges).astype(np.float64), likes.sum(1, dtype=np.float64)
    base = (counts.sum(0) + 0.5) / (sizes.sum() + 1)
    pairs, agreeing = counts.T @ (sizes - 1), counts.power(2).sum(0) - counts.sum(0)
    again = (agreeing + UNSEEN_PAIRS * (base + UNSEEN_STICKINESS * (1 - base))) / (pairs + UNSEEN_PAIRS)
    stickiness = (again - base) / (1 - base)
    return base.clip(max=0.999), 1 / stickiness.clip(0.003, 0.9) - 1
