"""Simulated users: `evaluate` and `train`."""

import sys
import time
from json import dumps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from convrec.building.progress import Progress
from convrec.errors import ConvrecError
from convrec.simulation.habits import kind_of_user
from convrec_ui.cli.options import BotPath, HabitOverrides, Kind, Overrides, Seed, pairs, settings_of

if TYPE_CHECKING:
    from convrec.evaluation.testbed import Testbed

MOST_CONVERSATIONS, MOST_IN_AN_EPOCH = 1_000_000, 50_000
PLOT_FORMATS = ("png", "svg", "pdf")


def evaluate(
    bot: BotPath = None,
    targets: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="A table of user and item, a conversation each. Default: drawn by popularity."
        ),
    ] = None,
    policy: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Repeat it to compare policies. Default: the bot's.")
    ] = None,
    users: Kind = "ideal",
    habit: HabitOverrides = None,
    words: Annotated[bool, typer.Option("--words", help="The users type to the whole bot. Far slower.")] = False,
    conversations: Annotated[
        int | None,
        typer.Option(
            min=2, max=MOST_CONVERSATIONS, metavar="N", help="Default: all of --targets, or 2,000, or 300 in words."
        ),
    ] = None,
    seed: Seed = 0,
    plot: Annotated[Path | None, typer.Option(metavar="FILE", help="Draw success by turn: .png, .svg or .pdf.")] = None,
    json: Annotated[bool, typer.Option("--json", help="Print the report as JSON.")] = False,
    overrides: Overrides = None,
) -> None:
    """Measure policies with simulated users: success rate, turns and hDCG."""
    habits, settings = kind_of_user(users).updated(pairs("--habit", "KEY=VALUE", habit)), settings_of(overrides)
    kind = plot.suffix[1:].lower() if plot else ""
    if plot and (kind not in PLOT_FORMATS or not plot.parent.is_dir()):
        raise ConvrecError(f"--plot needs a .png, .svg or .pdf file in a folder that exists, not {plot}")
    from convrec.building.policies import installed_policy
    from convrec.evaluation.evaluate import evaluate
    from convrec_ui.reports import progress_bars
    from convrec_ui.scores import print_trial

    for name in policy or ():
        installed_policy(name)
    with progress_bars() as progress:
        testbed = _testbed(bot, settings, progress)
        report = evaluate(
            testbed,
            policy or [testbed.settings.policy],
            habits,
            targets=targets,
            conversations=conversations,
            words=words,
            seed=seed,
            progress=progress,
        )
    print(dumps(report)) if json else print_trial(report)
    if plot:
        from convrec.evaluation.plots import success_by_turn

        try:
            plot.write_bytes(success_by_turn(report, f"{testbed.bot.name}: {habits.describe()}", kind))
        except OSError as error:
            raise ConvrecError(f"the plot cannot be written to {plot}: {error.strerror}") from None


def train(
    bot: Annotated[Path, typer.Argument(metavar="BOT", help="A folder made by build, or a catalog file.")],
    policy: Annotated[str | None, typer.Option(metavar="NAME", help="Default: the bot's.")] = None,
    users: Kind = "ideal",
    habit: HabitOverrides = None,
    epochs: Annotated[int, typer.Option(min=1, metavar="N", help="Each ends in a validation and a checkpoint.")] = 15,
    conversations: Annotated[
        int | None,
        typer.Option(
            min=2, max=MOST_IN_AN_EPOCH, metavar="N", help="In an epoch. Default: up to 5,000, by the catalog's size."
        ),
    ] = None,
    minutes: Annotated[float, typer.Option(min=0, metavar="M", help="Stop by then; the next run goes on.")] = 10,
    seed: Seed = 0,
    overrides: Overrides = None,
) -> None:
    """Train a policy against simulated users, and store it in the bot if it is better."""
    started = time.monotonic()
    habits, settings = kind_of_user(users).updated(pairs("--habit", "KEY=VALUE", habit)), settings_of(overrides)
    from convrec.evaluation.training import Plan, Training
    from convrec_ui.reports import progress_bars
    from convrec_ui.scores import print_training

    try:
        with progress_bars() as progress:
            testbed = _testbed(bot, settings | ({"policy": policy} if policy else {}), progress)
            training = Training(testbed, Plan(habits, seed, epochs, conversations))
            outcome = training.run(60 * minutes - (time.monotonic() - started), progress)
    except KeyboardInterrupt:
        print("Stopped. Run the same command to go on from the last whole epoch, if there was one.", file=sys.stderr)
        raise
    print_training(outcome)


def _testbed(path: Path | None, settings: dict[str, str], progress: Progress) -> Testbed:
    from convrec.evaluation.testbed import Testbed
    from convrec_ui.threads import choose_threads

    testbed = Testbed.load(path, settings, progress)
    choose_threads(len(testbed.catalog.rows))
    return testbed
