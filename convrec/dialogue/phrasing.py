"""Wishes, values and items in plain words."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

from convrec.catalog.catalog import Catalog, whole
from convrec.catalog.fields import Field
from convrec.language.concepts import unit_named
from convrec.language.words import counted, plural, words
from convrec.state import About, Bounds, Has, Indifferent, Lacks, Question, Sort, Wish, Within, Word, fields_of

MOST_NAMESAKES = 4
MOST_RECITED = 5
SELF_EVIDENT = ("price", "duration", "pages", "weight", "capacity", "screen", "calories")


def joined(parts: Iterable[str], last: str = "and") -> str:
    *first, final = list(parts) or [""]
    return f"{', '.join(first)} {last} {final}" if first else final


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[:length].rsplit(" ", 1)[0].rstrip(",;:") + "…"


class Phrasing:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog, self._fields = catalog, catalog.fields
        self.noun, self.nouns = catalog.noun, plural(catalog.noun)

    def count(self, items: int) -> str:
        return counted(items, self.noun)

    def matching(self, items: int) -> str:
        return f"{self.count(items)} {'matches' if items == 1 else 'match'}."

    def item(self, item: str) -> str:
        """Its title, with its year or the like if another item has the same."""
        catalog = self._catalog
        if item not in catalog.position:
            return f"a {self.noun} that is no longer listed"
        others = catalog.namesakes(item)
        field = catalog.telling_apart(others) if 1 < len(others) <= MOST_NAMESAKES else None
        field, title = field or catalog.year_field or "", catalog.title(item)
        cell = catalog.cells_of(item).get(field) if others[1:] else None
        return f"{title} ({self.cell(field, cell)})" if cell else title

    def items(self, ids: Sequence[str]) -> str:
        ids = list(dict.fromkeys(ids))
        return joined(map(self.item, ids)) if len(ids) <= 3 else f"those {self.count(len(ids))}"

    def cell(self, name: str, cell: Any) -> str:
        if isinstance(cell, bool):
            return "yes" if cell else "no"
        if isinstance(cell, list):
            return ", ".join(self.cell(name, part) for part in cell)
        return cell if isinstance(cell, str) else _number(self._fields[name], cell)

    def fact(self, name: str, cell: Any) -> str:
        """A cell in words that stand on their own: "directed by X", "95 min", "rating 4.1"."""
        field, text = self._fields[name], self.cell(name, cell)
        for yes, spelt in self._catalog.yes_and_no.get(name, {}).items():
            if cell == spelt:
                return _flag(field, yes)
        if field.role == "number":
            return text if _speaks_for_itself(field) else f"{field.label} {text}"
        return field.concept.wanted.format(text) if field.concept.wanted else _with_label(text, field)

    def told(self, title: str, name: str, cell: Any) -> str:
        """One fact about an item, as a sentence."""
        field = self._fields[name]
        if cell in (None, []):
            return f"The catalog doesn't give the {field.label} of {title}."
        text = (
            joined(self.cell(name, part) for part in cell) if isinstance(cell, list) else self.cell(name, cell)
        ).rstrip(".")
        if field.role == "number" and isinstance(cell, list):
            text = self._range(field, Bounds(min(cell), max(cell))) if field.concept.name == "price" else text
        if text == "free":
            return f"{title} is free."
        if field.role == "text":
            return f"{text}." if text.startswith(title.partition(" (")[0]) else f"{title}: {text}."
        is_usual = field.concept.told and not (field.friendly_name or field.end)
        return f"{title} {field.concept.told.format(text)}." if is_usual else f"{title} – {field.label}: {text}."

    def extreme(self, sort: Sort) -> str:
        """ "Cheapest", "highest in memory"."""
        field, scales = self._fields[sort.field], self._catalog.scales
        forms = scales[sort.field][0] if sort.field in scales else field.concept
        own = (forms.high if sort.descending else forms.low).get("extreme")
        return own[0] if own else f"{'highest' if sort.descending else 'lowest'} in {field.label}"

    def span(self, name: str, low: float, high: float) -> str:
        """An interval's two ends as one fact: "2 to 6 people", "age 8 to 12"."""
        field = self._fields[name]
        text = self._range(field, Bounds(low, high))
        return text if field.unit else f"{field.label} {text}"

    def choice(self, question: Question, value: str) -> str:
        """One of a question's values, as its button says it."""
        if flag := self._catalog.yes_and_no.get(question.field):
            return "yes" if flag.get(True) == value else "no"
        bounds = Bounds.parse(value) if question.role == "number" else None
        return self._range(self._fields[question.field], bounds).removeprefix("from the ") if bounds else value

    def question(self, question: Question, further: bool) -> str:
        field = self._fields[question.field]
        if field.name in self._catalog.yes_and_no and len(question.values) > 1:
            return f"{capitalised(field.label)}: yes or no?"
        if len(question.values) == 1:
            return f"How about this: {self.wish(question.wishes(question.values)[0])}?"
        opening = (
            f"Any other {field.label} to go with that?"
            if further
            else ""
            if field.friendly_name
            else field.concept.question.format(field.label)
        )
        spelt = (self.choice(question, value) for value in question.values)
        choices = joined(spelt if field.role == "number" else map(capitalised, spelt), "or")
        return f"{opening or f'Any preference on {field.label}?'} {capitalised(choices)}?"

    def wishes(self, wishes: Iterable[Wish]) -> str:
        return ", ".join(phrase for phrase, _ in self.grouped(wishes))

    def grouped(self, wishes: Iterable[Wish]) -> list[tuple[str, list[Wish]]]:
        """A phrase for each wish, but one for a value avoided in several fields or forms, or a question declined."""
        groups: dict[object, list[Wish]] = {}
        banned: list[str] = []
        for wish in wishes:
            key: object = wish
            if isinstance(wish, Lacks) and wish.field not in self._catalog.yes_and_no:
                wholes = (other for other in banned if set(words(other)) <= set(words(wish.value)))
                key = (wish.field, True) if wish.soft else (next(wholes, wish.value), False)
                banned += [wish.value] * (not wish.soft and bool(words(wish.value)))
            elif isinstance(wish, Within) and wish.field in self._fields and self._fields[wish.field].interval:
                key = (self._fields[wish.field].interval, wish.soft, Within)
            groups.setdefault(key, []).append(wish)
        return [(self._group(group), group) for group in groups.values()]

    def wish(self, wish: Wish) -> str:
        if any(name not in self._fields for name in fields_of(wish)):  # lost in a rebuild
            return joined(fields_of(wish))
        return f"ideally {self._plainly(wish)}" if getattr(wish, "soft", False) else self._plainly(wish)

    def _group(self, group: list[Wish]) -> str:
        if len(ends := [wish for wish in group if isinstance(wish, Within)]) == 2:
            low, high = sorted(ends, key=lambda wish: self._fields[wish.field].end, reverse=True)
            if math.isfinite(low.bounds.max) and math.isfinite(high.bounds.min) and low.bounds.max <= high.bounds.min:
                return f"{'ideally ' * low.soft}for {self.span(low.field, low.bounds.max, high.bounds.min)}"
            return ", ".join(map(self.wish, ends))
        avoided = [wish for wish in group if isinstance(wish, Lacks)]
        if len(avoided) < 2:
            return self.wish(group[0])
        if not avoided[0].soft:
            in_one_field = len({wish.field for wish in avoided}) == 1
            return self.wish(avoided[0]) if in_one_field else f"without {avoided[0].value}"
        return f"preferably not {joined((wish.value for wish in avoided), 'or')}"

    def _plainly(self, wish: Wish) -> str:
        match wish:
            case Has(attributes) if len(fields_of(wish)) == 1:
                values = [value for _, value in attributes]
                if len(values) > MOST_RECITED + 1:
                    values[MOST_RECITED:] = [f"{len(values) - MOST_RECITED} more"]
                return self.fact(attributes[0].field, joined(values, "or"))
            case Has(attributes) if (
                len({v for _, v in attributes}) == 1 and attributes[0].field not in self._catalog.yes_and_no
            ):
                return f"{attributes[0].value} ({joined((self._fields[name].label for name, _ in attributes), 'or')})"
            case Has(attributes):
                flags = self._catalog.yes_and_no
                return joined(dict.fromkeys(self.fact(*a) if a.field in flags else a.value for a in attributes), "or")
            case Lacks(name, label) if name in self._catalog.numbers and (bounds := Bounds.parse(label)):
                return f"not {self._plainly(Within(name, bounds))}"
            case Lacks(name, value) if name in self._catalog.yes_and_no:
                return _flag(self._fields[name], value != self._catalog.yes_and_no[name].get(True))
            case Lacks(name, value):
                field = self._fields[name]
                return (
                    field.concept.avoided.format(value) if field.concept.avoided else f"not {_with_label(value, field)}"
                )
            case Within(name, bounds):
                field = self._fields[name]
                text = self._range(field, bounds)
                return text if _speaks_for_itself(field) else f"{field.label} {text}"
            case Word(text, wanted):
                return f"{'mentions' if wanted else 'no mention of'} “{shortened(text, 60)}”"
            case About(text):
                return f"about “{shortened(text, 80)}”"
            case Indifferent(name):
                return f"any {self._fields[name].label}"
            case Sort():
                return f"{self.extreme(wish)} first"
        raise AssertionError(wish)

    def _range(self, field: Field, bounds: Bounds) -> str:
        low, high = _number(field, bounds.min), _number(field, bounds.max)
        is_year = field.concept.name == "year"
        step = self._catalog.step(field.name) if field.name in self._catalog.numbers else 1
        if bounds.min == -math.inf:
            # "Under 50" was stored as 49.99, and is said as it was meant.
            beyond = round(bounds.max + step, 6)
            if bounds.max == 0 and field.concept.name == "price":
                return high
            if beyond % 5 == 0 or len(f"{beyond:g}") < len(f"{bounds.max:g}") or f"{beyond:g}".endswith((".99", ".95")):
                return f"{'before' if is_year else 'under'} {_number(field, beyond)}"
            return f"from {high} or earlier" if is_year else f"up to {high}"
        if bounds.max == math.inf:
            beyond = round(bounds.min - step, 6)
            if not is_year and ((beyond % 5 == 0 and beyond > 16) or len(f"{beyond:g}") < len(f"{bounds.min:g}") - 1):
                return f"over {_number(field, beyond)}"
            return f"from {low} on" if is_year else f"{low} or more"
        if is_year:
            return f"from the {bounds.label}" if bounds.label.endswith("s") else f"from {bounds.label}"
        if bounds.min == 0 < bounds.max and field.concept.name == "price":
            return f"up to {high}"
        return low if low == high else f"{low.removesuffix(f' {field.unit}')} to {high}"


def _speaks_for_itself(field: Field) -> bool:
    """Whether a number of the field needs no label: 1992 and $20 don't, but 8 GB might be memory or storage."""
    return field.concept.name == "year" or bool(field.unit and field.concept.name in SELF_EVIDENT)


def _flag(field: Field, yes: bool) -> str:
    return field.label if yes else f"{field.label}: no"


def _number(field: Field, number: float) -> str:
    unit = unit_named(field.unit)
    digits = f"{whole(float(number))}" if field.concept.name == "year" else f"{number:,.12g}"
    if (field.concept.name == "price" or (unit and unit.before)) and number % 1 and round(number, 2) == number:
        digits = f"{number:,.2f}"
    if field.concept.name == "price" and number == 0:
        return "free"
    return (
        f"{unit.symbol}{digits}" if unit and unit.before else f"{digits}{' ' * (field.unit != '%')}{field.unit}".strip()
    )


def _with_label(value: str, field: Field) -> str:
    """ "Brass finish", but "Bathroom (suitable rooms)"."""
    if field.label.casefold() in value.casefold():
        return value
    return f"{value} ({field.label})" if field.label.endswith("s") or "," in value else f"{value} {field.label}"
