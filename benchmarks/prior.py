"""How well the prior predicts likes that it has not seen, and how well its probabilities are calibrated.

    python benchmarks/prior.py BOT [--write-shipped]

BOT is a folder built with --interactions. A fifth of the likes are set aside, and the prior is built from the rest.
--write-shipped instead fits the linear weights that serve catalogs with no interactions, and those that fitting
starts from, and writes them into the package.
"""

import argparse
import json
from dataclasses import replace
from pathlib import Path

import polars as pl
import scipy.sparse
import torch

from convrec.building import folder
from convrec.building.priors import fit_prior, load_prior, split, usable_popularity
from convrec.catalog.interactions import DISLIKE, LIKE, NEUTRAL, Interactions
from convrec.recommender.calibration import calibrate
from convrec.recommender.prior import FEATURES, SHIPPED_WEIGHTS, Blend
from convrec.recommender.signals import SIMILARITIES, Signals, factorise

CPU = torch.device("cpu")
STIFFNESS = 2000
"""Strong, because weights that play correlated signals against each other don't carry over to other catalogs."""


def write_shipped(bot: folder.BotFolder) -> None:
    catalog, vectors, people = bot.catalog, bot.tensors.vectors.float(), split(bot.catalog, bot.interactions, None)
    nobody = scipy.sparse.csr_array((0, len(catalog.ids)))
    cases = {
        "with interactions": (usable_popularity(catalog, bot.interactions), people.liked),
        "without": (catalog.popularity, nobody),
    }
    weights = {}
    for name, (popularity, likes) in cases.items():
        signals = Signals(catalog.layout, vectors, popularity, likes, factorise(likes), CPU)
        blend = calibrate(Blend(), signals, people, hidden=False, stiffness=STIFFNESS)
        weights[name] = {
            part: {feature: round(weight, 3) for feature, weight in zip(features, tensor.tolist(), strict=True)}
            for part, features, tensor in (
                ("linear", FEATURES, blend.linear),
                ("likeness", SIMILARITIES, blend.likeness),
            )
        }
    SHIPPED_WEIGHTS.write_text(json.dumps(weights, indent=1) + "\n")


def measure(bot: folder.BotFolder) -> None:
    catalog, users, pairs = bot.catalog, bot.interactions.users, bot.interactions.pairs
    lots = pl.Series(torch.rand(len(pairs), generator=torch.Generator().manual_seed(1)).numpy())
    aside = (lots < 0.2) & (pairs["opinion"] == LIKE)
    known, test = Interactions(pairs.filter(~aside)), Interactions(pairs.filter(aside))
    _, blend, factors, popularity = fit_prior(catalog, bot.tensors.vectors, known, None, CPU)
    tensors = replace(bot.tensors, blend=blend, factors=factors, popularity=popularity)
    prior = load_prior(replace(bot, interactions=known, tensors=tensors), CPU)

    def dense(interactions: Interactions, *opinions: int) -> torch.Tensor:
        return torch.tensor(interactions.matrix(catalog, users, *opinions).toarray())

    liked, had, targets = dense(known, LIKE), dense(known, LIKE, NEUTRAL, DISLIKE), dense(test, LIKE)
    by_popularity = ((liked.sum(0) + 0.5).log() - 15 * had).log_softmax(1)
    print(f"{int(targets.sum()):,} likes set aside\n")
    print("| Prior | Log likelihood | In the top 10 | Predicted |\n|---|---|---|---|")
    for name, scores in (("Popularity", by_popularity), ("Blend", prior.of(liked, dense(known, DISLIKE), had))):
        top, total = scores.topk(10), targets.sum()
        hits, predicted = targets.gather(1, top.indices).sum(), top.values.exp().sum(1) @ targets.sum(1)
        print(f"| {name} | {(scores * targets).sum() / total:.2f} | {hits / total:.1%} | {predicted / total:.1%} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bot", type=Path)
    parser.add_argument("--write-shipped", action="store_true")
    options = parser.parse_args()
    (write_shipped if options.write_shipped else measure)(folder.read(options.bot))
