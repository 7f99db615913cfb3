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
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from convrec.building.config import CONFIG, config_of, read_document
from convrec.building.indexes import Indexes
from convrec.building.lessons import Learnt
from convrec.catalog.arrays import Arrays
from convrec.catalog.catalog import Catalog
from convrec.catalog.coding import code_rows
from convrec.catalog.fields import Field
from convrec.catalog.interactions import Interactions
from convrec.errors import ConvrecError
from convrec.recommender.prior import Blend
from convrec.recommender.tensors import MANY
from convrec.recommender.vectors import Codes, coded
from convrec.understanding.title_index import index_titles
from convrec.understanding.word_index import index_words

FORMAT = 2
MANIFEST, ROWS, INTERACTIONS, TENSORS = "manifest.json", "rows.parquet", "interactions.parquet", "tensors.safetensors"
LESSONS, INDEXES = "lessons.parquet", "indexes.safetensors"
FILES = (CONFIG, MANIFEST, ROWS, INTERACTIONS, TENSORS, LESSONS, INDEXES)
CENTRED = {"vectors": True, "factors": False}
"""The tensors that have codes, and whether those lie about the mean."""
FORMAT_1_FEATURES = [
    "likes", "never liked", "popularity column", "attribute count",
    "liked item neighbours", "liked user neighbours", "liked factors", "liked attributes", "liked text",
    "disliked item neighbours", "disliked user neighbours", "disliked factors", "disliked attributes", "disliked text",
    "history length",
]  # fmt: skip


@dataclass(frozen=True)
class Manifest:
    """What a build found. Unlike bot.toml, it is not for editing."""

    fingerprint: str
    """A digest of all that the build depended on but the interactions."""
    interactions: str
    """A digest of their files."""
    fields: list[dict[str, Any]]
    inferred: dict[str, str]
    """The roles that were inferred, by column. A role in bot.toml that differs is the owner's."""
    summary: list[dict[str, Any]]
    items: int
    notes: list[str]
    features: list[str]
    """Those that the blend's weights are for, in order."""
    format: int = FORMAT

    def indexes(self, file: Path | None, noun: str) -> Indexes:
        return Indexes(file, (self.fingerprint, self.interactions, noun))


@dataclass(frozen=True)
class Tensors:
    """A bot of MANY items is opened with only the codes of its vectors and factors."""

    vectors: Tensor | Codes
    """(items, dimensions): each item's description, embedded."""
    digests: Tensor
    """(items,): of each description, so that a rebuild embeds only what changed."""
    probe: Tensor
    """The encoder's probe, to tell if another encoder is used later."""
    factors: Tensor | Codes
    popularity: Tensor
    """(items,): the popularity column as the prior uses it."""
    blend: Blend


@dataclass(frozen=True)
class BotFolder:
    document: tomlkit.TOMLDocument
    """bot.toml"""
    manifest: Manifest
    catalog: Catalog
    interactions: Interactions
    tensors: Tensors
    learnt: Learnt | None
    indexes: Indexes

    def words(self) -> Arrays:
        return self.indexes.stored("words") or index_words(self.catalog)

    def titles(self) -> Arrays:
        return self.indexes.stored("titles") or index_titles(self.catalog)


def read_manifest(path: Path) -> Manifest:
    if not (path / MANIFEST).is_file():
        raise ConvrecError(f"{path} is not a bot folder; make one with: convrec build CATALOG --out FOLDER")
    with _undamaged(path):
        content = json.loads((path / MANIFEST).read_text(encoding="utf-8"))
        if content["format"] > FORMAT:
            raise ConvrecError(f"{path} was built by a newer convrec (format {content['format']}); upgrade to open it")
        return Manifest(**(content | {"features": FORMAT_1_FEATURES} if content["format"] == 1 else content))


def read_tensors(path: Path, manifest: Manifest, indexes: Indexes | None = None) -> Tensors:
    """Whole, unless given the bot's indexes."""
    # Not mapped, because a file that is overwritten while it is mapped ends the process.
    with _undamaged(path), safe_open(path / TENSORS, "pt", backend="pread") as file:

        def tensor(name: str) -> Any:
            if not (indexes and name in CENTRED and manifest.items > MANY):
                return file.get_tensor(name)
            stored = {part: torch.from_numpy(array) for part, array in indexes.stored(name).items()}
            return Codes(**stored) if stored else coded(file.get_tensor(name), CENTRED[name])

        tensors = {name: tensor(name) for name in file.offset_keys()}
        weights = {name: tensors.pop(f"blend.{name}") for name in Blend().state_dict()}
        return Tensors(**tensors, blend=Blend.stored(weights, manifest.features))


def read_pairs(path: Path) -> pl.DataFrame:
    """Format 1 did not tell recent interactions from others."""
    pairs = read_frame(path, INTERACTIONS)
    return pairs if "recent" in pairs else pairs.with_columns(recent=False)


def read_learnt(path: Path) -> Learnt | None:
    with _undamaged(path):
        return Learnt.read((path / LESSONS).read_bytes()) if (path / LESSONS).exists() else None


def read_frame(path: Path, name: str) -> pl.DataFrame:
    with _undamaged(path):
        return pl.read_parquet((path / name).read_bytes())


def read(path: Path) -> BotFolder:
    manifest, document = read_manifest(path), read_document(path)
    config = config_of(document)
    indexes = manifest.indexes(path / INDEXES, config.noun)
    tensors = read_tensors(path, manifest, indexes)
    rows, interactions = read_frame(path, ROWS), Interactions(read_pairs(path), indexes.stored("pairs").get("items"))
    with _undamaged(path):
        applied = [config.applied_to(Field(**field)) for field in manifest.fields]
        catalog = Catalog(applied, rows, config.noun, indexes.stored("rows"))
    written = {name.casefold(): role for name, role in config.columns.items()}
    for name, field in catalog.fields.items():
        # Going on would show a column that the owner believes they have hidden.
        if config.columns.get(name, written.get(name.casefold(), field.role)) != field.role:
            raise ConvrecError(f"{path / CONFIG} changes the role of {name!r}; run convrec build again to apply that")
    config.warn_of_strays(catalog, path / CONFIG)
    return BotFolder(document, manifest, catalog, interactions, tensors, read_learnt(path), indexes)


def write(path: Path, bot: BotFolder) -> None:
    """Writes beside the destination and renames, so that a failure leaves an old bot whole. It takes no codes."""
    tensors = {field.name: getattr(bot.tensors, field.name) for field in fields(Tensors) if field.name != "blend"}
    tensors |= {f"blend.{name}": weight for name, weight in bot.tensors.blend.state_dict().items()}
    with tempfile.TemporaryDirectory(prefix=f".{path.name}-", dir=path.parent) as beside:
        new, old = Path(beside, "new"), Path(beside, "old")
        if path.exists():
            shutil.copytree(path, new, symlinks=True, ignore=lambda folder, _: FILES if Path(folder) == path else ())
        new.mkdir(exist_ok=True)
        (new / CONFIG).write_text(tomlkit.dumps(bot.document), encoding="utf-8")
        (new / MANIFEST).write_text(json.dumps(asdict(bot.manifest), indent=1), encoding="utf-8")
        (new / TENSORS).write_bytes(save({name: tensor.cpu().contiguous() for name, tensor in tensors.items()}))
        bot.indexes.write(new / INDEXES, _derived(bot, tensors))
        bot.catalog.rows.write_parquet(new / ROWS)
        bot.interactions.pairs.write_parquet(new / INTERACTIONS)
        if bot.learnt:
            with (new / LESSONS).open("wb") as file:
                bot.learnt.write(file)
        try:
            if path.exists():
                path.rename(old)
            new.rename(path)
        finally:
            if old.exists() and not path.exists():
                old.rename(path)


def _derived(bot: BotFolder, tensors: dict[str, Tensor]) -> dict[str, Arrays]:
    items = bot.catalog.positions_of(bot.interactions.pairs["item"])
    rows = code_rows(bot.catalog.fields.values(), bot.catalog.rows)
    kinds = {"rows": rows, "pairs": {"items": items}, "words": bot.words(), "titles": bot.titles()}
    for name, centred in CENTRED.items() if bot.manifest.items > MANY else ():
        kinds[name] = {part: tensor.numpy() for part, tensor in coded(tensors[name], centred)._asdict().items()}
    return kinds


@contextmanager
def _undamaged(path: Path) -> Iterator[None]:
    try:
        yield
    except (
        OSError,
        ValueError,
        KeyError,
        TypeError,
        RuntimeError,
        SafetensorError,
        pl.exceptions.PolarsError,
    ) as error:
        raise DamagedBot(f"the bot in {path} is damaged ({error}); build it again") from None


class DamagedBot(ConvrecError):
    """A file that a build wrote is missing or unreadable. Building again mends it."""
