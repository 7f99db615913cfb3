"""Embedding the items' descriptions, and only those that an earlier build hasn't."""

import hashlib

import numpy as np
import torch
from torch import Tensor

from convrec.building.folder import Tensors
from convrec.building.progress import Progress
from convrec.understanding.encoder import Encoder, same_encoder

BATCH = 32
STEP = "Reading the items' text"


def embed(texts: list[str], encoder: Encoder, old: Tensors | None, progress: Progress) -> tuple[Tensor, Tensor]:
    """Each text's vector, and its digest."""
    digests = np.array([int(hashlib.sha256(text.encode()).hexdigest()[:15], 16) for text in texts])
    distinct, first, inverse = np.unique(digests, return_index=True, return_inverse=True)
    vectors = torch.zeros(len(distinct), len(encoder.probe), dtype=torch.float16)
    missing = np.ones(len(distinct), bool)
    if old and same_encoder(old.probe, encoder.probe):
        _, here, there = np.intersect1d(distinct, old.digests.numpy(), return_indices=True)
        vectors[here], missing[here] = old.vectors[there], False

    # Texts of like length go together, so that little of a batch is padding.
    places = sorted(np.flatnonzero(missing).tolist(), key=lambda place: len(texts[first[place]]))
    for start in range(0, len(places), BATCH):
        progress(STEP, start, len(places))
        batch = places[start : start + BATCH]
        vectors[batch] = encoder.embed([texts[first[place]] for place in batch]).half().cpu()
        progress(STEP, start + len(batch), len(places))
    return vectors[inverse], torch.tensor(digests)
