"""The round ranges in which a number field is asked about."""

import math
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from convrec.state import Bounds

RANGES = 5
EARLY_SHARE = 0.02
"""The first decades are one range until they hold this share of the items."""


def round_ranges(numbers: NDArray[np.float64], years: bool) -> list[Bounds]:
    """Ranges in rising order that cover all the numbers, with a like share in each, or a decade each for years."""
    known = numbers[~np.isnan(numbers)]
    distinct = np.unique(known)
    if len(distinct) <= RANGES:
        return [Bounds(value, value) for value in distinct.tolist()]
    if years and distinct[-1] - distinct[0] >= 25:
        first = max(np.quantile(known, EARLY_SHARE), distinct[-1] - 150) // 10 * 10
        decades = [Bounds(start, start + 9) for start in np.arange(first, distinct[-1] + 1, 10).tolist()]
        return [Bounds(max=float(first) - 1), *decades] if distinct[0] < first else decades

    quantiles = np.quantile(known, np.arange(1, RANGES) / RANGES, method="nearest")
    spread = float(quantiles[-1] - quantiles[0]) / (RANGES - 2)
    rounded = {_roundest(cut, min(spread, abs(cut) or spread) / 2) for cut in quantiles.tolist()}
    cuts = sorted(cut for cut in rounded if distinct[0] <= cut < distinct[-1]) or [float(distinct[0])]
    return [Bounds(low, high) for low, high in pairwise([-math.inf, *cuts, math.inf])]


def _roundest(number: float, slack: float) -> float:
    """The roundest number within the slack."""
    if slack <= 0:
        return number
    power = 10.0 ** math.ceil(math.log10(slack))
    candidates = (round(number / step) * step for step in (power * 5, power, power / 2, power / 10))
    return float(f"{next(c for c in candidates if abs(c - number) <= slack):.12g}")
