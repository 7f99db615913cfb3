"""An epoch of Q-learning: play batches of conversations, then learn from their turns, replayed."""

import math
from collections.abc import Callable, Iterable
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any, Generic

import torch
from torch import Tensor, nn

from convrec.protocols import Actions, Observation
from convrec.recommender.tensors import Batch, select
from convrec.simulation.metrics import FAILURE_COST
from convrec.simulation.simulator import Round, Simulator
from convrec_policies.training.replay import ReplayBuffer, each

BATCH, REPLAYS = 512, 3
"""Turns in an update, and how often the average turn is replayed."""
FIRST_RATE, LAST_RATE = 2e-3, 5e-5
EXPLORATION = 0.3
TARGET_STEP = 0.05


@dataclass(frozen=True)
class Transitions(Generic[Batch]):
    before: Batch
    action: Tensor
    reward: Tensor
    discount: Tensor
    """The chance that the conversation goes on."""
    after: Batch


def q_learning(
    network: nn.Module,
    scene: Callable[[Observation], Batch],
    as_actions: Callable[[Observation, Tensor, Tensor], Actions],
    loss: Callable[[Any, Any, Transitions[Batch], Tensor], tuple[Tensor, Tensor]],
    rounds: Iterable[Round],
    progress: float,
) -> None:
    """Improves the network in place. It gives a value for each action, and -inf for those that aren't allowed."""
    turns = [turn for batch in rounds for turn in _play(network.to(batch.prior.device), scene, as_actions, batch)]
    played = each(lambda *parts: torch.cat(parts), *turns)
    buffer = ReplayBuffer(played, len(played.action), played.action.device)
    updates = math.ceil(REPLAYS * len(played.action) / BATCH)
    rate = LAST_RATE + (FIRST_RATE - LAST_RATE) * (1 + math.cos(math.pi * progress)) / 2
    target, optimiser = deepcopy(network).requires_grad_(False), torch.optim.Adam(network.parameters(), fused=True)
    for update in range(updates):
        # The rate rises while Adam finds its scales, and falls again, so that the epoch ends on settled weights.
        optimiser.param_groups[0]["lr"] = rate * min((update + 1) / 20, 1 - update / updates)
        batch, places, importance = buffer.sample(BATCH)
        value, errors = loss(network, target, batch, importance)
        optimiser.zero_grad()
        value.backward()
        optimiser.step()
        buffer.prioritise(places, errors)
        for slow, fast in zip(target.parameters(), network.parameters(), strict=True):
            slow.lerp_(fast.detach(), TARGET_STEP)


@torch.no_grad()
def _play(
    network: nn.Module,
    scene: Callable[[Observation], Batch],
    as_actions: Callable[[Observation, Tensor, Tensor], Actions],
    batch: Round,
) -> list[Transitions[Batch]]:
    """A turn costs 1, and a failure the turns that were left and FAILURE_COST more.

    Whether someone leaves is mostly luck, which would drown the signal. So all stay as long as the most patient would,
    and each turn is charged the chance of their leaving.
    """
    crowd, settings = batch.crowd, batch.crowd.recommender.settings
    patience = torch.full_like(batch.users.patience, crowd.most_patience)
    simulator = Simulator(replace(batch, users=replace(batch.users, patience=patience)))
    observed, turns = simulator.observe(), list[Transitions[Batch]]()
    before = scene(observed)
    while len(simulator.going):
        q, stayed = network(before), crowd.staying(simulator.effort)
        action = _explored(q)
        responses = simulator.step(as_actions(observed, action, q))
        goes_on = ~responses.done * crowd.staying(responses.effort) / stayed
        failure = (responses.rank == 0) * (1 - goes_on) * (settings.horizon - len(turns) + FAILURE_COST)
        after = following = before
        if len(simulator.going):
            observed = simulator.observe()
            following = scene(observed)
            # A finished conversation's line borrows a neighbour's scene, which its discount of 0 leaves out.
            after = select(following, ((~responses.done).cumsum(0) - 1).clamp(min=0))
        turns.append(Transitions(before, action, -1 - failure, goes_on, after))
        before = following
    return turns


def _explored(q: Tensor) -> Tensor:
    """Mostly the best action. Half of the exploring takes action 0, the list, since that is half of the decision."""
    odds = q.isfinite().float()
    odds[:, 0] = odds[:, 1:].sum(1).clamp(min=1)
    explores = torch.rand(len(q), device=q.device) < EXPLORATION
    return torch.where(explores, torch.multinomial(odds, 1)[:, 0], q.argmax(1))
