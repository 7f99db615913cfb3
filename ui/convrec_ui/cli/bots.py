"""Making a bot and running it: `build`, `data get`, `serve` and `chat`."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from convrec_ui.cli.options import BotPath, Overrides, User, pairs, settings_of

if TYPE_CHECKING:
    from convrec.bot import Bot


def build(
    catalog: Annotated[
        str, typer.Argument(help="A CSV, Excel, JSON, Parquet or SQLite file, a shop's export, or a database URL.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to make or update.")],
    interactions: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A table of user, item and optionally rating.")
    ] = None,
    validation: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Later interactions, to calibrate on. Default: slices of --interactions."),
    ] = None,
    logs: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="Conversations to learn from. May be repeated.")
    ] = None,
    column: Annotated[list[str] | None, typer.Option(metavar="NAME=ROLE", help="Set a column's role.")] = None,
    table: Annotated[
        str | None, typer.Option(metavar="NAME", help="The database's table, or the workbook's sheet.")
    ] = None,
    query: Annotated[str | None, typer.Option(metavar="SQL", help="Read this query's rows from the database.")] = None,
) -> None:
    """Make a bot from a catalog, and print what was understood of each column."""
    columns = pairs("--column", "NAME=ROLE", column, last=True)
    from convrec.building.build import Sources, build
    from convrec.catalog.sources import Source
    from convrec_ui.reports import print_build, progress_bars

    with progress_bars() as progress:
        manifest, changed = build(
            Sources(Source(catalog, table, query), interactions, validation, columns, logs=logs or ()), out, progress
        )
    print_build(manifest, out, changed)


def get(
    name: Annotated[str, typer.Argument(help="movielens, goodbooks, lastfm, lastfm-star, yelp-star, redial or woz.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write items.csv, and the interactions or logs.")],
    local: Annotated[
        Path | None, typer.Option("--from", metavar="DIR", help="Read this folder or zip instead of downloading.")
    ] = None,
) -> None:
    """Download a public data set from its publisher, and convert it for build."""
    from convrec_data.public import find
    from convrec_ui.reports import print_data_set, progress_bars

    data_set = find(name)
    print(data_set.licence, flush=True)
    with progress_bars() as progress:
        rows = data_set.get(out, local, progress)
    print_data_set(rows, out)


def serve(
    bot: BotPath = None,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 7860,
    admin: Annotated[bool, typer.Option("--admin", help="Add the owner's tab, for browsers on this machine.")] = False,
    user: User = None,
    overrides: Overrides = None,
) -> None:
    """Serve the chat page, the REST API, Rasa's actions, and Telegram and Slack if they have tokens."""
    from convrec_ui.serving.deployment import Deployment
    from convrec_ui.serving.listening import address_of, listen
    from convrec_ui.serving.logs import log_discreetly

    log_discreetly()
    settings, deployment = settings_of(overrides), Deployment.from_environment()
    with listen(host, port) as listener:
        from convrec_ui.reports import progress_bars
        from convrec_ui.serving.server import Server
        from convrec_ui.serving.service import Service

        def announce(platforms: list[str]) -> None:
            address = address_of(listener)
            callers = (
                "those who have the token" if deployment.api_token else "this machine; set CONVREC_API_TOKEN for others"
            )
            lines = [f"Chat at {address}  (Ctrl+C stops)", f"REST API: {address}/docs, for {callers}"]
            kept = f"Conversations: {service.database.shown}, under the name {service.bot.name!r}"
            print(*lines, *platforms, kept, sep="\n", flush=True)

        with progress_bars() as progress:
            service = Service(bot, settings, deployment, progress)
        with closing(service):
            server = Server(service, user, admin)
            server.stop_on_signals()
            server.run(listener, announce)


def chat(
    bot: BotPath = None,
    json: Annotated[
        bool, typer.Option("--json", help="One JSON request a line in, one JSON reply a line out.")
    ] = False,
    user: User = None,
    overrides: Overrides = None,
) -> None:
    """Chat in the terminal."""
    from convrec_ui.terminal import chat_as_json, chat_as_text

    (chat_as_json if json else chat_as_text)(_load(bot, overrides), user)


def _load(path: Path | None, overrides: list[str] | None) -> Bot:
    settings = settings_of(overrides)
    from convrec.bot import Bot
    from convrec_ui.reports import progress_bars
    from convrec_ui.threads import choose_threads

    with progress_bars() as progress:
        bot = Bot.load(path, progress=progress, **settings)
    choose_threads(len(bot.catalog.rows))
    return bot
