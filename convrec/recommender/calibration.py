"""Fitting the prior's blend by the likelihood of held-out likes."""

import math
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse
import torch
from torch import Tensor

from convrec.recommender.prior import Blend, history_features
from convrec.recommender.signals import GENERAL, SIMILARITIES, Signals

HELD_OUT_SHARE = 0.2
MOST_PEOPLE, FEWEST_PEOPLE, MOST_SCORES = 1500, 200, 60_000_000
"""Each person means scoring every item, so a large catalog is calibrated on fewer."""
MOST_TARGETS = 64
EXACT, SAMPLED = 384, 384
"""A person's softmax runs over their targets and likeliest items exactly, and over a uniform sample of the rest."""
CELLS = 1 << 20
"""People times items scored at once."""
STEPS = 60
STIFFNESS = 10.0
"""The pull towards the starting weights, in held-out likes: a few interactions move them little."""


@dataclass(frozen=True)
class People:
    """Sparse (people, items) matrices of ones."""

    liked: Any
    disliked: Any
    had: Any
    """Everything in their history, whatever they thought of it."""
    targets: Any
    """The likes that are held out."""


@dataclass(frozen=True)
class _Sample:
    history: Tensor
    """(people, sampled items, FEATURES)"""
    stranger: Tensor
    """The same, as if they had no history."""
    likeness: Tensor
    """(people, sampled items, SIMILARITIES), to one item that they liked."""
    log_count: Tensor
    """(people, sampled items): the log of how many items each stands for."""
    targets: Tensor


def hold_out(likes: Any, lots: Any) -> Any:
    """A share of the likes, chosen by the items' lots and not by their positions."""
    pairs = scipy.sparse.coo_array(likes)
    draws = np.random.default_rng(0).random(likes.shape[0])[pairs.row]
    held = (lots[pairs.col] * (1 + 1000 * draws) + draws) % 1 < HELD_OUT_SHARE
    return scipy.sparse.csr_array((pairs.data[held], (pairs.row[held], pairs.col[held])), shape=likes.shape)


def calibrate(
    start: Blend, signals: Signals, people: People, hidden: bool = True, stiffness: float = STIFFNESS
) -> Blend:
    """`signals` must not have seen the targets. Each person counts twice: as themselves, and as a stranger."""
    rng = np.random.default_rng(0)
    most = min(MOST_PEOPLE, max(FEWEST_PEOPLE, MOST_SCORES // signals.items))
    chosen = rng.permutation(np.flatnonzero(people.targets.sum(1)))[:most]
    blend = deepcopy(start).to(signals.device)
    if not len(chosen):
        return blend
    batches = np.array_split(chosen, min(len(chosen), math.ceil(len(chosen) * signals.items / CELLS)))
    generator = torch.Generator().manual_seed(0)
    parts = [vars(_sample(signals, people, lines, generator)).values() for lines in batches]
    sample = _Sample(*(torch.cat(column) for column in zip(*parts, strict=True)))

    def surprise(scores: Tensor) -> Tensor:
        return ((scores + sample.log_count).logsumexp(1, keepdim=True) - scores)[sample.targets].sum()

    weights = [blend.linear, blend.hidden, blend.bias, blend.output] if hidden else [blend.linear]
    count = int(sample.targets.sum())
    _fit(weights, lambda: surprise(blend(sample.history)) + surprise(blend(sample.stranger)), stiffness, count)
    stranger = blend(sample.stranger).detach()
    _fit([blend.likeness], lambda: surprise(stranger + sample.likeness @ blend.likeness), stiffness, count)
    return blend


def _sample(signals: Signals, people: People, lines: Any, generator: torch.Generator) -> _Sample:
    liked, disliked, had, targets = (
        torch.tensor(matrix[lines].toarray(), dtype=torch.float32, device=signals.device)
        for matrix in vars(people).values()
    )
    noise = torch.rand(liked.shape, generator=generator).to(signals.device)
    anchor = liked * (liked * noise == (liked * noise).amax(1, keepdim=True))
    history, likeness = history_features(signals, liked, disliked), signals.resemblance(anchor)

    targets = (targets > 0) & (
        targets * noise >= (targets * noise).topk(min(MOST_TARGETS, signals.items)).values[:, -1:]
    )
    promise = history[..., : len(GENERAL) + len(SIMILARITIES)].sum(2) + likeness.sum(2) + 1e4 * (targets.float() - had)
    exact = promise.topk(min(EXACT, signals.items)).indices
    rest = noise.scatter(1, exact, -1).topk(min(SAMPLED, signals.items - exact.shape[1])).indices
    items = torch.cat([exact, rest], 1)
    log_count = torch.zeros_like(items, dtype=torch.float32)
    log_count[:, EXACT:] = math.log(max(1, (signals.items - EXACT) / SAMPLED))
    log_count.masked_fill_(had.gather(1, items) > targets.gather(1, items), -torch.inf)

    person = torch.arange(len(items), device=signals.device)[:, None]
    stranger = history[person, items]
    stranger[..., len(GENERAL) :] = 0
    return _Sample(history[person, items], stranger, likeness[person, items], log_count, targets.gather(1, items))


def _fit(weights: list[torch.nn.Parameter], surprise: Callable[[], Tensor], stiffness: float, count: int) -> None:
    start = [weight.detach().clone() for weight in weights]
    optimiser = torch.optim.LBFGS(weights, max_iter=STEPS, line_search_fn="strong_wolfe")

    def closure() -> Tensor:
        optimiser.zero_grad()
        drift = sum((weight - first).square().sum() for weight, first in zip(weights, start, strict=True))
        loss = (surprise() + stiffness * drift) / count
        loss.backward()
        return loss

    optimiser.step(closure)
