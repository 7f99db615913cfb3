"""The training loop: play a batch of conversations, then learn from replayed turns."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass

import torch
from torch import Tensor

from convrec.evaluation.simulator import Simulator, Users
from convrec.recommender.recommender import Recommender
from convrec.recommender.tensors import select
from convrec_policies.graph_dqn import QNetwork, Transitions, as_actions, loss, scene
from convrec_policies.training.replay import ReplayBuffer, each

TURN_COST = 1.0
FAILURE_COST = 5.0
CAPACITY = 150_000
BATCH = 256
UPDATES_A_ROUND = 20
LEARNING_RATE = 2e-3
TARGET_STEP = 0.03


@dataclass(frozen=True)
class Round:
    """A batch of conversations to play."""

    recommender: Recommender
    prior: Tensor
    users: Users


def train(network: QNetwork, draw: Callable[[int], Round], rounds: int) -> Iterator[int]:
    """Improves the network in place, and yields the number of each round as it ends."""
    target = deepcopy(network).requires_grad_(False)
    optimiser = torch.optim.Adam(network.parameters(), LEARNING_RATE, foreach=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, rounds, eta_min=LEARNING_RATE / 50)
    buffer: ReplayBuffer[Transitions] | None = None
    for number in range(1, rounds + 1):
        played = _play(network, draw(number), exploration=max(0.1, 1 - 5 * number / rounds))
        buffer = buffer or ReplayBuffer(played, CAPACITY, played.action.device)
        buffer.add(played, len(played.action))
        for _ in range(UPDATES_A_ROUND):
            batch, places, importance = buffer.sample(BATCH)
            value, errors = loss(network, target, batch, importance)
            optimiser.zero_grad()
            value.backward()
            optimiser.step()
            buffer.prioritise(places, errors)
            for slow, fast in zip(target.parameters(), network.parameters(), strict=True):
                slow.lerp_(fast.detach(), TARGET_STEP)
        schedule.step()
        yield number


@torch.no_grad()
def _play(network: QNetwork, batch: Round, exploration: float) -> Transitions:
    simulator, settings = Simulator(batch.recommender, batch.prior, batch.users), batch.recommender.settings
    observed = simulator.observe()
    before, turns = scene(observed, settings), []
    while len(simulator.going):
        q = network(before)
        # Half of the exploring recommends: that is one action against many questions, but half of the decision.
        odds = before.allowed.float()
        odds[:, 0] = odds[:, 1:].sum(1).clamp(min=1)
        explores = torch.rand(len(q), device=q.device) < exploration
        action = torch.where(explores, torch.multinomial(odds, 1)[:, 0], q.argmax(1))

        responses = simulator.step(as_actions(observed, action, q))
        reward = -TURN_COST - FAILURE_COST * (responses.done & (responses.rank == 0))
        after = following = before
        if len(simulator.going):
            observed = simulator.observe()
            following = scene(observed, settings)
            # A finished conversation's line borrows a neighbour's scene, which the loss ignores.
            after = select(following, ((~responses.done).cumsum(0) - 1).clamp(min=0))
        turns.append(Transitions(before, action, reward, after, responses.done))
        before = following
    return each(lambda *parts: torch.cat(parts), *turns)
