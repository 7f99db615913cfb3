"""The part of a `Specialist` that is the same in every published method."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

import torch
from torch import Tensor, nn

from convrec.protocols import Actions, Evidence, Observation
from convrec.recommender.links import Postings
from convrec.recommender.prior import ALREADY_HAD
from convrec.recommender.questions import CERTAIN
from convrec.recommender.roster import Roster
from convrec.settings import Settings
from convrec_policies.published.candidates import balance, candidates, with_companions
from convrec_policies.published.embeddings import Embeddings


class Method[Batch](ABC):
    """A scorer ranks the items, and a network picks an action."""

    unit: str
    scorer: Embeddings
    network: nn.Module

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    @abstractmethod
    def models(self, roster: Roster) -> tuple[Embeddings, nn.Module]:
        """The scorer and the network."""

    @abstractmethod
    def scene(self, observed: Observation) -> Batch: ...

    @abstractmethod
    def actions(self, observed: Observation, scene: Batch, choice: Tensor, values: Tensor) -> Actions: ...

    def preferences(self, evidence: Evidence) -> Tensor:
        """(conversations, items): each item's product with the user, and with each confirmed attribute."""
        return self.scorer.wish(evidence.user, evidence.confirmed) @ self.scorer.items[:-1].T

    def meet(self, roster: Roster) -> None:
        self.scorer, self.network = self.models(roster)
        self._models = nn.ModuleDict({"scorer": self.scorer, "network": self.network}).to(roster.device)
        self._had = Postings(roster.had, roster.device)
        self._sayable = torch.tensor(roster.layout.sayable(self.settings.questions), device=roster.device)

    def scores(self, evidence: Evidence) -> Tensor:
        return self.preferences(evidence).add_(self._had.tally(evidence.user[:, None]), alpha=ALREADY_HAD)

    @torch.no_grad()
    def act(self, observations: Observation) -> Actions:
        values = self.network(scene := self.scene(observations))
        return self.actions(observations, scene, self.choose(values), values)

    def choose(self, values: Tensor) -> Tensor:
        return values.argmax(1)

    def askable(self, observed: Observation) -> Tensor:
        """(conversations, attributes): those not yet asked about. A choice also has to split the candidates."""
        askable = ~observed.evidence.closed & self._sayable & observed.may_ask.any(1, keepdim=True)
        return askable & (_splitting(observed) > CERTAIN) if self.settings.questions == "choice" else askable

    def question(self, observed: Observation, asked: Tensor) -> Tensor:
        """As `Actions.attributes`, from the (conversations,) attributes to ask about, or -1."""
        if self.settings.questions != "choice":
            return asked[:, None]
        merit = _splitting(observed) * (~observed.evidence.closed & self._sayable)
        return with_companions(observed, asked[:, None], merit)

    def weights(self) -> dict[str, Tensor]:
        return {name: weight.clone() for name, weight in self._models.state_dict().items()}

    def load(self, weights: Mapping[str, Tensor]) -> None:
        self._models.load_state_dict(weights)


def _splitting(observed: Observation) -> Tensor:
    return balance(observed.recommender.graph.share(candidates(observed)))
