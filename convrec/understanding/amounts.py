"""Reading an amount as people write it: "1,200", "two and a half hours", "1h30", "$50", "the late 80s"."""

import re
from dataclasses import dataclass, replace
from datetime import date
from functools import cache

from convrec.language import load
from convrec.language.concepts import Unit, units
from convrec.language.words import Phrases
from convrec.understanding.message import Message

AND_A_HALF = ("and", "a", "half")


@dataclass(frozen=True)
class Amount:
    start: int
    end: int
    low: float
    high: float
    """The same as `low`, but for a decade or a span."""
    unit: Unit | None = None
    period: bool = False
    """A decade or the like, which can only be years."""
    spelt: bool = False
    """In words, where it may be no amount at all: "the funny one"."""


def read_amount(message: Message, start: int, latest_year: float) -> Amount | None:
    return _period(message, start) or _decade(message, start, latest_year) or _measure(message, start)


def _period(message: Message, start: int) -> Amount | None:
    """A century, or "the last five years"."""
    language = load("numbers")
    if found := _centuries().starting(message.words, start):
        return Amount(start, found[0], found[1], min(found[1] + 99, date.today().year), period=True)
    count = _number(message, start + 1) if message.word(start) in language["recent"] else None
    if count and message.word(count.end) == "years":
        return Amount(start, count.end + 1, date.today().year - count.low, date.today().year, period=True)
    return None


@cache
def _centuries() -> Phrases[int]:
    return Phrases(load("numbers")["centuries"].items())


def _decade(message: Message, start: int, latest_year: float) -> Amount | None:
    language = load("numbers")
    part = language["decade_parts"].get(message.word(start))
    at = start + bool(part)
    word, end = message.word(at), at + 1
    if re.fullmatch(r"(1[5-9]|20)?\d0", word) and message.word(end) == "s":
        year, end = int(word), end + 1
    elif (year := language["decades"].get(word)) is None:
        return None
    if year < 100:
        year += 2000 if 2000 + year <= latest_year else 1900
    first, last = part or (0, 9)
    return Amount(start, end, year + first, year + last, period=True)


def _measure(message: Message, start: int) -> Amount | None:
    currency = units().meanings.get((message.word(start),))
    currency = currency if currency and currency.before and not message.word(start).isalpha() else None
    if not (amount := _number(message, start + bool(currency))):
        return None
    value, end, unit = amount.low, amount.end, currency
    if message.words[end : end + 3] == AND_A_HALF:
        value, end = value + 0.5, end + 3
    if (found := units().starting(message.words, end)) and not (currency and message.gap(end).strip()):
        end, unit = found
        if message.words[end : end + 3] == AND_A_HALF:
            value, end = value + 0.5, end + 3
        elif unit.dimension == "time" and unit.size == 60:
            minutes = _number(message, end + (message.word(end) == "and"))
            if minutes and 1 < minutes.low < 60 and not message.opens_clause(end):
                value, end = value + minutes.low / 60, minutes.end
                end += message.word(end) == "m" or (message.word(end),) in units().meanings
    elif message.word(start) in ("a", "an", "half") and value < 2:
        return None
    return replace(amount, start=start, end=end, low=value, high=value, unit=unit)


def _number(message: Message, start: int) -> Amount | None:
    language, word, end = load("numbers"), message.word(start), start + 1
    value: float
    if re.fullmatch(r"[0-9]{1,3}(,[0-9]{3}){1,4}(\.[0-9]+)?", word):
        value = float(word.replace(",", ""))
    elif re.fullmatch(r"[0-9]{1,15}([.,][0-9]+)?", word):
        value = float(word.replace(",", "."))
    elif word in language["cardinals"]:
        value = language["cardinals"][word]
        if value >= 20 and (ones := language["cardinals"].get(message.word(end), 10)) < 10:
            value, end = value + ones, end + 1
    elif word == "half" and message.word(end) in ("a", "an"):
        value, end = 0.5, end + 1
    elif group := language["groups"].get(message.word(start + (word == "a"))):
        end += word == "a"
        value, end = group, end + (message.word(end) == "of")
    elif word in ("a", "an"):
        value = 1
    else:
        return None
    if multiplier := language["multipliers"].get(message.word(end)):
        value, end = value * multiplier, end + 1
        rest = _number(message, end + (message.word(end) == "and")) if word.isalpha() else None
        if rest and rest.spelt and 1 < rest.low < multiplier and not message.opens_clause(end):
            value, end = value + rest.low, rest.end
    return Amount(start, end, value, value, spelt=word.isalpha())
