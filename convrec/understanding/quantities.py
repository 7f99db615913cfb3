"""Finding numbers in a message, with the bound that they set and the field that they belong to."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from convrec.catalog.fields import Field
from convrec.catalog.intervals import end_of
from convrec.language import load
from convrec.language.concepts import Unit, concepts, unit_named
from convrec.language.words import Phrases, by_meaning, header_words
from convrec.settings import LONGEST_LIST
from convrec.state import Bounds, State, Within, fields_of
from convrec.understanding.amounts import Amount, read_amount
from convrec.understanding.cell_numbers import NumbersInCells
from convrec.understanding.grammar import leading, nouns_for
from convrec.understanding.layers import Comparison, Count, Meaning, Mention, Unmet
from convrec.understanding.lexicon import Lexicon
from convrec.understanding.message import Message

NEAR = 0.12
"""How far "about" reaches, as a share of the number."""
NEAR_YEARS = 2
YEARS = Bounds(1500, 2100)
FIELD_REACH = 4


class QuantityFinder:
    def __init__(self, lexicon: Lexicon, degrees: Phrases[Meaning]) -> None:
        catalog, language = lexicon.catalog, load("numbers")
        self._lexicon, self._catalog, self._nouns = lexicon, catalog, nouns_for(catalog.noun)
        self._fields = [field for field in catalog.having("number") if catalog.values[field.name]]
        self._before, self._after = by_meaning(language["before"]), by_meaning(language["after"])
        known = {
            field.name: catalog.numbers[field.name][~np.isnan(catalog.numbers[field.name])] for field in self._fields
        }
        self._extent = {name: Bounds(float(numbers.min()), float(numbers.max())) for name, numbers in known.items()}
        self._latest_year = self._extent.get(catalog.year_field or "", Bounds(max=2020)).max

        self._degrees = degrees
        absent = [
            kind for kind in concepts().values() if kind.numeric and kind not in [f.concept for f in self._fields]
        ]
        self._absent = Phrases((alias, True) for kind in absent for alias in kind.aliases)
        """Words for numbers that this catalog doesn't have."""
        self._cells = NumbersInCells(lexicon)

    def find(self, message: Message, state: State) -> Iterator[Mention]:
        at = 0
        while at < len(message):
            amount = self._span(message, at)
            if amount:
                yield from self._mentions(message, amount, state)
            at = amount.end if amount else at + 1

    def _span(self, message: Message, start: int) -> Amount | None:
        """An amount, or two that make a range: "1990-1995", "between 90 and 120 minutes"."""
        if not (first := read_amount(message, start, self._latest_year)):
            return None
        link = message.word(first.end)
        dashed = message.gap(first.end).strip() in ("-", "–")
        lead = leading(self._before, message, start - (message.word(start - 1) == "the"))
        between = lead and lead[1] == "between"
        if not (dashed or link in load("numbers")["spans"] or (between and link in load("grammar")["joins"])):
            return first
        at = first.end + (not dashed)
        if not (second := read_amount(message, at + (message.word(at) == "the"), self._latest_year)):
            return first
        unit, scale = second.unit or first.unit, 1.0
        if first.unit and unit:
            if first.unit.dimension != unit.dimension:
                return first
            scale = first.unit.size / unit.size
        low, high = min(first.low * scale, second.low), max(first.high * scale, second.high)
        if YEARS.min <= first.low <= YEARS.max and second.high < 100:
            low, high = first.low, first.low // 100 * 100 + second.high
        return Amount(start, second.end, min(low, high), max(low, high), unit, first.period or second.period)

    def _mentions(self, message: Message, amount: Amount, state: State) -> list[Mention]:
        start, end, relation, hint = self._relation(message, amount)
        party = [field for field in self._fields if field.concept.name == "capacity"]
        if party and not amount.unit and message.word(start - 1) == "for" and message.opens_clause(end):
            amount = replace(amount, unit=unit_named(party[0].unit))  # "for six"
        plain = not (relation or amount.unit or amount.low != amount.high)
        if plain and self._is_count(message, amount):
            return [Mention(start, end, Count(int(amount.low)))]
        field = self._field(message, replace(amount, start=start, end=end), relation, hint, state)
        if other := unit_named(load("numbers")["other_units"].get(message.word(amount.end - 1), "")):
            otherwise = self._field(message, replace(amount, start=start, end=end, unit=other), relation, hint, state)
            if otherwise and (not field or otherwise.name in (hint, *self._named_fields(message, amount))):
                amount, field = replace(amount, unit=other), otherwise
        named = self._named_fields(message, replace(amount, start=start, end=end))
        fits, is_named = bool(field and self._is_inside(amount, field)), bool(field and field.name in named[:1])
        if not (is_named or (fits and not named)) and (values := self._cells.measuring(amount, relation, named)):
            return [Mention(start, end, values)]
        if not (relation or is_named) and self._cells.hold(message, amount, alone=not fits):
            return []
        if (
            amount.spelt
            and not amount.unit
            and (not field or (plain and not (amount.low > 1 and self._lexicon.fields.starting(message.words, end))))
        ):
            return []
        if field and field.interval in self._catalog.intervals:
            return [Mention(start, end, wish) for wish in self._across(field, amount, relation)]
        meaning: Meaning
        if field:
            bounds = self._bounds(field, amount, relation or _bare(message, amount, field, state))
            is_limit = relation == "near" and field.concept.name == "price" and _follows_limit(message, start, field)
            meaning = Within(field.name, Bounds(max=bounds.max) if is_limit else bounds)
        elif plain and not message.opens_clause(end) and not message.gap(end):
            return []  # part of a word, such as "3D"
        elif plain and not message.opens_clause(start) and not message.filler[start - 1]:
            return []  # part of a phrase, such as "World War 2"
        else:
            start = (self._absent.ending(message.words, start) or (start,))[0]
            end = (self._absent.starting(message.words, end) or (end,))[0]
            meaning = Unmet(
                message.typed(start, end), "not-understood" if plain else "not-in-catalog", self._note(amount)
            )
        return [Mention(start, end, meaning)]

    def _note(self, amount: Amount) -> str:
        own = next((field.unit for field in self._fields if field.concept.name == "price"), "")
        is_foreign = own and amount.unit and amount.unit.before
        return (
            f"Prices here are in {own}, and I can't convert {amount.unit.symbol}." if is_foreign and amount.unit else ""
        )

    def _is_inside(self, amount: Amount, field: Field) -> bool:
        return self._extent[field.name].min <= amount.low * _scale(amount.unit, field) <= self._extent[field.name].max

    def _across(self, field: Field, amount: Amount, relation: str | None) -> list[Within]:
        """Bounds on an interval's two ends. An amount must fall inside it: "for 6 people"."""
        low, high = self._catalog.intervals[field.interval]
        if relation in ("over", "at_least"):
            return [Within(high.name, self._bounds(high, amount, relation))]
        if relation in ("under", "at_most"):
            # A time must be kept to at worst. A price or a party need only be possible.
            end = high if field.concept.name == "duration" else low
            return [Within(end.name, self._bounds(end, amount, relation))]
        said = self._bounds(field, amount, "exactly")
        return [Within(low.name, Bounds(max=said.min)), Within(high.name, Bounds(min=said.max))]

    def _relation(self, message: Message, amount: Amount) -> tuple[int, int, str | None, str | None]:
        """The span with its "under" or "or more", which of those it is, and the field if the words imply one."""
        start, end = amount.start, amount.end
        lead = start - (message.word(start - 1) == "the")
        named = self._lexicon.fields.starting(message.words, end)  # "3 bedrooms or more"
        after = self._after.starting(message.words, end) or (named and self._after.starting(message.words, named[0]))
        following = after and read_amount(message, after[0], self._latest_year)
        # In "250 g max 20 euros" the "max" leads the next amount, unless that has a bound of its own.
        leads_next = (
            following
            and self._before.ending(message.words, following.start)
            and not self._after.starting(
                message.words, following.end + bool(self._lexicon.fields.starting(message.words, following.end))
            )
        )
        if after and not message.opens_clause(end) and not leads_next:
            return start, after[0], after[1], None
        compared = (
            self._degrees.ending(message.words, lead - 1) if message.word(lead - 1) in load("grammar")["than"] else None
        )
        if compared and isinstance(compared[1], Comparison):
            return compared[0], end, "over" if compared[1].more else "under", compared[1].field
        if not (before := leading(self._before, message, lead)):
            return start, end, None, None
        start, relation = before
        if relation == "near" and (outer := self._before.ending(message.words, start)):
            start, relation = outer
        temporal = " ".join(message.words[start:lead]) in load("numbers")["temporal"]
        return start, end, relation, self._catalog.year_field if temporal else None

    def _is_count(self, message: Message, amount: Amount) -> bool:
        if not (float(amount.low).is_integer() and 1 <= amount.low < YEARS.min):
            return False
        asked_for = message.word(amount.start - 1) in load("numbers")["counts"] and amount.low <= LONGEST_LIST
        asked_for |= message.word(amount.start - 1) == "me"
        if amount.low == 1:
            return message.word(amount.start - 1) in ("me", "just", "only") and message.opens_clause(amount.end)
        named = self._lexicon.fields.starting(message.words, amount.end)
        return not named and (asked_for or message.word(amount.end) in (*self._nouns, "more"))

    def _field(
        self, message: Message, amount: Amount, relation: str | None, hint: str | None, state: State
    ) -> Field | None:
        fields = [field for field in self._fields if _scale(amount.unit, field)]
        years = [field for field in fields if field.concept.name == "year"]
        prices = [field for field in fields if field.concept.name == "price"]
        is_year = YEARS.covers(Bounds(amount.low, amount.high)) and float(amount.low).is_integer()
        named = self._named_fields(message, amount)
        if amount.period:
            return next((field for field in years if field.name in named), next(iter(years), None))
        fields = [field for field in fields if is_year or field not in years]
        inside = [field for field in fields if self._is_inside(amount, field)]
        following = message.word(amount.end)
        known = self._lexicon.names_something((following,)) or following in self._lexicon.names_with
        counts_other = (
            message.continues_with_content(amount.end) and not known and (following.endswith("s") or not relation)
        )
        if counts_other and not (amount.unit or named or hint or is_year):
            return None  # "at least 2 bathrooms" counts something that the catalog doesn't
        guesses = [
            [field for field in fields if field.name == hint],
            [field for name in named for field in inside if field.name == name],
            [field for name in named for field in fields if field.name == name],
            [field for field in inside if amount.unit and state.question and field.name == state.question.field],
            sorted(inside, key=lambda f: unit_named(f.unit) != amount.unit) + fields if amount.unit else [],
            [field for field in inside if state.question and field.name == state.question.field],
            prices if relation in ("under", "at_most") else [],
            years if is_year else [],
            [field for field in fields if state.question and field.name == state.question.field and relation],
            prices if relation else [],
            [field for field in inside if any(field.name in fields_of(wish) for wish in state.wishes)],
            inside if len(inside) == 1 and (relation or inside == prices) else [],
        ]
        return next((guess[0] for guess in guesses if guess), None)

    def _named_fields(self, message: Message, amount: Amount) -> list[str]:
        """The fields named close by in the same clause, nearest first."""
        fields, clause = self._lexicon.fields, message.clauses[amount.start]
        named = [fields.starting(message.words[: amount.end], at) for at in range(amount.start, amount.end)]
        for distance in range(FIELD_REACH):
            after, before = amount.end + distance, amount.start - distance
            if distance < 2 and after < len(message) and message.clauses[after] == clause:
                named.append(fields.starting(message.words, after))
            is_joined_on = not set(message.words[before : amount.start]).isdisjoint(load("grammar")["joins"])
            if before > 0 and message.clauses[before - 1] == clause and not (is_joined_on and not amount.unit):
                named.append(fields.ending(message.words, before))
        return [found[1] for found in named if found]

    def _bounds(self, field: Field, amount: Amount, relation: str) -> Bounds:
        scale, step = _scale(amount.unit, field), self._catalog.step(field.name)
        low, high = round(amount.low * scale, 6), round(amount.high * scale, 6)
        match relation:
            case "under":
                return Bounds(max=round((math.ceil(round(low / step, 6)) - 1) * step, 6))
            case "over":
                return Bounds(min=round((math.floor(round(high / step, 6)) + 1) * step, 6))
            case "at_most" if low == high or amount.period:
                return Bounds(max=high)
            case "at_least" if low == high or amount.period:
                return Bounds(min=low)
            case "rounded" if low == high and low % 1 == 0:
                return Bounds(low, round(low + 1 - step, 6))
            case "near" if low == high:
                reach = NEAR_YEARS if field.concept.name == "year" else round(NEAR * low / step) * step
                return Bounds(round(low - reach, 6), round(high + reach, 6))
        return Bounds(low, high)


def _follows_limit(message: Message, start: int, field: Field) -> bool:
    return not set(message.words[max(0, start - 3) : start]).isdisjoint(field.concept.limits)


def _bare(message: Message, amount: Amount, field: Field, state: State) -> str:
    """How a number without "under" or "over" is meant. A child of six can play what has a minimum age of five."""
    if _follows_limit(message, amount.start, field):
        return "at_most"
    ranges = [wish.bounds for wish in state.wishes if isinstance(wish, Within) and wish.field == field.name]
    if ranges and math.isinf(ranges[0].max - ranges[0].min) and not amount.unit and field.concept.name != "year":
        return "at_most" if math.isinf(ranges[0].min) else "at_least"  # "make it 900" moves the bound that there is
    limit = None if field.unit == "min" and header_words(field.name)[-1:] == ("min",) else end_of(field.name)
    return field.concept.bare if not limit else "at_most" if limit[1] == "min" else "at_least"


def _scale(said: Unit | None, field: Field) -> float:
    """What turns a number in the unit said into the field's unit; 0 if nothing does."""
    own = unit_named(field.unit)
    is_implied = said and (
        field.concept.name == "price" if said.before else (field.concept.name, said.symbol) == ("age", "years")
    )
    if said is None or (own is None and is_implied):
        return 1
    return said.size / own.size if own and own.dimension == said.dimension else 0
