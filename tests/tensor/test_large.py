"""The short cuts that large catalogs take give the answers of the long way round."""

import numpy as np
import pytest
import scipy.sparse
import torch
from torch.nn.functional import normalize

from convrec.recommender.links import LONGEST_PIECE, Links, Postings
from convrec.recommender.signals import SHRINKAGE, factorise
from convrec.recommender.tensors import MANY, at, best
from convrec.recommender.vectors import Centred, vectors_of

CPU, ITEMS = torch.device("cpu"), MANY + 7001


def noise(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape)))


@pytest.mark.parametrize("count", [1, 10, 400])
def test_the_best_of_many_are_those_of_a_sort(count):
    scores = noise(3, ITEMS)
    scores[0, -1], scores[1, 5:] = 9, -99
    top = scores.topk(count)
    assert torch.equal(best(scores, count, -99), top.indices.masked_fill(top.values <= -99, -1))


@pytest.mark.parametrize("queries", [1, 8])
@pytest.mark.parametrize("kept", [1, 0.8, 0.1, 0.0005, 0])
def test_a_search_finds_the_best_that_the_filter_allows(queries, kept):
    stored, asked = normalize(2 + noise(ITEMS, 24)).half(), normalize(2 + noise(queries, 24))
    allowed = torch.rand(ITEMS, generator=torch.Generator().manual_seed(0)) < kept
    exact, found = asked @ stored.float().T, vectors_of(stored, CPU).search(asked, allowed)
    expected = best(exact.masked_fill(~allowed, -9), 10, -9)
    assert torch.equal(found.best[:, :10] < 0, expected < 0) and allowed[found.best[found.best >= 0]].all()
    torch.testing.assert_close(at(exact, found.best[:, :10]), at(exact, expected), atol=2e-3, rtol=0)
    torch.testing.assert_close(found.products, exact if found.items is None else exact[:, allowed], atol=4e-3, rtol=0)


@pytest.mark.parametrize(("queries", "width", "rounding"), [(3, 24, 0), (3, 32, 0.004), (40, 32, 0)])
def test_products_agree_with_and_without_the_processors_instructions_for_bytes(monkeypatch, queries, width, rounding):
    stored, queries = noise(ITEMS, width) * (torch.arange(ITEMS) > 0)[:, None], noise(queries, width)
    vectors, products = vectors_of(stored, CPU, centred=False), []
    for has_them in (True, False):
        monkeypatch.setattr(torch.cpu, "_is_vnni_supported", lambda has_them=has_them: has_them)
        with torch.device("meta"):  # so that a tensor made on the default device fails
            products.append(vectors.products(queries))
    torch.testing.assert_close(*products, atol=0, rtol=rounding)
    assert not vectors[torch.tensor([0])].any()


@pytest.mark.parametrize("items", [500, ITEMS])
def test_centred_vectors_and_moments_are_those_of_the_whole_matrix(items):
    stored, query = (1 + noise(items, 24)).half().float(), noise(1, 24)
    vectors, centred = vectors_of(stored, CPU), normalize(stored - stored.mean(0))
    torch.testing.assert_close(Centred(vectors).products(query), query @ centred.T, atol=4e-2, rtol=0)
    products = stored @ query[0]
    torch.testing.assert_close(vectors.moments(query[0]), (products.mean(), products.std()), atol=0, rtol=0.02)


@pytest.mark.parametrize("active", [0, 3, 30_000])
def test_following_a_few_links_gives_the_whole_product(active):
    matrix = scipy.sparse.random_array((ITEMS, 900), density=0.002, format="csr", rng=0, dtype=np.float32).sign()
    links, weights = Links(matrix, CPU), noise(1, ITEMS) * (torch.arange(ITEMS) < active)
    torch.testing.assert_close(there := links.forth(weights), torch.tensor(weights.numpy() @ matrix))
    torch.testing.assert_close(links.back(there), torch.tensor(there.numpy() @ matrix.T), atol=1e-4, rtol=1e-4)


def test_long_lines_summed_in_pieces_as_on_a_gpu_give_the_same_product(monkeypatch):
    matrix, batch = noise(50, 300) * (noise(50, 300) > 0.5), noise(3, 300)
    matrix[[0, 7, 8, 49]] = 0
    monkeypatch.setitem(LONGEST_PIECE, "cpu", 7)
    product = Postings(matrix.numpy(), CPU, weighted=True).product(batch)
    torch.testing.assert_close(product, batch @ matrix.T, atol=1e-4, rtol=0)


def test_rounding_leaves_no_error_in_an_items_own_direction():
    stored = normalize(noise(ITEMS, 96))
    own = (vectors_of(stored, CPU, centred=False)[torch.arange(ITEMS)] * stored).sum(1)
    assert (own - 1).abs().max() < 1e-5


@pytest.mark.parametrize("shape", [(40, 70), (70, 40), (1, 5)])
def test_the_factors_span_what_a_full_decomposition_does(shape):
    likes = scipy.sparse.csr_array((noise(*shape) > 0).float().numpy())
    _, values, vectors = torch.linalg.svd(torch.tensor(likes.toarray() * (likes.sum(0) + SHRINKAGE) ** -0.25), False)
    shrunk, factors = values**2 / (values**2 + values[len(values) // 10] ** 2), factorise(likes)
    torch.testing.assert_close(factors @ factors.T, vectors.T * shrunk @ vectors, atol=1e-3, rtol=0)
