"""What `convrec evaluate` and `convrec train` show in the terminal."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from rich import box
from rich.table import Table

from convrec_ui.reports import plain_console, printable

if TYPE_CHECKING:
    from convrec.evaluation.training import Outcome

DIGITS = {"SR": 3, "AT": 2, "hDCG": 3}
MOST_TURNS_PLOTTED = 15


def print_trial(report: Mapping[str, Any]) -> None:
    console, last = plain_console(), report["settings"]["max_turns"]
    headings = (f"SR@{last}", "AT", "hDCG")
    scores = _table("Policy", *headings)
    for name, measures in report["policies"].items():
        scores.add_row(f"{name} (trained)" if measures["trained"] else name, *cells(measures, ""))
    console.print(printable("\n".join(report["notes"])), soft_wrap=True)
    console.print(scores)
    if report["differences"]:
        differences = _table("Paired difference", *headings)
        for pair in report["differences"]:
            differences.add_row(f"{pair['policy']} - {pair['minus']}", *cells(pair, "+"))
        console.print(differences)
    console.print(_success_by_turn(report["policies"], last, console.width, console.options.ascii_only))
    console.print(
        f"SR@t: the share who found an item within t of the bot's {last - 1} turns. "
        f"AT: average turns, a failure counting {last}. "
        "hDCG: higher for an earlier turn and place. In brackets: 95% intervals.",
        style="dim",
    )


def print_training(outcome: Outcome) -> None:
    console, done = plain_console(), len(outcome.curve) - 1
    table = _table("On validation", "SR", "AT", "hDCG", "Cost")
    for epoch in dict.fromkeys((0, outcome.best_epoch, done)):
        name = f"Epoch {epoch}{' (best)' * (epoch == outcome.best_epoch)}" if epoch else "Before"
        table.add_row(
            name, *(f"{outcome.curve[epoch][key]:.{digits}f}" for key, digits in (DIGITS | {"cost": 2}).items())
        )
    console.print(table)
    console.print(printable("\n".join(outcome.notes)), soft_wrap=True)


def _table(first: str, *others: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    table.add_column(first, overflow="fold")
    for heading in others:
        table.add_column(heading, justify="right", overflow="fold")
    return table


def cells(measures: Mapping[str, Any], sign: str) -> list[str]:
    return [
        "{mean:{form}}\n({low:{form}}, {high:{form}})".format(**measures[key], form=f"{sign}z.{digits}f")
        for key, digits in DIGITS.items()
    ]


def _success_by_turn(policies: Mapping[str, Any], last: int, width: int, ascii_only: bool) -> Table:
    table, length = Table(box=box.SIMPLE_HEAD, pad_edge=False), max(0, min(30, (width - 8) // len(policies) - 9))
    table.add_column("SR@", justify="right")
    for name in policies:
        table.add_column(name, overflow="fold")
    rows = list(zip(*([point["mean"] for point in own["SR_by_turn"]] for own in policies.values()), strict=True))
    for turn in sorted({*range(1, min(rows.index(rows[-1]) + 2, MOST_TURNS_PLOTTED)), last}):
        shares = rows[turn - 1]
        table.add_row(
            str(turn), *(f"{share:.3f} {('#' if ascii_only else '█') * round(share * length)}" for share in shares)
        )
    return table
