"""Playing conversations to learn from, whatever the learning rule."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor, nn

from convrec.protocols import Actions, Observation, Policy
from convrec.simulation.simulator import Round, Simulator
from convrec.simulation.users import Responses


class Agent[Batch](Policy, Protocol):
    """A policy whose network gives a value to each action in a scene, and -inf to those that aren't allowed."""

    @property
    def network(self) -> nn.Module: ...

    def scene(self, observed: Observation) -> Batch:
        """A dataclass of tensors, whose shapes are the same on every turn."""

    def actions(self, observed: Observation, scene: Batch, choice: Tensor, values: Tensor) -> Actions: ...


@dataclass(frozen=True)
class Turn[Batch]:
    """With a line for each conversation that was still going."""

    number: int
    """From 1."""
    scene: Batch
    action: Tensor
    effort: Tensor
    """What the users had spent before it."""
    responses: Responses


@torch.no_grad()
def roll_out[Batch](
    agent: Agent[Batch], batch: Round, choose: Callable[[Observation, Tensor], Tensor]
) -> Iterator[Turn[Batch]]:
    """`choose` picks each action, given the network's values."""
    simulator, network = Simulator(batch), agent.network.to(batch.prior.device)
    while len(simulator.going):
        observed, effort = simulator.observe(agent), simulator.effort
        values = network(scene := agent.scene(observed))
        action = choose(observed, values)
        responses = simulator.step(agent.actions(observed, scene, action, values))
        yield Turn(observed.evidence.outcomes.shape[1] + 1, scene, action, effort, responses)
