"""Arrays that follow from a bot's other files. A build stores them, only so that the bot starts sooner."""

import hashlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from convrec.catalog.arrays import Arrays

MAKERS = (
    "catalog/catalog.py", "catalog/coding.py", "language/*.py", "language/*.toml", "recommender/vectors.py",
    "understanding/grammar.py", "understanding/*_index.py",
)  # fmt: skip


@dataclass(frozen=True)
class Indexes:
    """Those in the file serve only if this code made them of this bot. Otherwise they are worked out anew."""

    file: Path | None
    """None in a build, whose rows have been read afresh."""
    made_of: tuple[str, ...]

    def stored(self, kind: str) -> Arrays:
        """Empty unless they serve."""
        if self.file:
            with suppress(OSError, SafetensorError), safe_open(self.file, "np", backend="pread") as stored:
                if stored.metadata() == self._stamp():
                    names = (name for name in stored.offset_keys() if name.startswith(f"{kind}/"))
                    return {name.partition("/")[2]: stored.get_tensor(name) for name in names}
        return {}

    def write(self, file: Path, kinds: Mapping[str, Arrays]) -> None:
        arrays = {f"{kind}/{name}": array for kind, own in kinds.items() for name, array in own.items()}
        file.write_bytes(save(arrays, self._stamp()))

    def _stamp(self) -> dict[str, str]:
        return {"bot": " ".join(self.made_of), "code": _code()}


@cache
def _code() -> str:
    files = [file for pattern in MAKERS for file in sorted(Path(__file__).parents[1].glob(pattern))]
    return hashlib.sha256(b"".join([version("pystemmer").encode(), *map(Path.read_bytes, files)])).hexdigest()
