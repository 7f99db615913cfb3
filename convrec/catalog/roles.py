"""What each column of a catalog is for, inferred from its name and its cells."""

from collections import Counter
from collections.abc import Mapping
from functools import cache

import polars as pl

from convrec.catalog import cells, numbers
from convrec.catalog.fields import FEW_VALUES, ROLES, SINGLE_ROLES, plain_name
from convrec.catalog.intervals import interval_ends
from convrec.catalog.table import LIST_SEPARATOR, Table
from convrec.errors import ConvrecError, choices_for
from convrec.language import load
from convrec.language.concepts import concept_of
from convrec.language.words import Phrases, by_meaning, header_words, plural, words

MOSTLY = 0.9
PROSE_WORDS = 10
FEW_NUMBERS = 12
SAMPLE = 50_000
NOUN_SAMPLE, NOUN_SHARE = 300, 0.35
_COORDINATES = r"^\W*-?\d{1,3}[.,]\d{3,}[^\d-]+-?\d{1,3}[.,]\d{3,}\W*$"
_CODE = r"^('?\+?\(?\d[\d ()-]{7,}|\d[.,]\d+[eE]\+\d\d|[0-9a-fA-F-]{16,}|\S+@\S+\.\w+)$"
_DATE = r"^(\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{4})"


def infer_roles(table: Table, given: Mapping[str, str]) -> dict[str, str]:
    """Each column's role. `given` holds the owner's word, by column name in any letter case."""
    columns, chosen = table.cells.columns, {}
    for name, role in given.items():
        if (column := name if name in columns else table.column(name)) is None:
            raise ConvrecError(f"{table.name} has no column {name!r}; {choices_for(name, columns)}")
        if role not in ROLES:
            raise ConvrecError(f"unknown role {role!r} for column {name!r}; {choices_for(role, ROLES)}")
        chosen[column] = role

    roles = {name: chosen.get(name) or table.roles.get(name) or _role(table, name) for name in columns}
    for role in SINGLE_ROLES:
        if len(named := [name for name in chosen if chosen[name] == role]) > 1:
            raise ConvrecError(f"only one column can be the {role}, not both {named[0]!r} and {named[1]!r}")
        rivals = sorted((name for name in columns if roles[name] == role), key=lambda name: _standing(name, role))
        for name in rivals:
            if name != (named or rivals)[0]:
                plain = plain_name(name).removesuffix(" name")
                names_a_kind = concept_of(plain, numeric=False).name or plain == plain_name(name)
                roles[name] = "ignore" if role != "title" else _role_by_cells(table, name) if names_a_kind else "detail"
    return roles


def infer_noun(table: Table, roles: Mapping[str, str]) -> str:
    """What to call an item: "film" for films.csv, or for a column movieId. A shop's export holds all sorts."""
    if "id" in table.roles.values():
        return "product"
    naming = [name for name in roles if roles[name] in ("id", "title")]
    hints = header_words(" ".join([table.name.replace("\\", "/").rpartition("/")[2], *naming]))
    nouns = [noun for word in hints if (noun := _noun(word))]
    particular = (noun for noun in nouns if noun not in ("item", "product"))
    return next(particular, None) or _noun_in_cells(table, roles) or ("product" if "product" in nouns else "item")


def _noun_in_cells(table: Table, roles: Mapping[str, str]) -> str | None:
    """The word for an item that many of the rows use, if any."""
    names = [name for name in roles if roles[name] in ("title", "text", "category")]
    rows = [set(words(" ".join(row))) for row in table.cells.select(names).head(NOUN_SAMPLE).fill_null("").iter_rows()]
    uses = Counter(noun for row in rows for noun in set(filter(None, map(_noun, row))))
    return next((noun for noun, count in uses.most_common(1) if count >= max(10, NOUN_SHARE * len(rows))), None)


def tag_separator(column: pl.Series) -> str | None:
    """What parts the tags in a cell, if they are tags: short, and met again in other cells."""
    values, concept = cells.filled(column).drop_nulls(), concept_of(plain_name(column.name), numeric=False)
    if values.str.contains(LIST_SEPARATOR).any():
        return LIST_SEPARATOR
    if _mostly(values.str.contains(cells.BRACKETED)) and len(values):
        return ","
    for separator in ("|", ";", ",", " / ", "\n"):
        if (holding := values.filter(values.str.contains(separator, literal=True))).is_empty():
            continue
        if separator == "," and concept.people and _mostly(holding.str.contains(r"^[^\s,]+,[^,]+$"), 0.5):
            continue  # "King, Stephen" is one name
        if separator == "," and _mostly(holding.str.contains(r"^[^,]*\d,\d[^,]*$|, (Inc|Ltd|LLC|Jr)\b"), 0.5):
            continue
        parts = values.unique().str.split(separator).explode().str.strip_chars()
        short = parts.str.count_matches(r"[^\s>]+").sum() <= 4 * len(parts)
        plain = (
            separator == "|"
            or concept.people
            or header_words(column.name)[-1:] in [(word,) for word in load("columns")["lists"]]
        )
        if short and (plain or parts.is_duplicated().sum() > 0.4 * values.n_unique()):
            return separator
    return LIST_SEPARATOR if _mostly(values.str.contains(cells.PATH_SEPARATOR), 0.3) else None


def sounds_internal(name: str) -> bool:
    parts, markers = header_words(name), _internal_markers()
    return any(markers.starting(parts, at) for at in range(len(parts)))


@cache
def _internal_markers() -> Phrases[str]:
    return by_meaning({"internal": load("columns")["internal"]})


def _noun(word: str) -> str | None:
    return next((noun for kind in load("columns")["nouns"] for noun in kind if word in (noun, plural(noun))), None)


def _standing(name: str, role: str) -> tuple[int, int]:
    """Among columns that could have the role, lowest first: a plain name beats a qualified one."""
    plain = " ".join(word for word in header_words(name) if not _noun(word))
    known = load("columns")["roles"].get(role, [])
    return (0, known.index(plain)) if plain in known else (1, "." in name)


def _role(table: Table, name: str) -> str:
    values = cells.filled(table.cells[name]).drop_nulls()
    if values.is_empty() or _is_internal(table, name):
        return "ignore"
    if (role := named_role(name)) is None:
        return _role_by_cells(table, name)
    is_count = _mostly(numbers.read(values.head(SAMPLE)).values.is_not_null())
    is_flag = cells.yes_or_no(values, "stock").is_not_null()
    match role:
        case "id" if _standing(name, "id")[0] and ("." in name or values.n_unique() < len(table.cells)):
            # The id of something else, such as a category, unless it is named for a kind of item.
            return "id" if _noun(header_words(name)[0].removesuffix("id")) else "ignore"
        case "title" if values.str.contains(LIST_SEPARATOR).any() or (
            "." in name and concept_of(plain_name(name), False).name
        ):
            role = None
        case "popularity" if not is_count:
            role = "ignore" if is_flag.all() else None
        case "available" if not (is_count or is_flag.any()):
            role = None
        case "offered" | "withdrawn":
            role = "available" if _mostly(is_flag, 0.5) else None
        case "image" if not values.str.contains(r"[./]").any():
            role = None
        case "text" if not _is_prose(values) and (tag_separator(values) == LIST_SEPARATOR or _is_few_words(values)):
            role = None
        case "ended":
            role = "available" if _mostly(values.str.contains(_DATE)) else None
    return role or _role_by_cells(table, name)


def named_role(name: str) -> str | None:
    parts = header_words(name)
    if len(parts) == 1 and parts[0].endswith("id") and _noun(parts[0][:-2]):
        return "id"
    if len(parts) == 1 and _noun(parts[0]) == parts[0] and parts[0] not in load("columns")["roles"]["detail"]:
        return "title"
    found = by_meaning(load("columns")["roles"]).ending(parts, len(parts))
    return found[1] if found else None


def _is_internal(table: Table, name: str) -> bool:
    """Whether the name marks the column as the shop's own business, or as plumbing."""
    language, parts = load("columns"), header_words(name)
    if sounds_internal(name) or " ".join(parts) in language["internal_alone"]:
        return True
    if "email" in parts and set(parts) & set(language["private_people"]):
        return True
    if len(parts) == 2 and parts[0] in language["tallies"] and parts[1].isdigit():
        return True
    # Beside a price, a cost is what the shop paid. Without one, it is the price.
    others = (header_words(other) for other in table.cells.columns if other != name)
    return "cost" in parts and any("price" in other and "cost" not in other for other in others)


def _role_by_cells(table: Table, name: str) -> str:
    column = table.cells[name]
    values, parts = cells.filled(column).drop_nulls(), header_words(name)
    if _mostly(cells.address(values).str.contains(r"^https?://\S+$")):
        pictures = values.str.contains(r"(?i)\.(jpe?g|png|webp|gif|avif|svg)\b")
        return "image" if set(parts) & set(load("columns")["roles"]["image"]) or _mostly(pictures) else "link"
    if _mostly(values.str.contains(_COORDINATES)):
        return "ignore"
    if cells.is_ticks(values):
        return "category"
    if values.n_unique() <= 6 and cells.is_flags(values) and not concept_of(name, numeric=True).name:
        return "category"

    end = interval_ends(table.cells.columns).get(name)
    concept = concept_of(end[0] if end else plain_name(name), numeric=True)
    if not concept.name and _mostly(values.str.contains(_CODE) | values.str.contains(_DATE), 0.8):
        return "detail"
    read = numbers.read(values, concept, table.decimal_mark).values.is_not_null()
    # Among a handful of values, one that is no number shows that all are names: versions 7, 10 and X.
    enough = 0.5 if concept.name else MOSTLY if values.n_unique() > FEW_NUMBERS else 1
    is_size = concept_of(plain_name(name), numeric=False).name == "size" and not concept.name and len(parts) == 1
    if _mostly(read, enough) and not is_size and (concept.name or not values.str.contains(r"^0\d").any()):
        return "number"
    if tag_separator(column) and not _is_prose(values):
        return "tags"
    if _is_prose(values):
        return "text"
    distinct = values.n_unique()
    repeats = distinct <= len(values) / 2 or (
        distinct <= FEW_VALUES and (distinct < 0.9 * len(values) or distinct < FEW_NUMBERS)
    )
    return "category" if repeats or concept_of(plain_name(name), numeric=False).name else "detail"


def _is_few_words(values: pl.Series) -> bool:
    """Such as a wine's body, which is no description."""
    return values.n_unique() <= min(FEW_NUMBERS, len(values) / 2) and values.str.count_matches(r"\S+").sum() < 3 * len(
        values
    )


def _is_prose(values: pl.Series) -> bool:
    """Whether the stretches between list separators run long."""
    separator = tag_separator(values) or "\0"
    parts = values.head(SAMPLE).str.strip_chars(separator).str.split(separator).explode()
    return parts.str.count_matches(r"\S+").sum() > PROSE_WORDS * len(parts)


def _mostly(truths: pl.Series, share: float = MOSTLY) -> bool:
    return truths.sum() >= share * len(truths)
