"""`convrec build`: from a catalog file, and interactions if there are any, to a bot folder."""

import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

import polars as pl
import torch
from filelock import FileLock
from platformdirs import user_cache_path
from tomlkit import TOMLDocument
from torch import Tensor

from convrec.building import folder
from convrec.building.config import CONFIG, new_config, read_config, write_roles, written_roles
from convrec.building.folder import BotFolder, DamagedBot, Manifest, Tensors
from convrec.building.priors import fit_prior
from convrec.building.progress import Progress, silent
from convrec.catalog.catalog import Catalog, whole
from convrec.catalog.fields import SINGLE_ROLES, infer_noun, infer_roles
from convrec.catalog.interactions import Interactions, read_interactions
from convrec.catalog.reading import MOST_ROWS, read_catalog
from convrec.catalog.table import Table, read_bytes, read_table
from convrec.errors import ConvrecError
from convrec.recommender.tensors import choose_device
from convrec.understanding.encoder import Encoder, encoder_source, load_encoder, same_encoder

BATCH = 32


@dataclass(frozen=True)
class Sources:
    catalog: Path
    interactions: Path | None = None
    """By default, those that the bot already has."""
    validation: Path | None = None
    """Interactions to calibrate on. By default, a slice of `interactions`."""
    columns: Mapping[str, str] = field(default_factory=dict)
    """Roles by column name, where inference gets them wrong."""


@dataclass
class _Existing:
    """What can be read of a bot that is already there."""

    config: TOMLDocument | None
    manifest: Manifest | None = None
    tensors: Tensors | None = None
    pairs: pl.DataFrame = field(default_factory=lambda: Interactions.merged().pairs)


def build(sources: Sources, out: Path, progress: Progress = silent) -> tuple[Manifest, bool]:
    """Makes or updates the bot. Returns what was understood, and whether anything had to be done."""
    out = out.resolve()
    try:
        with FileLock(user_cache_path("convrec") / "locks" / digest(str(out).encode())):
            return _build(sources, out, progress)
    except OSError as error:
        raise ConvrecError(f"the bot cannot be written to {out}: {error}") from None


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _build(sources: Sources, out: Path, progress: Progress) -> tuple[Manifest, bool]:
    old = _existing(out)
    table = read_table(sources.catalog, MOST_ROWS)
    given = _owners_roles(old, table, sources.columns)
    roles = infer_roles(table, given)

    made_of = [version("convrec"), encoder_source(), digest(read_bytes(sources.catalog)), roles]
    fingerprint = digest(json.dumps(made_of).encode())
    files = (sources.interactions, sources.validation)
    of_interactions = " ".join(digest(read_bytes(path)) if path else "" for path in files)
    if old.manifest and not any(files):
        of_interactions = old.manifest.interactions
    is_whole = old.tensors and written_roles(old.config) == roles
    if (
        is_whole
        and old.manifest
        and (old.manifest.fingerprint, old.manifest.interactions) == (fingerprint, of_interactions)
    ):
        return old.manifest, False

    config = old.config or new_config(out.name, infer_noun(sources.catalog.name, roles))
    write_roles(config, roles)
    catalog, notes = read_catalog(table, roles, str(config.get("noun", "item")))
    known, validation = (_interactions(path, catalog, notes) for path in files)
    if known is None:
        known = Interactions(old.pairs.filter(pl.col("item").is_in(catalog.ids)))
        if len(old.pairs):
            notes.append(f"Kept {len(known.pairs):,} of the last build's {len(old.pairs):,} interactions.")

    device = choose_device("auto")
    encoder = load_encoder(device)
    vectors, digests = _embed(catalog, encoder, old.tensors, progress)
    progress("Fitting the prior", 0, 1)
    everything, blend, factors, popularity = fit_prior(catalog, vectors.float(), known, validation, device)
    progress("Fitting the prior", 1, 1)

    owned = {column.casefold() for column in given}
    manifest = Manifest(
        fingerprint=fingerprint,
        interactions=of_interactions,
        fields=[asdict(field) for field in catalog.fields.values()],
        inferred={column: role for column, role in roles.items() if column.casefold() not in owned},
        summary=[_summary(table, catalog, column) for column in roles],
        items=len(catalog.ids),
        notes=notes,
    )
    tensors = Tensors(vectors, digests, encoder.probe, factors, popularity, blend)
    out.parent.mkdir(parents=True, exist_ok=True)
    folder.write(out, BotFolder(config, manifest, catalog, everything, tensors))
    return manifest, True


def _existing(out: Path) -> _Existing:
    old = _Existing(read_config(out) if (out / CONFIG).exists() else None)
    if not old.config and not (out / folder.TENSORS).exists():
        if out.is_file() or (out.exists() and any(out.iterdir())):
            raise ConvrecError(f"{out} exists and is not a bot folder; give --out a new or empty folder")
        return old
    with suppress(DamagedBot):
        old.manifest = folder.read_manifest(out) if (out / folder.MANIFEST).exists() else None
    with suppress(DamagedBot):
        old.pairs = folder.read_frame(out, folder.INTERACTIONS)
        folder.read_frame(out, folder.ROWS)
        old.tensors = folder.read_tensors(out)
    return old


def _owners_roles(old: _Existing, table: Table, options: Mapping[str, str]) -> dict[str, str]:
    """The roles that were edited in bot.toml or given before, and those given now, which overrule them."""
    inferred = old.manifest.inferred if old.manifest else {}
    taken = set(SINGLE_ROLES) & set(options.values())
    edited = {column: role for column, role in written_roles(old.config).items() if inferred.get(column) != role}
    return {column: role for column, role in edited.items() if column in table.cells and role not in taken} | {
        **options
    }


def _interactions(path: Path | None, catalog: Catalog, notes: list[str]) -> Interactions | None:
    if path is None:
        return None
    interactions, note = read_interactions(path, catalog)
    notes.append(note)
    return interactions


def _embed(catalog: Catalog, encoder: Encoder, old: Tensors | None, progress: Progress) -> tuple[Tensor, Tensor]:
    """Each item's vector and the digest of its description. Descriptions that the old bot had aren't embedded again."""
    texts = catalog.descriptions()
    digests = [int(digest(text.encode())[:15], 16) for text in texts]
    vectors: dict[int, Tensor] = {}
    if old and same_encoder(old.probe, encoder.probe):
        vectors = dict(zip(old.digests.tolist(), old.vectors, strict=True))
    # Texts of like length go together, so that little of a batch is padding.
    missing = sorted({(len(text), key, text) for key, text in zip(digests, texts, strict=True) if key not in vectors})
    for start in range(0, len(missing), BATCH):
        progress("Reading the items' text", start, len(missing))
        _, keys, batch = zip(*missing[start : start + BATCH], strict=True)
        vectors.update(zip(keys, encoder.embed(list(batch)).half().cpu(), strict=True))
        progress("Reading the items' text", start + len(batch), len(missing))
    return torch.stack([vectors[key] for key in digests]), torch.tensor(digests)


def _summary(table: Table, catalog: Catalog, column: str) -> dict[str, Any]:
    field = catalog.fields[column]
    if field.role == "ignore":
        return {"column": column, "role": field.role, "filled": None, "examples": []}
    cells = catalog.rows[column]
    values = (cells.explode() if cells.dtype == pl.List else cells).drop_nulls().unique(maintain_order=True)
    examples = [str(whole(value))[:80] for value in values.head(3)] + [f"in {field.unit}"] * bool(field.unit)
    return {
        "column": column,
        "role": field.role,
        "filled": 1 - cells.null_count() / len(table.cells),
        "examples": examples,
    }
