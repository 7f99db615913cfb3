"""The public JSON of a state, and of the feedback that a button carries."""

import math
from collections.abc import Iterable
from typing import Any

from convrec.catalog.catalog import whole
from convrec.state import OPINIONS, About, Has, Indifferent, Lacks, Sort, State, Wish, Within, Word

Json = dict[str, Any]


def state_view(state: State) -> Json:
    view: Json = {"want": {}, "either": [], "avoid": {}, "range": {}, "words": {}, "prefer": {}, "any": [], "about": []}
    view |= {"sort": None} | wishes_view(state.wishes)
    view["words"] = {"with": [], "without": []} | view["words"]
    return view | {key: list(getattr(state, key)) for key in OPINIONS}


def wishes_view(wishes: Iterable[Wish]) -> Json:
    """Only the keys that the wishes need."""
    view: Json = {}
    for wish in wishes:
        part = view.setdefault("prefer", {}) if getattr(wish, "soft", False) else view
        match wish:
            case Has(((field, value),)):
                part.setdefault("want", {}).setdefault(field, []).append(value)
            case Has(attributes):
                group = {
                    field: [other.value for other in attributes if other.field == field] for field, _ in attributes
                }
                part.setdefault("either", []).append(group)
            case Lacks(field, value):
                part.setdefault("avoid", {}).setdefault(field, []).append(value)
            case Within(field, bounds):
                ends = {end: whole(bound) for end, bound in vars(bounds).items() if math.isfinite(bound)}
                part.setdefault("range", {})[field] = ends
            case Word(text, wanted):
                view.setdefault("words", {}).setdefault("with" if wanted else "without", []).append(text)
            case About(text):
                view.setdefault("about", []).append(text)
            case Indifferent(field):
                view.setdefault("any", []).append(field)
            case Sort(field, descending):
                view["sort"] = {"field": field, "descending": descending}
    return view
