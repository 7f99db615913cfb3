"""UNICORN (Deng et al., SIGIR 2021).

TransE embeds the graph of users, items and attributes. One dueling double DQN then picks among the best items and the
best attributes, from a state that a GCN and a Transformer layer make of the conversation's weighted graph.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, pad, relu

from convrec.protocols import Actions, Evidence, Observation
from convrec.recommender.belief import best_rows
from convrec.recommender.links import Postings
from convrec.recommender.questions import CERTAIN
from convrec.recommender.roster import Roster
from convrec.recommender.tensors import at, best, packed
from convrec.simulation.simulator import Round
from convrec_policies.published.candidates import candidates, preferred, weighted_entropy
from convrec_policies.published.embeddings import WIDTH, Embeddings, at_random
from convrec_policies.published.method import Method
from convrec_policies.training.loop import Pace, QLearning, Transitions
from convrec_policies.training.objectives import benchmark_reward, explored

CONFIRMED, ATTRIBUTES, ITEMS = 8, 10, 20
"""The most nodes of each kind in a scene."""
MARGIN = 1.0


class TransE(Embeddings):
    """user + likes = item, and item + has = attribute, for vectors of unit length."""

    def __init__(self, roster: Roster) -> None:
        super().__init__(roster, spread=WIDTH**-0.5)
        self.likes, self.has = (nn.Parameter(torch.zeros(WIDTH), requires_grad=False) for _ in range(2))

    def loss(self, users: Tensor, items: Tensor) -> Tensor:
        """Each edge is to be shorter, by the margin, than one with a random head and one with a random tail."""
        held = at_random(self.items, items)
        attributes = self.described.draw(held, 1)[:, 0]
        liking = _margin_loss(
            self.likes,
            *map(self.user, (users, at_random(self.users, users))),
            *map(self.item, (items, at_random(self.items, items))),
        )
        having = _margin_loss(
            self.has,
            *map(self.item, (held, at_random(self.items, held))),
            *map(self.attribute, (attributes, at_random(self.attributes, attributes))),
        )
        return (liking + having * (attributes >= 0)).mean()

    @cached_property
    def closeness(self) -> Postings:
        """From each attribute to the items that have it, by the product of their vectors."""
        edges = self._roster.layout.item_edges.T.tocoo()
        parts = (torch.tensor(ends, device=self.items.device).split(1 << 16) for ends in edges.coords)
        products = [(self.attributes[held] * self.items[holders]).sum(1) for held, holders in zip(*parts, strict=True)]
        edges.data = torch.cat(products).cpu().numpy()
        return Postings(edges, self.items.device, weighted=True)

    def forget_closeness(self) -> None:
        vars(self).pop("closeness", None)

    def pretrain(self) -> None:
        self.forget_closeness()
        self.fit(self.loss, passes=20, rate=0.1)
        for table in (self.users, self.items, self.attributes):
            table.copy_(normalize(table))
        self.users[-1] = 0


def _margin_loss(relation: Tensor, *ends: Tensor) -> Tensor:
    head, other_head, tail, other_tail = map(normalize, ends)
    true, *false = ((h + relation - t).norm(dim=1) for h, t in ((head, tail), (other_head, tail), (head, other_tail)))
    return relu(MARGIN + true - torch.stack(false)).mean(0)


@dataclass(frozen=True)
class Scene:
    """The conversation's graph, cut down to its best items and attributes. Each node keeps its degree in the whole."""

    user: Tensor
    attributes: Tensor
    """(conversations, CONFIRMED + ATTRIBUTES): the confirmed ones, and those that may be asked about."""
    items: Tensor
    """(conversations, ITEMS)"""
    edges: Tensor
    """(conversations, ITEMS, 1 + CONFIRMED + ATTRIBUTES): to the user by the item's weight, to its attributes by 1."""
    degrees: Tensor
    """(conversations, 1 + CONFIRMED + ATTRIBUTES + ITEMS)"""
    slate: Tensor


class Convolution(nn.Module):
    """ReLU(sum over j of A_ij / sqrt(d_i d_j) W e_j + B e_i)"""

    def __init__(self) -> None:
        super().__init__()
        self.neighbours, self.own = nn.Linear(WIDTH, WIDTH, bias=False), nn.Linear(WIDTH, WIDTH)

    def forward(self, adjacency: Tensor, neighbours: Tensor, nodes: Tensor) -> Tensor:
        return relu(self.neighbours(adjacency @ neighbours) + self.own(nodes))


def _adjacency(edges: Tensor, degrees: Tensor, their_degrees: Tensor) -> Tensor:
    """The neighbours in the scene stand for all that a node has, so their mean is scaled up to its degree."""
    return normalize(edges, p=1, dim=2) * (degrees[..., None] / their_degrees[:, None]).sqrt()


class QNetwork(nn.Module):
    """Q(s, a) = V(s) + A(s, a), for each item of the slate and then each attribute that may be asked about."""

    def __init__(self, graph: TransE) -> None:
        super().__init__()
        self._vectors = lambda users, attributes, items: (
            graph.user(users),
            graph.attribute(attributes),
            graph.item(items),
        )
        self.first, self.second = Convolution(), Convolution()
        self.transformer = nn.TransformerEncoderLayer(WIDTH, 4, 2 * WIDTH, dropout=0, batch_first=True)
        self.value = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, 1))
        self.of_state, self.of_action, self.advantage = (
            nn.Linear(WIDTH, WIDTH),
            nn.Linear(WIDTH, WIDTH),
            nn.Linear(WIDTH, 1),
        )

    def forward(self, scene: Scene) -> Tensor:
        shown = torch.cat([scene.items, scene.slate], 1)
        user, attributes, items = (WIDTH**0.5 * v for v in self._vectors(scene.user[:, None], scene.attributes, shown))
        (items, slate), others = items.split([ITEMS, scene.slate.shape[1]], 1), torch.cat([user, attributes], 1)

        # Only the user and the confirmed attributes are read, so the second layer is worked out for those alone.
        read, (degrees, item_degrees) = 1 + CONFIRMED, scene.degrees.split([others.shape[1], ITEMS], 1)
        to_items = _adjacency(scene.edges, item_degrees, degrees)
        to_read = _adjacency(scene.edges.mT[:, :read], degrees[:, :read], item_degrees)
        nodes = self.second(to_read, self.first(to_items, others, items), self.first(to_read, items, others[:, :read]))
        absent = pad(scene.attributes[:, :CONFIRMED] < 0, (1, 0))
        sequence = self.transformer(nodes, src_key_padding_mask=absent)
        state = (normalize((~absent).float(), p=1)[:, None] @ sequence)[:, 0]

        actions = torch.cat([slate, attributes[:, CONFIRMED:]], 1)
        advantage = self.advantage(relu(self.of_state(state)[:, None] + self.of_action(actions)))[..., 0]
        barred = torch.cat([scene.slate, scene.attributes[:, CONFIRMED:]], 1) < 0
        barred[:, 0] = False  # even an empty list is an action
        return (self.value(state) + advantage).masked_fill(barred, -torch.inf)


def loss(online: QNetwork, target: QNetwork, batch: Transitions[Scene], importance: Tensor) -> tuple[Tensor, Tensor]:
    """(r + gamma Q'(s', argmax Q(s', a')) - Q(s, a))^2"""
    with torch.no_grad():
        following = target(batch.after).gather(1, online(batch.after).argmax(1, keepdim=True))[:, 0]
    error = batch.reward + batch.discount * following - online(batch.before).gather(1, batch.action[:, None])[:, 0]
    return (importance * error.square()).mean(), error.detach().abs()


class UNICORN(Method[Scene]):
    unit, conversations = "reward", 700
    scorer: TransE

    def models(self, roster: Roster) -> tuple[Embeddings, nn.Module]:
        return (graph := TransE(roster)), QNetwork(graph)

    def preferences(self, evidence: Evidence) -> Tensor:
        """Less each item's product with the declined attributes that it has.

        Vectors of unit length cannot say what is popular, so for someone who has none, popularity is added.
        """
        graph = self.scorer
        is_stranger, popularity = ~graph.user(evidence.user).any(1, keepdim=True), graph.popularity
        scores = super().preferences(evidence) - graph.closeness.tally(evidence.declined)
        return scores.addcmul_(is_stranger.float(), popularity - popularity.mean())

    def merit(self, observed: Observation, weights: Tensor) -> Tensor:
        """(conversations, attributes): which are worth a place among the actions."""
        return weighted_entropy(observed, weights)

    def scene(self, observed: Observation) -> Scene:
        graph, weights, left = observed.recommender.graph, preferred(observed), candidates(observed)
        merit = self.merit(observed, weights) * self.askable(observed)
        attributes = torch.cat([packed(observed.evidence.confirmed, CONFIRMED), best(merit, ATTRIBUTES, CERTAIN)], 1)
        items = observed.top[:, :ITEMS]
        rows = best_rows(graph, observed.belief, items)
        edges = torch.cat([at(weights, rows)[..., None], graph.has(rows[..., None], attributes[:, None])], 2)
        degrees = [
            weights.sum(1, keepdim=True),
            at(graph.share(left), attributes) * left.sum(1, keepdim=True),
            edges[..., 0] + self.scorer.described.sizes[items],
        ]
        return Scene(
            observed.evidence.user, attributes, items, edges, torch.cat(degrees, 1).clamp(min=1), observed.slate
        )

    def actions(self, observed: Observation, scene: Scene, choice: Tensor, values: Tensor) -> Actions:
        """To pick any item is to list them all, in the order of their values if they all match."""
        length, matches = self.settings.slate, observed.recommender.graph.any_row(observed.evidence.tier == 0)
        q = values[:, :length].masked_fill(~at(matches, scene.slate).all(1, keepdim=True), 0)
        items = scene.slate.gather(1, q.argsort(dim=1, descending=True, stable=True))
        asked = pad(scene.attributes[:, CONFIRMED:], (length, 0), value=-1).gather(1, choice[:, None])[:, 0]
        worth = torch.stack([values[:, length:].amax(1), values[:, :length].amax(1)], 1)
        return Actions(self.question(observed, asked), items, worth)

    def load(self, weights: Mapping[str, Tensor]) -> None:
        super().load(weights)
        self.scorer.forget_closeness()

    def pretrain(self, rounds: Iterable[Round]) -> None:
        self.scorer.pretrain()

    def learn(self, rounds: Iterable[Round], progress: float) -> None:
        explore = partial(explored, lists=self.settings.slate)
        QLearning(loss, benchmark_reward, explore, Pace(batch=128, replays=4, rate=5e-4)).epoch(self, rounds, progress)
