"""Opening the database, and bringing its schema up to date."""

import sqlite3
import time
from pathlib import Path
from typing import Any

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from platformdirs import user_data_path
from sqlalchemy import URL, Connection, Engine, QueuePool, create_engine, event, make_url
from sqlalchemy.exc import SQLAlchemyError

from convrec.errors import ConvrecError

IN_MEMORY = "sqlite://"
BUSY_SECONDS = 30


def default_url() -> str:
    """SQLite in the user's data folder, which only they may read."""
    folder = user_data_path("convrec")
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ConvrecError(f"{folder} cannot be made ({error.strerror}); set CONVREC_DATABASE_URL") from None
    return URL.create("sqlite", database=str(folder / "conversations.db")).render_as_string()


def open_database(url: str) -> Engine:
    try:
        address = make_url(url)
    except (SQLAlchemyError, ValueError):
        raise ConvrecError("the database URL cannot be read; it should look like sqlite:///conversations.db") from None
    try:
        engine = (
            _sqlite(address) if address.get_backend_name() == "sqlite" else create_engine(address, hide_parameters=True)
        )
        with engine.begin() as connection:
            _migrate(connection)
    except CommandError:
        raise ConvrecError(f"the database {address} was written by a newer convrec; upgrade to open it") from None
    except (SQLAlchemyError, ImportError) as error:
        raise ConvrecError(f"the database {address} cannot be opened: {getattr(error, 'orig', error)}") from None
    return engine


def _sqlite(address: URL) -> Engine:
    options: dict[str, Any] = {"connect_args": {"timeout": BUSY_SECONDS, "check_same_thread": False}}
    if address.database in (None, "", ":memory:"):
        # A database in memory lives in its one connection, so threads take turns with it.
        options |= {"poolclass": QueuePool, "pool_size": 1, "max_overflow": 0}
    engine = create_engine(address, hide_parameters=True, **options)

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

    return engine


def _migrate(connection: Connection) -> None:
    if connection.dialect.name == "sqlite":
        # Python's driver would commit each schema change on its own, and let two processes migrate at once.
        connection.exec_driver_sql("BEGIN IMMEDIATE")
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    command.upgrade(config, "head")
