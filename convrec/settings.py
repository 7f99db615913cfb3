"""How a bot behaves: the keys of `--set` and of `[settings]` in bot.toml."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any, Self

from convrec.errors import ConvrecError, choices_for

LONGEST_LIST = 100


def _between(default: float, low: float, high: float) -> Any:
    return field(default=default, metadata={"between": (low, high)})


def _one_of(default: str, *others: str) -> Any:
    return field(default=default, metadata={"one_of": (default, *others)})


@dataclass(frozen=True)
class Settings:
    policy: str = "graph-dqn"
    slate: int = _between(5, 1, LONGEST_LIST)
    variety: float = _between(0.3, 0, 1)
    preview: int = _between(3, 0, LONGEST_LIST)
    questions: str = _one_of("choice", "yes-no")
    max_questions: int = _between(2, 0, 1000)
    max_turns: int = _between(15, 2, 1000)
    declines: str = _one_of("soft", "hard")
    answer_error: float = _between(0.0, 0, 0.49)
    idle_hours: float = _between(12.0, 0, float("inf"))
    device: str = _one_of("auto", "cpu", "cuda")

    def __post_init__(self) -> None:
        for setting in fields(self):
            value, rule = getattr(self, setting.name), setting.metadata
            if "one_of" in rule and value not in rule["one_of"]:
                raise ConvrecError(f"setting {setting.name} must be {' or '.join(rule['one_of'])}, not {value!r}")
            if "between" in rule and not rule["between"][0] <= value <= rule["between"][1]:
                low, high = rule["between"]
                raise ConvrecError(f"setting {setting.name} must be from {low} to {high}, not {value}")

    @property
    def horizon(self) -> int:
        """How many times the bot may act: the person's opening is the first of `max_turns`."""
        return self.max_turns - 1

    def updated(self, changes: Mapping[str, object]) -> Self:
        """These settings with some changed. A value may be text, as it is on a command line."""
        current, parsed = asdict(self), {}
        for key, value in changes.items():
            if key not in current:
                raise ConvrecError(f"unknown setting {key!r}; {choices_for(key, current)}")
            kind = type(getattr(Settings, key))
            try:
                parsed[key] = kind(str(value))
            except ValueError:
                expected = "a whole number" if kind is int else "a number"
                raise ConvrecError(f"setting {key} must be {expected}, not {value!r}") from None
        return replace(self, **parsed)
