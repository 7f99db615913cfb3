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
from torch import Tensor

from convrec.building import folder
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
    validation: Path | None = None
    """Interactions to calibrate on. By default, a slice of `interactions`."""
    columns: Mapping[str, str] = field(default_factory=dict)
    """Roles by column name, where inference gets them wrong."""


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
    old, old_tensors = _existing(out)
    config = folder.read_config(out) if (out / folder.CONFIG).exists() else None
    table = read_table(sources.catalog, MOST_ROWS)
    written = config.unwrap().get("columns", {}) if config else {}
    edited = {
        c: str(role) for c, role in written.items() if c in table.cells and (not old or old.inferred.get(c) != role)
    }
    edited = {c: role for c, role in edited.items() if not (role in SINGLE_ROLES and role in sources.columns.values())}
    given = edited | dict(sources.columns)
    roles = infer_roles(table, given)

    inputs = [
        digest(read_bytes(path)) if path else "" for path in (sources.catalog, sources.interactions, sources.validation)
    ]
    fingerprint = digest(json.dumps([version("convrec"), encoder_source(), inputs, roles]).encode())
    if old and old_tensors and config and old.fingerprint == fingerprint and written == roles:
        return old, False

    if config is None:
        config = folder.new_config(out.name, infer_noun(sources.catalog.name, roles))
    columns = config.setdefault("columns", {})
    for column in [*written, *roles]:
        if column not in roles:
            del columns[column]
        elif written.get(column) != roles[column]:
            columns[column] = roles[column]

    catalog, notes = read_catalog(table, roles, str(config.get("noun", "item")))
    known, validation = (_interactions(path, catalog, notes) for path in (sources.interactions, sources.validation))
    device = choose_device("auto")
    encoder = load_encoder(device)
    vectors, digests = _embed(catalog, encoder, old_tensors, progress)
    progress("Fitting the prior", 0, 1)
    everything, blend, factors, popularity = fit_prior(
        catalog, vectors.float(), known or Interactions.merged(), validation, device
    )
    progress("Fitting the prior", 1, 1)

    owned = {column.casefold() for column in given}
    manifest = Manifest(
        fingerprint=fingerprint,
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


def _existing(out: Path) -> tuple[Manifest | None, Tensors | None]:
    """What can be reused of a bot that is already there."""
    if out.exists() and not (out / folder.CONFIG).exists() and not (out / folder.TENSORS).exists():
        if out.is_file() or any(out.iterdir()):
            raise ConvrecError(f"{out} exists and is not a bot folder; give --out a new or empty folder")
        return None, None
    manifest = None
    if (out / folder.MANIFEST).exists():
        with suppress(DamagedBot):
            manifest = folder.read_manifest(out)
            folder.read_rows(out)
            return manifest, folder.read_tensors(out)
    return manifest, None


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
    examples = [f"{whole(value)} {field.unit}".strip()[:80] for value in values.head(3)]
    return {
        "column": column,
        "role": field.role,
        "filled": 1 - cells.null_count() / len(table.cells),
        "examples": examples,
    }
