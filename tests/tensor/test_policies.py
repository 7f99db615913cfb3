"""One suite for every policy."""

from dataclasses import replace

import pytest
import torch

from convrec.evaluation.metrics import play
from convrec.evaluation.simulator import Simulator, draw_users
from convrec.protocols import Actions
from convrec.recommender.graph import Graph
from convrec.recommender.recommender import Recommender
from convrec.recommender.tensors import select
from convrec.settings import Settings
from convrec_policies.graph_dqn import GraphDQN, QNetwork
from convrec_policies.planner import Planner
from convrec_policies.training.loop import Round, train

YES_NO = Settings(slate=3, variety=0, preview=0, questions="yes-no", declines="hard", max_questions=15)


class OnlyLists:
    def act(self, observations):
        return Actions(torch.full_like(observations.questions.attributes[:, 0], -1), observations.slate)


def round_of(generated, settings, count=200, seed=0):
    recommender = Recommender(Graph(generated.layout, torch.device("cpu")), generated.vectors, settings)
    prior = generated.priors(count, keenness=2, seed=seed)
    return Round(recommender, prior, draw_users(recommender, prior, seed))


def turns(policy, batch):
    return play(policy, batch.recommender, batch.prior, batch.users).turns.float()


@pytest.fixture(params=[Settings(), YES_NO], ids=["default", "yes-no"])
def settings(request):
    return request.param


@pytest.fixture(params=[Planner, GraphDQN])
def policy(request, settings):
    return request.param(settings)


def test_asking_finds_the_item_sooner_than_only_listing(generated, policy, settings):
    batch = round_of(generated, settings)
    assert turns(policy, batch).mean() < 0.8 * turns(OnlyLists(), batch).mean()


def test_no_value_is_asked_twice_no_refused_item_returns_and_lists_come_in_time(generated, policy, settings):
    batch = round_of(generated, settings)
    simulator = Simulator(batch.recommender, batch.prior, batch.users)
    used, in_a_row = [set() for _ in batch.prior], [0] * len(batch.prior)
    while len(simulator.going):
        actions = policy.act(simulator.observe())
        for line, conversation in enumerate(simulator.going.tolist()):
            asks = bool(actions.asks[line])
            new = {(asks, n) for n in (actions.attributes if asks else actions.items)[line].tolist() if n >= 0}
            assert new
            assert not new & used[conversation]
            used[conversation] |= new
            in_a_row[conversation] = (in_a_row[conversation] + 1) * asks
        assert max(in_a_row) <= settings.max_questions
        simulator.step(actions)


def test_the_target_does_not_reach_the_policy(generated, policy, settings):
    batch = round_of(generated, settings)
    others = replace(batch.users, target=batch.users.target.roll(1))
    first, second = (
        policy.act(Simulator(batch.recommender, batch.prior, users).observe()) for users in (batch.users, others)
    )
    assert torch.equal(first.attributes, second.attributes)
    assert torch.equal(first.items, second.items)


def test_a_conversation_goes_the_same_way_alone_as_in_a_batch(generated, policy, settings):
    batch = round_of(generated, settings, count=12)
    lines = torch.arange(12)[:, None]
    alone = [turns(policy, Round(batch.recommender, batch.prior[line], select(batch.users, line))) for line in lines]
    assert torch.equal(torch.cat(alone), turns(policy, batch))


def test_training_teaches_a_network_to_list_less_eagerly_and_what_a_conversation_costs(generated):
    torch.manual_seed(0)
    network, held_out = QNetwork(), round_of(generated, YES_NO, count=600, seed=1000)
    network.recommend[-1].bias.data += 1.5
    policy = GraphDQN(YES_NO, network)
    before = turns(policy, held_out).mean()
    for _ in train(network, lambda number: round_of(generated, YES_NO, 48, number), rounds=30):
        pass
    after = turns(policy, held_out).mean()
    expected = -policy.act(Simulator(held_out.recommender, held_out.prior, held_out.users).observe()).values.amax(1)
    assert after < before - 0.1
    assert expected.mean().item() == pytest.approx(after.item(), rel=0.15)
