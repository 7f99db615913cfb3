"""Turn a catalog file into a chatbot that finds the right item in a few turns."""

from typing import TYPE_CHECKING, Any

from convrec.errors import ConvrecError

if TYPE_CHECKING:
    from convrec.bot import Bot

__all__ = ["Bot", "ConvrecError"]


def __getattr__(name: str) -> Any:
    # Lazy, so that `--help` is quick and the tensor code imports where only torch is installed.
    if name == "Bot":
        from importlib import import_module

        return import_module("convrec.bot").Bot
    raise AttributeError(f"module 'convrec' has no attribute {name!r}")
