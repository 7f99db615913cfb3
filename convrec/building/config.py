"""bot.toml: the one file of a bot that its owner edits."""

import logging
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import tomlkit
from pydantic import BaseModel, ConfigDict, StringConstraints, ValidationError
from tomlkit import TOMLDocument
from tomlkit.exceptions import TOMLKitError

from convrec.catalog.catalog import Catalog
from convrec.catalog.fields import Field
from convrec.errors import ConvrecError, choices_for
from convrec.language.concepts import unit_named

CONFIG = "bot.toml"
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
_OUR_COMMENT = re.compile(r"(# \d+% filled.*)?")
_HELP = {
    "settings": "Any key of --set, such as: slate = 8",
    "columns": "Each column's role. After changing one, build again.",
    "labels": 'What replies call a column, such as: "Variant Price" = "price"',
    "units": 'The unit of a number column that has none, such as: "Variant Price" = "$"',
    "ask": "Whether the bot may ask about a column, such as: Weight = false",
    "synonyms": 'Other words for a value or a column, such as: "Trousers" = ["pants", "slacks"]',
}


class Config(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)

    name: Name | None = None
    noun: Name = "item"
    greeting: str = ""
    settings: dict[str, Any] = {}
    columns: dict[str, str] = {}
    labels: dict[str, Name] = {}
    units: dict[str, Name] = {}
    ask: dict[str, bool] = {}
    synonyms: dict[str, list[Name]] = {}

    def applied_to(self, field: Field) -> Field:
        unit = self.units.get(field.name, field.unit)
        return replace(
            field,
            friendly_name=self.labels.get(field.name, ""),
            unit=known.symbol if (known := unit_named(unit)) else unit,
            ask=self.ask.get(field.name, field.ask),
        )

    def warn_of_strays(self, catalog: Catalog, path: Path) -> None:
        """An entry for something that the catalog lacks is no error, since it may be back after the next build."""
        for section in ("labels", "units", "ask", "synonyms"):
            values = [value for _, value in catalog.attributes] if section == "synonyms" and self.synonyms else []
            for key in getattr(self, section):
                if key not in catalog.fields and not (
                    values and any(catalog.spelt(name, key) for name in catalog.values)
                ):
                    choices = choices_for(key, [*catalog.fields, *values])
                    logging.getLogger("convrec").warning(
                        f"{path}: {key!r} under [{section}] is not in the catalog; {choices}"
                    )


def read_document(folder: Path) -> TOMLDocument:
    try:
        document = tomlkit.parse((folder / CONFIG).read_text(encoding="utf-8-sig"))
        Config.model_validate(document.unwrap())
    except ValidationError as invalid:
        error = invalid.errors()[0]
        key = ".".join(map(str, error["loc"]))
        if error["type"] == "extra_forbidden":
            raise ConvrecError(
                f"{folder / CONFIG} has an unknown key {key!r}; {choices_for(key, Config.model_fields)}"
            ) from None
        raise ConvrecError(f"{folder / CONFIG}, {key}: {error['msg'].lower()}") from None
    except (OSError, UnicodeError, TOMLKitError) as error:
        raise ConvrecError(f"{folder / CONFIG} cannot be read: {getattr(error, 'strerror', None) or error}") from None
    return document


def config_of(document: TOMLDocument | None) -> Config:
    return Config.model_validate(document.unwrap() if document else {})


def new_document(name: str, noun: str) -> TOMLDocument:
    document = tomlkit.document()
    document.add(tomlkit.comment("Yours to edit: a rebuild keeps your changes."))
    document["name"] = tomlkit.string(name).comment("stored conversations are filed under this")
    document["noun"] = tomlkit.string(noun).comment("what replies call an item")
    document["greeting"] = tomlkit.string("").comment("the first message; if empty, one is made up")
    for section, explanation in _HELP.items():
        document[section] = tomlkit.table().add(tomlkit.comment(explanation))
    return document


def write_columns(document: TOMLDocument, summary: Iterable[Mapping[str, Any]]) -> None:
    """Each column's role, with its share filled and examples as a comment, unless the owner has left one there."""
    columns, present = document.setdefault("columns", tomlkit.table()), {column["column"]: column for column in summary}
    for name in [name for name in columns if name not in present]:
        del columns[name]
    for name, column in present.items():
        if columns.get(name) != column["role"]:
            columns[name] = column["role"]
        if _OUR_COMMENT.fullmatch(columns[name].trivia.comment) and not isinstance(columns, tomlkit.items.InlineTable):
            examples = "".join(filter(str.isprintable, "; ".join(column["examples"])))[:70]
            columns[name].comment(f"{int(100 * column['filled'])}% filled{': ' * bool(examples)}{examples}")


def write_edits(document: TOMLDocument, noun: str, labels: Mapping[str, str]) -> None:
    """An empty label takes the column's label out."""
    if noun.strip():
        document["noun"] = noun.strip()
    for name, label in labels.items():
        if label.strip():
            document.setdefault("labels", tomlkit.table())[name] = label.strip()
        else:
            document.get("labels", {}).pop(name, None)
