"""Values that have an order of their own: cheap, moderate, expensive; S, M, L."""

import re

from convrec.catalog.fields import Field
from convrec.language.concepts import Scale, scales
from convrec.language.words import words

MOST_OF_THE_VALUES = 0.6


def scale_of(field: Field, values: list[str]) -> tuple[Scale, dict[str, int]] | None:
    """The scale that the values lie on, and the step of each that does."""
    fits = [(scale, {v: scale.steps[key] for v in values if (key := words(v)) in scale.steps}) for scale in scales()]
    scale, steps = max(fits, key=lambda fit: len(fit[1]))
    enough = len(steps) >= MOST_OF_THE_VALUES * len(values) or scale.name == field.concept.name
    return (scale, steps) if enough and len(set(steps.values())) > 1 else None


def in_order(values: list[str], steps: dict[str, int]) -> list[str]:
    """By step, and the rest by name, with the numbers in names compared as numbers."""

    def natural(value: str) -> list[tuple[float, str]]:
        return [
            (float(number or "inf"), text) for number, text in re.findall(r"([0-9]+(?:\.[0-9]+)?)?([^0-9]*)", value)
        ]

    return sorted(values, key=lambda value: (steps.get(value, float("inf")), natural(value), value))
