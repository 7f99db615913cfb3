"""How a build tells its caller how far it has come."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with what is being done, how much of that is done, and how much there is."""


def silent(step: str, done: int, total: int) -> None:
    pass
