"""Simulated users do what their habits say."""

from dataclasses import replace

import pytest
import torch

from convrec.errors import ConvrecError
from convrec.protocols import Actions
from convrec.settings import Settings
from convrec.simulation.habits import KINDS, Habits
from convrec.simulation.simulator import play
from convrec.state import Outcome
from convrec_policies.abs_greedy import AbsGreedy
from convrec_policies.planner import Planner

COUNT = 2000
COMMON_TAGS = [0, 1, 2, 3]


def responses(batch, attributes=(-1,), items=None):
    items = torch.full((COUNT, 1), -1) if items is None else items
    return batch.crowd.respond(batch.users, Actions(torch.tensor(attributes).expand(COUNT, -1), items), 1, 0)


def truth(batch, attributes):
    return batch.crowd.recommender.graph.has(batch.users.target[:, None], torch.tensor([attributes]))


@pytest.fixture
def people(round_of):
    return lambda **habits: round_of(Settings(), Habits(**habits), COUNT)


def test_the_ideal_user_opens_with_a_value_of_the_target_and_answers_truly(people):
    batch = people()
    assert batch.crowd.recommender.graph.has(batch.users.target, batch.users.opening).all()
    assert torch.equal(responses(batch, [0]).picked, truth(batch, [0]))


def test_a_share_of_answers_is_wrong_either_way(people):
    batch = people(wrong=0.2)
    true, said = truth(batch, [0])[:, 0], responses(batch, [0]).picked[:, 0]
    assert [(~said[true]).float().mean(), said[~true].float().mean()] == pytest.approx([0.2, 0.2], abs=0.05)


def test_obscure_values_get_more_dont_knows_than_common_ones(people, generated):
    batch, sizes = people(unsure=1), generated.layout.edges.sum(0)
    common, obscure = (
        (responses(batch, [int(n)]).outcome == Outcome.SKIPPED).float().mean() for n in (sizes.argmax(), sizes.argmin())
    )
    assert 0.05 < common < 0.2 < 0.5 < obscure


def test_one_value_is_picked_from_a_choice_or_all_that_suit(people):
    one, every = (responses(people(picks=picks), COMMON_TAGS).picked for picks in ("one", "all"))
    assert torch.equal(every, truth(people(), COMMON_TAGS)) and every.sum(1).max() > 1
    assert torch.equal(one.sum(1), every.any(1).long()) and not (one & ~every).any()


@pytest.mark.parametrize("alike", ["values", "text"])
def test_any_of_several_items_will_do_and_the_first_on_the_list_counts(people, alike):
    batch = people(accepts=3, alike=alike)
    acceptable = batch.users.acceptable
    assert (acceptable.sort(1).values.diff() > 0).all()
    assert (responses(batch, items=torch.cat([acceptable[:, :1] * 0 - 1, acceptable.flip(1)], 1)).rank == 2).all()


def test_people_who_tire_leave_within_their_patience_and_count_as_failures(people):
    results = play(AbsGreedy(Settings()), people(patience=8))
    left_after = results.played[~results.success]
    assert (left_after.min(), left_after.max()) == (3, 6)  # a refused list costs 2, of 4 to 12
    assert (results.turns[~results.success] == 15).all()


def test_allowing_for_wrong_answers_saves_conversations(round_of):
    trusting = Settings(slate=3, preview=0, questions="yes-no", declines="hard", max_questions=15)
    trusted, doubted = (
        play(Planner(settings), round_of(settings, Habits(wrong=0.15), 1000)).success.float().mean()
        for settings in (trusting, replace(trusting, answer_error=0.15))
    )
    assert doubted > trusted + 0.05


def test_a_no_that_is_ignored_costs_turns(round_of):
    using = Settings(slate=3, preview=0, questions="yes-no", declines="hard", max_questions=15)
    used, ignored = (play(Planner(s), round_of(s)).turns.sum() for s in (using, replace(using, declines="ignored")))
    assert ignored > 1.1 * used


def test_the_realistic_user_is_the_one_that_the_docs_describe():
    assert KINDS["realistic"] == Habits(wrong=0, unsure=0.5, patience=12, picks="one", accepts=5, alike="values")


@pytest.mark.parametrize(
    ("change", "message"),
    [({"wrong": "2"}, "from 0 to 1"), ({"pateince": "3"}, "patience"), ({"accepts": "x"}, "whole")],
)
def test_a_bad_habit_is_named(change, message):
    with pytest.raises(ConvrecError, match=message):
        Habits().updated(change)
