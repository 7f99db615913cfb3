"""What people typed to other film recommenders, said to a convrec bot: a count of its replies, and a sample to read.

    python benchmarks/language/arena.py BOT crs_arena_dial_open.json [--sample 100] [--seed 0]

CRS Arena's dialogues (Bernard, Joko et al.) have no labels, and people were answering another system's replies.
"""

import argparse
import json
import random
import time
from collections import Counter
from pathlib import Path

import numpy as np
import torch

from convrec import Bot
from convrec.catalog.sources import read_bytes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("bot")
    parser.add_argument("dialogues", type=Path)
    parser.add_argument("--sample", type=int, default=0, help="how many replies to print")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    torch.set_num_threads(1)
    bot, turns, seconds = Bot.load(options.bot), [], []
    for number, dialogue in enumerate(json.loads(read_bytes(options.dialogues))):
        for line in dialogue["conversation"]:
            if line["participant"] == "USER" and line["utterance"].strip():
                started = time.perf_counter()
                turns.append((line["utterance"], bot.send(str(number), line["utterance"])))
                seconds.append(time.perf_counter() - started)

    for text, reply in random.Random(options.seed).sample(turns, options.sample):
        print(f"> {text}\n  {reply.get('text', reply)}\n  {[item['title'] for item in reply.get('items', [])]}")
    print(len(turns), "messages:", dict(Counter(reply.get("act", "error") for _, reply in turns)))
    reasons = Counter(reason for _, reply in turns for reason in {part["reason"] for part in reply.get("unmet", [])})
    print("Replies with something unmet:", dict(reasons))
    print("Median and p95, ms:", (1000 * np.quantile(seconds, [0.5, 0.95])).round())


if __name__ == "__main__":
    main()
