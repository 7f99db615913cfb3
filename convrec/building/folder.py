"""The bot folder's format. docs/architecture.md lists its files."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

import polars as pl
import tomlkit
from safetensors import SafetensorError
from safetensors.torch import load, save
from tomlkit.exceptions import TOMLKitError
from torch import Tensor

from convrec.catalog.catalog import Catalog
from convrec.catalog.fields import Field
from convrec.catalog.interactions import Interactions
from convrec.errors import ConvrecError, choices_for
from convrec.recommender.prior import Blend

FORMAT = 1
CONFIG, MANIFEST, ROWS, INTERACTIONS, TENSORS = FILES = (
    "bot.toml", "manifest.json", "rows.parquet", "interactions.parquet", "tensors.safetensors"
)  # fmt: skip
_CONFIG_KINDS = {"name": str, "noun": str, "settings": dict, "columns": dict}


@dataclass(frozen=True)
class Manifest:
    """What a build found. Unlike bot.toml, it is not for editing."""

    fingerprint: str
    """A digest of all that the build depended on."""
    fields: list[dict[str, str]]
    inferred: dict[str, str]
    """The roles that were inferred, by column. A role in bot.toml that differs is the owner's."""
    summary: list[dict[str, Any]]
    items: int
    notes: list[str]
    format: int = FORMAT


@dataclass(frozen=True)
class Tensors:
    vectors: Tensor
    """(items, dimensions): each item's description, embedded."""
    digests: Tensor
    """(items,): of each description, so that a rebuild embeds only what changed."""
    probe: Tensor
    """The encoder's probe, to tell if another encoder is used later."""
    factors: Tensor
    popularity: Tensor
    """(items,): the popularity column as the prior uses it."""
    blend: Blend


@dataclass(frozen=True)
class BotFolder:
    config: tomlkit.TOMLDocument
    manifest: Manifest
    catalog: Catalog
    interactions: Interactions
    tensors: Tensors


def read_config(path: Path) -> tomlkit.TOMLDocument:
    try:
        config = tomlkit.parse((path / CONFIG).read_text(encoding="utf-8-sig"))
    except (OSError, UnicodeError, TOMLKitError) as error:
        raise ConvrecError(f"{path / CONFIG} cannot be read: {getattr(error, 'strerror', None) or error}") from None
    for key, value in config.unwrap().items():
        if key not in _CONFIG_KINDS:
            raise ConvrecError(f"{path / CONFIG} has an unknown key {key!r}; {choices_for(key, _CONFIG_KINDS)}")
        if not isinstance(value, _CONFIG_KINDS[key]) or value == "":
            raise ConvrecError(f"{path / CONFIG}: {key} must be {'text' if _CONFIG_KINDS[key] is str else 'a table'}")
    return config


def new_config(name: str, noun: str) -> tomlkit.TOMLDocument:
    config = tomlkit.document()
    config.add(tomlkit.comment("Yours to edit: a rebuild keeps your changes."))
    config["name"] = tomlkit.string(name).comment("stored conversations are filed under this")
    config["noun"] = tomlkit.string(noun).comment("what replies call an item")
    config["settings"] = tomlkit.table().add(tomlkit.comment("Any key of --set, such as: slate = 8"))
    config["columns"] = tomlkit.table().add(tomlkit.comment("After changing a role, build again."))
    return config


def read_manifest(path: Path) -> Manifest:
    if not (path / MANIFEST).is_file():
        raise ConvrecError(f"{path} is not a bot folder; make one with: convrec build CATALOG --out FOLDER")
    with _undamaged(path):
        content = json.loads((path / MANIFEST).read_text(encoding="utf-8"))
        if content["format"] > FORMAT:
            raise ConvrecError(f"{path} was built by a newer convrec (format {content['format']}); upgrade to open it")
        return Manifest(**content)


def read_tensors(path: Path) -> Tensors:
    with _undamaged(path):
        tensors, blend = load((path / TENSORS).read_bytes()), Blend()
        blend.load_state_dict({name: tensors.pop(f"blend.{name}") for name in blend.state_dict()})
        return Tensors(**tensors, blend=blend)


def read_rows(path: Path) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The catalog's rows and the interactions."""
    with _undamaged(path):
        return pl.read_parquet((path / ROWS).read_bytes()), pl.read_parquet((path / INTERACTIONS).read_bytes())


def read(path: Path) -> BotFolder:
    manifest, config, (rows, pairs) = read_manifest(path), read_config(path), read_rows(path)
    with _undamaged(path):
        catalog = Catalog([Field(**field) for field in manifest.fields], rows, str(config.get("noun", "item")))
    return BotFolder(config, manifest, catalog, Interactions(pairs), read_tensors(path))


def write(path: Path, bot: BotFolder) -> None:
    """Writes beside the destination and renames, so that a failure leaves an old bot whole."""
    tensors = {field.name: getattr(bot.tensors, field.name) for field in fields(Tensors) if field.name != "blend"}
    tensors |= {f"blend.{name}": weight for name, weight in bot.tensors.blend.state_dict().items()}
    with tempfile.TemporaryDirectory(prefix=f".{path.name}-", dir=path.parent) as beside:
        new, old = Path(beside, "new"), Path(beside, "old")
        if path.exists():
            shutil.copytree(path, new, symlinks=True, ignore=lambda folder, _: FILES if Path(folder) == path else ())
        new.mkdir(exist_ok=True)
        (new / CONFIG).write_text(tomlkit.dumps(bot.config), encoding="utf-8")
        (new / MANIFEST).write_text(json.dumps(asdict(bot.manifest), indent=1), encoding="utf-8")
        (new / TENSORS).write_bytes(save({name: tensor.cpu().contiguous() for name, tensor in tensors.items()}))
        bot.catalog.rows.write_parquet(new / ROWS)
        bot.interactions.pairs.write_parquet(new / INTERACTIONS)
        try:
            if path.exists():
                path.rename(old)
            new.rename(path)
        finally:
            if old.exists() and not path.exists():
                old.rename(path)


@contextmanager
def _undamaged(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, KeyError, TypeError, SafetensorError, pl.exceptions.PolarsError) as error:
        raise DamagedBot(f"the bot in {path} is damaged ({error}); build it again") from None


class DamagedBot(ConvrecError):
    """A file that a build wrote is missing or unreadable. Building again mends it."""
