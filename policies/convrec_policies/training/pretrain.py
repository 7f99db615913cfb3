"""Makes graph-dqn's shipped weights: `python -m convrec_policies.training.pretrain`.

It trains on generated catalogs of many shapes under many settings, so no real catalog is favoured.
"""

import argparse
import math
import random
import time
from dataclasses import replace
from pathlib import Path

import torch
from safetensors.torch import save_file

from convrec.protocols import Policy
from convrec.recommender.graph import Graph
from convrec.recommender.recommender import Recommender
from convrec.settings import Settings
from convrec.simulation.generated import FieldShape, generate
from convrec.simulation.habits import Habits
from convrec.simulation.simulator import Round, play
from convrec.simulation.users import Crowd
from convrec_policies.graph_dqn import SHIPPED_WEIGHTS, GraphDQN, QNetwork
from convrec_policies.planner import Planner

ROUNDS_AN_EPOCH, CHECKS = 80, 5
YES_AND_NO = Settings(variety=0, preview=0, questions="yes-no", declines="hard", max_questions=15)
VALIDATION_SEEDS = range(-100, 0)


def random_round(seed: int, conversations: int = 128) -> Round:
    """A catalog, settings and users, all drawn from the seed.

    A third of the rounds have the default settings, and a third any settings, mostly with people who tire. The rest are
    long games of yes and no, since the last turns of those are rare elsewhere.
    """
    rng, kind = random.Random(f"round {seed}"), seed % 3

    def log_uniform(low: float, high: float) -> int:
        return round(math.exp(rng.uniform(math.log(low), math.log(high))))

    any_settings = Settings(
        slate=rng.choice([1, 3, 5, 5, 10, 10, 10, 20]),
        variety=rng.choice([0, 0.3]),
        preview=rng.choice([0, 0, 3]),
        questions=rng.choice(["choice", "yes-no"]),
        max_questions=rng.choice([1, 2, 4, 15, 15, 15]),
        max_turns=rng.choice([6, 10, 15, 15, 15, 21]),
        declines=rng.choice(["soft", "hard"]),
        answer_error=rng.choice([0, 0, 0, 0, 0.05, 0.1, 0.1, 0.3]),
    )
    long_game = replace(YES_AND_NO, slate=rng.choice([5, 10, 10]), answer_error=rng.choice([0, 0, 0, 0, 0.1]))
    settings = (Settings(), any_settings, long_game)[kind]
    items, fields, most_tags = ((200, 6, 300), (200, 6, 300), (3000, 3, 80))[kind]
    shapes = [
        FieldShape(
            values=log_uniform(8, most_tags) if tags else log_uniform(2, 25),
            per_row=rng.uniform(1.5, 5) if tags else 1,
            ease=rng.choice([0.4, 0.5, 0.7, 0.95]),
            empty=rng.choice([0, 0, 0.05]),
        )
        for tags in (rng.random() < 0.45 or (settings is long_game and not n) for n in range(rng.randint(1, fields)))
    ]
    seed = rng.getrandbits(32)
    catalog = generate(log_uniform(items, 7000), shapes, seed, skew=rng.uniform(0, 1.8))
    habits = Habits(wrong=settings.answer_error)
    if settings is not long_game and rng.random() < 0.7:
        unsure, patience, accepts = rng.uniform(0.2, 0.8), rng.uniform(8, 18), rng.choice([1, 3, 5, 8])
        habits = Habits(settings.answer_error, unsure, patience, rng.choice(["one", "one", "all"]), accepts)
    crowd = Crowd(Recommender(Graph(catalog.layout, torch.device("cpu")), catalog.vectors, settings), habits)
    prior = catalog.priors(conversations, keenness=6, seed=seed)
    return Round(crowd, prior, crowd.drawn(prior, seed * conversations + torch.arange(conversations)))


def mean_cost(rounds: list[Round], policy: Policy) -> float:
    return float(torch.cat([play(policy, batch).cost for batch in rounds]).mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=SHIPPED_WEIGHTS)
    parser.add_argument("--epochs", type=int, default=32)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    # One thread fixes the order of sums, so that a seed gives the same weights again.
    torch.set_num_threads(1)
    torch.manual_seed(options.seed)
    validation = [random_round(seed) for seed in VALIDATION_SEEDS]
    print(f"planner: a cost of {mean_cost(validation, Planner(Settings())):.3f} on the validation catalogs", flush=True)
    policy, started = GraphDQN(Settings(), QNetwork()), time.monotonic()
    for epoch in range(1, options.epochs + 1):
        first = (options.seed * options.epochs + epoch) * ROUNDS_AN_EPOCH
        policy.learn(map(random_round, range(first, first + ROUNDS_AN_EPOCH)), (epoch - 1) / max(1, options.epochs - 1))
        if epoch % max(1, options.epochs // CHECKS) == 0:
            cost = mean_cost(validation, policy)
            print(f"epoch {epoch}: {cost:.3f}, after {time.monotonic() - started:.0f} s", flush=True)
    save_file(policy.weights(), options.out)


if __name__ == "__main__":
    main()
