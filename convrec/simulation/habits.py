"""How simulated users behave: the keys of `--habit`, and the kinds that `--users` names."""

from dataclasses import dataclass

from convrec.errors import ConvrecError, choices_for
from convrec.settings import Options, between, one_of


@dataclass(frozen=True)
class Habits(Options):
    """The defaults are the benchmark's user, who knows every answer, never errs or tires, and wants one item."""

    wrong: float = between(0.0, 0, 1)
    """The share of questions answered wrongly."""
    unsure: float = between(0.0, 0, 1)
    """The chance of "I don't know" to the hardest question there could be. Easier ones get it less often."""
    patience: float = between(0.0, 0, 1000)
    """The mean effort that they spend before they leave; 0 is without end. Each has from half to 1.5 times this."""
    picks: str = one_of("one", "all")
    """How many of the offered values that suit them they name."""
    accepts: int = between(1, 1, 100)
    """How many items would do: the target, and those most like it."""
    alike: str = one_of("values", "text")
    """What makes items alike to them."""

    noun = "habit"

    def describe(self) -> str:
        kind = next((name for name, habits in KINDS.items() if habits == self), None)
        return f"{kind} users" if kind else f"users with {self.changes()}"


KINDS = {"ideal": Habits(), "realistic": Habits(unsure=0.5, patience=12.0, accepts=5)}


def kind_of_user(name: str) -> Habits:
    if name not in KINDS:
        raise ConvrecError(f"unknown kind of users {name!r}; {choices_for(name, KINDS)}")
    return KINDS[name]
