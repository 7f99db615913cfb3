"""A batch of simulated users, each after one row of the catalog. Only this module knows which."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from convrec.protocols import Actions, Observation
from convrec.recommender import evidence as updates
from convrec.recommender.recommender import Recommender
from convrec.recommender.tensors import select
from convrec.state import Outcome

PREVIEW_NOTICED = 0.5
"""The chance that someone spots their item in a preview instead of answering the question beside it."""


@dataclass(frozen=True)
class Users:
    """One line for each conversation."""

    target: Tensor
    """The row sought."""
    opening: Tensor
    """The attribute volunteered in the first message, or -1."""
    seed: Tensor


@dataclass(frozen=True)
class Responses:
    """What the users did on one turn, with a line for each conversation that was still going."""

    rank: Tensor
    """Where the accepted item stood, from 1; 0 if none was accepted."""
    done: Tensor
    outcome: Tensor
    picked: Tensor
    """(conversations, values): which of the offered values was picked."""


def chance(seed: Tensor, turn: int, width: int) -> Tensor:
    """(conversations, width) in [0, 1), fixed by seed and turn, whatever the batch or the device."""
    mixed = seed[:, None] * 1_000_003 + turn * 7_919_993 + torch.arange(width, device=seed.device) * 104_729_023
    for multiplier in (0x2545F4914F6CDD1D, 0x5851F42D4C957F2D, 0x2545F4914F6CDD1D):
        mixed = (mixed ^ (mixed >> 31 & 0x1FFFFFFFF)) * multiplier
    return (mixed >> 40 & 0xFFFFFF).float() / (1 << 24)


def draw_users(recommender: Recommender, prior: Tensor, seed: int) -> Users:
    """Users whose targets follow the (conversations, items) log prior. Each opens with a value of their target."""
    graph, layout = recommender.graph, recommender.graph.layout
    generator = torch.Generator().manual_seed(seed)
    weights = (graph.to_rows(prior.softmax(1)) * graph.row_share.exp() * graph.available).cpu()
    target = torch.multinomial(weights, 1, generator=generator)[:, 0]

    askable = layout.ease[layout.attribute_field] > 0
    sayable = askable & layout.familiar if recommender.settings.questions == "choice" else askable
    values = torch.tensor(layout.edges[target.numpy()].toarray() * sayable, dtype=torch.float32)
    silent = (values.sum(1, keepdim=True) == 0).float()
    opening = torch.multinomial(torch.cat([silent, values], 1), 1, generator=generator)[:, 0] - 1
    seeds = torch.randint(1 << 40, target.shape, generator=generator)
    return Users(target.to(graph.device), opening.to(graph.device), seeds.to(graph.device))


class Simulator:
    """Plays conversations in step. Those that end drop out of the batch.

    A user picks one offered value that their target has, and refuses every list that lacks it. They don't mind
    about a field that is empty for their target, nor, when offered a choice, as often as the field's ease says.
    """

    def __init__(self, recommender: Recommender, prior: Tensor, users: Users) -> None:
        self._recommender, self._users = recommender, users
        graph = recommender.graph
        self._evidence = updates.volunteer(updates.begin(graph, prior), graph, users.opening[:, None])
        self.going = torch.arange(len(prior), device=graph.device)
        """Which of the conversations the batch still holds."""

    def observe(self) -> Observation:
        return self._recommender.observe(self._evidence)

    def step(self, actions: Actions) -> Responses:
        graph, settings, evidence = self._recommender.graph, self._recommender.settings, self._evidence
        responses = self._respond(actions, turn=evidence.outcomes.shape[1] + 1)
        field = graph.attribute_field[actions.attributes[:, 0]]
        skipped = responses.outcome == Outcome.SKIPPED

        answered = actions.attributes.masked_fill(skipped[:, None], -1)
        evidence = updates.answer(evidence, graph, settings, answered, responses.picked)
        evidence = updates.close_field(evidence, graph, field.masked_fill(~skipped, -1))
        evidence = updates.rule_out(evidence, graph, actions.items.masked_fill(actions.asks[:, None], -1))
        outcomes = torch.cat([evidence.outcomes, responses.outcome[:, None]], 1)

        going = (~responses.done).nonzero()[:, 0]
        self._evidence = select(replace(evidence, outcomes=outcomes, last_field=field), going)
        self._users, self.going = select(self._users, going), self.going[going]
        return responses

    def _respond(self, actions: Actions, turn: int) -> Responses:
        graph, settings, users = self._recommender.graph, self._recommender.settings, self._users
        offered, asks = actions.attributes, actions.asks
        luck = chance(users.seed, turn, 3 + offered.shape[1])
        notices, minds, errs, taste = luck[:, 0], luck[:, 1], luck[:, 2], luck[:, 3:]

        places = torch.arange(1, actions.items.shape[1] + 1, device=graph.device)
        rank = ((actions.items == graph.row_item[users.target, None]) * places).amax(1)
        rank *= ~asks | ((rank <= settings.preview) & (notices < PREVIEW_NOTICED))

        field = graph.attribute_field[offered[:, 0]]
        answers = asks & (graph.value_counts[field, users.target] > 0)
        if settings.questions == "choice":
            answers &= minds < graph.ease[field]
        true = graph.has(users.target[:, None], offered)
        mistaken = (offered >= 0) & ~true.any(1, keepdim=True)
        appeal = torch.where(errs[:, None] < settings.answer_error, mistaken, true) * answers[:, None] * (1 + taste)
        picked = (appeal > 0) & (appeal == appeal.amax(1, keepdim=True))

        outcome = torch.where(picked.any(1), Outcome.PICKED, Outcome.DECLINED)
        outcome = outcome.masked_fill(~answers, Outcome.SKIPPED).masked_fill(~asks, Outcome.LISTED)
        return Responses(rank, (rank > 0) | (turn >= settings.horizon), outcome, picked)
