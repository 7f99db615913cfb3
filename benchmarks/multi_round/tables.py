"""The measurements as Markdown tables."""

from collections.abc import Callable, Mapping
from typing import Any

from methods import METHODS

Measured = Mapping[str, Any]
Rows = Mapping[str, Callable[[Measured], str]]
DIGITS = {"SR": 3, "AT": 2, "hDCG": 3}
SPEED = "unicorn's speed"
PAPERS = {
    "LastFM": {
        "abs-greedy": ".222 / 13.48 / .073",
        "crm": ".325 / 13.75 / .092",
        "ear": ".429 / 12.88 / .136",
        "scpr": ".465 / 12.86 / .139",
        "unicorn": ".535 / 11.82 / .175",
    },
    "LastFM*": {
        "abs-greedy": ".635 / 8.66 / .267",
        "crm": ".580 / 10.79 / .224",
        "ear": ".595 / 10.51 / .230",
        "scpr": ".709 / 8.43 / .317",
        "unicorn": ".788 / 7.58 / .349",
    },
}
"""As the UNICORN paper and its successors report them."""


def print_published(sets: Mapping[str, Measured]) -> None:
    def rival(name: str) -> Callable[[Measured], str]:
        return lambda measured: _scores(measured["rivals"]["policies"][name])

    def evaluated(step: str) -> Callable[[Measured], str]:
        return lambda measured: _scores(measured[step]["policies"]["graph-dqn"])

    def gap(first: str, key: str) -> Callable[[Measured], str]:
        return lambda measured: _interval(_difference(measured["rivals"], first, "planner")[key], DIGITS[key] + 1)

    def turns(report: Measured) -> float:
        scores = report["policies"]["graph-dqn"]
        return report["conversations"] * (scores["AT"]["mean"] - (1 - scores["SR"]["mean"]))

    results: Rows = {
        "`abs-greedy`": rival("abs-greedy"),
        '`max-entropy`, a "no" ignored as published': rival("max-entropy as published"),
        "`max-entropy`": rival("max-entropy"),
        "`planner`": rival("planner"),
        "`graph-dqn`, shipped weights": rival("shipped"),
        "**`graph-dqn`**": lambda measured: f"**{evaluated('evaluate')(measured)}**",
        "... its 95% margins": lambda measured: " / ".join(
            f"±{(own[key]['high'] - own[key]['low']) / 2:.{digits}f}"
            for own in [measured["evaluate"]["policies"]["graph-dqn"]]
            for key, digits in DIGITS.items()
        ),
    }
    checks: Rows = {
        "Ids and rows shuffled": evaluated("shuffled"),
        "Through `chat --json`": lambda measured: _scores(measured["chat"]["policies"]["chat"]),
        "... ending as in the simulator": lambda m: f"{m['chat']['alike']:,} of {m['chat']['conversations']:,}",
        "A random split": evaluated("random"),
        "10% wrong answers, `answer_error=0.1`": rival("wrong"),
        "10% wrong answers, taken as true": rival("wrong, trusted"),
    }
    ablation: Rows = {
        'The planner\'s rule, a uniform prior, a "no" ignored': rival("neither"),
        '+ using "no"': rival("no prior"),
        "+ the prior, and a tuned threshold": rival("planner"),
        "+ the learned policy": rival("graph-dqn"),
    }
    paired: Rows = {
        **{f"`graph-dqn`: {key}": gap("graph-dqn", key) for key in DIGITS},
        "Shipped weights: AT": gap("shipped", "AT"),
        "The planner's threshold": lambda measured: f"{measured['rivals']['threshold']:.1f}",
    }
    times: Rows = {
        "`build`": lambda measured: f"{measured['build']['seconds']:.0f} s",
        "`train`": lambda m: (
            f"{m['train']['seconds']:.0f} s{'' if 'Stored' in m['train']['printed'] else ', no better'}"
        ),
        "`evaluate`, turns per CPU second": lambda m: f"{turns(m['evaluate']) / m['evaluate']['cpu']:,.0f}",
    }
    for heading, rows in {
        "": results,
        "`graph-dqn`": checks,
        "Ablation": ablation,
        "Less `planner`": paired,
        "Time": times,
    }.items():
        _print(heading, rows, sets)


def print_methods(sets: Mapping[str, Measured]) -> None:
    columns = {label: measured | {"papers": PAPERS[label]} for label, measured in sets.items()}

    def scores(step: str, policy: str) -> Callable[[Measured], str]:
        return lambda measured: _scores(measured[step]["policies"][policy])

    def paper(name: str) -> Callable[[Measured], str]:
        return lambda measured: measured["papers"][name]

    def training(step: str) -> Callable[[Measured], str]:
        def cell(measured: Measured) -> str:
            curve = measured[step]["curve"]
            points = (curve[0], min(curve, key=lambda point: point["cost"]), curve[-1])
            return f"{measured[step]['cpu']:.0f} s; " + ", ".join(f"{point['cost']:.2f}" for point in points)

        return cell

    results, curves = {}, {}
    for name in METHODS:
        results[f"{name.upper()}, in the papers"] = paper(name)
        for declines, label in (("ignored", f"`{name}`, as published"), ("hard", f"`{name}`, with filtering")):
            results[label], curves[label] = scores(f"methods {declines}", name), training(f"train {name} {declines}")
    results["`graph-dqn`, as published, shipped weights"] = scores("methods ignored", "graph-dqn")
    results["`graph-dqn`, with filtering"] = scores("methods hard", "graph-dqn")
    curves["`unicorn`, turns per CPU second"] = lambda measured: f"{measured[SPEED]:,.0f}"
    variants: Rows = {
        "Abs-Greedy, in the papers": paper("abs-greedy"),
        "EAR's factorization machine, only listing": scores("variants", "machine"),
        "TransE, only listing": scores("variants", "transe"),
        **{f"`{name}`": scores("variants", name) for name in METHODS},
        "... with attributes picked by preference": scores("variants", "as coded"),
        '... and a "no" left out of the scores': scores("variants", "deaf"),
    }
    for heading, rows in {
        "": results,
        "`train`: CPU time; cost before, best, last": curves,
        "History ignored": variants,
    }.items():
        _print(heading, rows, columns)


def print_people(bots: Mapping[str, Measured]) -> None:
    def lost(step: str, policy: str) -> Callable[[Measured], str]:
        def cell(measured: Measured) -> str:
            scores = measured[step]["policies"][policy]
            return f"{1 - scores['SR']['mean']:.1%}, {scores['AT']['mean']:.2f}"

        return cell

    def saved(step: str, other: str) -> Callable[[Measured], str]:
        return lambda m: _interval({k: 100 * v for k, v in _difference(m[step], "graph-dqn", other)["SR"].items()}, 1)

    def all_three(step: str) -> Callable[[Measured], str]:
        return lambda m: " / ".join(f"{1 - scores['SR']['mean']:.1%}" for scores in m[step]["policies"].values())

    def ideal(measured: Measured) -> str:
        own, planner = (measured["ideal"]["policies"][name]["AT"]["mean"] for name in ("graph-dqn", "planner"))
        return f"{own:.2f} / {planner:.2f} ({own / planner - 1:+.1%})"

    for heading, step in (("Lost, AT", "realistic"), ("In words", "words")):
        rows = {f"`{policy}`": lost(step, policy) for policy in ("max-entropy", "planner", "graph-dqn")}
        rows["Points saved on `planner`"] = saved(step, "planner")
        if step == "realistic":
            rows |= {
                "`planner` with covering lists": lost("lists", "covering"),
                "Points saved on that": saved("lists", "covering"),
            }
        _print(heading, rows, bots)
    others: Rows = {
        "Lost, `alike=text`": all_three("text"),
        "Lost, `accepts=1`": all_three("one"),
        "AT, ideal users": ideal,
    }
    _print("`graph-dqn` / `planner` / `max-entropy`", others, bots)


def _print(heading: str, rows: Rows, columns: Mapping[str, Measured]) -> None:
    if columns:
        print(f"| {heading} | {' | '.join(columns)} |".replace("*", r"\*"))
        print("|---" * (1 + len(columns)) + "|")
        for label, cell in rows.items():
            print(f"| {label} | {' | '.join(map(cell, columns.values()))} |")
        print()


def _scores(scores: Measured) -> str:
    return " / ".join(f"{scores[key]['mean']:.{digits}f}".removeprefix("0") for key, digits in DIGITS.items())


def _difference(report: Measured, first: str, second: str) -> Measured:
    return next(pair for pair in report["differences"] if (pair["policy"], pair["minus"]) == (first, second))


def _interval(estimate: Mapping[str, float], digits: int) -> str:
    return f"{estimate['mean']:+z.{digits}f} ± {(estimate['high'] - estimate['low']) / 2:.{digits}f}"
