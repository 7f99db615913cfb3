"""A rule of one number: ask the best question, unless the list is already likely enough to succeed."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import torch
from torch import Tensor

from convrec.protocols import Actions, Observation
from convrec.recommender.tensors import at
from convrec.settings import Settings
from convrec.simulation.simulator import Round

LOWEST, HIGHEST = 0.1, 0.8
"""The thresholds that training tries."""


@dataclass
class Planner:
    """Lists when the slate holds more probability than `threshold * 2 * min(q, 1 - q)`.

    q is the chance of "yes" for the best question. With several choices, min(q, 1 - q) becomes the chance of an
    answer other than the likeliest.
    """

    settings: Settings
    threshold: float = 0.4
    unit = "score"

    def act(self, observations: Observation) -> Actions:
        questions = observations.questions
        asking = (self.threshold * 2 * questions.doubt[:, 0]).masked_fill(~observations.may_ask[:, 0], -torch.inf)
        listing = at(observations.belief.items, observations.slate).sum(1)
        attributes = questions.attributes[:, 0].masked_fill((listing > asking)[:, None], -1)
        return Actions(attributes, observations.slate, torch.stack([asking, listing], 1))

    def learn(self, rounds: Iterable[Round], progress: float) -> None:
        """Each epoch only puts up another threshold, for validation to judge."""
        self.threshold = LOWEST + progress * (HIGHEST - LOWEST)

    def weights(self) -> dict[str, Tensor]:
        return {"threshold": torch.tensor(self.threshold, dtype=torch.float64)}

    def load(self, weights: Mapping[str, Tensor]) -> None:
        self.threshold = weights["threshold"].item()
