"""Simulated users, each after one row of the catalog. Only they know which."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from convrec.protocols import Actions
from convrec.recommender.recommender import Recommender
from convrec.recommender.tensors import best, chance
from convrec.settings import Settings
from convrec.simulation.habits import Habits
from convrec.state import Outcome

PREVIEW_NOTICED = 0.5
"""The chance that someone spots their item in a preview instead of answering the question beside it."""
EFFORT, WASTED_EFFORT = 1, 2
"""What a turn takes of someone's patience: a question to which they pick a value, and any other turn."""
_NOTICES, _KNOWS, _ERRS, _ROW, _OPENING, _PATIENCE, _TASTE = range(7)


@dataclass(frozen=True)
class Users:
    """One line for each conversation."""

    target: Tensor
    """The row sought, which their answers describe."""
    acceptable: Tensor
    """(conversations, accepts): the items that would do, padded with -1."""
    opening: Tensor
    """The attribute volunteered in the first message, or -1."""
    patience: Tensor
    """The effort at which they leave."""
    seed: Tensor


@dataclass(frozen=True)
class Responses:
    """What the users did on one turn, with a line for each conversation that was still going."""

    rank: Tensor
    """Where the accepted item stood, from 1; 0 if none was accepted."""
    outcome: Tensor
    picked: Tensor
    """(conversations, values): which of the offered values were picked."""
    indifferent: Tensor
    """They skipped the question because its whole field is nothing to them."""
    effort: Tensor
    """What they have spent in all."""
    done: Tensor


class Crowd:
    """People of the same habits in front of one bot.

    They pick offered values that their target has, and refuse every list without an item that would do. A field that
    is empty for their target doesn't matter to them. All chance comes from a user's seed and the turn.
    """

    def __init__(self, recommender: Recommender, habits: Habits) -> None:
        self.recommender, self.habits, self._graph = recommender, habits, recommender.graph
        layout, device = self._graph.layout, self._graph.device
        ease = layout.ease[layout.attribute_field]
        sayable = layout.sayable(recommender.settings.questions)
        self._sayable, self._edges = np.flatnonzero(sayable), layout.edges[:, np.flatnonzero(sayable)].tocsr()
        self._norms = torch.tensor(self._edges.sum(1).clip(min=1) ** -0.5, device=device).float()
        obscurity = 1 - np.log(layout.item_edges.sum(0).clip(min=1)) / math.log(max(2, self._graph.items))
        self._difficulty = torch.tensor(np.pad(np.maximum(1 - ease, obscurity), (0, 1)), device=device).float()
        """(attributes + 1,): from 0 to 1, by the field's ease or by how few items have the value."""

    def seeking(self, items: Tensor, seeds: Tensor) -> Users:
        """A user for each of these available items, who opens with one of its values, picked at random."""
        graph, habits = self._graph, self.habits
        luck = chance(seeds, 0, torch.arange(_TASTE, device=graph.device))
        target = items
        if graph.has_variants:
            variants = (graph.row_item == items[:, None]) & graph.available
            target = (variants.cumsum(1) <= luck[:, _ROW, None] * variants.sum(1, keepdim=True)).sum(1)
        values = self._values(target)
        place = (luck[:, _OPENING] * (values >= 0).sum(1)).long()
        opening = values.gather(1, place[:, None])[:, 0]
        patience = (habits.patience or math.inf) * (0.5 + luck[:, _PATIENCE])
        return Users(target, self._acceptable(items, values, opening), opening, patience, seeds)

    def drawn(self, prior: Tensor, seeds: Tensor) -> Users:
        """Users whose targets follow the (conversations, items) log prior."""
        on_offer = self._graph.any_row(self._graph.available[None])
        cumulative = prior.masked_fill(~on_offer, -torch.inf).softmax(1).cumsum(1)
        draws = chance(seeds, -1, seeds.new_zeros(1)) * cumulative[:, -1:]
        return self.seeking(torch.searchsorted(cumulative, draws, right=True)[:, 0], seeds)

    def respond(self, users: Users, actions: Actions, turn: int, effort: Tensor) -> Responses:
        """`turn` counts the bot's actions from 1, and `effort` is what the users had spent before it."""
        graph, habits, settings = self._graph, self.habits, self.recommender.settings
        offered, asks, is_offered = actions.attributes, actions.asks, actions.attributes >= 0
        luck = chance(users.seed, turn, torch.arange(_ROW, device=graph.device))
        rank = _rank(users, actions, settings) * (~asks | (luck[:, _NOTICES] < PREVIEW_NOTICED))

        indifferent = asks & (graph.value_counts[graph.attribute_field[offered[:, 0]], users.target] == 0)
        difficulty = self._difficulty[offered].sum(1) / is_offered.sum(1).clamp(min=1)
        answers = asks & ~indifferent & (luck[:, _KNOWS] >= habits.unsure * difficulty)
        true, errs = graph.has(users.target[:, None], offered), luck[:, _ERRS, None] < habits.wrong
        suits = torch.where(errs, is_offered & ~true.any(1, keepdim=True), true) & answers[:, None]
        appeal = suits * (1 + chance(users.seed, turn, _TASTE + offered).double())
        picked = suits & ((appeal == appeal.amax(1, keepdim=True)) | (~errs & (habits.picks == "all")))

        outcome = torch.where(picked.any(1), Outcome.PICKED, Outcome.DECLINED)
        outcome = outcome.masked_fill(~answers, Outcome.SKIPPED).masked_fill(~asks, Outcome.LISTED)
        effort = effort + torch.where(outcome == Outcome.PICKED, EFFORT, WASTED_EFFORT)
        done = (rank > 0) | (effort >= users.patience) | (turn >= settings.horizon)
        return Responses(rank, outcome, picked, indifferent, effort, done)

    @property
    def most_patience(self) -> float:
        return 1.5 * (self.habits.patience or math.inf)

    def staying(self, effort: Tensor) -> Tensor:
        """The share of such people whose patience outlasts this effort."""
        return (1.5 - effort / self.habits.patience).clamp(0, 1) if self.habits.patience else torch.ones_like(effort)

    def _values(self, rows: Tensor) -> Tensor:
        """(rows, most values): the attributes of each row that a person would think to name, padded with -1."""
        edges = self._edges[rows.cpu().numpy()].sorted_indices()
        sizes = np.diff(edges.indptr)
        values = np.full((len(rows), max(1, sizes.max())), -1)
        values[np.arange(values.shape[1]) < sizes[:, None]] = self._sayable[edges.indices]
        return torch.tensor(values, device=rows.device)

    def _acceptable(self, items: Tensor, values: Tensor, opening: Tensor) -> Tensor:
        """The target, and the items that have the opening value and the highest cosine with it."""
        graph, vectors = self._graph, self.recommender.vectors
        if self.habits.accepts == 1:
            return items[:, None]
        if self.habits.alike == "values":
            closeness = graph.count(values) * self._norms
        else:
            closeness = graph.to_rows(1 + vectors.products(vectors[items]))
        eligible = (graph.count(opening[:, None]) > 0) & graph.available & (graph.row_item != items[:, None])
        closeness = graph.best_row((closeness + 1e-4 * graph.to_rows(graph.lot[None])) * eligible)
        return torch.cat([items[:, None], best(closeness, self.habits.accepts - 1, 0)], 1)


def _rank(users: Users, actions: Actions, settings: Settings) -> Tensor:
    """The place of the first item on show that would do, or 0."""
    places = torch.arange(1, actions.items.shape[1] + 1, device=actions.items.device)
    on_show = (actions.items >= 0) & (~actions.asks[:, None] | (places <= settings.preview))
    fits = (actions.items[..., None] == users.acceptable[:, None]).any(2) & on_show
    return (places * (fits & (fits.cumsum(1) == 1))).sum(1)
