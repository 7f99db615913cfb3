"""What each item may be called, as a sorted table of hashes. A dictionary of a million titles takes gigabytes."""

import re
from array import array
from collections.abc import Mapping
from functools import cache
from hashlib import blake2b
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from convrec.catalog.arrays import Arrays, packed_words, unpacked_words
from convrec.catalog.catalog import Catalog
from convrec.language import load
from convrec.language.words import Words, words
from convrec.understanding.grammar import filler_for

WHOLE, PART, OPENING = range(3)
LONGEST_OPENING = 3
MOST_BEARERS = 1000
_BRACKETS = re.compile(r"[()]")


class Titled(NamedTuple):
    items: list[int]
    """Those that bear the name whole first, and then the better known."""
    whole: int
    """How many of those bear it whole."""
    is_opening: bool
    """Whether it is only ever a title's first words."""


def index_titles(catalog: Catalog) -> Arrays:
    filler, digests, kept, sizes = filler_for(catalog.noun), bytearray(), array("b"), array("i")
    vocabulary, longest = set[str](), 0
    for title in catalog.titles:
        forms = title_forms(title, filler)
        digests += b"".join(map(_digest, forms))
        kept.extend(forms.values())
        sizes.append(len(forms))
        vocabulary.update(*forms)
        longest = max(longest, 0, *map(len, forms))
    keys, items = np.frombuffer(digests, "<i8"), np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
    standing = np.lexsort((catalog.layout.lot, -catalog.popularity)).argsort()
    order = np.lexsort((np.array(kept, np.int64) * len(sizes) + standing[items], keys))
    return {
        "keys": keys[order],
        "items": items[order],
        "kept": np.array(kept)[order],
        "words": packed_words(sorted(vocabulary)),
        "longest": np.array([longest]),
    }


class TitleIndex:
    def __init__(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        self._keys, self._items, self._kept = arrays["keys"], arrays["items"], arrays["kept"]
        self.words, self.longest = set(unpacked_words(arrays["words"])), int(arrays["longest"][0])

    def find(self, key: Words) -> Titled:
        digest = int.from_bytes(_digest(key), "little", signed=True)
        start = self._keys.searchsorted(digest)
        if start == len(self._keys) or self._keys[start] != digest:
            return Titled([], 0, False)
        span = slice(start, min(start + MOST_BEARERS, self._keys.searchsorted(digest, "right")))
        kept = self._kept[span].tolist()
        return Titled(self._items[span].tolist(), kept.count(WHOLE), kept[0] == OPENING)


def title_forms(title: str, filler: frozenset[str]) -> dict[Words, int]:
    """The ways to name an item, each with how much of the title it keeps: WHOLE, PART or OPENING."""
    articles, sequel_words, roman, cuts = _language()
    main, *others = (part.removeprefix("a.k.a.") for part in _BRACKETS.split(title))
    name, comma, article = main.strip().rpartition(", ")
    main = f"{article} {name}" if comma and article.lower() in articles else main
    whole = {text: words(text) for text in {title, main}}
    # A year in brackets, or "Part 2", tells items apart but names none.
    keys = (whole.get(part) or words(part) for part in (*cuts.split(main), *others))
    named = [key for key in keys if not filler.issuperset(key) and key[0] not in sequel_words]
    forms = {*whole.values(), *(key for key in named if not (len(key) == 1 and key[0].isdigit()))}
    forms |= {key[1:] for key in forms if key and key[0] in articles}
    openings = {key[:length] for key in forms for length in range(1, min(len(key), LONGEST_OPENING) + 1)}
    for key in list(forms):
        if not (roman.keys().isdisjoint(key) and sequel_words.isdisjoint(key)):
            numbered = (*key[:1], *(roman.get(word, word) for word in key[1:]))
            forms |= {numbered, tuple(word for word in numbered if word not in sequel_words)}
    found = {key: OPENING for key in openings if key[-1] not in filler}
    found |= dict.fromkeys(forms, PART) | dict.fromkeys(whole.values(), WHOLE)
    found.pop((), None)
    return found


@cache
def _language() -> tuple[frozenset[str], frozenset[str], dict[str, str], re.Pattern[str]]:
    grammar = load("grammar")
    cuts = re.compile("|".join(map(re.escape, grammar["title_cuts"])))
    return frozenset(grammar["articles"]), frozenset(grammar["sequel_words"]), load("numbers")["roman"], cuts


def _digest(key: Words) -> bytes:
    return blake2b(" ".join(key).encode(errors="replace"), digest_size=8).digest()
