"""A bot without its language: all that it takes to play its policies against simulated users."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from convrec.building.locate import Opened, open_bot
from convrec.building.priors import load_prior
from convrec.building.progress import Progress, silent
from convrec.building.rosters import roster_of
from convrec.catalog.interactions import STRANGER
from convrec.evaluation.targets import read_targets
from convrec.recommender.calibration import held_out
from convrec.recommender.graph import Graph
from convrec.recommender.prior import History, Prior
from convrec.recommender.recommender import Recommender
from convrec.recommender.roster import Roster
from convrec.recommender.tensors import batches, choose_device
from convrec.simulation.simulator import Round
from convrec.simulation.users import Crowd

VISITS = 4
"""A drawn person comes about this often, since their prior costs more than a conversation."""


@dataclass(frozen=True)
class Demand:
    """Who comes, and for what: one entry for each conversation."""

    prior: Prior
    history: History
    """Sparse, with a line for each of `names`."""
    names: list[str]
    people: Tensor
    """(conversations,): places in `names`, in order, so that a batch works out each person's prior once."""
    items: Tensor | None
    """(conversations,), or None to draw each target from the person's prior."""
    seeds: Tensor
    places: Tensor
    """Of each of `names`, among the users of the interactions."""

    def __len__(self) -> int:
        return len(self.people)

    def one(self, seed: int) -> Demand:
        """One of the conversations, at random."""
        line = [int(np.random.default_rng(seed).integers(len(self)))]
        items = None if self.items is None else self.items[line]
        return replace(self, people=self.people[line], items=items, seeds=_seeds(1, seed))

    def rounds(self, crowd: Crowd) -> Iterator[Round]:
        device = self.prior.signals.device
        for lines in batches(len(self), crowd.recommender.graph.rows, device):
            people, places = self.people[lines].unique(return_inverse=True)
            prior = self.prior.of(self.history.dense(people.numpy(), device))[places]
            seeds = self.seeds[lines].to(device)
            if self.items is None:
                users = crowd.drawn(prior, seeds)
            else:
                users = crowd.seeking(self.items[lines].to(device), seeds)
            names = [self.names[person] for person in self.people[lines].tolist()]
            yield Round(crowd, prior, users, names, self.places[self.people[lines]].to(device))


class Testbed:
    __test__ = False  # pytest would collect it by its name

    def __init__(self, bot: Opened) -> None:
        self.bot, self.settings, self.catalog = bot, bot.settings, bot.stored.catalog
        self._interactions, self._device = bot.stored.interactions, choose_device(bot.settings.device)
        self.prior = load_prior(bot.stored, self._device)
        self.recommender = Recommender(Graph(self.catalog.layout, self._device), self.prior.signals.text, self.settings)

    @classmethod
    def load(
        cls, path: str | os.PathLike[str] | None, settings: Mapping[str, object], progress: Progress = silent
    ) -> Self:
        return cls(open_bot(path, settings, progress))

    def strangers(self, count: int, seed: int) -> Demand:
        """People without a history, so their targets are drawn by popularity."""
        return self._demand([STRANGER], torch.zeros(count, dtype=torch.long), None, seed)

    def regulars(self, count: int, seed: int) -> Demand:
        """People of the interactions, with a stranger for every three of them. Targets are drawn from their priors."""
        known, rng = self._interactions.users, np.random.default_rng(seed)
        names = rng.choice([*known, *[STRANGER] * max(1, len(known) // 3)], 1 + count // VISITS)
        distinct, people = np.unique(rng.choice(names, count), return_inverse=True)
        return self._demand(distinct.tolist(), torch.tensor(people).sort().values, None, seed)

    def targets(self, path: Path, most: int | None, seed: int) -> tuple[Demand, list[str]]:
        """A conversation for each of the file's pairs, or for a sample of them, and notes on how it was read."""
        pairs, notes = read_targets(path, self.bot.stored, most, seed)
        names, people = np.unique(pairs["user"].to_numpy(), return_inverse=True)
        items = torch.tensor([self.catalog.position[item] for item in pairs["item"]])
        return self._demand(names.tolist(), torch.tensor(people), items, seed), notes

    def validation(self, count: int, seed: int) -> Demand:
        """Held-out likes, with a prior that has not seen them. Where those are too few to go by, `regulars`."""
        return self._coming_for(self._held, count, seed)

    def practice(self, count: int, seed: int) -> Demand:
        """The same with other likes, which `roster` lacks too."""
        return self._coming_for(self._practised, count, seed)

    @cached_property
    def roster(self) -> Roster:
        """What a specialist's scorer learns from."""
        return roster_of(self.bot.stored, self.prior, self._everyone.without(self._held + self._practised))

    @cached_property
    def _everyone(self) -> History:
        return self._interactions.history(self.catalog, self._interactions.users)

    @cached_property
    def _held(self) -> Any:
        return held_out(self._everyone, self.catalog.layout.lot, 0)

    @cached_property
    def _practised(self) -> Any:
        """The rest of the recent likes or, if none is recent, another fold of all."""
        everyone = self._everyone
        return everyone.recent - self._held if everyone.recent.nnz else held_out(everyone, self.catalog.layout.lot, 1)

    @cached_property
    def _rehearsal(self) -> tuple[Prior, History]:
        """The prior and the history without the held-out likes."""
        stored, known = self.bot.stored, self._everyone.without(self._held)
        return Prior(self.prior.items, known, stored.tensors.blend, self._device), known

    def _coming_for(self, likes: Any, count: int, seed: int) -> Demand:
        graph, pairs = self.recommender.graph, np.stack(likes.nonzero(), 1).astype(np.int64)
        on_offer = graph.any_row(graph.available[None])[0].cpu().numpy()
        pairs = pairs[on_offer.take(pairs[:, 1])]
        if 5 * len(pairs) < count:
            return self.regulars(count, seed)
        chosen = np.sort(np.resize(np.random.default_rng(seed).permutation(len(pairs)), count))
        (people, items), users = torch.tensor(pairs[chosen]).T, self._interactions.users
        return Demand(*self._rehearsal, users, people, items, _seeds(count, seed), torch.arange(len(users)))

    def _demand(self, names: list[str], people: Tensor, items: Tensor | None, seed: int) -> Demand:
        history = self._interactions.history(self.catalog, names)
        places = torch.tensor([self._interactions.place(name) for name in names])
        return Demand(self.prior, history, names, people, items, _seeds(len(people), seed), places)


def _seeds(count: int, seed: int) -> Tensor:
    return torch.tensor(np.random.default_rng([seed, 1]).integers(1 << 40, size=count))
