"""How a bot behaves: the keys of `--set` and of `[settings]` in bot.toml."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any, ClassVar, Self

from convrec.errors import ConvrecError, choices_for

LONGEST_LIST = 100


def between(default: float, low: float, high: float) -> Any:
    return field(default=default, metadata={"between": (low, high)})


def one_of(default: str, *others: str) -> Any:
    return field(default=default, metadata={"one_of": (default, *others)})


@dataclass(frozen=True)
class Options:
    """Fields that check their own values, and can be set from text."""

    noun: ClassVar[str]

    def __post_init__(self) -> None:
        for option in fields(self):
            value, rule, name = getattr(self, option.name), option.metadata, f"{self.noun} {option.name}"
            if "one_of" in rule and value not in rule["one_of"]:
                raise ConvrecError(f"{name} must be {' or '.join(rule['one_of'])}, not {value!r}")
            if "between" in rule and not rule["between"][0] <= value <= rule["between"][1]:
                low, high = rule["between"]
                raise ConvrecError(f"{name} must be from {low} to {high}, not {value}")

    def changes(self) -> str:
        """Those that aren't at their defaults, as they would be set."""
        return " ".join(f"{key}={value}" for key, value in asdict(self).items() if value != getattr(type(self), key))

    def updated(self, changes: Mapping[str, object]) -> Self:
        """These with some changed. A value may be text, as it is on a command line."""
        current, parsed = asdict(self), {}
        for key, value in changes.items():
            if key not in current:
                raise ConvrecError(f"unknown {self.noun} {key!r}; {choices_for(key, current)}")
            kind = type(getattr(type(self), key))
            try:
                parsed[key] = kind(str(value))
            except ValueError:
                expected = "a whole number" if kind is int else "a number"
                raise ConvrecError(f"{self.noun} {key} must be {expected}, not {value!r}") from None
        return replace(self, **parsed)


@dataclass(frozen=True)
class Settings(Options):
    policy: str = "graph-dqn"
    slate: int = between(5, 1, LONGEST_LIST)
    variety: float = between(0.3, 0, 1)
    preview: int = between(3, 0, LONGEST_LIST)
    questions: str = one_of("choice", "yes-no")
    max_questions: int = between(2, 0, 1000)
    max_turns: int = between(15, 2, 1000)
    declines: str = one_of("soft", "hard", "ignored")
    answer_error: float = between(0.0, 0, 0.49)
    idle_hours: float = between(12.0, 0, float("inf"))
    device: str = one_of("auto", "cpu", "cuda")

    noun = "setting"

    @property
    def horizon(self) -> int:
        """How many times the bot may act: the person's opening is the first of `max_turns`."""
        return self.max_turns - 1
