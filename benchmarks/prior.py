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
import torch

from convrec.building import folder
from convrec.building.priors import fit_prior, load_prior, usable_popularity
from convrec.catalog.interactions import LIKE, Interactions
from convrec.recommender.calibration import calibrate
from convrec.recommender.prior import SHIPPED_WEIGHTS, Blend, Items
from convrec.recommender.signals import SIMILARITIES
from convrec.recommender.vectors import vectors_of

CPU = torch.device("cpu")
STIFFNESS = 2000
"""Strong, because weights that play correlated signals against each other don't carry over to other catalogs."""
CONTENT = [f"{side} {name}" for side in ("liked", "disliked") for name in ("attributes", "text")]
COLLABORATIVE = [f"{side} {name}" for side in ("liked", "disliked") for name in SIMILARITIES]


def write_shipped(bot: folder.BotFolder) -> None:
    catalog, everyone = bot.catalog, bot.interactions.history(bot.catalog, bot.interactions.users)
    cases = {
        "with interactions": (usable_popularity(catalog, everyone), ["likes", "never liked", *COLLABORATIVE]),
        "without": (catalog.popularity, CONTENT),
    }
    weights = {}
    for name, (popularity, features) in cases.items():
        items = Items(catalog.layout, vectors_of(bot.tensors.vectors, CPU), popularity)
        blend = calibrate(Blend(), items, everyone, CPU, ["popularity column", "attribute count", *features], STIFFNESS)
        parts = {
            "linear": blend.linear_weights(),
            "likeness": dict(zip(SIMILARITIES, blend.likeness.tolist(), strict=True)),
        }
        weights[name] = {part: {key: round(value, 3) for key, value in own.items()} for part, own in parts.items()}
    SHIPPED_WEIGHTS.write_text(json.dumps(weights, indent=1) + "\n")


def measure(bot: folder.BotFolder) -> None:
    catalog, users, pairs = bot.catalog, bot.interactions.users, bot.interactions.pairs
    lots = pl.Series(torch.rand(len(pairs), generator=torch.Generator().manual_seed(1)).numpy())
    aside = (lots < 0.2) & (pairs["opinion"] == LIKE)
    known, test = Interactions(pairs.filter(~aside)), Interactions(pairs.filter(aside))
    blend, factors, popularity = fit_prior(catalog, bot.tensors.vectors, known, CPU)
    tensors = replace(bot.tensors, blend=blend, factors=factors, popularity=popularity)
    prior = load_prior(replace(bot, interactions=known, tensors=tensors), CPU)

    history, later = (part.history(catalog, users).dense(slice(None), CPU) for part in (known, test))
    targets, by_popularity = later.liked, ((history.liked.sum(0) + 0.5).log() - 15 * history.had).log_softmax(1)
    print(f"{int(targets.sum()):,} likes set aside\n")
    print("| Prior | Log likelihood | In the top 10 | Predicted |\n|---|---|---|---|")
    for name, scores in (("Popularity", by_popularity), ("Blend", prior.of(history))):
        top, total = scores.topk(10), targets.sum()
        hits, predicted = targets.gather(1, top.indices).sum(), top.values.exp().sum(1) @ targets.sum(1)
        print(f"| {name} | {(scores * targets).sum() / total:.2f} | {hits / total:.1%} | {predicted / total:.1%} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bot", type=Path)
    parser.add_argument("--write-shipped", action="store_true")
    options = parser.parse_args()
    (write_shipped if options.write_shipped else measure)(folder.read(options.bot))
