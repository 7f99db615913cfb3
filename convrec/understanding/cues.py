"""The tables of cues.toml."""

from functools import cache
from typing import NamedTuple

from convrec.language import load
from convrec.language.words import Phrases, T, by_meaning, plural
from convrec.understanding.message import Message

OPINION_CUES = ("liked", "disliked", "seen", "accepted", "asked")


class Cue(NamedTuple):
    table: str
    """`before`, `after` or `acts`."""
    name: str


@cache
def cues() -> Phrases[Cue]:
    language = load("cues")
    return Phrases(
        (phrase, Cue(table, name))
        for table in ("acts", "after", "before")
        for name, phrases in language[table].items()
        for phrase in phrases
    )


def leading(table: Phrases[T], message: Message, end: int) -> tuple[int, T] | None:
    """The phrase that ends here, unless the clause does too, or it is the tail of a cue: "over" in "start over"."""
    found, cue = table.ending(message.words, end), cues().ending(message.words, end)
    is_tail = found and cue and cue[0] < found[0] and cue[1].table == "acts"
    return None if is_tail or (message.opens_clause(end) and message.gap(end).strip() not in (":", ".")) else found


@cache
def lone_phrases() -> Phrases[str]:
    return by_meaning(load("cues")["alone"])


@cache
def pronouns() -> Phrases[str]:
    return by_meaning(load("numbers")["references"])


@cache
def nouns_for(noun: str) -> frozenset[str]:
    """The words for an item: the catalog's own, its synonyms, and their plurals."""
    kind = next((kind for kind in load("columns")["nouns"] if noun in kind), [noun.casefold()])
    return frozenset(form for word in (*kind, "item") for form in (word, plural(word)))


@cache
def filler_for(noun: str) -> frozenset[str]:
    return frozenset(load("cues")["filler"].split()) | nouns_for(noun)
