"""LastFM, LastFM* and Yelp*: the multi-round benchmark of the EAR, SCPR and UNICORN papers.

The users' file is left out: its liked attributes were drawn partly from the test split.
"""

import hashlib
from collections.abc import Mapping
from functools import partial

import polars as pl

from convrec.catalog import cells
from convrec.errors import ConvrecError
from convrec_data.public.fetching import DataSet, Files

LASTFM_BY_TAGS = {33: "lastfm", 8438: "lastfm-star"}
"""The two have the same layout, and are easily mixed up."""
STAND_IN_VALIDATION = 0.2
"""Where a copy lacks the train split, valid.csv gets this share of its valid split, and train.csv the rest."""


def convert_lastfm(name: str, files: Files) -> dict[str, pl.DataFrame]:
    def names(file: str) -> dict[int, str]:
        return files.parse(file, lambda entries: {int(key): str(entries[key]["real_name"][0]) for key in entries})

    tags = names("tag_reverse_map.json")
    if (other := LASTFM_BY_TAGS.get(len(tags), name)) != name:
        raise ConvrecError(f"{files.folder} has {len(tags):,} tags, so it is a copy of {other}, not of {name}")
    artists = _items(files, "item_dict.json", tags)
    titles = pl.col("item").replace_strict(names("item_reverse_map.json"), default=None, return_dtype=pl.String)
    return {"items.csv": artists.select(artist_id="item", name=titles, tags="tags"), **_splits(files)}


def convert_yelp(files: Files) -> dict[str, pl.DataFrame]:
    tags = files.parse(
        "second-layer_oringinal_tag_map.json",
        lambda entries: {
            int(number): name.removeprefix("category_").replace("_", " ") for name, number in entries.items()
        },
    )
    places = _items(files, "item_dict-original_tag.json", tags)
    # No names are published. One that held the id would let the text's embedding learn from the ids' order.
    titles = pl.Series([f"Place {_digest(item)[:8]}" for item in places["item"]])
    return {"items.csv": places.select(id="item", name=titles, tags="tags"), **_splits(files)}


def _items(files: Files, name: str, tags: Mapping[int, str]) -> pl.DataFrame:
    """Every attribute goes in one tags column, so that, as in the papers, an item either has it or lacks it."""
    distinct = _told_apart(tags)
    rows = files.parse(
        name,
        lambda items: [(int(key), "|".join(sorted(distinct[n] for n in items[key]["feature_index"]))) for key in items],
    )
    return pl.DataFrame(rows, {"item": pl.Int64, "tags": pl.String}, orient="row")


def _told_apart(tags: Mapping[int, str]) -> dict[int, str]:
    """A build takes "synth pop" and "synthpop" for one tag, and "unknown" for none. In the benchmark each counts."""
    spelt = cells.categories(pl.Series(list(tags.values()), dtype=pl.String))
    repeats = pl.DataFrame({"tag": spelt}).select(pl.int_range(1, pl.len() + 1).over("tag")).to_series()
    return {
        number: name if usual is not None and repeat == 1 else f"{name} ({repeat})"
        for (number, name), usual, repeat in zip(tags.items(), spelt, repeats, strict=True)
    }


def _splits(files: Files) -> dict[str, pl.DataFrame]:
    def pairs(split: str) -> pl.DataFrame:
        rows = files.parse(
            f"review_dict_{split}.json",
            lambda users: [(int(user), int(item)) for user in users for item in users[user]],
        )
        return pl.DataFrame(rows, {"user": pl.Int64, "item": pl.Int64}, orient="row")

    valid = pairs("valid")
    if files.find("review_dict_train.json"):
        train = pairs("train")
    else:
        held = pl.Series([int(_digest(pair)[:8], 16) < STAND_IN_VALIDATION * 16**8 for pair in valid.iter_rows()])
        train, valid = valid.filter(~held), valid.filter(held)
    return {"train.csv": train, "valid.csv": valid, "test.csv": pairs("test")}


def _digest(content: object) -> str:
    return hashlib.sha256(repr(content).encode()).hexdigest()


_SPLIT_BY = 'split by W. Lei et al., "Interactive Path Reasoning on Graph for Conversational Recommendation", KDD 2020'
_LASTFM_LICENCE = f"""\
Last.fm artists, listened to and tagged by Last.fm users; released by GroupLens for HetRec 2011, and
{_SPLIT_BY}.
Licence: the HetRec 2011 terms, which allow no commercial use.
"""
LASTFM = DataSet(
    _LASTFM_LICENCE, partial(convert_lastfm, "lastfm"), copy="data/lastfm of https://github.com/Snnzhao/DAHCR"
)
LASTFM_STAR = DataSet(
    _LASTFM_LICENCE, partial(convert_lastfm, "lastfm-star"), copy="data/lastfm_star of https://github.com/Snnzhao/DAHCR"
)
YELP_STAR = DataSet(
    f"""\
Businesses of the Yelp Dataset, reviewed by Yelp users, and
{_SPLIT_BY}.
Licence: the Yelp Dataset terms, which allow no commercial use.
If your copy lacks the train split, train.csv and valid.csv are four fifths and one
fifth of the published valid split, and a bot has far less to learn from than the papers' methods had.
""",
    convert_yelp,
    copy="data/yelp, as it comes with the code of the SCPR and UNICORN papers",
)
