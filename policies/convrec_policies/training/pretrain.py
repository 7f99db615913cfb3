"""Makes graph-dqn's shipped weights: `python -m convrec_policies.training.pretrain`.

It trains on generated catalogs of many shapes under many settings, so no real catalog is favoured.
"""

import argparse
import math
import random
import time
from pathlib import Path

import torch
from safetensors.torch import save_file

from convrec.evaluation.generated import FieldShape, generate
from convrec.evaluation.metrics import play
from convrec.evaluation.simulator import draw_users
from convrec.recommender.graph import Graph
from convrec.recommender.recommender import Recommender
from convrec.settings import Settings
from convrec_policies.graph_dqn import SHIPPED_WEIGHTS, GraphDQN, QNetwork
from convrec_policies.planner import Planner
from convrec_policies.training.loop import Round, train

CHECKS = 10
VALIDATION_SEEDS = range(-60, 0)


def random_round(seed: int, conversations: int = 96) -> Round:
    """A catalog, settings and users, all drawn from the seed. Two rounds in five have the default settings."""
    rng = random.Random(f"round {seed}")

    def log_uniform(low: float, high: float) -> int:
        return round(math.exp(rng.uniform(math.log(low), math.log(high))))

    settings = Settings()
    if rng.random() > 0.4:
        settings = Settings(
            slate=rng.choice([1, 3, 5, 5, 10, 10, 10, 20]),
            variety=rng.choice([0, 0.3]),
            preview=rng.choice([0, 0, 3]),
            questions=rng.choice(["choice", "yes-no", "yes-no"]),
            max_questions=rng.choice([1, 2, 4, 15, 15, 15]),
            max_turns=rng.choice([6, 10, 15, 15, 15, 21]),
            declines=rng.choice(["soft", "hard", "hard"]),
            answer_error=rng.choice([0, 0, 0, 0.05, 0.1, 0.2]),
        )
    shapes = [
        FieldShape(
            values=log_uniform(8, 600) if tags else log_uniform(2, 60),
            per_row=rng.uniform(1.5, 6) if tags else 1,
            ease=rng.choice([0.5, 0.7, 0.9]),
            empty=rng.choice([0, 0, 0.05]),
        )
        for tags in (rng.random() < 0.45 for _ in range(rng.randint(1, 8)))
    ]
    seed = rng.getrandbits(32)
    catalog = generate(log_uniform(60, 8000), shapes, seed, skew=rng.uniform(0, 2))
    recommender = Recommender(Graph(catalog.layout, torch.device("cpu")), catalog.vectors, settings)
    prior = catalog.priors(conversations, keenness=10, seed=seed)
    return Round(recommender, prior, draw_users(recommender, prior, seed))


def mean_turns(rounds: list[Round], network: QNetwork | None) -> float:
    """With the network's policy or, given none, with the planner."""
    turns = []
    for batch in rounds:
        settings = batch.recommender.settings
        policy = GraphDQN(settings, network) if network else Planner(settings)
        turns.append(play(policy, batch.recommender, batch.prior, batch.users).turns)
    return float(torch.cat(turns).float().mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=SHIPPED_WEIGHTS)
    parser.add_argument("--rounds", type=int, default=1200)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    # One thread fixes the order of sums, so that a seed gives the same weights again.
    torch.set_num_threads(1)
    torch.manual_seed(options.seed)
    validation = [random_round(seed) for seed in VALIDATION_SEEDS]
    print(f"planner: {mean_turns(validation, None):.3f} turns on the validation catalogs", flush=True)
    network, started = QNetwork(), time.monotonic()
    for number in train(network, lambda n: random_round(options.seed * options.rounds + n), options.rounds):
        if number % max(1, options.rounds // CHECKS) == 0:
            turns = mean_turns(validation, network)
            print(f"round {number}: {turns:.3f} turns, after {time.monotonic() - started:.0f} s", flush=True)
    save_file(network.state_dict(), options.out)


if __name__ == "__main__":
    main()
