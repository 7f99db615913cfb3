"""A table or a query's result, through SQLAlchemy. Nothing is ever committed."""

from collections import Counter
from pathlib import Path

from sqlalchemy import URL, Connection, create_engine, inspect, literal_column, make_url, select
from sqlalchemy import table as named_table
from sqlalchemy.exc import SQLAlchemyError

from convrec.catalog.sources.records import from_records
from convrec.catalog.table import Table
from convrec.errors import ConvrecError, choices_for

READ_ONLY = {
    "sqlite": "PRAGMA query_only = ON",
    "postgresql": "SET TRANSACTION READ ONLY",
    "mysql": "START TRANSACTION READ ONLY",
    "mariadb": "START TRANSACTION READ ONLY",
}


def read(address: str | Path, table: str | None, query: str | None, most_rows: int | None) -> Table:
    url = _url(address)
    name = str(address) if isinstance(address, Path) else str(url.set(query={}))
    if table and query:
        raise ConvrecError("give --table or --query, not both")
    try:
        engine = create_engine(url)
    except (SQLAlchemyError, ImportError) as error:
        raise ConvrecError(f"{name} needs a database driver that is not installed: {error}") from None
    try:
        with engine.connect() as connection:
            if statement := READ_ONLY.get(engine.dialect.name):
                connection.exec_driver_sql(statement)
            if query:
                result = connection.execution_options(no_parameters=True).exec_driver_sql(query)
            else:
                table = _table(connection, name, table)
                result = connection.execute(select(literal_column("*")).select_from(named_table(table)))
            if repeated := [column for column, count in Counter(result.keys()).items() if count > 1]:
                raise ConvrecError(f"the query gives two columns named {repeated[0]!r}; rename one with AS")
            return from_records(f"{name} ({table or 'query'})", enumerate(result.mappings(), 1), "row", most_rows)
    except SQLAlchemyError as error:
        raise ConvrecError(f"{name} cannot be read: {getattr(error, 'orig', error)}") from None
    finally:
        engine.dispose()


def _url(address: str | Path) -> URL:
    if str(address).lower().startswith(("http://", "https://")):
        raise ConvrecError("convrec reads no web addresses; download the file first")
    try:
        url = URL.create("sqlite", database=str(address)) if isinstance(address, Path) else make_url(address)
    except SQLAlchemyError, ValueError:
        raise ConvrecError("the database URL cannot be read; it should look like sqlite:///shop.db") from None
    # SQLite would make an empty database of a mistyped name.
    if url.get_backend_name() == "sqlite" and not Path(url.database or "").is_file():
        raise ConvrecError(f"{url.database} does not exist")
    return url


def _table(connection: Connection, name: str, wanted: str | None) -> str:
    tables = [*inspect(connection).get_table_names(), *inspect(connection).get_view_names()]
    if wanted in tables or (wanted is None and len(tables) == 1):
        return wanted or tables[0]
    problem = f"has no table {wanted!r}" if wanted else "needs --table NAME or --query SQL"
    raise ConvrecError(f"{name} {problem}; {choices_for(wanted or '', tables)}")
