"""Reading who liked what: ratings, purchases or clicks."""

from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import scipy.sparse
from numpy.typing import NDArray

from convrec.catalog import cells, numbers
from convrec.catalog.catalog import Catalog
from convrec.catalog.sources import read_table
from convrec.catalog.table import Table
from convrec.errors import ConvrecError
from convrec.language import load
from convrec.language.words import header_key, header_words
from convrec.recommender.prior import History

LIKE, NEUTRAL, DISLIKE = 1, 0, -1
LIKED_ABOVE, DISLIKED_BELOW = 0.6, 0.45
"""Shares of the rating scale: of five stars, 3.5 is a like, 3 is neither and 2.5 is a dislike."""
FEWEST_MATCHED = 0.05
STRANGER = "convrec:stranger"
"""How the name of a user who was left blank begins."""
SCHEMA = pl.Schema({"user": pl.String(), "item": pl.String(), "opinion": pl.Int8(), "recent": pl.Boolean()})


@dataclass(frozen=True)
class Interactions:
    pairs: pl.DataFrame
    """One row for each pair, sorted, so that the file's order carries no signal. The validation file's are recent."""
    items: NDArray[np.int32] | None = None
    """Each pair's item's position in the catalog, if that is at hand."""

    @classmethod
    def merged(cls, *frames: pl.DataFrame) -> Interactions:
        """Of several opinions on one pair, the last holds."""
        pairs = pl.concat([pl.DataFrame(schema=SCHEMA), *frames])
        return cls(pairs.unique(["user", "item"], keep="last").sort("user", "item"))

    @cached_property
    def users(self) -> list[str]:
        return self.pairs["user"].gather(self._starts[:-1]).to_list()

    @cached_property
    def _starts(self) -> NDArray[np.int64]:
        """Where each user's pairs begin, and where the last one's end."""
        users = self.pairs["user"]
        return np.append(np.flatnonzero(users.ne_missing(users.shift()).to_numpy()), len(users))

    def place(self, user: str | None) -> int:
        """Among `users`, or -1 for someone new."""
        place = bisect_left(self.users, user or "")
        return place if self.users[place : place + 1] == [user] else -1

    def of(self, user: str | None) -> dict[str, int]:
        """The user's opinion of each item. Someone new has none."""
        return dict(zip(self._column(user, "item"), self._column(user, "opinion"), strict=True))

    def followed_by(self, later: Interactions) -> Interactions:
        return self.merged(self.pairs.with_columns(recent=False), later.pairs.with_columns(recent=True))

    def recent_of(self, user: str | None) -> list[str]:
        """The items that the user liked recently."""
        pairs = zip(self.of(user).items(), self._column(user, "recent"), strict=True)
        return [item for (item, opinion), is_recent in pairs if is_recent and opinion == LIKE]

    def _column(self, user: str | None, name: str) -> list[Any]:
        place = self.place(user)
        return self.pairs[name][slice(*self._starts[place : place + 2].tolist())].to_list() if place >= 0 else []

    def history(self, catalog: Catalog, users: list[str]) -> History:
        """Sparse matrices with a line for each of these users."""
        places = np.arange(len(users)) if users is self.users else np.array([self.place(user) for user in users], int)
        sizes = np.append(np.diff(self._starts), 0)[places]
        starts = np.append(0, sizes.cumsum())
        lines: Any = slice(None)
        if users is not self.users:
            lines = np.arange(starts[-1]) + np.repeat(self._starts[places] - starts[:-1], sizes)
        pairs = self.pairs[lines]
        items = catalog.positions_of(pairs["item"]) if self.items is None else self.items[lines]

        def matrix(chosen: Any) -> Any:
            before = np.append(np.int32(0), chosen.cumsum(dtype=np.int32))[starts]
            parts = (np.ones(before[-1], np.float32), items[chosen], before)
            (ones := scipy.sparse.csr_array(parts, shape=(len(users), len(catalog.ids)))).sort_indices()
            return ones

        opinion, recent = pairs["opinion"].to_numpy(), pairs["recent"].to_numpy()
        return History(*map(matrix, (opinion == LIKE, (opinion == LIKE) & recent, opinion == DISLIKE, opinion <= LIKE)))


def read_interactions(
    path: Path, catalog: Catalog, skus: Mapping[str, str] | None = None, anonymous: bool = False
) -> tuple[Interactions, str]:
    """The interactions with the catalog's items, and a note on how many rows matched.

    With `anonymous`, a row may lack a user, and is then a stranger's.
    """
    if not catalog.having("id"):
        raise ConvrecError(f"the catalog has no id column for {path} to refer to; pass --column NAME=id")
    table, language = _with_header(read_table(path), catalog), load("columns")["interactions"]
    user, rating = _column(table, language["user"], unless=language["rating"]), _column(table, language["rating"])
    if user is None and not anonymous:
        raise ConvrecError(f"{path} has no column that names the users; call one 'user'")
    if known_by_sku := {sku: item for sku, item in (skus or {}).items() if sku not in catalog.position}:
        table = table.with_columns(c.replace(known_by_sku) for c in table.cells if "sku" in header_words(c.name))
    item = _item_column(table, catalog, [name for name in table.cells.columns if name not in (user, rating)])
    users, items = table.text(*filter(None, [user])), table.cells[item]
    if len(blank := (users == "").arg_true()) and not anonymous:
        raise table.error(blank[0], f"the row has no {user!r}")
    if len(blank):
        users = users.clone().scatter(blank, [f"{STRANGER} {row}" for row in blank])
    # A table that has been through floating point writes the id 12 as 12.0.
    items = items.zip_with(items.is_in(catalog.ids), items.str.strip_suffix(".0"))

    opinions, scale = _opinions(table, rating) if rating else (pl.repeat(LIKE, len(items), eager=True), "")
    pairs = pl.DataFrame({"user": users, "item": items, "opinion": opinions, "recent": False}).cast(SCHEMA)
    if (time := _column(table, language["time"])) and time not in (user, item, rating):
        moments = table.cells[time].cast(pl.Float64, strict=False)
        pairs = pairs.sort(table.cells[time] if moments.has_nulls() else moments, maintain_order=True)
    matched = pairs.filter(pl.col("item").is_in(catalog.ids))
    note = f"{path}: {len(matched):,} of {len(pairs):,} rows match an item of the catalog by {item!r}"
    if len(matched) < FEWEST_MATCHED * len(pairs):
        raise ConvrecError(f"{note}; it should hold the catalog's ids, such as {catalog.ids[0]!r}")
    interactions = Interactions.merged(matched)
    if repeats := len(matched) - len(interactions.pairs):
        note += f"; {repeats:,} repeat a pair, which counts once"
    if scale:
        likes, dislikes = ((interactions.pairs["opinion"] == opinion).sum() for opinion in (LIKE, DISLIKE))
        note += f"; {rating!r}, read as {scale}, gives {likes:,} likes and {dislikes:,} dislikes"
    return interactions, note


def _with_header(table: Table, catalog: Catalog) -> Table:
    """In a bare list of ids, the first is no heading."""
    first, *others = table.cells.columns
    if others or first not in catalog.position:
        return table
    return replace(table, cells=pl.DataFrame({"item": [first, *table.cells[first]]}), places=[1, *table.places])


def _column(table: Table, names: list[str], unless: list[str] | None = None) -> str | None:
    """The column with the earliest of these words in its name. Of two, an id comes before a name or a country."""
    ranked = []
    for column in table.cells.columns:
        own = header_words(column)
        parts = {*own, *(word.removesuffix("id").removesuffix("name") for word in own)}
        if parts & set(names) and not parts & set(unless or ()):
            qualified = len(own) > 1 and own[-1] not in ("id", "email", "number", "no")
            ranked.append((qualified, min(map(names.index, parts & set(names))), column))
    return min(ranked)[2] if ranked else None


def _item_column(table: Table, catalog: Catalog, candidates: list[str]) -> str:
    """Of the columns named for items, or as the catalog's id column is, the one with most of the catalog's ids."""
    own = header_key(catalog.having("id")[0].name)
    nouns = [noun for kind in load("columns")["nouns"] for noun in kind]
    endings = (
        *([own] if own != "id" else []),
        *(noun + end for noun in nouns for end in ("id", "", "code")),
        "sku",
        "asin",
        "isbn",
        "handle",
    )
    named = [name for name in candidates if header_key(name).endswith(endings)]
    ids = [
        name
        for name in candidates
        if header_words(name)[-1:] == ("id",)
        and header_words(name)[0] not in load("columns")["interactions"]["not_item"]
    ]
    if fitting := named or ids or (candidates if len(candidates) == 1 else []):
        return max(fitting, key=lambda name: table.cells[name].is_in(catalog.ids).sum())
    raise ConvrecError(f"{table.name} has no column that names the items; call one 'item'")


def _opinions(table: Table, column: str) -> tuple[pl.Series, str]:
    """And the scale that the ratings were taken to be on."""
    written = cells.filled(table.cells[column])
    ratings = numbers.read(written).values.fill_null(cells.yes_or_no(written).cast(pl.Float64))
    if len(unread := (written.is_not_null() & ratings.is_null()).arg_true()):
        raise table.error(unread[0], f"{written[unread[0]]!r} in {column!r} is not a number")
    given = ratings.drop_nulls().to_numpy()
    low, high = given.min(initial=1), given.max(initial=1)
    share = ((ratings - low) / (high - low)).fill_nan(1).fill_null(1)
    return (share > LIKED_ABOVE).cast(pl.Int8) - (share < DISLIKED_BELOW).cast(pl.Int8), f"{low:g} to {high:g}"
