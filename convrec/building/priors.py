"""The prior for one catalog: fitted when the bot is built, and put together again when it is loaded."""

import numpy as np
import polars as pl
import torch
from numpy.typing import NDArray
from torch import Tensor

from convrec.building.folder import BotFolder
from convrec.catalog.catalog import Catalog
from convrec.catalog.interactions import Interactions
from convrec.recommender.calibration import calibrate
from convrec.recommender.prior import Blend, History, Items, Prior
from convrec.recommender.signals import factorise
from convrec.recommender.vectors import vectors_of

SAME_COUNTS = 0.9
"""A popularity column whose ranks correlate this well with the interactions' was counted from them."""


def fit_prior(
    catalog: Catalog, vectors: Tensor, interactions: Interactions, device: torch.device
) -> tuple[Blend, Tensor, Tensor]:
    """The blend, the item factors, and the popularity column as the blend expects it."""
    everyone = interactions.history(catalog, interactions.users)
    popularity = usable_popularity(catalog, everyone)
    blend = Blend.shipped(interactions=everyone.liked.nnz >= len(catalog.ids) or not popularity.any())
    blend = calibrate(blend, Items(catalog.layout, vectors_of(vectors, device), popularity), everyone, device)
    return blend, factorise(everyone.liked), torch.tensor(popularity)


def load_prior(bot: BotFolder, device: torch.device) -> Prior:
    everyone = bot.interactions.history(bot.catalog, bot.interactions.users)
    items = Items(bot.catalog.layout, vectors_of(bot.tensors.vectors, device), bot.tensors.popularity.numpy())
    prior = Prior(items, everyone, bot.tensors.blend, device, bot.tensors.factors)
    if bot.learnt:
        prior.take_in(bot.learnt.searches(bot.catalog), bot.learnt.weights)
    return prior


def usable_popularity(catalog: Catalog, everyone: History) -> NDArray[np.float32]:
    """Zeros if the column only counts these interactions: it would give away the held-out ones, and adds nothing."""
    both = pl.DataFrame({"column": catalog.popularity, "counts": everyone.had.sum(0)})
    agreement = both.select(pl.corr("column", "counts", method="spearman").fill_nan(0)).item() or 0
    return np.zeros_like(catalog.popularity) if agreement >= SAME_COUNTS else catalog.popularity
