"""Example first messages, drawn from the catalog so that each finds something."""

import polars as pl

from convrec.catalog.catalog import Catalog
from convrec.dialogue.phrasing import Phrasing, capitalised
from convrec.recommender.signals import Signals
from convrec.state import Bounds, Lacks, Within

LONGEST_TITLE = 30
SAMPLE = 200
RARE = 0.025


def openers(catalog: Catalog, signals: Signals) -> list[str]:
    """Each describes one of the best-known items, in another of the ways that the bot understands."""
    say = Phrasing(catalog)
    # Among equally popular items, those whose rarer values are the better known come first.
    connections = catalog.layout.item_edges @ (catalog.renown * (catalog.renown < RARE))
    best_known = signals.popularity().cpu().numpy() + connections + 1e-4 * catalog.layout.lot
    rows = catalog.first_rows[best_known.argsort()[::-1][:SAMPLE]]
    items = [catalog.cells(row) for row in rows[catalog.layout.available[rows]].tolist()]
    kinds = [field.name for field in catalog.having("category", "tags") if catalog.has_few_values(field.name)]
    kinds.sort(key=lambda name: -(catalog.fields[name].concept.ease or 0.5))
    people = [field.name for field in catalog.wishable if field.concept.people]
    numbers = [field.name for field in catalog.having("number") if field.concept.ease != 0]

    def first(cell: str | list[str]) -> str:
        return cell[0] if isinstance(cell, list) else cell

    def commonest(name: str) -> list[str]:
        cells = pl.Series("value", [first(item[name]) for item in items if name in item], pl.String)
        return cells.value_counts().sort("count", "value", descending=[True, False])["value"].to_list()

    found = []
    kind = commonest(kinds[0]) if kinds else []
    for value, name in zip(kind, numbers[:1], strict=False):
        number = next((item[name] for item in items if name in item and first(item.get(kinds[0], "")) == value), None)
        ranges = (bounds for label in catalog.values[name] if (bounds := Bounds.parse(label)))
        if number is not None and (bounds := next((b for b in ranges if b.min <= number <= b.max), None)):
            found.append(f"{say.fact(kinds[0], value)}, {say.wish(Within(name, bounds))}")
    titles = (item[catalog.having("title")[0].name] for item in items)
    found += [f"Something like {title}" for title in titles if len(title) <= LONGEST_TITLE][:1]
    found += [f"Anything {say.fact(name, value)}" for name in people[-1:] for value in commonest(name)[:1]]
    if len(kind) > 2:
        found.append(
            f"{say.fact(kinds[0], kind[1])}, but {say.wish(Lacks(kinds[0], kind[2]))}"
            if catalog.fields[kinds[0]].role == "tags"
            else say.fact(kinds[0], kind[1])
        )
    found += [say.fact(name, value) for name in kinds[1:2] for value in commonest(name)[:1]]
    return [capitalised(opener) for opener in found[:4]]
