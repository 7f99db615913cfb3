"""Finding a policy by name among the installed packages, and the weights that training has stored in a bot."""

import json
import logging
import re
import shlex
from collections.abc import Callable, Mapping
from dataclasses import asdict
from importlib.metadata import entry_points
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from convrec.building.build import digest, writing
from convrec.building.config import config_of
from convrec.building.rosters import new_items, realigned, roster_of
from convrec.errors import ConvrecError, choices_for
from convrec.files import replacing
from convrec.protocols import Learner, Policy, Specialist
from convrec.recommender.prior import Prior
from convrec.recommender.roster import Roster
from convrec.settings import Settings

if TYPE_CHECKING:
    from convrec.building.locate import Opened

GROUP, POLICIES = "convrec.policies", "policies"
FORMAT = 1
PLAYED_UNDER = ("slate", "variety", "preview", "questions", "max_questions", "max_turns", "declines", "answer_error")
"""Weights that were trained under one choice of these settings are not used under another."""


def installed_policy(name: str) -> Callable[[Settings], Policy]:
    installed = entry_points(group=GROUP)
    if name not in installed.names:
        raise ConvrecError(f"unknown policy {name!r}; {choices_for(name, sorted(installed.names))}")
    if len(places := sorted({entry.value for entry in installed.select(name=name)})) > 1:
        raise ConvrecError(f"the policy {name!r} is registered twice, as {' and '.join(places)}; rename one")
    try:
        return installed[name].load()
    except Exception as error:  # it is someone else's code
        raise ConvrecError(f"the policy {name!r} cannot be loaded from {places[0]}: {error}") from error


def new_policy(settings: Settings) -> Policy:
    make, name = installed_policy(settings.policy), settings.policy
    try:
        policy = make(settings)
    except Exception as error:
        raise ConvrecError(f"the policy {name!r} must be a class that takes the settings: {error}") from error
    expected = ["act", "unit", *["weights", "load", "learn"] * hasattr(policy, "learn")]
    expected += ["meet", "pretrain", "scores", "conversations", "learn"] * hasattr(policy, "meet")
    if missing := [part for part in expected if not hasattr(policy, part)]:
        raise ConvrecError(f"the policy {name!r} lacks {' and '.join(missing)}; see convrec.protocols")
    return policy


def load_policy(bot: Opened, prior: Prior, roster: Roster | None = None) -> Policy:
    """With the weights that `convrec train` has stored for the bot's settings, if there are any.

    A specialist needs those, and meets the whole bot unless it is given a roster.
    """
    settings = bot.settings
    policy, path = new_policy(settings), weights_path(bot.path, settings)
    if isinstance(policy, Specialist):
        if notice := check_usable(bot):
            logging.getLogger("convrec").warning(notice)
        with torch.random.fork_rng():
            policy.meet(roster or roster_of(bot.stored, prior))
    if isinstance(policy, Learner) and path.exists():
        weights = realigned(read_weights(path)[0], bot.stored)
        if {name: w.shape for name, w in weights.items()} != {name: w.shape for name, w in policy.weights().items()}:
            raise ConvrecError(f"{path} does not fit the policy {settings.policy!r}; delete it, and train again")
        policy.load(weights)
    return policy


def check_usable(bot: Opened) -> str:
    """Raises `ConvrecError` if the bot cannot use its policy. Returns a notice if it should be trained again."""
    name, path = bot.settings.policy, weights_path(bot.path, bot.settings)
    if not isinstance(new_policy(bot.settings), Specialist):
        return ""
    if not path.exists():
        others = [describe_settings(read_weights(p)[1]["settings"]) for p in other_weights(bot.path, bot.settings)]
        only = f"under these settings, only under {others[0] if len(others) == 1 else f'{len(others)} others'}"
        raise ConvrecError(
            f"the policy {name!r} has not been trained {only if others else 'for this bot'}; {_cure(bot)}"
        )
    new, items = new_items(read_weights(path)[0], bot.stored), len(bot.stored.catalog.ids)
    if 2 * new > items:
        raise ConvrecError(
            f"the policy {name!r} was trained before {new:,} of these {items:,} items came; {_cure(bot)}"
        )
    return f"Items that are new to the policy {name!r}: {new:,} of {items:,}. To take them in, {_cure(bot)}" * bool(new)


def obstacles(bot: Opened) -> dict[str, str]:
    """For each installed policy, why the bot cannot use it, or nothing if it can."""
    found = dict.fromkeys(sorted(entry_points(group=GROUP).names), "")
    for name in found:
        try:
            check_usable(bot.under(name))
        except ConvrecError as error:
            found[name] = str(error)
    return found


def _cure(bot: Opened) -> str:
    settings, configured = bot.settings, Settings().updated(config_of(bot.stored.document).settings)
    changes = [f"{key}={value}" for key, value in played_under(settings).items() if value != getattr(configured, key)]
    options = [part for change in changes for part in ("--set", change)]
    return f"run: {shlex.join(['convrec', 'train', str(bot.given), '--policy', settings.policy, *options])}"


def played_under(settings: Settings) -> dict[str, Any]:
    return {key: value for key, value in asdict(settings).items() if key in PLAYED_UNDER}


def describe_settings(played: Mapping[str, Any]) -> str:
    return Settings().updated(played).changes() or "the default settings"


def weights_path(bot: Path, settings: Settings) -> Path:
    name, rules = re.sub(r"[^\w-]", "_", settings.policy), json.dumps(played_under(settings), sort_keys=True)
    return bot / POLICIES / f"{name}-{digest(rules.encode())[:8]}.safetensors"


def other_weights(bot: Path, settings: Settings) -> list[Path]:
    """Those stored for this policy under other settings."""
    own = weights_path(bot, settings)
    return sorted(path for path in own.parent.glob(f"{own.stem[:-8]}{'?' * 8}{own.suffix}") if path != own)


def read_weights(path: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """The tensors, and the notes that were written with them."""
    try:
        with safe_open(path, "pt") as file:
            weights, notes = (
                {name: file.get_tensor(name) for name in file.offset_keys()},
                json.loads(file.metadata()["notes"]),
            )
        if notes["format"] > FORMAT:
            raise ConvrecError(f"{path} was trained by a newer convrec (format {notes['format']}); upgrade to open it")
    except (OSError, SafetensorError, ValueError, KeyError, TypeError) as error:
        raise ConvrecError(f"{path} is damaged ({error}); delete it, and train again") from None
    return weights, notes


def write_weights(path: Path, weights: Mapping[str, Tensor], notes: Mapping[str, Any]) -> None:
    tensors = {name: weight.detach().cpu().clone() for name, weight in weights.items()}
    write_beside_weights(path, save(tensors, {"notes": json.dumps({"format": FORMAT, **notes})}))


def write_beside_weights(path: Path, content: bytes) -> None:
    """Whole or not at all, and never while a build is replacing the folder."""
    with writing(path.parent.parent):
        path.parent.mkdir(exist_ok=True)
        with replacing(path) as file:
            file.write(content)
