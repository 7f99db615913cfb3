"""graph-dqn's shipped weights beside the planner, with simulated users on a bot that it was not trained on.

    python benchmarks/policies.py [BOT]

Targets are drawn from the prior of someone with no history.
"""

import argparse
from dataclasses import replace

import torch

from convrec import Bot
from convrec.evaluation.metrics import play
from convrec.evaluation.simulator import draw_users
from convrec.recommender.recommender import Recommender
from convrec.settings import Settings
from convrec_policies.graph_dqn import GraphDQN
from convrec_policies.planner import Planner

BATCH, BATCHES = 250, 16
SETTINGS = {
    "default": Settings(),
    "yes-no": replace(
        Settings(), slate=10, variety=0, preview=0, questions="yes-no", declines="hard", max_questions=15
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bot", nargs="?")
    dialogue = Bot.load(parser.parse_args().bot).dialogue
    prior = dialogue.compiler.person(None, ()).expand(BATCH, -1)

    print("| Settings | planner | graph-dqn | Difference in turns (95%) |\n|---|---|---|---|")
    for name, settings in SETTINGS.items():
        recommender = Recommender(dialogue.recommender.graph, dialogue.recommender.vectors, settings)
        users = [draw_users(recommender, prior, seed) for seed in range(BATCHES)]
        turns = [
            torch.cat([play(policy, recommender, prior, batch).turns for batch in users]).float()
            for policy in (Planner(settings), GraphDQN(settings))
        ]
        cells = [f"{(each < settings.max_turns).float().mean():.1%}, {each.mean():.2f} turns" for each in turns]
        gap = turns[1] - turns[0]
        print(f"| {name} | {' | '.join(cells)} | {gap.mean():+.2f} ± {1.96 * gap.std() / len(gap) ** 0.5:.2f} |")


if __name__ == "__main__":
    main()
