"""What each column of a catalog is for, inferred from its name and its cells."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import polars as pl

from convrec.catalog import cells
from convrec.catalog.table import Table
from convrec.errors import ConvrecError, choices_for
from convrec.language import load
from convrec.language.concepts import Concept, concept_of, unit_named, units
from convrec.language.words import header_words, plural, words

ROLES = (
    "id", "title", "category", "tags", "number", "text", "detail", "image", "link", "available", "popularity", "ignore"
)  # fmt: skip
SINGLE_ROLES = ("id", "title", "image", "link", "available", "popularity")
WISH_ROLES = ("category", "tags", "number")
MOSTLY = 0.9
PROSE_WORDS = 10
FEW_VALUES = 40


@dataclass(frozen=True)
class Field:
    name: str
    role: str
    unit: str = ""
    separator: str = ""

    @cached_property
    def concept(self) -> Concept:
        return concept_of(self.name, self.role == "number") if self.role in WISH_ROLES else Concept()

    @cached_property
    def label(self) -> str:
        """What replies call it."""
        name = header_words(self.name)
        if self.unit and (unit := units().ending(name, len(name))) and unit[0]:
            name = name[: unit[0]]
        if self.concept.label and " ".join(name) in self.concept.headers:
            return self.concept.label
        return (
            " ".join(word.upper() if word.upper() in self.name and len(word) < 4 else word for word in name)
            or self.name
        )


def infer_roles(table: Table, given: Mapping[str, str]) -> dict[str, str]:
    """Each column's role. `given` holds the owner's word, by column name in any letter case."""
    columns = table.cells.columns
    chosen = {}
    for name, role in given.items():
        column = name if name in columns else next((c for c in columns if c.casefold() == name.casefold()), None)
        if column is None:
            raise ConvrecError(f"{table.path} has no column {name!r}; {choices_for(name, columns)}")
        if role not in ROLES:
            raise ConvrecError(f"unknown role {role!r} for column {name!r}; {choices_for(role, ROLES)}")
        chosen[column] = role

    roles = {column.name: chosen.get(column.name) or _role(column) for column in table.cells}
    for role in SINGLE_ROLES:
        if len(named := [name for name in chosen if chosen[name] == role]) > 1:
            raise ConvrecError(f"only one column can be the {role}, not both {named[0]!r} and {named[1]!r}")
        rivals = sorted((name for name in columns if roles[name] == role), key=lambda name: _standing(name, role))
        for name in rivals:
            if name != (named or rivals)[0]:
                roles[name] = _role_by_cells(table.cells[name]) if role == "title" else "ignore"
    if "title" not in roles.values():
        raise ConvrecError(f"{table.path} has no column that names the items; pass --column NAME=title")
    return roles


def describe(column: pl.Series, role: str) -> Field:
    field = Field(column.name, role)
    if role == "tags":
        return replace(field, separator=_separator(column, assume=True))
    if role == "number":
        in_header = unit_named("".join(header_words(column.name)[-1:]))
        return replace(field, unit=cells.numbers(column)[1] or (in_header.symbol if in_header else field.concept.unit))
    return field


def infer_noun(file_name: str, roles: Mapping[str, str]) -> str:
    """What to call an item: "film" for films.csv, or for a column movieId."""
    hints = [
        *header_words(file_name),
        *(w for name in roles if roles[name] in ("id", "title") for w in header_words(name)),
    ]
    return next(filter(None, map(_noun, hints)), "item")


def _noun(word: str) -> str | None:
    return next((noun for kind in load("columns")["nouns"] for noun in kind if word in (noun, plural(noun))), None)


def _standing(name: str, role: str) -> tuple[int, int]:
    """Among columns that could have the role, lowest first: a plain name beats a qualified one."""
    parts = [word for word in header_words(name) if not _noun(word)]
    known = load("columns")["roles"].get(role, [])
    return (0, known.index(" ".join(parts))) if " ".join(parts) in known else (1, 0)


def _named_role(name: str) -> str | None:
    parts = header_words(name)
    if len(parts) == 1 and parts[0].endswith("id") and _noun(parts[0][:-2]):
        return "id"
    if len(parts) == 1 and _noun(parts[0]):
        return "title"
    endings = [(len(key), role) for role, names in load("columns")["roles"].items() for key in map(words, names)
               if parts[-len(key) :] == key]  # fmt: skip
    return max(endings)[1] if endings else None


def _role(column: pl.Series) -> str:
    values, named = cells.filled(column).drop_nulls(), _named_role(column.name)
    if values.is_empty():
        return "ignore"
    if named == "id" and _standing(column.name, "id")[0] and values.n_unique() < len(column):
        return "ignore"  # the id of something else, such as a category
    if named == "popularity" and not _mostly(cells.numbers(values)[0].is_not_null()):
        named = None
    if named == "available" and cells.flags(values).is_null().all():
        named = None
    if named == "image" and not values.str.contains(r"[./]").any():
        named = None
    return named or _role_by_cells(column)


def _role_by_cells(column: pl.Series) -> str:
    values = cells.filled(column).drop_nulls()
    if _mostly(values.str.contains(r"^(https?://|www\.)\S+$")):
        pictures = values.str.contains(r"(?i)\.(jpe?g|png|webp|gif|avif|svg)\b")
        named = set(header_words(column.name)) & set(load("columns")["roles"]["image"])
        return "image" if named or _mostly(pictures) else "link"
    # A leading zero marks a code, which would lose it as a number.
    share = 0.5 if concept_of(column.name, numeric=True).name else MOSTLY
    if _mostly(cells.numbers(values)[0].is_not_null(), share) and not values.str.contains(r"^0\d").any():
        return "number"
    if _separator(values):
        return "tags"
    if values.str.count_matches(r"\S+").sum() > PROSE_WORDS * len(values):
        return "text"
    repeats = values.n_unique() <= max(FEW_VALUES, len(values) / 2)
    return "category" if repeats or concept_of(column.name, numeric=False).name else "detail"


def _separator(column: pl.Series, assume: bool = False) -> str:
    """What parts the tags in a cell, if they are tags: short, and met again in other cells."""
    values = cells.filled(column).drop_nulls()
    present = [separator for separator in "|;," if values.str.contains(separator, literal=True).any()]
    people = concept_of(column.name, numeric=False).people
    with_commas = values.filter(values.str.contains(",", literal=True))
    if people and "," in present and 2 * with_commas.str.contains(r"^[^\s,]+,[^,]+([;|]|$)").sum() >= len(with_commas):
        present.remove(",")  # "King, Stephen" is one name
    for separator in present:
        parts = values.str.split(separator).explode().str.strip_chars()
        short = parts.str.count_matches(r"\S+").sum() <= 4 * len(parts)
        recur = values.unique().str.split(separator).explode().str.strip_chars().is_duplicated().sum()
        plain = separator == "|" or people
        if short and (plain or recur > 0.4 * values.n_unique()):
            return separator
    return (*present, "|")[0] if assume else ""


def _mostly(truths: pl.Series, share: float = MOSTLY) -> bool:
    return truths.sum() >= share * len(truths)
