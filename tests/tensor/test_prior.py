import numpy as np
import pytest
import scipy.sparse
import torch

from convrec.recommender.calibration import People, calibrate, hold_out
from convrec.recommender.prior import Blend, Prior
from convrec.recommender.signals import Signals, factorise


@pytest.fixture(scope="module")
def fitted(generated):
    """A prior fitted on 20 likes of each of 300 people, their profiles, and 20 more likes of each that it never saw."""
    truth = generated.priors(300, keenness=12, seed=0).exp()
    draws = torch.multinomial(truth, 40, generator=torch.Generator().manual_seed(0))
    draws = draws[:, torch.randperm(40, generator=torch.Generator().manual_seed(0))]
    known, unseen = (torch.zeros_like(truth).scatter_(1, half, 1) for half in draws.chunk(2, 1))
    likes = scipy.sparse.csr_array(known.numpy())
    targets = hold_out(likes, generated.layout.lot)

    def signals(matrix):
        popularity = np.zeros(matrix.shape[1], np.float32)
        return Signals(generated.layout, generated.vectors, popularity, matrix, factorise(matrix), torch.device("cpu"))

    people = People(likes - targets, likes * 0, likes - targets, targets)
    return Prior(signals(likes), calibrate(Blend(), signals(likes - targets), people)), known, unseen


def test_the_fitted_prior_predicts_unseen_likes_better_than_popularity(fitted):
    prior, known, unseen = fitted
    popularity = ((known.sum(0) + 1).log() - 15 * known).log_softmax(1)
    assert (prior.of(known, 0 * known, known) * unseen).sum() / unseen.sum() > (
        popularity * unseen
    ).sum() / unseen.sum() + 0.1


def test_its_probabilities_are_calibrated(fitted):
    prior, known, unseen = fitted
    top = prior.of(known, 0 * known, known).exp().topk(30)
    assert float(top.values.sum(1).mean()) == pytest.approx(
        float(unseen.gather(1, top.indices).sum() / unseen.sum()), rel=0.15
    )


def test_someone_new_gets_a_proper_distribution(fitted):
    prior, known, _ = fitted
    nothing = 0 * known[:1]
    assert prior.of(nothing, nothing, nothing).exp().sum().item() == pytest.approx(1, abs=1e-4)


def test_a_liked_item_lifts_its_neighbours(fitted, generated):
    prior, _, _ = fitted
    lifted = prior.likeness(torch.eye(600)[:20]).topk(6).indices
    assert (generated.vectors[lifted] @ generated.vectors[:20, :, None]).mean() > 0.5
