"""The default policy: a dueling double DQN over the graph of the likeliest items and the best questions' values.

Node features come from the belief and never from ids, so one set of weights serves every catalog.
"""

import math
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn.functional import pad, relu, smooth_l1_loss

from convrec.protocols import Actions, Observation
from convrec.recommender.questions import CHOICES, bits
from convrec.recommender.tensors import at
from convrec.settings import Settings
from convrec_policies.planner import Planner

SHIPPED_WEIGHTS = Path(__file__).with_name("graph_dqn.safetensors")
WIDTH = 32
TURN_SCALE = 4.0
"""The value head's output is near 1, and is multiplied by this to give turns."""
TURNS_A_BIT, TURNS_A_MARGIN = 0.4, 1.5
LIST_CORRECTION, QUESTION_CORRECTION = 0.35, 0.08
"""The most that the network adds to an advantage, or takes from it, in turns."""


@dataclass(frozen=True)
class Scene:
    """An observation as the network sees it. Its shapes are the same for every catalog and setting."""

    items: Tensor
    """(conversations, top items, 4)"""
    attributes: Tensor
    """(conversations, questions, choices, 3)"""
    edges: Tensor
    """(conversations, top items, questions * choices)"""
    questions: Tensor
    """(conversations, questions, 3): bits, twice the doubt, and bits less the best question's."""
    context: Tensor
    """(conversations, 16), the first being the slate's probability."""
    allowed: Tensor
    """(conversations, 1 + questions): action 0 recommends, and action k asks question k."""


def scene(observed: Observation, settings: Settings) -> Scene:
    belief, questions = observed.belief, observed.questions
    probability = at(belief.items, observed.top)
    listed = (observed.top[..., None] == observed.slate[:, None]).any(2) & (observed.top >= 0)
    more_choices = (0, CHOICES - questions.chance.shape[2])
    chance = pad(questions.chance, more_choices)
    in_slate = at(belief.items, observed.slate)
    slate, turns_left = in_slate.sum(1), observed.turns_left.clamp(max=20)
    changing = [
        slate,
        (slate + 1e-3).log() / 4,
        in_slate[:, : settings.preview].sum(1),
        probability.sum(1),
        bits(belief.items).sum(1) / 8,
        belief.left.clamp(max=20_000).log1p() / 8,
        turns_left / 15,
        1 / turns_left,
        observed.questions_left.clamp(max=4) / 4,
        questions.information[:, 0],
        questions.information.mean(1),
    ]
    fixed = [
        math.log(min(settings.slate, 20)) / 2,
        1 / (1 + settings.max_questions),
        settings.questions == "choice",
        settings.declines == "hard",
        5 * settings.answer_error,
    ]
    return Scene(
        items=torch.stack([probability, (probability + 1e-4).log() / 5, probability.cumsum(1), listed], 2),
        attributes=torch.stack([chance, bits(chance) + bits(1 - chance), chance > 0], 3),
        edges=pad(observed.edges, more_choices).flatten(2),
        questions=torch.stack(
            [questions.information, 2 * questions.doubt, questions.information - questions.information[:, :1]], 2
        ),
        context=torch.cat([torch.stack(changing, 1), slate.new_tensor(fixed).expand(len(slate), -1)], 1),
        allowed=pad(observed.may_ask, (1, 0), value=True),
    )


def _two_layers(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, 2 * WIDTH), nn.ReLU(), nn.Linear(2 * WIDTH, outputs))


class QNetwork(nn.Module):
    """Q(scene, action): minus the turns still to come, a failure's cost included."""

    def __init__(self) -> None:
        super().__init__()
        self.item, self.attribute, self.context = nn.Linear(4, WIDTH), nn.Linear(3, WIDTH), _two_layers(16, WIDTH)
        self.to_items, self.to_attributes = nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, WIDTH)
        self.summary = nn.Linear(3 * WIDTH, WIDTH)
        self.value, self.recommend = _two_layers(WIDTH, 1), _two_layers(3 * WIDTH, 1)
        self.ask = _two_layers(2 * WIDTH + 3, 1)

    def forward(self, scene: Scene) -> Tensor:
        """(conversations, 1 + questions), -inf where the action is not allowed."""
        edges, offered = scene.edges.float(), scene.attributes[..., 2:]
        probability, listed = scene.items[..., :1], scene.items[..., 3:]
        share = probability / probability.sum(1, keepdim=True).clamp(min=1e-9)

        # Attributes tell their items how they could be told apart; items tell their attributes what is at stake.
        attributes = relu(self.attribute(scene.attributes)).flatten(1, 2)
        items = relu(self.item(scene.items) + self.to_items(edges @ attributes / CHOICES))
        attributes = relu(attributes + self.to_attributes(edges.mT @ (items * share)))
        questions = (attributes.view(*offered.shape[:3], WIDTH) * offered).sum(2) / offered.sum(2).clamp(min=1)

        parts = [relu(self.context(scene.context)), (items * share).sum(1), questions.mean(1)]
        summary = relu(self.summary(torch.cat(parts, 1)))
        recommend = self.recommend(torch.cat([summary, (items * share * listed).sum(1), questions[:, 0]], 1)).tanh()
        ask = self.ask(torch.cat([summary[:, None].expand_as(questions), questions, scene.questions], 2))[..., 0].tanh()

        # Actions differ by far less than rewards vary, so advantages learnt from nothing stay noisy. They are learnt
        # as bounded corrections: to the planner's margin for the list, and to each question's shortfall in bits.
        margin = scene.context[:, :1] - Planner.threshold * scene.questions[:, :1, 1]
        recommend = TURNS_A_MARGIN * margin + LIST_CORRECTION * recommend
        ask = TURNS_A_BIT * scene.questions[..., 2] + QUESTION_CORRECTION * ask

        # Dueling: Q = V + A - mean(A).
        advantage = torch.cat([recommend, ask], 1)
        mean = (advantage * scene.allowed).sum(1, keepdim=True) / scene.allowed.sum(1, keepdim=True)
        return (TURN_SCALE * (self.value(summary) - 1) + advantage - mean).masked_fill(~scene.allowed, -torch.inf)


@dataclass(frozen=True)
class Transitions:
    before: Scene
    action: Tensor
    reward: Tensor
    after: Scene
    done: Tensor


def loss(online: QNetwork, target: QNetwork, batch: Transitions, importance: Tensor) -> tuple[Tensor, Tensor]:
    """The double DQN loss, and each transition's error for its priority. The horizon is finite, so no discount."""
    with torch.no_grad():
        next_action = online(batch.after).argmax(1, keepdim=True)
        y = batch.reward + target(batch.after).gather(1, next_action)[:, 0] * ~batch.done
    q = online(batch.before).gather(1, batch.action[:, None])[:, 0]
    # The loss is quadratic over the usual errors, or it would learn the median number of turns and not the mean.
    return (importance * smooth_l1_loss(q, y, reduction="none", beta=10.0)).mean(), (q - y).detach().abs()


def as_actions(observed: Observation, choice: Tensor, q: Tensor) -> Actions:
    asked = observed.questions.attributes[torch.arange(len(choice), device=choice.device), choice - 1]
    values = torch.stack([q[:, 1:].amax(1), q[:, 0]], 1)
    return Actions(asked.masked_fill(choice[:, None] == 0, -1), observed.slate, values)


class GraphDQN:
    unit = "turns"

    def __init__(self, settings: Settings, network: QNetwork | None = None) -> None:
        if network is None:
            network = QNetwork()
            network.load_state_dict(load_file(SHIPPED_WEIGHTS))
        self.settings, self.network = settings, network

    @torch.no_grad()
    def act(self, observations: Observation) -> Actions:
        if self.network.item.weight.device != observations.top.device:
            self.network.to(observations.top.device)
        q = self.network(scene(observations, self.settings))
        return as_actions(observations, q.argmax(1), q)
