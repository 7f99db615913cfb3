"""Where a turn's time goes: in the middle of all turns, and around the 95th percentile.

    python benchmarks/turn_profile.py BOT...

The messages are those of benchmarks/speed, and the threads those of `convrec chat`. A stage's time leaves out that of
the stages within it.
"""

import argparse
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from statistics import mean
from typing import Any

import torch
from speed.callers import Json, converse
from speed.messages import conversations

from convrec import Bot
from convrec.dialogue import compiler, listener, replies, turn
from convrec.recommender.recommender import Recommender
from convrec.store.database import Database
from convrec.understanding import encoder, head, text_index
from convrec_ui.threads import choose_threads

STAGES = {
    "Encoder": [(encoder.Encoder, "embed_words"), (encoder.Encoder, "embed")],
    "Stance head": [(head.Committee, "forward")],
    "Rest of understanding": [(listener.Listener, "listen")],
    "A person's prior": [(compiler.Compiler, "_person")],
    "Likeness to an item or a phrase": [(compiler.Compiler, "_likes"), (text_index.TextIndex, "likelihood")],
    "Wishes, belief and questions": [(compiler.Compiler, "compile"), (Recommender, "observe")],
    "Policy and list": [(turn, "act"), (turn.Dialogue, "_requested")],
    "Cards and words": [(replies.Responder, "move")],
    "Database": [(Database, "run")],
    "Other": [(Bot, "handle")],
}
BANDS = {"median": (0.4, 0.6), "p95": (0.92, 0.98)}
TALKS = 60
spent = Counter[str]()


def timed(stage: str, work: Callable[..., Any]) -> Callable[..., Any]:
    def wrapped(*arguments: Any, **options: Any) -> Any:
        started, before = time.perf_counter(), spent.total()
        result = work(*arguments, **options)
        within = spent.total() - before
        spent[stage] += time.perf_counter() - started - within
        return result

    return wrapped


def profile(path: Path, scratch: str) -> dict[str, list[Counter[str]]]:
    bot, turns = Bot.load(path, database_url=f"sqlite:///{scratch}/{path.name}.db"), {"typed": [], "button": []}
    choose_threads(len(bot.catalog.rows))

    def send(request: Json) -> Json:
        spent.clear()
        reply = bot.handle(request)
        turns["typed" if "text" in request else "button"].append(spent.copy())
        return reply

    converse(send, conversations(bot.opened.stored, TALKS))
    return {
        f"{len(bot.catalog.ids):,}, {kind}, {band}": own[int(low * len(own)) : int(high * len(own))]
        for kind, own in ((kind, sorted(own, key=Counter.total)) for kind, own in turns.items())
        for band, (low, high) in BANDS.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("bots", type=Path, nargs="+", metavar="BOT")
    paths, columns, threads = parser.parse_args().bots, {}, torch.get_num_threads()
    for stage, places in STAGES.items():
        for owner, name in places:
            setattr(owner, name, timed(stage, getattr(owner, name)))
    for path in paths:
        torch.set_num_threads(threads)
        with tempfile.TemporaryDirectory() as scratch:
            columns |= profile(path, scratch)
    print(f"| ms | {' | '.join(columns)} |\n{'| --- ' * (1 + len(columns))}|")
    for stage in (*STAGES, "All"):
        cells = (mean(one[stage] if stage in STAGES else one.total() for one in band) for band in columns.values())
        print(f"| {stage} | {' | '.join(f'{1000 * cell:.1f}' for cell in cells)} |")


if __name__ == "__main__":
    main()
