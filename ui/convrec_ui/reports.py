"""What a build shows in the terminal."""

import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rich import box, progress
from rich.console import Console
from rich.table import Table

from convrec.building.config import CONFIG
from convrec.building.folder import Manifest
from convrec.building.progress import Progress


def printable(text: str) -> str:
    """Without control characters, by which a catalog's text could command the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text)


def plain_console(stderr: bool = False) -> Console:
    """One on which text is never read as markup."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """A bar for each step, on stderr. Nothing shows unless there is work to do."""
    columns = (
        "{task.description}",
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
    )
    bars = progress.Progress(*columns, console=plain_console(stderr=True), redirect_stdout=False)
    tasks: dict[str, progress.TaskID] = {}

    def report(step: str, done: int, total: int) -> None:
        if step not in tasks:
            bars.start()
            tasks[step] = bars.add_task(step)
        bars.update(tasks[step], completed=done, total=total)

    try:
        yield report
    finally:
        if tasks:
            bars.stop()


def print_build(manifest: Manifest, out: Path, changed: bool) -> None:
    table = Table(box=box.SIMPLE_HEAD, expand=True)
    for heading in ("Column", "Role", "Filled"):
        table.add_column(heading, overflow="fold")
    table.add_column("Examples", no_wrap=True, ratio=1)
    ignored = [column["column"] for column in manifest.summary if column["role"] == "ignore"]
    for column in (column for column in manifest.summary if column["role"] != "ignore"):
        filled = "<1%" if 0 < column["filled"] < 0.01 else f"{int(100 * column['filled'])}%"
        examples = printable("; ".join(column["examples"])).replace("\n", " ")
        table.add_row(printable(column["column"]), column["role"], filled, examples)
    console = plain_console()
    console.print(table)
    outcome = "Built" if changed else "Already up to date:"
    lines = [
        *[f"Ignored, so in no reply: {', '.join(ignored)}."] * bool(ignored),
        *manifest.notes,
        f"{outcome} {out}, with {manifest.items:,} items. To change roles or names, edit {out / CONFIG}.",
        f"Try it: convrec serve {shlex.quote(str(out))}",
    ]
    console.print(printable("\n".join(lines)), soft_wrap=True)


def print_data_set(rows: dict[str, int], out: Path) -> None:
    for name, count in rows.items():
        print(f"Wrote {out / name}: {count:,} rows")
    options = {"interactions.csv": "--interactions", "train.csv": "--interactions", "valid.csv": "--validation"}
    given = [part for name in rows if name in options for part in (options[name], out / name)]
    print("Next:", shlex.join(map(str, ["convrec", "build", out / "items.csv", *given, "--out", out / "bot"])))
    if logs := [name for name in rows if name.endswith(".jsonl")]:
        print("Then:", shlex.join(map(str, ["convrec", "replay", out / "bot", out / logs[-1]])))
