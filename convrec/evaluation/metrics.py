"""How a policy fares with simulated users."""

from dataclasses import dataclass

import torch
from torch import Tensor

from convrec.evaluation.simulator import Simulator, Users
from convrec.protocols import Policy
from convrec.recommender.recommender import Recommender


@dataclass(frozen=True)
class Results:
    """One line for each conversation."""

    turns: Tensor
    """The bot's actions until an item was accepted. A failure counts `max_turns`."""
    success: Tensor


@torch.no_grad()
def play(policy: Policy, recommender: Recommender, prior: Tensor, users: Users) -> Results:
    simulator = Simulator(recommender, prior, users)
    turns = torch.full_like(simulator.going, recommender.settings.max_turns)
    turn = 0
    while len(going := simulator.going):
        turn += 1
        accepted = simulator.step(policy.act(simulator.observe())).rank > 0
        turns[going] = turns[going].masked_fill(accepted, turn)
    return Results(turns, turns < recommender.settings.max_turns)
