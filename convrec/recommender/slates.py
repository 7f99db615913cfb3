"""Choosing a list: the most probable items, one per title, and not all near-copies."""

import torch
from torch import Tensor

from convrec.recommender.belief import NEVER
from convrec.recommender.graph import Graph
from convrec.recommender.tensors import best, group_max

SHORTLIST = 4
"""A varied list is picked from this many times its length."""
UNRELATED = 0.4
"""Items whose vectors have a lower cosine than this don't count against each other."""
COPY_COST = 10.0
"""At `variety=1`, an exact copy of an item already in the list loses this much log probability."""


def choose(graph: Graph, vectors: Tensor, ranking: Tensor, length: int, variety: float) -> Tensor:
    """(conversations, length) items, best first. `vectors` is (items, dimensions), each of unit length."""
    if graph.titles < graph.items:
        ranking = ranking.masked_fill(~_first_of_title(graph, ranking), NEVER)
    if not variety:
        return best(ranking, length, NEVER)

    shortlist = best(ranking, SHORTLIST * length, NEVER)
    scores = ranking.gather(1, shortlist.clamp(min=0)).masked_fill(shortlist < 0, -torch.inf)
    nearby = vectors[shortlist]
    costs = ((nearby @ nearby.mT - UNRELATED) / (1 - UNRELATED)).clamp(0, 1) * (variety * COPY_COST)
    cost, lines, chosen = torch.zeros_like(scores), torch.arange(len(scores), device=graph.device), []
    for _ in range(length):
        score, pick = (scores - cost).max(1)
        chosen.append(shortlist[lines, pick].masked_fill(score == -torch.inf, -1))
        scores[lines, pick] = -torch.inf
        cost = torch.maximum(cost, costs[lines, pick])
    return torch.stack(chosen, 1)


def _first_of_title(graph: Graph, ranking: Tensor) -> Tensor:
    is_best = ranking == group_max(ranking, graph.namesake, graph.titles)[:, graph.namesake]
    lots = is_best * (1 + graph.lot.double())
    return lots == group_max(lots, graph.namesake, graph.titles)[:, graph.namesake]
