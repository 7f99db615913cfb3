"""What BOT on a command line means: a bot folder, a catalog file, or nothing for the built-in catalog."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from importlib.metadata import entry_points
from pathlib import Path

from platformdirs import user_cache_path

from convrec.building import folder
from convrec.building.build import Sources, build, digest
from convrec.building.config import CONFIG, config_of, read_document
from convrec.building.policies import installed_policy
from convrec.building.progress import Progress
from convrec.errors import ConvrecError
from convrec.settings import Settings


@dataclass(frozen=True)
class Opened:
    path: Path
    stored: folder.BotFolder
    name: str
    settings: Settings
    given: Path
    """What to call it on a command line."""

    def under(self, policy: str) -> Opened:
        return replace(self, settings=replace(self.settings, policy=policy))


def open_bot(path: str | os.PathLike[str] | None, settings: Mapping[str, object], progress: Progress) -> Opened:
    """`settings` override those of bot.toml."""
    installed_policy(Settings().updated(settings).policy)  # a mistyped setting shouldn't wait for a build
    if "://" in str(path):
        raise ConvrecError("a database is built first: convrec build URL --table NAME --out FOLDER")
    found = locate(None if path is None else Path(path), progress)
    stored = folder.read(found)
    config = config_of(stored.document)
    try:
        configured = Settings().updated(config.settings)
    except ConvrecError as error:
        raise ConvrecError(f"{found / CONFIG}: {error}") from None
    return Opened(found, stored, name_of(found), configured.updated(settings), Path(path or found))


def bot_folder(path: Path | None) -> Path:
    """A catalog file's is in the user's cache."""
    if path is not None and path.is_dir():
        return path
    name = "built-in" if path is None else f"{path.name.partition('.')[0]}-{digest(bytes(path.resolve()))[:8]}"
    return user_cache_path("convrec") / "bots" / name


def locate(path: Path | None, progress: Progress) -> Path:
    """The bot's folder. A catalog file is built first, and again whenever it has changed."""
    if not (path and path.is_dir()):
        build(Sources(path or entry_points(group="convrec.catalogs")["default"].load()), bot_folder(path), progress)
    return bot_folder(path)


def name_of(path: Path | None) -> str:
    """What the bot's conversations are filed under. It builds nothing."""
    if path and not path.exists():
        raise ConvrecError(f"{path} does not exist")
    found = bot_folder(path)
    if found == path:
        folder.read_manifest(found)
    return config_of(read_document(found) if found.exists() else None).name or found.resolve().name
