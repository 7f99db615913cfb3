"""bot.toml: the one file of a bot that its owner edits."""

from collections.abc import Mapping
from pathlib import Path

import tomlkit
from tomlkit import TOMLDocument
from tomlkit.exceptions import TOMLKitError

from convrec.errors import ConvrecError, choices_for

CONFIG = "bot.toml"
_KINDS = {"name": str, "noun": str, "settings": dict, "columns": dict}


def read_config(folder: Path) -> TOMLDocument:
    path = folder / CONFIG
    try:
        config = tomlkit.parse(path.read_text(encoding="utf-8-sig"))
    except (OSError, UnicodeError, TOMLKitError) as error:
        raise ConvrecError(f"{path} cannot be read: {getattr(error, 'strerror', None) or error}") from None
    for key, value in config.unwrap().items():
        if key not in _KINDS:
            raise ConvrecError(f"{path} has an unknown key {key!r}; {choices_for(key, _KINDS)}")
        if not isinstance(value, _KINDS[key]) or value == "":
            raise ConvrecError(f"{path}: {key} must be {'text' if _KINDS[key] is str else 'a table'}")
    return config


def new_config(name: str, noun: str) -> TOMLDocument:
    config = tomlkit.document()
    config.add(tomlkit.comment("Yours to edit: a rebuild keeps your changes."))
    config["name"] = tomlkit.string(name).comment("stored conversations are filed under this")
    config["noun"] = tomlkit.string(noun).comment("what replies call an item")
    config["settings"] = tomlkit.table().add(tomlkit.comment("Any key of --set, such as: slate = 8"))
    config["columns"] = tomlkit.table().add(tomlkit.comment("After changing a role, build again."))
    return config


def written_roles(config: TOMLDocument | None) -> dict[str, str]:
    return {column: str(role) for column, role in config.unwrap().get("columns", {}).items()} if config else {}


def write_roles(config: TOMLDocument, roles: Mapping[str, str]) -> None:
    """Touches only the lines that differ, so that the owner's comments stay."""
    written, columns = written_roles(config), config.setdefault("columns", {})
    for column in written.keys() - roles.keys():
        del columns[column]
    columns.update({column: role for column, role in roles.items() if written.get(column) != role})
