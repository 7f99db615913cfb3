"""The prior for one catalog: fitted when the bot is built, and put together again when it is loaded."""

from typing import Any

import numpy as np
import polars as pl
import torch
from numpy.typing import NDArray
from torch import Tensor

from convrec.building.folder import BotFolder
from convrec.catalog.catalog import Catalog
from convrec.catalog.interactions import DISLIKE, LIKE, NEUTRAL, Interactions
from convrec.recommender.calibration import People, calibrate, hold_out
from convrec.recommender.prior import Blend, Prior
from convrec.recommender.signals import Signals, factorise

SAME_COUNTS = 0.9
"""A popularity column whose ranks correlate this well with the interactions' was counted from them."""


def fit_prior(
    catalog: Catalog, vectors: Tensor, known: Interactions, validation: Interactions | None, device: torch.device
) -> tuple[Interactions, Blend, Tensor, Tensor]:
    """All the interactions, the blend, the item factors, and the popularity column as the blend expects it."""
    everything = Interactions.merged(known.pairs, validation.pairs) if validation else known
    popularity = usable_popularity(catalog, everything)
    likes = everything.matrix(catalog, everything.users, LIKE)
    blend = Blend.shipped(interactions=likes.nnz >= len(catalog.ids) or not popularity.any())
    if likes.nnz:
        people = split(catalog, everything, validation)
        signals = Signals(catalog.layout, vectors.float(), popularity, people.liked, factorise(people.liked), device)
        blend = calibrate(blend, signals, people)
    return everything, blend, factorise(likes), torch.tensor(popularity)


def load_prior(bot: BotFolder, device: torch.device) -> Prior:
    likes, tensors = bot.interactions.matrix(bot.catalog, bot.interactions.users, LIKE), bot.tensors
    vectors, popularity = tensors.vectors.float(), tensors.popularity.numpy()
    return Prior(Signals(bot.catalog.layout, vectors, popularity, likes, tensors.factors, device), tensors.blend)


def split(catalog: Catalog, everything: Interactions, validation: Interactions | None) -> People:
    """Each person's history, and the likes to predict from it: those in `validation`, or else a slice."""

    def matrix(interactions: Interactions, *opinions: int) -> Any:
        return interactions.matrix(catalog, everything.users, *opinions)

    likes = matrix(everything, LIKE)
    targets = matrix(validation, LIKE) if validation else hold_out(likes, catalog.layout.lot)
    had = matrix(everything, LIKE, NEUTRAL, DISLIKE)
    return People(likes - targets, matrix(everything, DISLIKE), had - targets, targets)


def usable_popularity(catalog: Catalog, interactions: Interactions) -> NDArray[np.float32]:
    """Zeros if the column only counts these interactions: it would give away the held-out ones, and adds nothing."""
    counts = interactions.matrix(catalog, interactions.users, LIKE, NEUTRAL, DISLIKE).sum(0)
    both = pl.DataFrame({"column": catalog.popularity, "counts": counts})
    agreement = both.select(pl.corr("column", "counts", method="spearman").fill_nan(0)).item() or 0
    return np.zeros_like(catalog.popularity) if agreement >= SAME_COUNTS else catalog.popularity
