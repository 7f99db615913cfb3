"""Simulated users who talk to a whole bot, through the same requests and replies as people do."""

import random
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch

from convrec.bot import Bot
from convrec.catalog.catalog import Catalog
from convrec.dialogue.views import Json
from convrec.errors import ConvrecError
from convrec.evaluation.voices import Intention, Voice, Words
from convrec.protocols import Actions
from convrec.recommender.tensors import select
from convrec.simulation.metrics import Results
from convrec.simulation.simulator import Round
from convrec.simulation.users import Crowd, Responses, Users
from convrec.state import Attribute, Outcome, Question


@dataclass(frozen=True)
class Chatter:
    """Plays conversations one at a time. A reply that neither asks nor lists wastes a turn, and they say it again."""

    send: Callable[[Json], Json]
    catalog: Catalog
    voice: Voice

    @classmethod
    def in_words(cls, bot: Bot) -> Chatter:
        return cls(partial(bot.handle, channel="simulation"), bot.catalog, Words(bot.catalog))

    def __call__(self, batch: Round) -> Results:
        lines = torch.arange(len(batch.prior), device=batch.prior.device)[:, None]
        names = batch.names or [""] * len(lines)
        ends = [self._converse(batch.crowd, select(batch.users, n), name) for n, name in zip(lines, names, strict=True)]
        played, rank = torch.tensor(ends).T
        return Results(played, rank, batch.crowd.recommender.settings.max_turns)

    def _converse(self, crowd: Crowd, user: Users, name: str) -> tuple[int, int]:
        """How often the bot acted, and the rank of the item accepted."""
        luck, meant = random.Random(int(user.seed)), self._opening(int(user.opening))
        envelope = {"conversation": uuid.uuid4().hex, "user": name or None}
        turn, effort = 0, torch.zeros_like(user.patience)
        while True:
            if "error" in (reply := self.send(envelope | self.voice.request(meant, luck))):
                raise ConvrecError(f"the bot refused a simulated user's request: {reply['error']}")
            asked = reply["question"] if reply["act"] == "ask" else None
            question = self._question(asked["field"], tuple(asked["values"])) if asked else None
            shown = tuple(item["id"] for item in reply["items"]) if reply["act"] in ("ask", "recommend") else ()
            responses = crowd.respond(user, self._actions(question, shown, effort.device), turn := turn + 1, effort)
            if responses.done:
                return turn, int(responses.rank)
            effort = responses.effort
            meant = _answer(question, responses) if question else Intention("reject", None, shown) if shown else meant

    def _opening(self, attribute: int) -> Intention:
        if attribute < 0:
            return Intention("no_opening")
        field, value = self.catalog.attributes[attribute]
        return Intention("opening", self._question(field, (value,)), (value,))

    def _question(self, field: str, values: tuple[str, ...]) -> Question:
        return Question(field, values, self.catalog.fields[field].role, binding=False)

    def _actions(self, question: Question | None, shown: tuple[str, ...], device: torch.device) -> Actions:
        catalog = self.catalog
        offered = (
            [catalog.attribute_position[Attribute(question.field, value)] for value in question.values]
            if question
            else []
        )
        items = [catalog.position[item] for item in shown]
        return Actions(torch.tensor([offered or [-1]], device=device), torch.tensor([items or [-1]], device=device))


def _answer(question: Question, responses: Responses) -> Intention:
    is_choice = len(question.values) > 1
    if responses.outcome == Outcome.SKIPPED:
        return Intention("indifferent" if responses.indifferent else "unsure", question)
    if responses.outcome == Outcome.DECLINED:
        return Intention("none" if is_choice else "no", question)
    picked = tuple(value for value, chosen in zip(question.values, responses.picked[0], strict=True) if chosen)
    return Intention("pick" if is_choice else "yes", question, picked)
