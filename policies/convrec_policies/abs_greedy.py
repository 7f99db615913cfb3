"""Abs-Greedy (Christakopoulou et al., KDD 2016): never ask, and list the likeliest items not yet rejected."""

from dataclasses import dataclass

import torch

from convrec.protocols import Actions, Observation
from convrec.settings import Settings


@dataclass(frozen=True)
class AbsGreedy:
    settings: Settings
    unit = "score"

    def act(self, observations: Observation) -> Actions:
        return Actions(torch.full_like(observations.questions.attributes[:, 0], -1), observations.slate)
