"""Embedding the items' descriptions, and only those that an earlier build hasn't."""

import hashlib
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize, pad

from convrec.building.folder import Tensors
from convrec.building.progress import Progress
from convrec.catalog.catalog import Catalog
from convrec.understanding.encoder import Encoder, same_encoder

BATCH = 2048
STEP = "Reading the items' text"
MOST_READ_CLOSELY = 200_000
"""In a larger catalog without a text column, a title and a few values are not worth half an hour a million."""
SAMPLED, RIDGE = 4096, 0.1


def embed(catalog: Catalog, encoder: Encoder, old: Tensors | None, progress: Progress) -> tuple[Tensor, Tensor]:
    """Each item's vector, and the digest of its text."""
    texts, is_rough = catalog.descriptions(), len(catalog.ids) > MOST_READ_CLOSELY and not catalog.having("text")
    digests = np.array([int(hashlib.sha256(text.encode()).hexdigest()[:15], 16) for text in texts])
    digests = ~digests if is_rough else digests  # keeps the two kinds of vector apart
    _, first, inverse = np.unique(digests, return_index=True, return_inverse=True)
    vectors = torch.zeros(len(texts), len(encoder.probe), dtype=torch.float16)
    missing = np.zeros(len(texts), bool)
    missing[first] = True
    if old and isinstance(old.vectors, Tensor) and same_encoder(old.probe, encoder.probe):
        _, here, there = np.intersect1d(digests, old.digests.numpy(), return_indices=True)
        vectors[here], missing[here] = old.vectors[there], False

    # Texts of like length go together, so that the encoder's batches are full.
    places = sorted(np.flatnonzero(missing).tolist(), key=lambda place: len(texts[place]))
    read = rough_reader(encoder, [texts[n] for n in first[:SAMPLED]]) if is_rough and places else encoder.embed
    for start in range(0, len(places), BATCH):
        progress(STEP, start, len(places))
        batch = places[start : start + BATCH]
        vectors[batch] = read([texts[place] for place in batch]).half().cpu()
        progress(STEP, start + len(batch), len(places))
    repeats = np.flatnonzero(first[inverse] != np.arange(len(texts)))
    vectors[torch.tensor(repeats)] = vectors[torch.tensor(first[inverse[repeats]])]
    return vectors, torch.tensor(digests)


def rough_reader(encoder: Encoder, sample: list[str]) -> Callable[[list[str]], Tensor]:
    """Sums each text's tokens, and corrects that by a linear map fitted to reading the sample closely."""

    def inputs(texts: list[str]) -> Tensor:
        return pad(encoder.embed_roughly(texts), (0, 1), value=1)

    rough = inputs(sample)
    ridge = RIDGE * torch.eye(rough.shape[1], device=rough.device)
    correction = torch.linalg.solve(rough.T @ rough + ridge, rough.T @ encoder.embed(sample))
    return lambda texts: normalize(inputs(texts) @ correction)
