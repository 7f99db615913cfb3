"""An epoch of each learning rule: play batches of conversations, then learn from their turns."""

import math
from collections.abc import Callable, Iterable, Iterator
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from convrec.protocols import Observation
from convrec.recommender.tensors import select
from convrec.simulation.rewards import rewards
from convrec.simulation.simulator import Round
from convrec.simulation.users import Crowd
from convrec_policies.training.replay import ReplayBuffer, each
from convrec_policies.training.rollouts import Agent, Turn, roll_out

LAST_RATE = 5e-5
TARGET_STEP = 0.05


@dataclass(frozen=True)
class Transitions[Batch]:
    before: Batch
    action: Tensor
    reward: Tensor
    discount: Tensor
    """What the value of the scene after counts for; 0 if the conversation has ended."""
    after: Batch


@dataclass(frozen=True)
class Episodes[Batch]:
    """The turns of whole conversations."""

    scene: Batch
    action: Tensor
    advantage: Tensor
    """The discounted rewards from this turn on, less their mean among the conversations at the same turn."""


@dataclass(frozen=True)
class Pace:
    batch: int
    """Turns in an update."""
    replays: int
    """How often the average turn is learnt from."""
    rate: float
    """Adam's, in the first epoch."""

    def rate_at(self, progress: float) -> float:
        return LAST_RATE + (self.rate - LAST_RATE) * (1 + math.cos(math.pi * progress)) / 2


@dataclass(frozen=True)
class QLearning:
    loss: Callable[[Any, Any, Transitions[Any], Tensor], tuple[Tensor, Tensor]]
    """Of the online network, the target network, a batch and its importance weights; with each transition's error."""
    reward: Callable[[Crowd, Turn[Any]], tuple[Tensor, Tensor]]
    """With its discount."""
    explore: Callable[[Observation, Tensor], Tensor]
    pace: Pace

    def epoch[Batch](self, agent: Agent[Batch], rounds: Iterable[Round], progress: float) -> None:
        played = _joined([turn for batch in rounds for turn in self._transitions(agent, batch)])
        buffer, network = ReplayBuffer(played, len(played.action), played.action.device), agent.network
        updates, rate = math.ceil(self.pace.replays * len(played.action) / self.pace.batch), self.pace.rate_at(progress)
        target, optimiser = deepcopy(network).requires_grad_(False), adam(network, rate)
        for update in range(updates):
            # The rate rises while Adam finds its scales, and falls again, so that the epoch ends on settled weights.
            optimiser.param_groups[0]["lr"] = rate * min((update + 1) / 20, 1 - update / updates)
            batch, places, importance = buffer.sample(self.pace.batch)
            value, errors = self.loss(network, target, batch, importance)
            descend(optimiser, value)
            buffer.prioritise(places, errors)
            for slow, fast in zip(target.parameters(), network.parameters(), strict=True):
                slow.lerp_(fast.detach(), TARGET_STEP)

    def _transitions[Batch](self, agent: Agent[Batch], batch: Round) -> Iterator[Transitions[Batch]]:
        turns = list(roll_out(agent, batch, self.explore))
        for turn, following in zip(turns, [*turns[1:], None], strict=True):
            after = select(following.scene, _lines_after(turn)) if following else turn.scene
            yield Transitions(turn.scene, turn.action, *self.reward(batch.crowd, turn), after)


@dataclass(frozen=True)
class OnPolicy:
    """Learns from each batch of conversations as soon as it has been played, and then forgets it."""

    loss: Callable[[Tensor, Episodes[Any]], Tensor]
    """Of the network's values for some turns."""
    discount: float
    pace: Pace

    def epoch[Batch](
        self,
        agent: Agent[Batch],
        rounds: Iterable[Round],
        progress: float,
        choose: Callable[[Observation, Tensor], Tensor],
    ) -> None:
        optimiser = adam(agent.network, self.pace.rate_at(progress))
        for batch in rounds:
            played = _joined(list(self._episodes(list(roll_out(agent, batch, choose)))))
            buffer = ReplayBuffer(played, len(played.action), played.action.device)
            for _ in range(self.pace.replays):
                for part in buffer.shuffled(self.pace.batch):
                    descend(optimiser, self.loss(agent.network(part.scene), part))

    def _episodes[Batch](self, turns: list[Turn[Batch]]) -> Iterator[Episodes[Batch]]:
        returns = turns[-1].effort.new_zeros(1)
        for turn in reversed(turns):
            returns = rewards(turn.responses) + self.discount * ~turn.responses.done * returns[_lines_after(turn)]
            yield Episodes(turn.scene, turn.action, returns - returns.mean())


def adam(model: nn.Module, rate: float) -> torch.optim.Optimizer:
    return torch.optim.Adam(model.parameters(), rate, fused=True)


def descend(optimiser: torch.optim.Optimizer, loss: Tensor) -> None:
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()


def _joined[Batch: Any](parts: list[Batch]) -> Batch:
    return each(lambda *tensors: torch.cat(tensors), *parts)


def _lines_after[Batch](turn: Turn[Batch]) -> Tensor:
    """Each conversation's line in the next turn. One that has ended borrows a neighbour's, to be discounted to 0."""
    return ((~turn.responses.done).cumsum(0) - 1).clamp(min=0)
