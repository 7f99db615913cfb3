"""A replay's report as headed tables, in plain text, for the terminal and the page alike."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from convrec.language.words import counted
from convrec_ui.scores import cells

Json = Mapping[str, Any]
RANKING = ("recall@1", "recall@10", "recall@50", "mrr", "ndcg@10", "ndcg@50")


@dataclass(frozen=True)
class Table:
    headings: tuple[str, ...]
    rows: Sequence[tuple[str, ...]]
    figures: tuple[int, ...]
    """Which columns hold numbers."""
    is_ranked: bool = False
    """Its first rows will do."""
    title: str = ""
    conversations: Sequence[str] = ()
    """The one that each row is from."""


@dataclass(frozen=True)
class Section:
    key: str
    title: str
    lead: str
    tables: list[Table] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def headline(report: Json) -> str:
    settings = f" ({report['settings']})" if report["settings"] else ""
    other = f" The other bot is {report['against']['bot']}." if report["against"] else ""
    size = f"{counted(report['turns'], 'turn')} in {counted(report['conversations'], 'conversation')}"
    return f"Replayed {size} with the bot {report['bot']}{settings}.{other}"


def sections(report: Json) -> Iterator[Section]:
    """Those that the log allows."""
    other = report["against"]
    bots = {"This bot": report} | ({"The other bot": other} if other else {})
    if report["changes"]:
        yield _changes(report["changes"], "the other bot's" if other else "the logged ones")
    if report["understanding"]:
        yield _understanding({name: own["understanding"] for name, own in bots.items()})
    if report["recommendation"]:
        yield _recommendation({name: own["recommendation"] for name, own in bots.items() if own["recommendation"]})
    if report["policies"]:
        yield _policies(report["policies"], other and other["policies"])
    yield _to_fix(report["to_fix"], report["conversations"], other and other["to_fix"])


def _changes(changes: Json, others: str) -> Section:
    compared, changed, kinds = changes["compared"], changes["changed"], changes["kinds"]
    if not changed:
        return Section(
            "changes", "Changes", f"None of {counted(compared, 'reply')} differs from {others} in state, act or list."
        )
    tables = [Table(("Kind, worst first", "Turns"), [(kind["title"], f"{kind['count']:,}") for kind in kinds], (1,))]
    for kind in kinds:
        rows = [
            (f"{turn['conversation']}, turn {turn['turn']}", turn["said"], turn["detail"]) for turn in kind["turns"]
        ]
        names = [turn["conversation"] for turn in kind["turns"]]
        tables.append(Table(("Where", "They said", "What differs"), rows, (), True, kind["title"], names))
    lead = f"{changed:,} of {counted(compared, 'reply')} ({changed / compared:.1%}) would differ from {others}."
    return Section("changes", "Changes", lead, tables)


def _understanding(bots: Mapping[str, Json]) -> Section:
    ours, *others = bots.values()
    lead = f"Joint goal accuracy is {ours['joint_goal_accuracy']:.1%}, over {counted(ours['turns'], 'turn')}."
    lead += "".join(f" The other bot's is {other['joint_goal_accuracy']:.1%}." for other in others)
    headings = ("Field", "Expected", "Precision", "Recall", *("Other's precision", "Other's recall") * len(others))

    def row(name: str, *measured: Json) -> tuple[str, ...]:
        shares = (_share(own.get(key)) for own in measured for key in ("precision", "recall"))
        return name, f"{measured[0]['expected']:,}", *shares

    rows = [row(name, *(own["fields"].get(name, {}) for own in bots.values())) for name in ours["fields"]]
    table = Table(headings, [*rows, row("All", *bots.values())], (1, 2, 3, 4, 5))
    unknown = ", ".join(ours["unknown_fields"])
    notes = [f"The log expects fields that the catalog lacks, which count as errors: {unknown}."] * bool(unknown)
    return Section("understanding", "Understanding", lead, [table], notes)


def _recommendation(bots: Mapping[str, Json]) -> Section:
    ours, *others = bots.values()
    kinds = {f"  the {kind} ones": own for kind, own in ours["kinds"].items() if len(ours["kinds"]) > 1}
    measured = {"This bot": ours} | kinds | dict(bots) | {"Popularity alone": ours["popularity"]}
    rows = [(name, f"{own['targets']:,}", *(f"{own[key]:.3f}" for key in RANKING)) for name, own in measured.items()]
    headings = ("Ranking", "Items", "R@1", "R@10", "R@50", "MRR", "NDCG@10", "NDCG@50")
    lead = f"How high the items that were then {' or '.join(ours['kinds'])} stand, at {counted(ours['turns'], 'turn')}."
    notes = ["R is recall. Items that were already mentioned are left out."]
    if ours["own_lists"]:
        notes.append(
            "The recommended ones were convrec's, so they show only how far this bot agrees with the logged one."
        )
    if absent := ours["not_in_catalog"]:
        notes.append(f"Not in the catalog, and so missed: {absent:,} ({absent / ours['targets']:.1%}).")
    coverage = f"The top tens cover {ours['coverage']:.1%} of the catalog"
    notes.append(coverage + "".join(f", and the other bot's {other['coverage']:.1%}" for other in others) + ".")
    if None not in (popular := ours["popular_share"]).values():
        notes.append(
            f"Its most popular tenth fills {popular['ranked']:.1%} of them, and is {popular['targets']:.1%} of the "
            "items sought."
        )
    return Section("recommendation", "Recommendation", lead, [Table(headings, rows, (1, 2, 3, 4, 5, 6, 7))], notes)


def _policies(trial: Json, other: Json | None) -> Section:
    notes = ["This leaves out those who gave up, who may be the harder ones to serve."]
    notes += [f"Also left out: {who}." for who in trial["left_out"]]
    if not trial["conversations"]:
        return Section(
            "policies",
            "Policies",
            "Policies are compared on those who accepted an item, and none can be simulated.",
            notes=notes[1:],
        )
    last = trial["settings"]["max_turns"]
    rows = [(name, *cells(own, "")) for name, own in trial["policies"].items()]
    rows += [(f"{pair['policy']} - {pair['minus']}", *cells(pair, "+")) for pair in trial["differences"]]
    if other and other["conversations"]:
        who = "" if other["conversations"] == trial["conversations"] else f", with {other['conversations']:,} of them"
        rows += [(f"The other bot's {name}{who}", *cells(own, "")) for name, own in other["policies"].items()]
    lead = (
        f"Simulated users replay {counted(trial['conversations'], 'conversation')} that ended in an acceptance, each "
        f"with its opening and its item. In the log they took {trial['logged_turns']:.1f} turns."
    )
    notes.append(
        f"SR: the share who find it. AT: average turns, a failure counting {last}. In brackets: 95% intervals."
    )
    return Section(
        "policies", "Policies", lead, [Table(("Policy", f"SR@{last}", "AT", "hDCG"), rows, (1, 2, 3))], notes
    )


def _to_fix(faults: Json, conversations: int, other: Json | None) -> Section:
    titles = {"not_understood": "Not understood", "not_in_catalog": "Not in the catalog", "no_match": "Matched nothing"}
    tables = [
        Table(
            (title, "Conversations", "As in"),
            [(entry["text"], f"{entry['conversations']:,}", entry["example"]) for entry in faults[key]],
            (1,),
            is_ranked=True,
        )
        for key, title in titles.items()
        if faults[key]
    ]
    if rows := [(entry["text"], f"{entry['conversations']:,}") for entry in faults["left_after"]]:
        tables.append(Table(("People left after", "Conversations"), rows, (1,), is_ranked=True))
    lead = [
        sentence.format(_share(faults[key]) + (f" (the other bot: {_share(other[key])})" if other else ""))
        for key, sentence in {
            "understood": "Typed messages understood: {}.",
            "matched": "Searches with a match: {}.",
        }.items()
        if faults[key] is not None
    ]
    lead.append(f"{faults['left']:,} of {counted(conversations, 'conversation')} ended without an acceptance.")
    return Section("to-fix", "What to fix", " ".join(lead), tables)


def _share(value: float | None) -> str:
    return "-" if value is None else f"{value:.1%}"
