"""What people know about common kinds of field and about units: concepts.toml and numbers.toml as values."""

from dataclasses import dataclass, field
from functools import cache

from convrec.language import load
from convrec.language.words import Phrases, Words, header_words, words


@dataclass(frozen=True)
class Concept:
    """See concepts.toml for the meaning of each key."""

    name: str = ""
    headers: list[str] = field(default_factory=list)
    numeric: bool = False
    people: bool = False
    aliases: list[str] = field(default_factory=list)
    leads: list[str] = field(default_factory=list)
    synonyms: list[list[str]] = field(default_factory=list)
    in_plots: bool = False
    shades: bool = False
    loose: bool = False
    label: str = ""
    question: str = ""
    wanted: str = ""
    avoided: str = ""
    told: str = ""
    limits: list[str] = field(default_factory=list)
    detail: bool = False
    ease: float | None = None
    unit: str = ""
    bare: str = "rounded"
    low: dict[str, list[str]] = field(default_factory=dict)
    high: dict[str, list[str]] = field(default_factory=dict)


@dataclass(frozen=True)
class Unit:
    symbol: str
    dimension: str
    size: float
    """In the dimension's smallest unit. Each currency is a dimension of its own, since they don't convert."""
    before: bool = False
    """Written before the number."""


@dataclass(frozen=True)
class Scale:
    name: str
    steps: dict[Words, int]
    """The place on the scale that each word stands for."""
    low: dict[str, list[str]]
    high: dict[str, list[str]]


@cache
def scales() -> list[Scale]:
    return [
        Scale(
            name,
            {words(word): at for at, step in enumerate(entry["steps"]) for word in step},
            entry["low"],
            entry["high"],
        )
        for name, entry in load("scales").items()
    ]


@cache
def concepts() -> dict[str, Concept]:
    return {name: Concept(name, **entry) for name, entry in load("concepts").items()}


@cache
def units() -> Phrases[Unit]:
    return Phrases(
        (spelling, Unit(entry["symbol"], entry["dimension"], entry.get("size", 1), entry.get("before", False)))
        for entry in load("numbers")["units"]
        for spelling in (*(word + "s" for word in entry["words"] if word[2:]), entry["symbol"], *entry["words"])
    )


def unit_named(text: str) -> Unit | None:
    return units().meanings.get(words(text))


def unit_in_header(header: str) -> str:
    """The symbol of the unit that a column's name ends in, if any."""
    name = header_words(header)
    unit = unit_named(" ".join(name[-1:])) or (unit_named("inch") if name[1:][-1:] == ("in",) else None)
    return unit.symbol if unit else ""


@cache
def concept_of(header: str, numeric: bool, detail: bool = False) -> Concept:
    """The concept that a column's name ends in, a unit aside: "release year", "price per day", but not "year group"."""
    kinds = [kind for kind in concepts().values() if (kind.numeric, kind.detail) == (numeric, detail)]
    table = Phrases((word, kind) for kind in kinds for word in kind.headers)
    name = header_words(header)
    unit = units().ending(name, len(name))
    links = [at for at, word in enumerate(name) if word in load("grammar")["header_links"] and numeric]
    ends = (*links[:1], len(name), unit[0] if unit else 0, len(header_words(header.partition("(")[0])))
    found = (table.ending(name, end) for end in ends)
    return next((kind for _, kind in filter(None, found)), Concept(numeric=numeric))
