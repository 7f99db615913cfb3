"""The baseline for the stance head: a cue gives its stance to the next thing named, and to whatever is joined to that.

A cue with nothing after it reaches back instead: "the first I've seen", "horror? no thanks".
"""

import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from convrec.language import load
from convrec.language.words import Phrases, by_meaning
from convrec.understanding.grammar import occurrences
from convrec.understanding.layers import OF_ITEMS, Act, Count, FieldName, Items, Mention, Reading, Stance
from convrec.understanding.message import Message


class Cue(NamedTuple):
    table: str
    """`before`, `after` or `acts`."""
    name: str


LANGUAGE = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
CUES = Phrases(
    (phrase, Cue(table, name))
    for table in ("acts", "after", "before")
    for name, phrases in LANGUAGE[table].items()
    for phrase in phrases
)
LONE, PRONOUNS = by_meaning(LANGUAGE["alone"]), by_meaning(load("numbers")["references"])
LONE_SLACK = 3
"""A clause still says only "yes" or "more" with this many filler words beside it."""
LONGEST_CUE = 8
COMBINED = {
    ("doubted", "wanted"): "avoided",  # I don't think I want
    ("doubted", "liked"): "disliked",
    ("avoided", "liked"): "disliked",  # I don't want anything like
}
WEAK = ("doubted", "personal", "topic")
"""Cues that yield to one that is still waiting for its thing."""
REACH_BACK = ("seen", "liked", "disliked")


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
        """Everyday words name an item if an opinion stands beside them, or a question asks about them."""
        sure = [mention for mention in mentions if not mention.tentative]
        asks = _is_question(message) and (
            any(isinstance(mention.meaning, FieldName) for mention in sure)
            or bool(set(message.words) & set(LANGUAGE["asking_about"]))
        )
        candidates = [(m.start, m.end, False) for m in mentions if m.tentative]
        candidates += [(start, end, True) for start, end, _ in occurrences(PRONOUNS, message)]
        for start, end, is_pronoun in candidates:
            is_asked = is_pronoun and (asks or message.word(start - 1) in LANGUAGE["yes_no_openers"])
            if (is_asked or _is_judged(message, start, end)) and not any(m.start < end and start < m.end for m in sure):
                sure.append(Mention(start, end, Items(())))
        reading = _Reader(message, sure).read()
        items = [mention for mention in sure if isinstance(mention.meaning, Items)]
        for mention in sure if items and _is_question(message) else ():
            if reading.stances[mention.start] in (Stance.WANTED, Stance.TOPIC):
                reading = reading.with_stance(mention.span, Stance.ASKED if mention in items else Stance.QUERIED)
        return reading


def _is_question(message: Message) -> bool:
    starts = (at + (word in LANGUAGE["joins"]) for at, word in enumerate(message.words) if message.opens_clause(at))
    return any(message.word(at) in LANGUAGE["question_openers"] for at in starts)


def _is_judged(message: Message, start: int, end: int) -> bool:
    before, after = CUES.ending(message.words, start), CUES.starting(message.words, end)
    cues = [found[1] for found, table in ((before, "before"), (after, "after")) if found and found[1].table == table]
    return any(cue.name in OF_ITEMS for cue in cues) and not message.continues_with_content(end)


class _Reader:
    def __init__(self, message: Message, mentions: Sequence[Mention]) -> None:
        self.message, self.language = message, LANGUAGE
        self.named = {at: mention for mention in mentions for at in range(mention.start, mention.end)}
        self.masked = ["" if at in self.named else word for at, word in enumerate(message.words)]
        self.clauses = list(self._split())
        self.stances = [Stance.MENTIONED] * len(message)
        self.acts, self.soft = set[Act](), set[int]()

    def read(self) -> Reading:
        carried: str | None = None
        for number, clause in enumerate(self.clauses):
            earlier = self.clauses[number - 1].things if number else []
            if lone := self._lone(clause):
                if lone == Act.NO and earlier and "?" in self.message.gap(clause.start):
                    self._give(earlier, "avoided")
                else:
                    self.acts.add(Act(lone))
                continue
            carried = self._spread(clause, earlier, carried if self._enumerates(number) else None)
            self._note_acts(clause, clause.things or earlier or self.clauses[-1].things)

        first = self.message.word(0)
        if first in self.language["joins"] and first not in self.language["alternatives"]:
            self.acts.add(Act.ALSO)
        requests = any(cue.name in ("wanted", "topic") for clause in self.clauses for _, cue in clause.cues.values())
        if _is_question(self.message) and not (self.named or self.acts or requests):
            self.acts.add(Act.OFF_TOPIC)
        return Reading(tuple(self.stances), frozenset(self.acts), frozenset(self.soft))

    def _split(self) -> Iterator[_Clause]:
        message, masked, named = self.message, self.masked, self.named
        clause, at, in_topic = _Clause(0, 0), 0, False
        while at < len(message):
            inside_mention = at in named and named[at].start < at
            if at and not inside_mention and (message.opens_clause(at) or masked[at] in self.language["turns"]):
                yield clause
                clause, in_topic = _Clause(at, at), False
            limit = next(
                end
                for end in range(at + 1, at + LONGEST_CUE + 1)
                if message.opens_clause(end) or end == at + LONGEST_CUE
            )
            found = CUES.starting(masked[:limit], at)
            # Within a plot, "love" and "can't" are part of the plot.
            if found and (not in_topic or masked[at] in self.language["ends_topic"] or found[1].table == "acts"):
                clause.cues[at], in_topic = found, found[1].name == "topic"
                at = found[0]
            else:
                is_thing = not isinstance(named[at].meaning, Count) if at in named else not message.filler[at]
                clause.things += [at] * is_thing
                at += 1
            clause.end = at
        yield clause

    def _lone(self, clause: _Clause) -> str | None:
        """What the clause does, if it is no more than "yes", "more" or the like. The last such word counts."""
        if clause.end - clause.start > LONGEST_CUE:
            return None
        words, lone, at = self.masked[: clause.end], None, clause.start
        others: list[int] = []
        while at < clause.end:
            cue_end, cue = clause.cues.get(at, (at + 1, None))
            if (found := LONE.starting(words, at)) and found[0] >= cue_end:
                at, lone = found
            elif cue.name in ("wanted", "thank", "instead") if cue else words[at] and self.message.filler[at]:
                at, others = cue_end, [*others, at]
            else:
                return None
        return lone if len(others) <= LONE_SLACK else None

    def _enumerates(self, number: int) -> bool:
        """Whether the clause only goes on with a list: "no horror, crime or war"."""
        for clause in self.clauses[number:]:
            if self.message.gap(clause.start).strip() != "," or clause.cues or not clause.things:
                return False
            between = [self.masked[at] for at in range(clause.start, clause.things[-1]) if at not in clause.things]
            if between:
                return between[0] in self.language["joins"]
        return False

    def _spread(self, clause: _Clause, earlier: list[int], cue: str | None) -> str | None:
        """Gives the clause's things their stances. Returns the cue that still holds at its end."""
        last: int | None = None
        """The last thing that the cue has reached."""
        run: list[int] = []
        """The latest things that share a stance, for a cue that reaches back."""
        for at in range(clause.start, clause.end):
            if at in clause.cues:
                end, found = clause.cues[at]
                if found.table == "after":
                    self._reach_back(run or earlier * (found.name != "dropped"), found.name)
                elif found.table == "before" and not self._is_interjection(at, end):
                    waiting = cue if last is None else None
                    if waiting in (None, "wanted", "personal") or found.name not in WEAK:
                        cue, last = COMBINED.get((waiting or "", found.name), found.name), None
            elif at in clause.things:
                if last is not None and cue not in ("topic", "personal", "mentioned"):
                    cue = self._carried(cue, last, at)
                run = [*run, at] if run and self._carried("", run[-1], at) is not None else [at]
                self._give([at], cue)
                # A field's name doesn't use the cue up: "not directed by ...".
                if not isinstance(self._meaning(at), FieldName):
                    last = at
                elif self.message.word(self.named[at].start - 1) in self.language["any_of_field"]:
                    self.stances[at] = Stance.DROPPED
        if last is None and (cue in REACH_BACK or (cue == "dropped" and not clause.things)):
            self._reach_back([at for at in run or earlier * (cue != "dropped") if at in self.named], cue)
        return cue if clause.things else None

    def _carried(self, cue: str | None, last: int, at: int) -> str | None:
        """The cue, if two things make one phrase or stand either side of "and" or "or"."""
        joins, between = self.language["joins"], self.message.words[last + 1 : at]
        if self.message.word(last - 1) in self.language["prefixes"] and self.named.get(at, at) != self.named.get(last):
            return None
        if not between:
            trails_mention = last in self.named and at not in self.named and cue not in (None, "", "wanted", "liked")
            return "mentioned" if trails_mention else cue
        if between[0] in joins:
            joined = between[0] != "and" or set(between[1:]) <= {"the"}
        else:
            free_phrase = last not in self.named and at not in self.named and len(between) <= 2
            joined = free_phrase or any(word in joins and word != "and" for word in between)
        return cue if joined else None

    def _is_interjection(self, start: int, end: int) -> bool:
        """The "no" of "no the other one" negates nothing."""
        is_bare_no = self.message.words[start:end] == ("no",)
        return is_bare_no and self.message.word(end) in (*self.language["articles"], "i")

    def _give(self, things: list[int], cue: str | None) -> None:
        for at in things:
            if cue == "doubted":
                self.stances[at] = Stance.AVOIDED if at in self.named else Stance.MENTIONED
            elif cue == "personal":
                self.stances[at] = Stance.WANTED if at in self.named else Stance.MENTIONED
            else:
                self.stances[at] = Stance(cue or "wanted")

    def _reach_back(self, things: list[int], cue: str | None) -> None:
        self._give(things, cue)
        if not things and cue in ("dropped", "seen"):
            self.acts.add(Act.INDIFFERENT if cue == "dropped" else Act.SEEN)

    def _note_acts(self, clause: _Clause, softened: list[int]) -> None:
        for start, (end, cue) in clause.cues.items():
            if cue.name == "soft":
                self.soft.update(softened)
            elif cue.table == "acts" and cue.name != "nothing":
                self.acts.add(Act(cue.name))
            elif " ".join(self.masked[start:end]) in self.language["changes"]:
                self.acts.add(Act.INSTEAD)

    def _meaning(self, at: int) -> object:
        return self.named[at].meaning if at in self.named else None
