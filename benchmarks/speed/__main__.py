"""The tables of docs/performance.md, from building to replay.

    python benchmarks/speed [BOT...] --work DIR [--transformers PYTHON]

It generates catalogs of each size, and also times each BOT folder. faiss needs `pip install '.[peers]'`. Each step's
result is kept in DIR, so a run that is stopped goes on where it was. Delete a result to measure it afresh.
"""

import argparse
import os
import shutil
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

sys.path.append(str(Path(__file__).parents[1]))

import commands
import tables
from callers import Json
from keeping import kept

SIZES = (1000, 10_000, 100_000, 1_000_000)
RACED, EMBEDDED = 1_000_000, 100_000
TALKS = {"python": 60, "chat": 60, "rest": 60, "together": 160, "page": 15, "replay": 400}
"""Conversations for each step. A large catalog gets a part of them."""
LARGE, CELLS = 500_000, 100_000_000


def measure(bot: Path, work: Path, scratch: Path) -> Json:
    drawn = kept(work / "talks", lambda: inside("talks", bot, sum(TALKS.values())))
    pool, part = iter(drawn["talks"]), 2 if drawn["items"] > LARGE else 1
    talks = {step: [next(pool) for _ in range(count)][: count // part] for step, count in TALKS.items()}
    conversations = min(2000, CELLS // drawn["items"])

    def train() -> Json:
        return commands.run(
            "train", shutil.copytree(bot, scratch / "trained", copy_function=shutil.copy), "--epochs", 1
        )

    os.environ["CONVREC_DATABASE_URL"] = f"sqlite:///{scratch}/conversations.db"
    steps = {
        "python": lambda: inside("python", bot, talks["python"]),
        "chat": lambda: commands.chat(bot, talks["chat"]),
        "serve": lambda: commands.serve(bot, talks["rest"], talks["together"], talks["page"]),
        "replay": lambda: commands.replay(bot, talks["replay"][: 40 if part > 1 else None], scratch),
        "evaluate": lambda: commands.run("evaluate", bot, "--conversations", conversations, "--json"),
        "train": train,
    }
    return {"items": drawn["items"]} | {step: kept(work / step, run) for step, run in steps.items()}


def built(items: int, work: Path) -> Json:
    work.mkdir(parents=True, exist_ok=True)
    shutil.rmtree(work / "bot", ignore_errors=True)
    inside("generate", items, work)
    return commands.run("build", work / "items.csv", "--interactions", work / "likes.csv", "--out", work / "bot")


def inside(step: str, *arguments: object) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(commands.call_inside, step, *arguments).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("bots", type=Path, nargs="*", metavar="BOT")
    parser.add_argument("--work", type=Path, required=True, metavar="DIR")
    parser.add_argument("--items", type=int, nargs="*", default=SIZES, metavar="N")
    parser.add_argument("--embedded", type=int, default=EMBEDDED, metavar="N", help="the size that races transformers")
    parser.add_argument("--transformers", type=Path, metavar="PYTHON", help="of an environment that has that library")
    options = parser.parse_args()

    columns = {}
    for bot in (*options.items, *options.bots):
        work = options.work / (str(bot) if isinstance(bot, int) else bot.name)
        build = kept(work / "build", lambda bot=bot, work=work: built(bot, work)) if isinstance(bot, int) else None
        with tempfile.TemporaryDirectory() as scratch:
            measured = measure(work / "bot" if build else bot, work, Path(scratch))
        columns[f"{bot:,}" if build else f"`{bot.name}`, {measured['items']:,}"] = measured | {"build": build}
    tables.print_bots(columns)
    if RACED in options.items:
        tables.print_faiss(kept(options.work / "faiss", lambda: inside("race_faiss", options.work / f"{RACED}/bot")))
    if options.transformers and options.embedded in options.items:
        bot = options.work / f"{options.embedded}/bot"
        race = partial(inside, "race_transformers", bot, options.transformers)
        tables.print_embedding(kept(bot.with_name("embedding"), race))


if __name__ == "__main__":
    main()
