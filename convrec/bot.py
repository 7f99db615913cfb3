"""The bot as its users see it: requests in, replies out, conversations kept."""

import os
import re
import threading
from datetime import UTC, datetime
from typing import Any, Self

import torch

from convrec.building.config import config_of
from convrec.building.locate import Opened, open_bot
from convrec.building.policies import load_policy
from convrec.building.priors import load_prior
from convrec.building.progress import Progress, silent
from convrec.dialogue.compiler import Compiler
from convrec.dialogue.conductor import Conductor
from convrec.dialogue.replies import Responder
from convrec.dialogue.requests import Request, parse_feedback, parse_request
from convrec.dialogue.turn import Dialogue
from convrec.dialogue.views import Json, state_view
from convrec.errors import BadRequest, ConvrecError
from convrec.recommender.graph import Graph
from convrec.recommender.recommender import Recommender
from convrec.recommender.tensors import choose_device
from convrec.state import Feedback, State
from convrec.store.conversations import Conversation, Turn
from convrec.store.database import IN_MEMORY, open_database
from convrec.understanding.encoder import encoder_source, load_encoder, same_encoder
from convrec.understanding.layers import Unmet
from convrec.understanding.text_index import TextIndex
from convrec.understanding.tracker import Tracker, Understanding

LOCKS = 64


class Bot:
    """Safe to share between threads, and several processes may share one database."""

    def __init__(self, opened: Opened, database_url: str) -> None:
        stored, name, settings = opened.stored, opened.name, opened.settings
        self.name, self.settings, self.catalog = name, settings, stored.catalog
        policy, device = load_policy(opened.path, settings), choose_device(settings.device)
        self._engine = open_database(database_url)
        encoder = load_encoder(device)
        if not same_encoder(stored.tensors.probe, encoder.probe):
            raise ConvrecError(
                f"bot {name!r} was built with another text encoder than {encoder_source()}; build it again"
            )

        prior = load_prior(stored, device)
        index = TextIndex(self.catalog, stored.tensors.vectors.float(), encoder)
        recommender = Recommender(Graph(self.catalog.layout, device), prior.signals.text, settings)
        compiler = Compiler(self.catalog, recommender, prior, stored.interactions, index)
        self.dialogue = Dialogue(self.catalog, compiler, recommender, policy)
        config = config_of(stored.document)
        self.tracker = Tracker.standard(
            self.catalog, index, encoder, compiler.judge.matching, settings.slate, config.synonyms
        )
        self._responder = Responder(self.dialogue, prior.signals, config.greeting.strip())
        self._conductor = Conductor(self.dialogue, self._responder)
        self._locks = [threading.Lock() for _ in range(LOCKS)]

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
        return cls(
            open_bot(path, settings, progress), database_url or os.environ.get("CONVREC_DATABASE_URL") or IN_MEMORY
        )

    def send(self, conversation: str, text: str | None = None, **request: Any) -> Json:
        """One turn. Give `text`, `option` or `feedback`, and optionally `user` and `message_id`.

        A bad request gets `{"error": ..., "code": ...}` and changes nothing.
        """
        return self.handle({"conversation": conversation, "text": text, **request})

    def handle(self, content: Any, channel: str = "api") -> Json:
        """`send` for a request that is already an object. Each channel has conversations of its own."""
        try:
            request = parse_request(content)
            conversation = Conversation(self._engine, self.name, channel, request.conversation)
            # The lock only saves wasted work within this process; the database decides between processes.
            with self._locks[hash(conversation) % LOCKS], torch.no_grad():
                while True:
                    if request.message_id and (repeated := conversation.answered(request.message_id)):
                        return repeated.reply
                    if conversation.append(turn := self._take_turn(conversation, request)):
                        return turn.reply
        except BadRequest as error:
            return error.reply()

    def transcript(self, conversation: str, channel: str = "api") -> Json:
        """`{"state": ..., "messages": [...]}`: each request and reply with its role and time, in order."""
        turns = Conversation(self._engine, self.name, channel, conversation).all()
        messages = []
        for turn in turns:
            time = turn.time.isoformat(timespec="seconds")
            messages += [
                {"role": "user", **turn.request, "said": turn.said, "time": time},
                {"role": "bot", **turn.reply, "time": time},
            ]
        return {"state": state_view(turns[-1].state if turns else State()), "messages": messages}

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

    def _take_turn(self, conversation: Conversation, request: Request) -> Turn:
        last, now = conversation.latest(), datetime.now(UTC)
        user, number = (last.user, last.turn + 1) if last else (request.user, 1)
        if request.user not in (None, user):
            raise BadRequest("a conversation's user is fixed at its first turn; start another one", "wrong-user")

        def state_at(turn: int) -> State:
            return earlier.state if (earlier := conversation.turn(turn)) else State()

        heard, said = self._hear(conversation, request, last)
        idle = last is not None and (now - last.time).total_seconds() > 3600 * self.settings.idle_hours
        state, draft = self._conductor.respond(last.state if last else State(), heard, user, number, idle, state_at)
        reply = {"conversation": conversation.id} | self._responder.finish(draft, state, number)
        return Turn(number, user, request.message_id, now, request.model_dump(exclude_none=True), said, reply, state)

    def _hear(self, conversation: Conversation, request: Request, last: Turn | None) -> tuple[Understanding, str]:
        """What the request means, and the request in words."""
        state = last.state if last else State()
        if request.text is not None:
            return self.tracker.understand(request.text, state, last.reply["act"] if last else None), request.text
        if request.feedback is not None:
            feedback = parse_feedback(request.feedback, self.catalog, state)
            return Understanding(feedback), self._responder.echo.label(feedback)

        number = re.fullmatch(r"([0-9]{1,9})\.[0-9]+", request.option or "")
        offered = conversation.turn(int(number[1])) if number else None
        option = next((o for o in offered.reply["options"] if o["id"] == request.option), None) if offered else None
        if option is None:
            raise BadRequest(f"this conversation has no option {request.option!r}", "unknown-option")
        try:
            return Understanding(parse_feedback(option["feedback"], self.catalog, state)), option["label"]
        except BadRequest:  # a rebuild has removed what the button named
            return Understanding(Feedback(), unmet=(Unmet(option["label"], "not-in-catalog"),)), option["label"]
