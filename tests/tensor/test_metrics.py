import math

import pytest
import scipy.stats
import torch

from convrec.simulation.metrics import Results, mean, share

RESULTS = Results(played=torch.tensor([1, 3, 14, 2]), rank=torch.tensor([1, 4, 0, 0]), max_turns=15)


def test_a_failure_counts_all_the_turns_even_if_the_user_left_early():
    summary = RESULTS.summary()
    assert (summary["SR"].mean, summary["AT"].mean) == (0.5, (1 + 3 + 15 + 15) / 4)
    assert [estimate.mean for estimate in RESULTS.success_by_turn()] == [0.25, 0.25] + [0.5] * 13


def test_hdcg_follows_the_papers_formula():
    third_turn_fourth_place = 1 / math.log2(5) + (1 / math.log2(4) - 1 / math.log2(5)) / math.log2(5)
    assert RESULTS.hdcg.tolist() == pytest.approx([1, third_turn_fourth_place, 0, 0])


@pytest.mark.parametrize("successes", [0, 17, 40])
def test_a_share_has_wilsons_interval(successes):
    expected = scipy.stats.binomtest(successes, 40).proportion_ci(method="wilson")
    assert share(torch.arange(40) < successes)[1:] == pytest.approx(tuple(expected), abs=1e-9)


def test_a_paired_difference_has_the_interval_of_a_paired_t_test():
    other = Results(torch.tensor([2, 3, 9, 14]), torch.tensor([1, 1, 1, 0]), 15)
    expected = scipy.stats.ttest_rel(RESULTS.turns, other.turns).confidence_interval()
    assert RESULTS.less(other)["AT"][1:] == pytest.approx(tuple(expected))
    assert mean(torch.ones(5)) == (1, 1, 1)
