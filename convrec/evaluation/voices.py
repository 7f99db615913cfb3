"""How a simulated user's response becomes a request to the bot: as feedback, or in words."""

import random
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from convrec.catalog.catalog import Catalog
from convrec.dialogue.phrasing import Phrasing, joined
from convrec.dialogue.views import Json, wishes_view
from convrec.state import Question


@dataclass(frozen=True)
class Intention:
    """What a user means to say."""

    kind: str
    """A key of voices.toml."""
    question: Question | None = None
    """The one answered. An opening is put as the answer to a question that was never asked."""
    values: tuple[str, ...] = ()
    """Those picked, or the ids of the items rejected."""


class Voice(Protocol):
    def request(self, meant: Intention, luck: random.Random) -> Json: ...


class Buttons:
    """Sends feedback, which the bot cannot misread."""

    def request(self, meant: Intention, luck: random.Random) -> Json:
        question, values = meant.question, list(meant.values)
        if question is None:
            return {"feedback": {"reject": values} if values else {"ask": True}}
        feedback: dict[str, Json] = {"unsure": {"unsure": True}, "indifferent": {"any": [question.field]}}
        if meant.kind == "opening":
            return {"feedback": wishes_view(question.wishes(meant.values))}
        return {"feedback": feedback.get(meant.kind, {"answer": values})}


class Words:
    """Types a message, which goes through the tracker."""

    def __init__(self, catalog: Catalog) -> None:
        self._say = Phrasing(catalog)
        self._phrases = tomllib.loads(Path(__file__).with_name("voices.toml").read_text(encoding="utf-8"))

    def request(self, meant: Intention, luck: random.Random) -> Json:
        parts = {"noun": self._say.noun}
        if (question := meant.question) and meant.values:
            parts["wish"] = self._say.wishes(question.wishes(meant.values))
            parts["values"] = joined((self._say.choice(question, value) for value in meant.values), "or")
        return {"text": luck.choice(self._phrases[meant.kind]).format(**parts)}
