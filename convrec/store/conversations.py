"""Reading and appending a conversation's turns."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, Engine, Select, select
from sqlalchemy.exc import IntegrityError, SQLAlchemyError

from convrec.errors import BadRequest
from convrec.state import State
from convrec.store.states import dump_state, load_state
from convrec.store.tables import turns


@dataclass(frozen=True)
class Turn:
    turn: int
    """Counted from 1."""
    user: str | None
    message_id: str | None
    time: datetime
    request: dict[str, Any]
    said: str
    """The request in words: its text, or a button's label."""
    reply: dict[str, Any]
    state: State


@dataclass(frozen=True)
class Conversation:
    engine: Engine
    bot: str
    channel: str
    id: str

    def latest(self) -> Turn | None:
        return self._first(self._select().order_by(turns.c.turn.desc()))

    def turn(self, number: int) -> Turn | None:
        return self._first(self._select(turns.c.turn == number))

    def answered(self, message_id: str) -> Turn | None:
        return self._first(self._select(turns.c.message_id == message_id))

    def all(self) -> list[Turn]:
        return self._read(self._select().order_by(turns.c.turn))

    def append(self, turn: Turn) -> bool:
        """Commits the turn. False if someone else has stored that turn, or that message, first."""
        key = {"bot": self.bot, "channel": self.channel, "conversation": self.id}
        stored = {"state": dump_state(turn.state), "time": turn.time.astimezone(UTC).replace(tzinfo=None)}
        try:
            with self._connection() as connection:
                connection.execute(turns.insert(), key | vars(turn) | stored)
        except IntegrityError:
            return False
        return True

    def _select(self, *conditions: ColumnElement[bool]) -> Select[Any]:
        mine = (turns.c.bot == self.bot, turns.c.channel == self.channel, turns.c.conversation == self.id)
        return select(*(turns.c[field.name] for field in fields(Turn))).where(*mine, *conditions)

    def _first(self, query: Select[Any]) -> Turn | None:
        return next(iter(self._read(query.limit(1))), None)

    def _read(self, query: Select[Any]) -> list[Turn]:
        with self._connection() as connection:
            rows = connection.execute(query).all()
        stored = [row._asdict() for row in rows]
        for row in stored:
            row.update(state=load_state(row["state"]), time=row["time"].replace(tzinfo=UTC))
        return [Turn(**row) for row in stored]

    @contextmanager
    def _connection(self) -> Iterator[Connection]:
        try:
            with self.engine.begin() as connection:
                yield connection
        except IntegrityError:
            raise
        except SQLAlchemyError as error:
            raise BadRequest(
                f"the conversation database failed: {getattr(error, 'orig', error)}", "unavailable"
            ) from None
