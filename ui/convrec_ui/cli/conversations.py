"""Conversations that have been had: `export`, `replay` and `purge`."""

import os
import sys
from contextlib import ExitStack, closing, nullcontext
from datetime import UTC, datetime, timedelta
from json import dumps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from convrec.errors import ConvrecError, choices_for
from convrec.evaluation.replay.metrics import NEEDS, parse_floors, shortfalls
from convrec.files import replacing
from convrec.language.words import counted
from convrec.simulation.habits import kind_of_user
from convrec_data import SAMPLE_LOG
from convrec_ui.cli.options import BotPath, HabitOverrides, Kind, Overrides, pairs, settings_of

if TYPE_CHECKING:
    from convrec.store.archive import Archive

CHANNELS = ("api", "web", "terminal", "rasa", "telegram", "slack")


def export(
    bot: BotPath = None,
    since: Annotated[
        str | None, typer.Option(metavar="DATE", help="Those with a turn since then, such as 2027-01-31. In UTC.")
    ] = None,
    until: Annotated[str | None, typer.Option(metavar="DATE", help="Up to the end of that day, or that time.")] = None,
    channel: Annotated[str | None, typer.Option(metavar="NAME", help=f"One of {', '.join(CHANNELS)}.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Default: standard output.")] = None,
) -> None:
    """Write the bot's stored conversations as a log, for replay and build --logs."""
    _check_channel(channel)
    start, end = _moment("--since", since), _moment("--until", until, timedelta(days=1))
    if start and end and start >= end:
        raise ConvrecError(f"--since {since} is later than --until {until}")
    from convrec.logs import writing

    archive = _archive(bot)
    _check_apart({"the database": Path(archive.database.shown.database or ""), "BOT": bot}, out=out)
    source = f"the bot {archive.bot!r} in {archive.database.shown}"
    with closing(archive.database), replacing(out) if out else nullcontext(sys.stdout.buffer) as file:
        conversations = archive.active(start, end, channel)
        if not conversations and out and out.is_file() and out.stat().st_size:
            raise ConvrecError(f"found no conversation of {source}, so {out} is left as it was")
        turns = writing.export(conversations, end, file)
    done = f"Exported {counted(turns, 'turn')} in {counted(len(conversations), 'conversation')}"
    print(f"{done if turns else 'Found no conversation'} of {source}.", file=sys.stderr)


def replay(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[BOT] LOG",
            help="BOT is a bot folder or a catalog file. LOG is an export, a CSV transcript or Rasa's events. "
            "With neither, a sample of the built-in films.",
        ),
    ] = None,
    against: Annotated[
        Path | None, typer.Option(metavar="BOT", help="Compare with this bot's replies, and not with the log's.")
    ] = None,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a report, with transcripts.")] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write today's reply and ranking for each of the people's lines."),
    ] = None,
    json: Annotated[bool, typer.Option("--json", help="Print the report as JSON.")] = False,
    fail_under: Annotated[
        list[str] | None,
        typer.Option(metavar="METRIC=VALUE", help=f"Exit with 1 if it is lower: {', '.join(NEEDS)}."),
    ] = None,
    policy: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Play these against those who accepted an item. Default: the bot's."),
    ] = None,
    users: Kind = "ideal",
    habit: HabitOverrides = None,
    overrides: Overrides = None,
) -> None:
    """Run logged conversations against today's bot, and report what would go differently."""
    habits, settings = kind_of_user(users).updated(pairs("--habit", "KEY=VALUE", habit)), settings_of(overrides)
    floors = parse_floors(pairs("--fail-under", "METRIC=VALUE", fail_under))
    *bots, path = paths or [SAMPLE_LOG]
    if path.is_dir() and not bots:
        raise ConvrecError(f"the log is missing; give it after the bot: convrec replay {path} LOG")
    if bots[1:] or path.is_dir():
        raise ConvrecError(f"replay takes a bot and then one log file, not {' '.join(map(str, paths or ()))}")
    _check_apart({"the log": path, "BOT": next(iter(bots), None), "--against": against}, out=out, html=html)
    from convrec.building.locate import open_bot
    from convrec.building.policies import installed_policy
    from convrec.evaluation.replay.run import replay
    from convrec.logs.reading import Log
    from convrec_ui.replay.terminal import print_replay
    from convrec_ui.reports import progress_bars
    from convrec_ui.threads import choose_threads, processes_for

    for name in policy or ():
        installed_policy(name)
    with ExitStack() as stack:
        replies, page = (stack.enter_context(replacing(file)) if file else None for file in (out, html))
        log, progress = stack.enter_context(closing(Log(path))), stack.enter_context(progress_bars())
        ours = open_bot(next(iter(bots), None), settings, progress)
        theirs = open_bot(against, {}, progress) if against else None
        processes = processes_for(log.turns, rows := len(ours.stored.catalog.rows))
        choose_threads(rows)
        report = replay(
            ours,
            log,
            against=theirs,
            policies=policy or (),
            habits=habits,
            out=replies,
            processes=processes,
            progress=progress,
        )
        if page:
            from convrec_ui.replay.page import render

            page.write(render(report).encode())
    del report["transcripts"]
    print(dumps(report)) if json else print_replay(report, html)
    if problems := shortfalls(report["metrics"], floors):
        raise ConvrecError("; ".join(problems))


def purge(
    bot: BotPath = None,
    days: Annotated[
        float | None,
        typer.Option(min=0, max=36_500, metavar="N", help="Delete the conversations that have been idle for N days."),
    ] = None,
    user: Annotated[str | None, typer.Option(metavar="ID", help="Delete all that is stored about this user.")] = None,
    channel: Annotated[
        str | None, typer.Option(metavar="NAME", help=f"One of {', '.join(CHANNELS)}. --user needs it.")
    ] = None,
) -> None:
    """Delete stored conversations: old ones, or one user's."""
    _check_channel(channel)
    if (days is None) == (user is None) or days != days:
        raise ConvrecError("give either --days N or --user ID")
    if user is not None and not channel:
        raise ConvrecError(f"each channel has users of its own, so --user needs --channel: {', '.join(CHANNELS)}")
    archive = _archive(bot)
    with closing(archive.database):
        count = archive.delete_user(channel or "", user or "") if days is None else archive.purge(days, channel)
    done = f"Deleted {counted(count, 'conversation')}" if count else "Found no such conversation"
    print(f"{done} of the bot {archive.bot!r} in {archive.database.shown}.")


def _archive(bot: Path | None) -> Archive:
    from convrec.building.locate import name_of
    from convrec.store.archive import Archive
    from convrec.store.database import Database, default_url

    name = name_of(bot)
    return Archive(Database(os.environ.get("CONVREC_DATABASE_URL") or default_url()), name)


def _check_channel(channel: str | None) -> None:
    if channel not in (None, *CHANNELS):
        raise ConvrecError(f"unknown channel {channel!r}; {choices_for(channel or '', CHANNELS)}")


def _check_apart(read: dict[str, Path | None], **written: Path | None) -> None:
    """No file that is written may be another that is read or written."""
    taken = {path.resolve(): name for name, path in read.items() if path}
    for option, path in written.items():
        if path and (other := taken.setdefault(path.resolve(), f"--{option}")) != f"--{option}":
            raise ConvrecError(f"--{option} {path} would overwrite {other}; give another file")


def _moment(option: str, text: str | None, after_a_day: timedelta = timedelta()) -> datetime | None:
    """`after_a_day` is added to a date that has no time."""
    if text is None:
        return None
    try:
        moment = datetime.fromisoformat(text) + after_a_day * (len(text) <= len("2027-01-31"))
        return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    except ValueError, OverflowError:
        raise ConvrecError(
            f"{option} needs a date such as 2027-01-31, or 2027-01-31T09:30+01:00, not {text!r}"
        ) from None
