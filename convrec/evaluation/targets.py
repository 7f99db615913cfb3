"""Reading `--targets`: who comes for what, less the pairs that could never succeed."""

from collections.abc import Collection
from pathlib import Path

import numpy as np
import polars as pl

from convrec.building.folder import BotFolder
from convrec.catalog.interactions import LIKE, STRANGER, read_interactions
from convrec.errors import ConvrecError


def read_targets(path: Path, bot: BotFolder, most: int | None, seed: int) -> tuple[pl.DataFrame, list[str]]:
    """The pairs of user and item in order, or a random sample of them, and notes on how the file was read."""
    interactions, note = read_interactions(path, bot.catalog, anonymous=True)
    pairs, left_out = interactions.pairs, []
    pair, own = pl.struct("user", "item"), bot.interactions.pairs.select("user", "item").to_struct()
    on_offer = bot.catalog.items_at(np.flatnonzero(bot.catalog.available))
    reasons = {
        "are rated as less than liked": pl.col("opinion") != LIKE,
        "are in the bot's own interactions, so it knows not to offer them": pair.is_in(own.implode()),
        "are sold out or unavailable": ~pl.col("item").is_in(on_offer),
    }
    for reason, unfit in reasons.items():
        if dropped := len(pairs) - len(pairs := pairs.filter(~unfit)):
            left_out.append(f"Left out: {dropped:,} that {reason}.")
    if len(pairs) < 2:
        raise ConvrecError(" ".join([f"{path} needs at least two targets that the bot could find.", *left_out]))
    pairs = pairs[np.sort(np.random.default_rng(seed).permutation(len(pairs))[:most])]
    return pairs, [f"{note}.", *left_out, *_on_unknown_users(pairs, bot.interactions.users)]


def _on_unknown_users(pairs: pl.DataFrame, known: Collection[str]) -> list[str]:
    named = {name for name in pairs["user"] if not name.startswith(STRANGER)}
    if not (unknown := named.difference(known)):
        return []
    return [f"{len(unknown):,} of the {len(named):,} users have no history in this bot, and count as strangers."]
