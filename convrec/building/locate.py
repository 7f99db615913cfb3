"""What BOT on a command line means: a bot folder, a catalog file, or nothing for the built-in catalog."""

from importlib.metadata import entry_points
from pathlib import Path

from platformdirs import user_cache_path

from convrec.building.build import Sources, build, digest
from convrec.building.progress import Progress


def locate(path: Path | None, progress: Progress) -> Path:
    """The bot's folder. A catalog file is built into the user's cache, and again whenever it has changed."""
    if path is None:
        path, name = entry_points(group="convrec.catalogs")["default"].load(), "built-in"
    elif path.is_dir():
        return path
    else:
        name = f"{path.name.partition('.')[0]}-{digest(bytes(path.resolve()))[:8]}"
    out = user_cache_path("convrec") / "bots" / name
    build(Sources(path), out, progress)
    return out
