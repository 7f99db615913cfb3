"""thesaurus.toml as values."""

from functools import cache
from typing import NamedTuple

from convrec.language import load
from convrec.language.words import Words, words


class Entry(NamedTuple):
    family: str
    names: tuple[Words, ...]
    pointers: tuple[Words, ...]
    narrower: bool


@cache
def entries() -> list[Entry]:
    thesaurus = load("thesaurus")
    return [
        Entry(family, _listed(names), _listed(pointers), family in thesaurus["narrower"])
        for family, table in thesaurus.items()
        if family not in ("narrower", "compounds")
        for names, pointers in table.items()
    ]


@cache
def compounds() -> dict[Words, tuple[Words, ...]]:
    return {key: _listed(parts) for keys, parts in load("thesaurus")["compounds"].items() for key in _listed(keys)}


@cache
def paraphrases(phrase: str) -> list[str]:
    """The other ways to say it, if it heads an entry."""
    key = words(phrase)
    return [" ".join(other) for entry in entries() if entry.names[0] == key for other in entry.names + entry.pointers]


def _listed(text: str) -> tuple[Words, ...]:
    return tuple(filter(None, map(words, text.split(","))))
