"""Max-Entropy, a baseline of the EAR, SCPR and UNICORN papers: halve the candidates, whatever their odds."""

from dataclasses import dataclass

import torch
from torch import Tensor

from convrec.protocols import Actions, Observation
from convrec.recommender.evidence import OUT
from convrec.recommender.questions import CERTAIN
from convrec.recommender.tensors import best, chance
from convrec.settings import Settings


@dataclass(frozen=True)
class MaxEntropy:
    """Asks about the attribute of highest entropy over the candidates, and lists with chance slate / candidates.

    Where questions are choices, the attributes of its field that come next in entropy are offered with it.
    """

    settings: Settings
    unit = "chance"

    def act(self, observations: Observation) -> Actions:
        offered, candidates = self._question(observations), observations.belief.left
        may_ask = observations.may_ask.any(1) & (offered[:, 0] >= 0)
        listing = (self.settings.slate / candidates).clamp(max=1).masked_fill(~may_ask, 1)
        # The draw follows from where the conversation stands, so any process that serves the turn makes the same one.
        standing = candidates + (observations.recommender.graph.lot[observations.top[:, 0]] * (1 << 24)).long()
        draws = chance(standing, observations.evidence.outcomes.shape[1], standing.new_zeros(1))[:, 0]
        values = torch.stack([(1 - listing).masked_fill(~may_ask, -torch.inf), listing], 1)
        return Actions(offered.masked_fill((draws < listing)[:, None], -1), observations.slate, values)

    def _question(self, observations: Observation) -> Tensor:
        graph, evidence, width = (
            observations.recommender.graph,
            observations.evidence,
            observations.questions.attributes.shape[2],
        )
        candidates = (evidence.tier == evidence.tier.amin(1, keepdim=True)) & (evidence.tier < OUT)
        share = graph.share(candidates.float())
        field = graph.attribute_field[:-1]
        # A yes or no has the more entropy, the nearer its share is to a half.
        balance = torch.minimum(share, 1 - share) * (~evidence.closed & (graph.ease[field] > 0))
        first = best(balance, 1, CERTAIN)
        return best(balance * (field == graph.attribute_field[first]), width, CERTAIN)
