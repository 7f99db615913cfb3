"""Choosing a list: the most probable items, one per title, and not all near-copies."""

import torch
from torch import Tensor

from convrec.protocols import Belief, Observation
from convrec.recommender.belief import NEVER, best_rows
from convrec.recommender.graph import Graph
from convrec.recommender.tensors import at, best, group_max
from convrec.recommender.vectors import Units

SHORTLIST = 4
"""A varied list is picked from this many times its length."""
UNRELATED = 0.4
"""Items whose vectors have a lower cosine than this don't count against each other."""
COPY_COST = 10.0
"""At `variety=1`, an exact copy of an item already in the list loses this much log probability."""
STAND_INS, SOFTNESS = 4, 0.03
"""About how many items would do in place of the one sought, and the gap in cosine that sets them apart from others."""
REFUSAL_ODDS = 0.1
"""How likely an item still is to be the one sought, once a stand-in for it has been refused."""


def choose(graph: Graph, vectors: Units, ranking: Tensor, length: int, variety: float) -> Tensor:
    """(conversations, length) items, best first."""
    shortlist = _one_per_title(graph, ranking, SHORTLIST * length if variety else length)
    if not variety:
        return shortlist
    scores = ranking.gather(1, shortlist.clamp(min=0)).masked_fill_(shortlist < 0, -torch.inf)
    picker = _Picker(vectors, shortlist, variety)
    for _ in range(length):
        picker.pick(scores)
    return picker.items()


def cover(graph: Graph, vectors: Units, observed: Observation, length: int, variety: float) -> Tensor:
    """Like `choose`, for people who would also take something close to what they had in mind.

    With weight `variety`, an item counts for every likely item that it could stand in for, unless one already in the
    list does, or one that was refused. Only the observation's top items are looked at.
    """
    belief, likely = observed.belief, observed.top
    own, stands_in = at(belief.items, likely), _stand_ins(graph, belief, likely, observed.evidence.refused)
    waiting = own * (1 - (1 - REFUSAL_ODDS) * stands_in[..., likely.shape[1] :]).prod(2)
    waiting *= own.sum(1, keepdim=True) / waiting.sum(1, keepdim=True).clamp(min=1e-9)
    stands_in = stands_in[..., : likely.shape[1]]

    picker, titles = _Picker(vectors, likely, variety), graph.namesake[likely]
    picker.bar(titles[:, :, None] == titles[:, None])
    alone, unserved = ((1 - variety) * own + 1e-30).masked_fill_(likely < 0, 0)[:, None], (1 - stands_in).mT
    waiting, lines = (waiting * variety)[:, None], torch.arange(len(likely), device=likely.device)
    stands_in = stands_in * (likely >= 0)[:, None]
    for _ in range(length):
        pick = picker.pick(torch.baddbmm(alone, waiting, stands_in).log_()[:, 0])
        waiting = waiting * unserved[lines, pick][:, None]
    return picker.items()


def _stand_ins(graph: Graph, belief: Belief, likely: Tensor, refused: Tensor) -> Tensor:
    """(conversations, likely, likely + refused): the chance that the second would do for one who seeks the first."""
    if len(refused) > 1 and refused.is_cpu:  # a batch is mostly padding, but to look would make a GPU wait
        refused = refused.sort(1, descending=True).values[:, : int((refused >= 0).sum(1).max())]
    items = torch.cat([likely, refused], 1)
    traits = graph.traits(best_rows(graph, belief, items))
    itself = torch.eye(likely.shape[1], items.shape[1], device=items.device)
    cosine = traits[:, : likely.shape[1]] @ traits.mT - itself - (items < 0)[:, None].float()
    return (STAND_INS * (cosine / SOFTNESS).softmax(2) * (cosine > 1e-3) + itself).clamp(max=1)


class _Picker:
    """Picks from a shortlist one at a time, and holds against each item its likeness to those already picked."""

    def __init__(self, vectors: Units, shortlist: Tensor, variety: float) -> None:
        own = vectors[shortlist]
        self._costs = (own @ own.mT).sub_(UNRELATED).div_(1 - UNRELATED).clamp_(0, 1).mul_(variety * COPY_COST)
        self._costs.diagonal(dim1=1, dim2=2).fill_(torch.inf)
        self._shortlist, self._lines = shortlist, torch.arange(len(shortlist), device=shortlist.device)
        self._cost, self._picks = own.new_zeros(shortlist.shape), list[tuple[Tensor, Tensor]]()

    def bar(self, pairs: Tensor) -> None:
        """Never picks both of any of these (conversations, shortlist, shortlist) pairs."""
        self._costs.masked_fill_(pairs, torch.inf)

    def pick(self, scores: Tensor) -> Tensor:
        """The place of the best by these log scores."""
        score, place = (scores - self._cost).max(1)
        self._picks.append((score, place))
        self._cost = torch.maximum(self._cost, self._costs[self._lines, place])
        return place

    def items(self) -> Tensor:
        scores, places = (torch.stack(column, 1) for column in zip(*self._picks, strict=True))
        return self._shortlist.gather(1, places).masked_fill_(scores == -torch.inf, -1)


def _one_per_title(graph: Graph, ranking: Tensor, count: int) -> Tensor:
    """(conversations, count): the best items, with only the best of each title."""
    shared, titles = graph.namesakes
    if len(shared):
        rivals, groups = ranking[:, shared], len(shared)
        lots = (rivals == group_max(rivals, titles, groups)[:, titles]) * (1 + graph.lot[shared].double())
        beaten = lots < group_max(lots, titles, groups)[:, titles]
        ranking = ranking.index_copy(1, shared, rivals.masked_fill_(beaten, NEVER))
    return best(ranking, count, NEVER)
