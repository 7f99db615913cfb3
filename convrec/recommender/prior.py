"""The prior: one softmax over a learned blend of signals."""

import json
from pathlib import Path

import torch
from torch import Tensor, nn

from convrec.recommender.signals import GENERAL, SIMILARITIES, Signals

SHIPPED_WEIGHTS = Path(__file__).with_name("blend.json")
FEATURES = (*GENERAL, *(f"{side} {name}" for side in ("liked", "disliked") for name in SIMILARITIES), "history length")
HIDDEN = 16
ALREADY_HAD = -15.0
"""Items in a person's history come last, but a search that only they meet still finds them."""
EMPHASIS = (1.0, 1.0, 1.0, 3.5, 4.0)
SHARPNESS = 10.0
"""Interactions teach only what liking an item says. Asking for something like it says more, and most of all about
content. So the fitted weights of the similarities are multiplied by EMPHASIS, and scaled to sum to SHARPNESS."""


class Blend(nn.Module):
    """Linear weights, a hidden layer that corrects them for one catalog, and the lift that a liked item gives."""

    def __init__(self) -> None:
        super().__init__()
        self.linear = nn.Parameter(torch.zeros(len(FEATURES)))
        self.likeness = nn.Parameter(torch.zeros(len(SIMILARITIES)))
        start = torch.randn(HIDDEN, len(FEATURES), generator=torch.Generator().manual_seed(0))
        self.hidden = nn.Parameter(start / len(FEATURES) ** 0.5)
        self.bias, self.output = nn.Parameter(torch.zeros(HIDDEN)), nn.Parameter(torch.zeros(HIDDEN))

    @classmethod
    def shipped(cls, interactions: bool) -> "Blend":
        """Linear weights for a catalog that has too few interactions to fit its own, or none."""
        weights = json.loads(SHIPPED_WEIGHTS.read_text())["with interactions" if interactions else "without"]
        blend = cls()
        blend.linear.data = torch.tensor([weights["linear"][name] for name in FEATURES])
        blend.likeness.data = torch.tensor([weights["likeness"][name] for name in SIMILARITIES])
        return blend

    def forward(self, features: Tensor) -> Tensor:
        return features @ self.linear + nn.functional.linear(features, self.hidden, self.bias).tanh() @ self.output


def history_features(signals: Signals, liked: Tensor, disliked: Tensor) -> Tensor:
    """(people, items, FEATURES) from two (people, items) profiles."""
    length = (liked.sum(1).log1p() / 4)[:, None, None].expand(-1, signals.items, 1)
    general = signals.general.expand(len(liked), -1, -1)
    return torch.cat([general, signals.similarity(liked), signals.similarity(disliked), length], 2)


class Prior:
    def __init__(self, signals: Signals, blend: Blend) -> None:
        self.signals, self._blend = signals, blend.to(signals.device).requires_grad_(False)

    def of(self, liked: Tensor, disliked: Tensor, had: Tensor) -> Tensor:
        """(people, items) log probabilities, from (people, items) weights of their history's items."""
        return (self._blend(history_features(self.signals, liked, disliked)) + ALREADY_HAD * had).log_softmax(1)

    def likeness(self, anchors: Tensor) -> Tensor:
        """(people, items): the log likelihood of asking for something like these (people, items) weighted items."""
        weights = self._blend.likeness.clamp(min=0) * anchors.new_tensor(EMPHASIS)
        return self.signals.resemblance(anchors) @ (SHARPNESS * nn.functional.normalize(weights, p=1, dim=0))
