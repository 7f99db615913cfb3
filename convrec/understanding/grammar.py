"""The tables of grammar.toml, and the words for an item."""

from collections.abc import Iterator
from functools import cache

from convrec.language import load
from convrec.language.words import Phrases, plural
from convrec.understanding.message import Message


@cache
def phrases(key: str) -> Phrases[bool]:
    return Phrases((phrase, True) for phrase in load("grammar")[key])


def occurrences[T](table: Phrases[T], message: Message) -> Iterator[tuple[int, int, T]]:
    for start in range(len(message)):
        if (found := table.starting(message.words, start)) and message.could_spell(start, found[0], ()):
            yield start, *found


def leading[T](table: Phrases[T], message: Message, end: int) -> tuple[int, T] | None:
    """The phrase that ends here, unless the clause does too, or it is a set phrase's tail: "over" in "start over"."""
    found, fixed = table.ending(message.words, end), phrases("set_phrases").ending(message.words, end)
    is_tail = found and fixed and fixed[0] < found[0]
    return None if is_tail or (message.opens_clause(end) and message.gap(end).strip() not in (":", ".")) else found


@cache
def nouns_for(noun: str) -> frozenset[str]:
    """The words for an item: the catalog's own, its synonyms, and their plurals."""
    kind = next((kind for kind in load("columns")["nouns"] if noun in kind), [noun.casefold()])
    return frozenset(form for word in (*kind, "item") for form in (word, plural(word)))


@cache
def filler_for(noun: str) -> frozenset[str]:
    return frozenset(load("grammar")["filler"].split()) | nouns_for(noun)
