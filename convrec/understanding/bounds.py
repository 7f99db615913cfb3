"""From words of degree to bounds. "Cheap" is relative to what matches so far, and "cheaper" to what is on show."""

import math
from collections.abc import Sequence

import numpy as np

from convrec.catalog.catalog import Catalog
from convrec.state import Attribute, Bounds, Has, Wish, Within, fields_of
from convrec.understanding.layers import Comparison, Items, Matching, Stance, Unmet, Utterance, Vague, Values

VAGUE_SHARE = 0.3
"""A vague word keeps this share of the items that match so far."""
FEWEST_COMPARED = 3
"""Among fewer matches than this, it goes by the whole catalog."""


def vague_bounds(catalog: Catalog, matching: Matching, vague: Vague, wishes: Sequence[Wish]) -> Within:
    name, sign = vague.field, 1 if vague.more else -1
    # An earlier bound from the other side is being overruled, and one from this side only tightened.
    overruled = [
        w for w in wishes if isinstance(w, Within) and math.isfinite(w.bounds.max if vague.more else w.bounds.min)
    ]
    numbers = catalog.numbers[name]
    rows = matching([wish for wish in wishes if not (wish in overruled and name in fields_of(wish))]) & ~np.isnan(
        numbers
    )
    pool = catalog.one_row_each(rows)
    signed = sign * numbers[pool if len(pool) >= FEWEST_COMPARED else catalog.one_row_each(~np.isnan(numbers))]
    bound = float(np.quantile(signed, 1 - VAGUE_SHARE, method="higher"))
    if (signed >= bound).mean() > 2 * VAGUE_SHARE and (signed > bound).any():
        bound = float(signed[signed > bound].min())  # so many share the value that it would keep most
    elif catalog.fields[name].concept.name != "year" and bound:
        unit = 10.0 ** (math.floor(math.log10(abs(bound))) - 1)
        rounder = round(math.floor(round(bound / unit, 6)) * unit, 6)
        bound = rounder if (signed >= rounder).mean() < 1.3 * (signed >= bound).mean() else bound
    return Within(name, Bounds(min=bound) if vague.more else Bounds(max=-bound))


def compared(catalog: Catalog, matching: Matching, comparison: Comparison, said: Utterance) -> Within | Values | Unmet:
    """Beyond the items named or, without any, beyond the middle of what is on show, or of all that match."""
    name, sign, state = comparison.field, 1 if comparison.more else -1, said.state
    yardsticks = [
        (said.stance(mention), mention.meaning) for mention in said.mentions if isinstance(mention.meaning, Items)
    ]
    yardsticks = [pair for pair in yardsticks if pair[0] == Stance.COMPARED] or yardsticks
    named = [item for _, items in yardsticks for item in items.ids if item in catalog.position]
    is_group = any(items.one_of or len(items.ids) > 2 for _, items in yardsticks) or not named
    items = named or [item for item in state.focus if item in catalog.position]

    meets, ranks = matching(state.wishes), catalog.ranks(name)
    # Of an item's variants, the one that was shown meets the wishes.
    rows = [own[meets[own]][0] if meets[own].any() else own[0] for own in map(catalog.rows_of, items)]
    numbers = sign * (ranks[rows] if rows else ranks[meets] if meets.any() else ranks)
    steps = catalog.scales[name][1] if name in catalog.scales else {}
    chosen = [a.value for wish in state.wishes if isinstance(wish, Has) for a in wish.attributes if a.field == name]
    if not named and (on_scale := [sign * steps[value] for value in chosen if value in steps]):
        numbers = np.array([min(on_scale)], float)

    label = catalog.fields[name].label
    if np.isnan(numbers).all():
        return Unmet(label, "not-in-catalog", f"The catalog doesn't give the {label} to compare with.")
    bar = float(np.nanquantile(numbers, 0.5 if is_group else 1, method="lower"))
    if not steps:
        bound = round(sign * (bar + catalog.step(name)), 6)
        return Within(name, Bounds(min=bound) if comparison.more else Bounds(max=bound))
    if beyond := tuple(Attribute(name, value) for value, step in steps.items() if sign * step > bar):
        return Values(beyond)
    return Unmet(label, "no-match", f"The {label} goes no {'higher' if comparison.more else 'lower'} than that.")
