"""The bot as its users see it: requests in, replies out, conversations kept."""

import math
import os
import re
import threading
from copy import copy
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, Self

import torch

from convrec.building.config import config_of
from convrec.building.locate import Opened, open_bot
from convrec.building.parts import Parts
from convrec.building.policies import check_usable, load_policy, obstacles, weights_path
from convrec.building.progress import Progress, silent
from convrec.dialogue.conductor import Conductor
from convrec.dialogue.replies import Responder
from convrec.dialogue.requests import Request, parse_name, parse_request
from convrec.dialogue.turn import Dialogue
from convrec.dialogue.views import Json, state_view
from convrec.errors import BadRequest
from convrec.logs.writing import lines_of
from convrec.state import State
from convrec.store.archive import Archive
from convrec.store.conversations import Conversation, Turn
from convrec.store.database import IN_MEMORY, Database
from convrec.store.states import dump_history, load_history

LOCKS = 64
KNOWN_USERS = ("api", "terminal", "web", "simulation")
"""The channels whose users are those of the interactions. Any other has users of its own."""
SHARED_USERS = ("web", "simulation")
"""The channels in which one user stands for many people, so that nothing is remembered of them."""


class Bot:
    """Safe to share between threads, and several processes may share one database."""

    def __init__(self, opened: Opened, database: Database) -> None:
        if not weights_path(opened.path, opened.settings).exists():
            check_usable(opened)  # an untrained policy shouldn't wait for the language model
        self.name, self.catalog, self.archive = opened.name, opened.stored.catalog, Archive(database, opened.name)
        self.parts = Parts(opened.stored, opened.settings)
        self.tracker, self._locks = self.parts.listener.tracker, [threading.Lock() for _ in range(LOCKS)]
        self._twins = {opened.settings.policy: self}
        self._take_up(opened)

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str] | None = None,
        *,
        database_url: str | None = None,
        progress: Progress = silent,
        **settings: object,
    ) -> Self:
        """Opens a bot folder, a catalog file (built once into the user's cache), or else the built-in catalog.

        Conversations go to `database_url`, or else to CONVREC_DATABASE_URL, or else stay in memory. Any other
        keyword is a setting, and overrides bot.toml. Raises `ConvrecError` with the cause.
        """
        opened = open_bot(path, settings, progress)
        return cls(opened, Database(database_url or os.environ.get("CONVREC_DATABASE_URL") or IN_MEMORY))

    @cached_property
    def policies(self) -> dict[str, str]:
        """Each installed policy, with why `under` would refuse it, or else an empty string."""
        return obstacles(self.opened)

    def under(self, policy: str) -> Bot:
        """The same bot, with the same conversations, and another policy. Raises `ConvrecError` if it is untrained."""
        if policy not in self._twins:
            twin = copy(self)
            twin._take_up(self.opened.under(policy))
            self._twins[policy] = twin
        return self._twins[policy]

    def send(self, conversation: str, text: str | None = None, **request: Any) -> Json:
        """One turn. Give `text`, `option` or `feedback`, and optionally `user` and `message_id`.

        A bad request gets `{"error": ..., "code": ...}` and changes nothing.
        """
        return self.handle({"conversation": conversation, "text": text, **request})

    def handle(self, content: Any, channel: str = "api") -> Json:
        """`send` for a request that is already an object. Each channel has conversations of its own."""
        try:
            return self.take(content, channel)[0]
        except BadRequest as error:
            return error.reply()

    def take(self, content: Any, channel: str, per_minute: int | None = None) -> tuple[Json, bool]:
        """The reply, once it is stored, and whether the message was new. Raises `BadRequest`."""
        request = parse_request(content)
        conversation = self.archive.conversation(channel, request.conversation)
        # The lock only saves wasted work within this process; the database decides between processes.
        with self._locks[hash(conversation) % LOCKS], torch.inference_mode():
            while True:
                # In this order: a copy of the message that another process stores in between then causes a conflict.
                last = conversation.latest()
                if last and request.message_id and (repeated := conversation.answered(request.message_id)):
                    return repeated.reply, False
                if last and per_minute:
                    _check_pace(conversation, last, per_minute)
                if conversation.append(turn := self._take_turn(conversation, request, last)):
                    return turn.reply, True

    def transcript(self, conversation: str, channel: str = "api") -> Json:
        """`{"state": ..., "messages": [...]}`: each request and reply with its role and time, in order."""
        turns = self.archive.conversation(channel, parse_name(conversation, "conversation")).all()
        return {"state": state_view(turns[-1].state if turns else State()), "messages": list(lines_of(turns))}

    def delete_conversation(self, conversation: str, channel: str = "api") -> int:
        """Returns 1, or 0 if there was none. The opinions given in it no longer count in new conversations."""
        return self.archive.delete_conversation(channel, parse_name(conversation, "conversation"))

    def delete_user(self, user: str, channel: str = "api") -> int:
        """Deletes their conversations, and so all that is remembered of them. Returns how many there were."""
        return self.archive.delete_user(channel, parse_name(user, "user"))

    def welcome(self) -> Json:
        """What to show before the first message."""
        responder = self._responder
        return {
            "text": responder.greeting(),
            "openers": list(responder.openers),
            "matches": self.dialogue.matches(State()),
            "noun": responder.say.noun,
            "nouns": responder.say.nouns,
        }

    def describe(self) -> Json:
        """The catalog's fields, less those that no reply tells, and what `welcome` gives."""
        welcome = self.welcome()
        return {
            "name": self.name,
            "noun": welcome["noun"],
            "items": len(self.catalog.ids),
            "greeting": welcome["text"],
            "openers": welcome["openers"],
            "fields": [
                {"name": field.name, "role": field.role, "label": field.label, "unit": field.unit or None}
                for field in self.catalog.fields.values()
                if field.role != "ignore" and not field.private
            ],
        }

    def _take_up(self, opened: Opened) -> None:
        self.opened, self.settings, parts = opened, opened.settings, self.parts
        self.dialogue = Dialogue(self.catalog, parts.compiler, parts.recommender, load_policy(opened, parts.prior))
        greeting = config_of(opened.stored.document).greeting.strip()
        self._responder = Responder(self.dialogue, parts.prior.signals, greeting, opened.settings.policy)
        self.conductor = Conductor(self.dialogue, self._responder)

    def _take_turn(self, conversation: Conversation, request: Request, last: Turn | None) -> Turn:
        now, logged = datetime.now(UTC), request.model_dump(exclude_none=True)
        user, number = (last.user, last.turn + 1) if last else (request.user, 1)
        if request.user not in (None, user):
            raise BadRequest("a conversation's user is fixed at its first turn; start another one", "wrong-user")
        remembers = conversation.channel not in SHARED_USERS
        before = last.state if last else State()
        if user and remembers and not last:
            before = State(history=self.archive.history(conversation.channel, user))
            logged |= {"history": history} if (history := dump_history(before.history)) else {}

        past, silence = _Past(conversation, last, before), (now - last.time).total_seconds() if last else 0
        heard = self.parts.listener.listen(request, past, silence)
        state, reply = self.conductor.respond(heard, number, user if conversation.channel in KNOWN_USERS else None)
        reply = {"conversation": conversation.id} | reply
        opinions = state.opinions_since(before) if user and remembers else None
        return Turn(number, user, request.message_id, now, logged, heard.said, reply, state, opinions or None)


@dataclass(frozen=True)
class _Past:
    conversation: Conversation
    last: Turn | None
    state: State

    @property
    def turns(self) -> int:
        return self.last.turn if self.last else 0

    @property
    def last_act(self) -> str | None:
        return self.last.reply["act"] if self.last else None

    def state_at(self, turn: int) -> State:
        if turn == self.turns:
            return self.state
        if not (earlier := self._turn(max(turn, 1))):
            return State()
        return earlier.state if turn else State(history=load_history(earlier.request.get("history", {})))

    def option(self, id: str) -> Json | None:
        number = re.fullmatch(r"([0-9]{1,9})\.[0-9]+", id)
        offered = self._turn(int(number[1])) if number else None
        return next((option for option in offered.reply["options"] if option["id"] == id), None) if offered else None

    def _turn(self, number: int) -> Turn | None:
        return self.last if number == self.turns else self.conversation.turn(number)


def _check_pace(conversation: Conversation, last: Turn, per_minute: int) -> None:
    """Goes by the stored turns, so that the limit holds across replicas."""
    oldest = conversation.turn(last.turn - per_minute + 1) if last.turn >= per_minute else None
    if oldest and (wait := math.ceil(60 - (datetime.now(UTC) - oldest.time).total_seconds())) > 0:
        raise BadRequest(
            f"a conversation is limited to {per_minute} messages a minute; wait {wait} s", "too-many-messages", wait
        )
