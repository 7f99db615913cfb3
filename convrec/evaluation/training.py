"""`convrec train`: epochs against simulated users, each judged on validation, and the best kept if it is better."""

import time
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from convrec.building import policies
from convrec.building.build import digest
from convrec.building.progress import Progress, silent
from convrec.errors import ConvrecError
from convrec.evaluation import plots
from convrec.evaluation.testbed import Testbed
from convrec.protocols import Learner
from convrec.simulation.habits import Habits
from convrec.simulation.metrics import Estimate, Results, mean
from convrec.simulation.simulator import Round, play
from convrec.simulation.users import Crowd

CELLS, FEWEST, MOST = 50_000_000, 32, 5000
"""An epoch, and a validation, each play as many conversations as make this many conversations times rows."""
CONFIRMATION = 2
"""How many validations' worth of fresh conversations decide between the best epoch and the policy in use."""


@dataclass(frozen=True)
class Plan:
    """Two runs of one plan on one bot give the same weights, however often they are interrupted."""

    habits: Habits = field(default_factory=Habits)
    seed: int = 0
    epochs: int = 15
    conversations: int | None = None
    """In an epoch. By default, as many as suit the catalog's size."""


@dataclass(frozen=True)
class Outcome:
    curve: list[dict[str, float]]
    """The measures on validation, before the first epoch and after each."""
    resumed_at: int
    best_epoch: int
    """0 if none beat the policy that training started from."""
    change: Estimate | None
    """The best epoch's cost less that of the policy in use, on fresh conversations."""
    stored: Path | None
    plot: Path


@dataclass
class _Checkpoint:
    curve: list[dict[str, float]]
    latest: dict[str, Tensor]
    best: dict[str, Tensor]

    @property
    def epoch(self) -> int:
        return len(self.curve) - 1

    @property
    def best_epoch(self) -> int:
        return min(range(len(self.curve)), key=lambda epoch: self.curve[epoch]["cost"])


class Training:
    def __init__(self, testbed: Testbed, plan: Plan) -> None:
        self._testbed, self._plan, self._crowd = testbed, plan, Crowd(testbed.recommender, plan.habits)
        self._count = plan.conversations or max(FEWEST, min(MOST, CELLS // testbed.recommender.graph.rows))
        self._path = policies.weights_path(testbed.bot.path, testbed.settings)
        self._checkpoint_path = self._path.with_suffix(".checkpoint")
        self._policy = self._policy_in_use()
        manifest = testbed.bot.stored.manifest
        self._identity = asdict(plan) | {"bot": [manifest.fingerprint, manifest.interactions]}

    def run(self, seconds: float, progress: Progress = silent) -> Outcome:
        """Plays at least one epoch, and no further one that would overrun. The next run then goes on from there."""
        plan, policy, deadline = self._plan, self._policy, time.monotonic() + seconds
        progress("Training", 0, plan.epochs)
        validation = list(self._validation(self._crowd, self._count, "validation"))
        checkpoint = self._resumed() or _Checkpoint([_measured(policy, validation)], policy.weights(), policy.weights())
        resumed_at = checkpoint.epoch
        policy.load(checkpoint.latest)
        progress("Training", checkpoint.epoch, plan.epochs)
        while checkpoint.epoch < plan.epochs:
            started = time.monotonic()
            self._epoch(checkpoint, validation)
            progress("Training", checkpoint.epoch, plan.epochs)
            # Confirming takes less than this many epochs.
            if time.monotonic() + (1 + 2 * CONFIRMATION) * (time.monotonic() - started) > deadline:
                break

        change, stored = self._keep_if_better(checkpoint, progress) if checkpoint.best_epoch else (None, None)
        plot = self._path.with_suffix(".png")
        title = f"{self._testbed.settings.policy} on {self._testbed.bot.name}"
        policies.write_beside_weights(plot, plots.learning_curve(checkpoint.curve, checkpoint.best_epoch, title))
        if checkpoint.epoch == plan.epochs:
            self._checkpoint_path.unlink(missing_ok=True)
        return Outcome(checkpoint.curve, resumed_at, checkpoint.best_epoch, change, stored, plot)

    def _epoch(self, checkpoint: _Checkpoint, validation: list[Round]) -> None:
        policy, seed = self._policy, self._seed(f"epoch {checkpoint.epoch}")
        with torch.random.fork_rng():
            torch.manual_seed(seed)
            rounds = self._testbed.regulars(self._count, seed).rounds(self._crowd)
            policy.learn(rounds, checkpoint.epoch / max(1, self._plan.epochs - 1))
        checkpoint.curve.append(_measured(policy, validation))
        checkpoint.latest = policy.weights()
        if checkpoint.best_epoch == checkpoint.epoch:
            checkpoint.best = checkpoint.latest
        sets = {"latest": checkpoint.latest, "best": checkpoint.best}
        tensors = {f"{which}/{name}": weight for which, weights in sets.items() for name, weight in weights.items()}
        policies.write_weights(self._checkpoint_path, tensors, {"plan": self._identity, "curve": checkpoint.curve})

    def _keep_if_better(self, checkpoint: _Checkpoint, progress: Progress) -> tuple[Estimate, Path | None]:
        """The best of many epochs is partly the luckiest, so it must win again with conversations that it hasn't met.

        If the policy in use was trained for other users, it must win with those too.
        """
        progress("Confirming", 0, 1)
        self._policy.load(checkpoint.best)
        in_use, kinds = self._policy_in_use(), [self._plan.habits]
        if self._path.exists():
            kinds.append(Habits().updated(policies.read_weights(self._path)[1]["habits"]))
        changes = []
        for habits in dict.fromkeys(kinds):
            rounds = self._validation(
                Crowd(self._testbed.recommender, habits), CONFIRMATION * self._count, "confirmation"
            )
            changes.append(mean(torch.cat([play(self._policy, r).cost - play(in_use, r).cost for r in rounds])))
        progress("Confirming", 1, 1)
        if (change := max(changes)).mean >= 0:
            return change, None
        notes = {"settings": policies.played_under(self._testbed.settings), "habits": asdict(self._plan.habits)}
        policies.write_weights(self._path, checkpoint.best, notes)
        return changes[0], self._path

    def _resumed(self) -> _Checkpoint | None:
        if not self._checkpoint_path.exists():
            return None
        tensors, notes = policies.read_weights(self._checkpoint_path)
        latest, best = (
            {name.removeprefix(which): tensor for name, tensor in tensors.items() if name.startswith(which)}
            for which in ("latest/", "best/")
        )
        return _Checkpoint(notes["curve"], latest, best) if notes["plan"] == self._identity else None

    def _policy_in_use(self) -> Learner:
        policy = policies.load_policy(self._testbed.bot.path, self._testbed.settings)
        if not isinstance(policy, Learner):
            raise ConvrecError(f"the policy {self._testbed.settings.policy!r} is a fixed rule, with nothing to train")
        return policy

    def _validation(self, crowd: Crowd, count: int, purpose: str) -> Iterable[Round]:
        return self._testbed.validation(count, self._seed(purpose)).rounds(crowd)

    def _seed(self, purpose: str) -> int:
        return int(digest(f"{self._plan.seed} {purpose}".encode())[:12], 16)


def _measured(policy: Learner, validation: list[Round]) -> dict[str, Any]:
    results = Results.joined([play(policy, batch) for batch in validation])
    return {"cost": mean(results.cost).mean} | {name: estimate.mean for name, estimate in results.summary().items()}
