"""Layer 2, as one rule: a cue gives its stance to the next thing named, and to whatever is joined to that."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from convrec.language import load
from convrec.understanding.cues import Cue, cues, lone_phrases
from convrec.understanding.layers import Act, Count, FieldName, Mention, Reading, Stance
from convrec.understanding.message import Message

LONE_SLACK = 3
"""A clause still says only "yes" or "more" with this many filler words beside it."""


@dataclass
class _Clause:
    start: int
    end: int
    cues: dict[int, tuple[int, Cue]] = field(default_factory=dict)
    """By the word at which each starts: where it ends, and what it is."""
    things: list[int] = field(default_factory=list)
    """The words that name something, be it a mention or a free word."""


class CueRule:
    def read(self, message: Message, mentions: Sequence[Mention], last_act: str | None) -> Reading:
        language = load("cues")
        named = {at: mention for mention in mentions for at in range(mention.start, mention.end)}
        masked = ["" if at in named else word for at, word in enumerate(message.words)]
        clauses = list(_clauses(message, masked, named))
        stances, acts, soft, spent = [Stance.WANTED] * len(message), set[Act](), set[int](), set[int]()

        carried: str | None = None
        for number, clause in enumerate(clauses):
            if lone := _lone(message, masked, clause):
                acts.add(Act(lone))
                spent.update(range(clause.start, clause.end))
                continue
            carried = _spread(
                message, clause, named, stances, acts, carried if _enumerates(message, clauses, number) else None
            )
            for start, (end, cue) in clause.cues.items():
                spent.update(range(start, end))
                if cue.name == "soft":
                    softened = (
                        clause
                        if clause.things
                        else clauses[number - 1]
                        if number
                        else clauses[min(1, len(clauses) - 1)]
                    )
                    soft.update(softened.things)
                elif cue.table == "acts" and cue.name != "nothing":
                    acts.add(Act(cue.name))
                elif " ".join(masked[start:end]) in language["changes"]:
                    acts.add(Act.INSTEAD)

        if message.word(0) in language["joins"] and message.word(0) not in language["alternatives"]:
            acts.add(Act.ALSO)
        asks_for_something = any(
            cue.name in ("wanted", "topic") for clause in clauses for _, cue in clause.cues.values()
        )
        if message.is_question and not (mentions or acts or asks_for_something):
            acts.add(Act.OFF_TOPIC)
        return Reading(tuple(stances), frozenset(acts), frozenset(soft), frozenset(spent))


def _clauses(message: Message, masked: list[str], named: dict[int, Mention]) -> Iterator[_Clause]:
    clause, at, in_topic = _Clause(0, 0), 0, False
    while at < len(message):
        inside_mention = at in named and named[at].start < at
        if at and not inside_mention and (message.opens_clause(at) or masked[at] in load("cues")["turns"]):
            yield clause
            clause, in_topic = _Clause(at, at), False
        limit = next(end for end in range(at + 1, len(message) + 1) if message.opens_clause(end) or end > at + 8)
        found = cues().starting(masked[:limit], at)
        # Within a plot, "love" and "can't" are part of the plot.
        if found and (not in_topic or masked[at] == "without" or found[1].table == "acts"):
            clause.cues[at], in_topic = found, found[1].name == "topic" and at > clause.start - (masked[at] != "where")
            at = found[0]
        else:
            is_thing = not isinstance(named[at].meaning, Count) if at in named else not message.filler[at]
            clause.things += [at] * is_thing
            at += 1
        clause.end = at
    yield clause


def _lone(message: Message, masked: list[str], clause: _Clause) -> str | None:
    """What the clause does, if it is no more than "yes", "more" or the like."""
    for start in range(clause.start, min(clause.end, clause.start + LONE_SLACK + 1)):
        if found := lone_phrases().starting(masked[: clause.end], start):
            others = [at for at in range(clause.start, clause.end) if not start <= at < found[0]]
            outside = any(
                not start <= at < end <= found[0] and cue.name not in ("wanted", "thank")
                for at, (end, cue) in clause.cues.items()
            )
            only_filler = all(masked[at] and (message.filler[at] or at in clause.cues) for at in others)
            later = any(lone_phrases().starting(masked[: clause.end], at) for at in others if at > start)
            if len(others) <= LONE_SLACK and only_filler and not outside and not later:
                return found[1]
    return None


def _enumerates(message: Message, clauses: list[_Clause], number: int) -> bool:
    """Whether the clause only goes on with a list: "no horror, crime or war"."""
    for clause in clauses[number:]:
        if message.gap(clause.start).strip() != "," or clause.cues or not clause.things:
            return False
        between = [message.words[at] for at in range(clause.start, clause.things[-1]) if at not in clause.things]
        if any(word in load("cues")["joins"] for word in between):
            return between[0] in load("cues")["joins"]
        if between:
            return False
    return False


def _spread(
    message: Message, clause: _Clause, named: dict[int, Mention], stances: list[Stance], acts: set[Act], cue: str | None
) -> str | None:
    """Gives the clause's words their stances. Returns the cue that still holds at its end."""
    language, last, unmarked = load("cues"), None, list[int]()
    for at in range(clause.start, clause.end):
        if at in clause.cues and (found := clause.cues[at][1]).table != "acts":
            if found.table == "after":
                for thing in unmarked:
                    stances[thing] = Stance(found.name)
                acts.update([Act.INDIFFERENT] if found.name == "dropped" and not unmarked else [])
            elif (
                last is not None
                or cue in (None, "wanted", "mentioned")
                or found.name not in ("doubted", "mentioned", "topic")
            ):
                # A negation outlasts the wish that follows it: "I don't think I want horror".
                negated = last is None and cue == "doubted" and found.name in ("wanted", "liked")
                cue, last = "avoided" if negated else found.name, None
        elif at in clause.things:
            if last is not None and cue not in ("topic", "mentioned") and not _is_joined(message, named, last, at):
                cue = None
            is_field = at in named and isinstance(named[at].meaning, FieldName)
            if is_field and message.word(named[at].start - 1) in language["any_of_field"]:
                stances[at] = Stance.DROPPED
            elif cue == "doubted":
                stances[at] = Stance.AVOIDED if at in named else Stance.MENTIONED
            else:
                stances[at] = Stance(cue or "wanted")
            unmarked += [at] * (cue in (None, "mentioned"))
            # A field's name doesn't use the cue up: "not directed by ...".
            last = last if is_field else at
    if not clause.things and cue in ("dropped", "seen"):
        acts.add(Act.INDIFFERENT if cue == "dropped" else Act.SEEN)
    return cue if clause.things else None


def _is_joined(message: Message, named: dict[int, Mention], last: int, at: int) -> bool:
    """Whether two things make one phrase, or stand either side of "and" or "or"."""
    language, between = load("cues"), message.words[last + 1 : at]
    if not between:
        return True
    if between[0] in language["joins"]:
        return between[0] != "and" or not set(between[1:]) - {"the"}
    joins_later = any(word in language["joins"] and word != "and" for word in between)
    return joins_later or (last not in named and at not in named and len(between) <= 2)
