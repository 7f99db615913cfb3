"""Which questions are worth asking. One sparse product gives the chance of "yes" for every attribute."""

import math

import numpy as np
import torch
from torch import Tensor

from convrec.protocols import Belief, Evidence, Questions
from convrec.recommender.graph import Graph
from convrec.recommender.links import Links
from convrec.recommender.tensors import at, best

CANDIDATES = 6
"""How many questions a policy chooses among."""
CHOICES = 5
"""The most values that one question offers."""
RARE = 0.02
"""A choice offers no value whose chance is this close to 0 or to 1."""
COVERAGE = 0.3
"""A choice is only offered if one of its values is at least this likely to suit."""
FOLLOW_UP = 0.7
"""People would rather be asked something new than more about a field that they have spoken of."""
CERTAIN = 1e-5


def bits(chances: Tensor) -> Tensor:
    """Each outcome's share of an entropy."""
    return chances.clamp(1e-20, 1).log_().mul_(chances).div_(-math.log(2))


class Questioner:
    """Proposes questions of one style: `choice` or `yes-no`."""

    def __init__(self, graph: Graph, style: str) -> None:
        layout = graph.layout
        positions = np.flatnonzero(layout.sayable(style))
        fields, starts, sizes = np.unique(layout.attribute_field[positions], return_index=True, return_counts=True)
        self._graph, self._style = graph, style
        self._askable = torch.tensor(positions, device=graph.device)
        self._holders = Links(layout.holders[positions], graph.device)
        self._fields = torch.tensor(fields, device=graph.device)
        self._spans = [(int(start), int(start + size)) for start, size in zip(starts, sizes, strict=True)]

    def propose(self, evidence: Evidence, belief: Belief) -> Questions:
        if not self._spans:
            nothing = belief.rows.new_zeros(len(belief.rows), CANDIDATES)
            return Questions(nothing.long()[..., None] - 1, nothing[..., None], nothing, nothing)
        closed = evidence.closed.gather(1, self._askable.expand(len(evidence.closed), -1))
        chance = self._holders.back(belief.rows).contiguous().masked_fill_(closed, 0)
        return self._choices(chance, closed, evidence.last_field) if self._style == "choice" else self._yes_no(chance)

    def _yes_no(self, chance: Tensor) -> Questions:
        top = best(torch.minimum(chance, 1 - chance), CANDIDATES, CERTAIN)
        yes = at(chance, top)
        attributes = self._askable[top].masked_fill(top < 0, -1)
        return Questions(attributes[..., None], yes[..., None], bits(yes) + bits(1 - yes), torch.minimum(yes, 1 - yes))

    def _choices(self, chance: Tensor, closed: Tensor, last_field: Tensor) -> Questions:
        """One question for each field, offering its likeliest values."""
        chance = chance.masked_fill(chance > 1 - RARE, 0)
        tops = [best(chance[:, start:end], CHOICES, RARE) for start, end in self._spans]
        offered = torch.stack([top + (top >= 0) * start for top, (start, _) in zip(tops, self._spans, strict=True)], 1)
        yes = at(chance, offered.flatten(1)).view(offered.shape)

        # Values of a tags field overlap. Taking them as independent spares a second product for each field.
        total, multiple = yes.sum(2), self._graph.multiple[self._fields]
        covered = torch.where(multiple, 1 - (1 - yes).prod(2), total.clamp(max=1))
        overlap = (total / covered.clamp(min=CERTAIN)).clamp(min=1)
        answers = torch.cat([yes / overlap[..., None], 1 - covered[..., None]], 2)
        ease = self._graph.ease[self._fields]
        information = ease * (bits(answers).sum(2) - covered * overlap.log2())

        spoken_of = torch.stack([closed[:, start:end].any(1) for start, end in self._spans], 1)
        information *= torch.where(spoken_of, FOLLOW_UP, 1)
        information *= (covered >= COVERAGE) & (offered[..., 1] >= 0)
        repeats = self._fields == last_field[:, None]
        information *= ~(repeats & (information * ~repeats > CERTAIN).any(1, keepdim=True))

        top = best(information, CANDIDATES, CERTAIN)
        lines, padding = torch.arange(len(top), device=top.device)[:, None], top[..., None] < 0
        offered = offered[lines, top]
        return Questions(
            attributes=self._askable[offered].masked_fill(padding | (offered < 0), -1),
            chance=yes[lines, top].masked_fill(padding, 0),
            information=at(information, top),
            doubt=at(ease * (1 - answers.amax(2)), top),
        )
