"""Opening the database, bringing its schema up to date, and running statements on it."""

import logging
import sqlite3
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from platformdirs import user_data_path
from sqlalchemy import URL, Connection, Engine, Executable, QueuePool, Row, create_engine, event, make_url, select, text
from sqlalchemy.exc import IntegrityError, SQLAlchemyError

from convrec.errors import BadRequest, ConvrecError
from convrec.store.tables import turns

IN_MEMORY = "sqlite://"
BUSY_SECONDS = 10
MIGRATION_LOCK = int.from_bytes(b"convrec")
POSTGRESQL_DEFAULTS = {
    "connect_timeout": "3",
    "tcp_user_timeout": "10000",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "client_encoding": "utf8",
}
"""Left to itself, libpq waits for minutes on a server that has vanished."""
log = logging.getLogger("convrec")


class Result(NamedTuple):
    rows: Sequence[Row[Any]]
    changed: int


class Database:
    """Each statement is a transaction of its own, so no lock is held while Python works."""

    def __init__(self, url: str) -> None:
        try:
            address = make_url(url)
        except SQLAlchemyError, ValueError:
            raise ConvrecError(
                "the database URL cannot be read; it should look like sqlite:///conversations.db or "
                "postgresql://user:password@host/database"
            ) from None
        self.shown, self._is_down = address.set(query={}), False  # a password can also be in the query
        if not (make := _ENGINES.get(address.get_backend_name())):
            raise ConvrecError(f"conversations are kept in SQLite or PostgreSQL, not in {address.get_backend_name()}")
        try:
            self.engine = make(address)
            with self.engine.connect() as connection:
                _migrate(connection)
        except CommandError:
            raise ConvrecError(
                f"the database {self.shown} was written by a newer convrec; upgrade to open it"
            ) from None
        except (SQLAlchemyError, ImportError) as error:
            raise ConvrecError(f"the database {self.shown} cannot be opened: {_cause(error)}") from None

    def run(self, statement: Executable, values: Mapping[str, Any] | None = None) -> Result:
        """A statement that would break a unique key changes nothing. Any other failure is `unavailable`."""
        try:
            with self.engine.connect() as connection:
                cursor = connection.execute(statement, values, execution_options={"preserve_rowcount": True})
                result = Result(cursor.all() if cursor.returns_rows else (), cursor.rowcount)
        except IntegrityError:
            return Result((), 0)
        except SQLAlchemyError as error:
            # The cause names hosts and accounts, so it is for the log and not for whoever is chatting.
            if not self._is_down:
                log.error(f"The database {self.shown} failed: {_cause(error)}")
            self._is_down = True
            raise BadRequest("the conversation database is unavailable; try again shortly", "unavailable") from None
        if self._is_down:
            log.warning("The database answers again.")
        self._is_down = False
        return result

    def check(self) -> None:
        self.run(select(turns.c.turn).limit(1))

    def erase_deleted(self) -> None:
        """SQLite's write-ahead log would keep a copy of deleted rows. PostgreSQL's vacuum runs by itself."""
        if self.engine.dialect.name == "sqlite":
            self.run(text("PRAGMA wal_checkpoint(TRUNCATE)"))

    def close(self) -> None:
        self.engine.dispose()


def default_url() -> str:
    """SQLite in the user's data folder, which only they may read."""
    folder = user_data_path("convrec")
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ConvrecError(f"{folder} cannot be made ({error.strerror}); set CONVREC_DATABASE_URL") from None
    return URL.create("sqlite", database=str(folder / "conversations.db")).render_as_string()


def _sqlite(address: URL) -> Engine:
    options: dict[str, Any] = {"connect_args": {"timeout": BUSY_SECONDS, "check_same_thread": False}}
    if address.database in (None, "", ":memory:"):
        # A database in memory lives in its one connection, so threads take turns with it.
        options |= {"poolclass": QueuePool, "pool_size": 1, "max_overflow": 0}
    engine = create_engine(address, hide_parameters=True, isolation_level="AUTOCOMMIT", **options)

    @event.listens_for(engine, "first_connect")
    def allow_reads_during_writes(connection: Any, _: Any) -> None:
        # SQLite doesn't wait for this lock by itself, and another process may be starting too.
        deadline = time.monotonic() + BUSY_SECONDS
        while True:
            try:
                connection.execute("PRAGMA journal_mode=WAL").close()
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)

    @event.listens_for(engine, "connect")
    def overwrite_what_is_deleted(connection: Any, _: Any) -> None:
        connection.execute("PRAGMA secure_delete=ON").close()

    return engine


def _postgresql(address: URL) -> Engine:
    driver = "postgresql" if address.drivername == "postgres" else address.drivername  # as many hosts spell it
    address = address.set(drivername=driver, query=POSTGRESQL_DEFAULTS | dict(address.query))
    return create_engine(
        address, hide_parameters=True, isolation_level="AUTOCOMMIT", pool_pre_ping=True, pool_timeout=BUSY_SECONDS
    )


_ENGINES = {"sqlite": _sqlite, "postgresql": _postgresql, "postgres": _postgresql}


def _migrate(connection: Connection) -> None:
    """In one transaction, and in one process at a time."""
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("BEGIN IMMEDIATE")
    else:
        if (encoding := connection.scalar(text("SHOW server_encoding"))) not in ("UTF8", "SQL_ASCII"):
            raise ConvrecError(f"a database in {encoding} cannot hold all that people write; make one in UTF8")
        connection.exec_driver_sql("BEGIN")
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({MIGRATION_LOCK})")
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    command.upgrade(config, "head")
    connection.exec_driver_sql("COMMIT")


def _cause(error: Exception) -> str:
    """The first line alone: PostgreSQL's later ones can quote a row."""
    return str(getattr(error, "orig", error)).strip().partition("\n")[0]
