"""`convrec build`: from a catalog, and interactions if there are any, to a bot folder."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import polars as pl
from filelock import FileLock
from platformdirs import user_cache_path
from tomlkit import TOMLDocument

from convrec.building import folder
from convrec.building.config import CONFIG, config_of, new_document, read_document, write_columns, write_edits
from convrec.building.embedding import embed
from convrec.building.folder import BotFolder, DamagedBot, Manifest, Tensors
from convrec.building.learning import learn
from convrec.building.lessons import Learnt
from convrec.building.priors import fit_prior
from convrec.building.progress import Progress, silent
from convrec.catalog import cells
from convrec.catalog.catalog import Catalog, whole
from convrec.catalog.fields import SINGLE_ROLES
from convrec.catalog.interactions import Interactions, read_interactions
from convrec.catalog.reading import open_catalog, other_ids, read_catalog
from convrec.catalog.roles import infer_noun, infer_roles
from convrec.catalog.sources import Source, read_bytes
from convrec.catalog.table import Table
from convrec.errors import ConvrecError
from convrec.language.words import counted
from convrec.logs.reading import Log
from convrec.recommender.prior import FEATURES
from convrec.recommender.tensors import choose_device
from convrec.settings import Settings
from convrec.understanding.encoder import encoder_source, load_encoder


@dataclass(frozen=True)
class Sources:
    catalog: Source | Path
    interactions: Path | None = None
    """By default, those that the bot already has."""
    validation: Path | None = None
    """Later interactions, which the prior is fitted to predict. By default, it predicts slices of `interactions`."""
    columns: Mapping[str, str] = field(default_factory=dict)
    """Roles by column name, where inference gets them wrong."""
    labels: Mapping[str, str] = field(default_factory=dict)
    noun: str = ""
    logs: Sequence[Path] = ()
    """Conversations to learn from. By default, the bot keeps what it has learnt."""


@dataclass
class _Existing:
    """What can be read of a bot that is already there."""

    document: TOMLDocument | None
    manifest: Manifest | None = None
    tensors: Tensors | None = None
    learnt: Learnt | None = None
    pairs: pl.DataFrame = field(default_factory=lambda: Interactions.merged().pairs)


def build(sources: Sources, out: Path, progress: Progress = silent) -> tuple[Manifest, bool]:
    """Makes or updates the bot. Returns what was understood, and whether anything had to be done."""
    with ExitStack() as stack:
        # First, so that a bad line doesn't wait for a build.
        logs = [stack.enter_context(closing(Log(path))) for path in sources.logs]
        with writing(out):
            return _build(sources, logs, out.resolve(), progress)


@contextmanager
def writing(out: Path) -> Iterator[None]:
    """One process at a time writes to a bot's folder."""
    try:
        with FileLock(user_cache_path("convrec") / "locks" / digest(str(out.resolve()).encode())):
            yield
    except OSError as error:
        raise ConvrecError(f"the bot cannot be written to {out.resolve()}: {error}") from None


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _build(sources: Sources, logs: list[Log], out: Path, progress: Progress) -> tuple[Manifest, bool]:
    old, table = _existing(out), open_catalog(sources.catalog)
    given = _owners_roles(old, table, sources.columns)
    roles = infer_roles(table, given)

    made_of = [version("convrec"), folder.FORMAT, encoder_source(), _digest_of(table), roles, table.notes]
    fingerprint = digest(json.dumps(made_of).encode())
    files = (sources.interactions, sources.validation)
    of_interactions = " ".join(digest(read_bytes(path)) if path else "" for path in files)
    if old.manifest and not any(files):
        of_interactions = old.manifest.interactions
    is_current = config_of(old.document).columns == roles and not (sources.labels or sources.noun)
    if (
        is_current
        and old.tensors
        and old.manifest
        and (old.manifest.fingerprint, old.manifest.interactions) == (fingerprint, of_interactions)
    ):
        if logs or not old.manifest.indexes(out / folder.INDEXES, config_of(old.document).noun).stored("pairs"):
            return _finish(replace(folder.read(out), tensors=old.tensors), logs, out, progress), True
        return old.manifest, False

    document = old.document or new_document(out.name, infer_noun(table, roles))
    write_edits(document, sources.noun, sources.labels)
    catalog, notes = read_catalog(table, roles, config_of(document).noun)
    known, validation = (
        _interactions(path, catalog, other_ids(table, roles), notes) if path else None for path in files
    )
    if known is None:
        known = Interactions(old.pairs.filter(pl.col("item").is_in(catalog.ids)))
        if len(old.pairs):
            notes.append(f"Kept {len(known.pairs):,} of the last build's {len(old.pairs):,} interactions.")

    device = choose_device("cpu" if config_of(document).settings.get("device") == "cpu" else "auto")
    encoder = load_encoder(device)
    vectors, digests = embed(catalog, encoder, old.tensors, progress)
    progress("Fitting the prior", 0, 1)
    everything = known.followed_by(validation) if validation else known
    if validation and (overlap := len(known.pairs) + len(validation.pairs) - len(everything.pairs)):
        notes.append(f"Pairs that are in both sets of interactions, and count as validation only: {overlap:,}.")
    blend, factors, popularity = fit_prior(catalog, vectors, everything, device)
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
        features=list(FEATURES),
    )
    write_columns(document, manifest.summary)
    tensors = Tensors(vectors, digests, encoder.probe, factors, popularity, blend)
    indexed = manifest.indexes(None, catalog.noun)
    bot = BotFolder(document, manifest, catalog, everything, tensors, old.learnt, indexed)
    return _finish(bot, logs, out, progress), True


def _finish(bot: BotFolder, logs: list[Log], out: Path, progress: Progress) -> Manifest:
    """Learns from the logs, if there are any, and writes the bot."""
    manifest = bot.manifest
    if logs:
        config = config_of(bot.document)
        as_loaded = Catalog(map(config.applied_to, bot.catalog.fields.values()), bot.catalog.rows, config.noun)
        learnt, note = learn(replace(bot, catalog=as_loaded), Settings().updated(config.settings), logs, progress)
        bot, manifest = replace(bot, learnt=learnt), replace(manifest, notes=[*manifest.notes, note])
    elif bot.learnt:
        had, left = (
            facts["title"].drop_nulls().n_unique() for facts in (bot.learnt.facts, bot.learnt.on_offer(bot.catalog))
        )
        searches, items = counted(bot.learnt.count, "logged search"), counted(had, "item")
        note = f"Kept the lessons of {searches}, for {left:,} of their {items}."
        manifest = replace(manifest, notes=[*manifest.notes, note])
    out.parent.mkdir(parents=True, exist_ok=True)
    folder.write(out, bot)
    return manifest


def _digest_of(table: Table) -> str:
    content = hashlib.sha256()
    for part in table.cells.iter_slices():
        content.update(part.write_csv().encode())
    return content.hexdigest()


def _existing(out: Path) -> _Existing:
    old = _Existing(read_document(out) if (out / CONFIG).exists() else None)
    if old.document is None and not (out / folder.TENSORS).exists():
        if out.is_file() or (out.exists() and any(out.iterdir())):
            raise ConvrecError(f"{out} exists and is not a bot folder; give --out a new or empty folder")
        return old
    with suppress(DamagedBot):
        old.manifest = folder.read_manifest(out) if (out / folder.MANIFEST).exists() else None
    with suppress(DamagedBot):
        old.pairs = folder.read_pairs(out)
        folder.read_frame(out, folder.ROWS)
        old.tensors = folder.read_tensors(out, old.manifest) if old.manifest else None
    try:
        old.learnt = folder.read_learnt(out)
    except DamagedBot:
        old.tensors = None  # so that the bot doesn't pass for up to date
    return old


def _owners_roles(old: _Existing, table: Table, options: Mapping[str, str]) -> dict[str, str]:
    """The roles that were edited in bot.toml or given before, and those given now, which overrule them."""
    inferred = old.manifest.inferred if old.manifest else {}
    taken = set(SINGLE_ROLES) & set(options.values())
    edited = {column: role for column, role in config_of(old.document).columns.items() if inferred.get(column) != role}
    return {column: role for column, role in edited.items() if table.column(column) and role not in taken} | {**options}


def _interactions(path: Path, catalog: Catalog, skus: Mapping[str, str], notes: list[str]) -> Interactions:
    interactions, note = read_interactions(path, catalog, skus)
    notes.append(note)
    return interactions


def _summary(table: Table, catalog: Catalog, name: str) -> dict[str, Any]:
    """An ignored column gives no examples, so that none of it is in the bot."""
    field, examples = catalog.fields[name], []
    column = cells.filled(table.cells[name]) if field.role == "ignore" else catalog.rows[name]
    if field.role != "ignore":
        values = (
            (column.explode() if field.role == "tags" else column).drop_nulls().head(5000).unique(maintain_order=True)
        )
        examples = [" ".join(f"{whole(value)} {field.unit}".split())[:80] for value in values.head(3)]
    return {"column": name, "role": field.role, "filled": 1 - column.null_count() / len(column), "examples": examples}
