"""Example first messages, drawn from the catalog so that each finds something."""

from collections import Counter
from statistics import median_low
from typing import Any

from convrec.catalog.catalog import Catalog
from convrec.catalog.cells import values_in
from convrec.dialogue.phrasing import Phrasing, capitalised
from convrec.recommender.signals import Signals
from convrec.state import Bounds, Lacks, Within

MOST_OPENERS = 4
LONGEST_TITLE = 30
SAMPLE = 200
RARE = 0.025
Cells = dict[str, Any]


def openers(catalog: Catalog, signals: Signals) -> list[str]:
    """Each describes some of the best-known items, in another of the ways that the bot understands."""
    say, items = Phrasing(catalog), _best_known(catalog, signals)
    kinds = [
        field
        for field in catalog.having("category", "tags")
        if field.ask
        and field.name not in catalog.yes_and_no
        and (catalog.has_few_values(field.name) or field.concept.name == "kind")
        and len(catalog.values[field.name]) > 1
    ]
    kinds = [f for f in kinds if f.concept.name != "size" and 2 * sum(f.name in item for item in items) > len(items)]
    kinds.sort(key=lambda field: -(field.concept.ease or 0.5))
    numbers = [field.name for field in catalog.having("number") if field.ask and field.concept.ease != 0]
    numbers.sort(key=lambda name: -(catalog.fields[name].concept.ease or 0))
    people = [field.name for field in catalog.wishable if field.concept.people]
    titles = [item[catalog.having("title")[0].name] for item in items]

    found = [f"Something like {title}" for title in titles if len(title) <= LONGEST_TITLE][:1]
    found += [f"Anything {say.fact(name, value)}" for name in people[-1:] for value in _commonest(items, name)[:1]]
    if kinds and (values := _commonest(items, name := kinds[0].name)):
        typical = [item for item in items if values[0] in values_in(item.get(name, []))]
        ranges = [say.wish(wish) for number in numbers if (wish := _usual_range(catalog, typical, number))]
        found.insert(0, ", ".join([say.fact(name, values[0]), *ranges[:1]]))
        if kinds[0].role == "tags" and len(values) > 2:
            found.append(f"{say.fact(name, values[1])}, but {say.wish(Lacks(name, values[2]))}")
    found += [say.fact(field.name, value) for field in kinds[1:] for value in _commonest(items, field.name)[:1]]
    return [capitalised(opener) for opener in found[:MOST_OPENERS]]


def _best_known(catalog: Catalog, signals: Signals) -> list[Cells]:
    # Among equally popular items, those whose rarer values are the better known come first.
    connections = catalog.layout.item_edges @ (catalog.renown * (catalog.renown < RARE))
    fame = signals.popularity().cpu().numpy() + connections + 1e-4 * catalog.layout.lot
    rows = catalog.first_rows[fame.argsort()[::-1][:SAMPLE]]
    return [catalog.cells(row) for row in rows[catalog.available[rows]].tolist()]


def _commonest(items: list[Cells], field: str) -> list[str]:
    return [
        value for value, _ in Counter(value for item in items for value in values_in(item.get(field, []))).most_common()
    ]


def _usual_range(catalog: Catalog, items: list[Cells], field: str) -> Within | None:
    if not (numbers := [item[field] for item in items if field in item]):
        return None
    middle = Bounds(median_low(numbers), median_low(numbers))
    ranges = filter(None, map(Bounds.parse, catalog.values[field]))
    return next((Within(field, bounds) for bounds in ranges if bounds.covers(middle)), None)
