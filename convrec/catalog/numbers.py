"""Numbers as people write them in cells: "1339,69", "$1,299.00", "1 299 €", "8GB", '13.3"', "2h 10m"."""

from dataclasses import dataclass

import polars as pl

from convrec.catalog.cells import filled
from convrec.language import load
from convrec.language.concepts import Concept, unit_named

_NUMBER = (
    r"^(?P<before>[A-Z]{0,2}\p{Sc}|[A-Z]{3} )?\s*(?P<digits>[-+]?(?:\d(?:[\d.,]|[ ']\d{3})*|[.,]\d+)(?:[eE][-+]?\d+)?)"
    r"\s*(?P<after>\p{L}{1,12}[23]?\.?|\p{Sc}|%|\"|''|/\s*(?:5|10|100))?$"
)
_HOURS_AND_MINUTES = r"(?i)^(?:PT)?(?:(\d+)\s*h(?:ours?|rs?)?\.?)?\s*(?:(\d+)\s*(?:m(?:in(?:ute)?s?)?\.?)?)?$"
_GROUPED = r"^[-+]?[1-9]\d{0,2}(MARK\d{3})+$"
_DATE = r"^(?:(\d{4})[-/.]\d{1,2}(?:[-/.]\d{1,2}\b.*)?|.*\d\D+(\d{4})|\p{L}+ (\d{4}))$"


@dataclass(frozen=True)
class Numbers:
    values: pl.Series
    """In the column's commonest unit. Null where a cell is empty, or is no number in a unit that converts."""
    unit: str = ""
    doubtful: str = ""
    """A number such as 1.250, if nothing shows whether its point is a decimal mark, which it was taken for."""


def read(column: pl.Series, concept: Concept | None = None, decimal_mark: str = "") -> Numbers:
    """`decimal_mark` is the table's habit, for a column whose own cells leave it open."""
    cells = _rewritten(filled(column).str.normalize("NFKC"), concept.name if concept else "")
    before, digits, after = cells.str.extract_groups(_NUMBER).struct.unnest().get_columns()
    written = (before.fill_null("") + after.fill_null("")).str.strip_chars(" .").replace({'"': "inch", "''": "inch"})
    written = written.str.replace(r"^/.*", "").set(digits.is_null(), None)

    scales, unit = _scales(written)
    values = _values(digits.str.replace_all(r"[ ']", ""), decimal_comma=decimal_mark == ",")
    pointed = digits.filter(digits.str.contains("[.,]"))
    doubtful = not decimal_mark and len(pointed) > 1 and pointed.str.contains(_GROUPED.replace("MARK", "[.]")).all()
    values = values * written.replace_strict(scales, default=None, return_dtype=pl.Float64)
    return Numbers(
        values.set(values.is_infinite(), None).round(9).alias(column.name), unit, pointed[0] if doubtful else ""
    )


def _rewritten(cells: pl.Series, concept: str) -> pl.Series:
    """Cells that hold a number in another guise, as plain ones."""
    if concept == "price":
        return cells.set(cells.str.to_lowercase().is_in(load("columns")["free"]).fill_null(False), "0")
    if concept == "weight":
        return cells.str.replace(r"(?i)\bpounds?$", "lb")
    if concept == "year":
        return cells.str.replace(_DATE, "$1$2$3")
    in_hours = cells.str.contains(r"(?i)^(\d+\s*h\w*\.?\s*\d|PT\d+[HM])").any()
    if concept != "duration" and not in_hours:
        return cells
    hours, minutes = (
        part.cast(pl.Int64, strict=False) for part in cells.str.extract_groups(_HOURS_AND_MINUTES).struct.unnest()
    )
    spelt = cells.str.contains(r"(?i)[hm]") & (hours.is_not_null() | minutes.is_not_null())
    total = (60 * hours.fill_null(0) + minutes.fill_null(0)).cast(pl.String) + " min"
    return total.zip_with(spelt.fill_null(False), cells)


def _values(digits: pl.Series, decimal_comma: bool) -> pl.Series:
    def is_decimal(mark: str) -> bool:
        """Whether some cell ends in this mark and digits that are not a group of thousands."""
        return bool(
            (digits.str.contains(rf"[{mark}]\d+$") & ~digits.str.contains(_GROUPED.replace("MARK", f"[{mark}]"))).any()
        )

    comma, point = is_decimal(","), is_decimal(".")
    if comma or (decimal_comma and not point):
        # A column may mix the two, so each cell's last mark decides, unless it can only be grouping.
        has_comma = digits.str.contains(r",\d+$") | (digits.str.contains(_GROUPED.replace("MARK", "[.]")) & (not point))
        swapped = digits.str.replace_all(".", "", literal=True).str.replace(",", ".")
        digits = swapped.zip_with(has_comma.fill_null(False), digits)
    return digits.str.replace_all(",", "").cast(pl.Float64, strict=False)


def _scales(written: pl.Series) -> tuple[dict[str, float], str]:
    """What each unit, as it is written, is worth in the commonest one, and that one's symbol."""
    counts = sorted(written.drop_nulls().alias("unit").value_counts().rows(), key=lambda pair: (-pair[1], pair[0]))
    used = [text for text, _ in counts if text]
    if not used:
        return {"": 1.0}, ""
    if usual := unit_named(used[0]):
        kin = {text: unit for text in used if (unit := unit_named(text)) and unit.dimension == usual.dimension}
        return {"": 1.0} | {text: unit.size / usual.size for text, unit in kin.items()}, usual.symbol
    # A unit that we don't know is kept only if the cells mostly have it. Otherwise it is part of a name: "10 S".
    if counts[0][0] != used[0]:
        return {"": 1.0}, ""
    return {"": 1.0} | {
        text: 1.0 for text in used if text.casefold().removesuffix("s") == used[0].casefold().removesuffix("s")
    }, used[0]
