"""What passes between the tracker's three layers. Anything that fits a layer's protocol can replace it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum, auto
from functools import cached_property
from typing import Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from convrec.language import load
from convrec.state import Attribute, Sort, State, Wish, Within
from convrec.understanding.message import Message

Matching = Callable[[Iterable[Wish]], NDArray[np.bool_]]
"""(rows,): those that are available and confirmed to meet every hard wish."""


@dataclass(frozen=True)
class Unmet:
    """Something said that could not be applied."""

    text: str
    reason: Literal["not-in-catalog", "not-understood", "no-match"]
    note: str = ""
    """A sentence that says so better than the usual one for its reason."""
    is_title: bool = False
    """It names an item, though none of the catalog's."""


@dataclass(frozen=True)
class Values:
    """One value, in each field where it occurs."""

    attributes: tuple[Attribute, ...]
    is_person: bool = False
    is_amount: bool = False
    narrower: bool = False
    """The words name only a part of it, as a dish does of its cuisine."""
    rivals: tuple[Attribute, ...] = ()
    """Others whom a surname is nearly as likely to mean."""


@dataclass(frozen=True)
class FieldName:
    field: str


@dataclass(frozen=True)
class Items:
    ids: tuple[str, ...]
    by_title: bool = False
    one_of: bool = False
    """Only one of them is meant, and the words don't say which."""
    series: bool = False
    """Several items bear the title, or open with it, so it may be meant as a kind."""


@dataclass(frozen=True)
class Vague:
    """One end of a number's range: "short", "recent"."""

    field: str
    more: bool


@dataclass(frozen=True)
class Comparison:
    """More or less of a number than some item has: "newer", "cheaper"."""

    field: str
    more: bool


@dataclass(frozen=True)
class Count:
    """How many items to list."""

    items: int


Meaning = Values | FieldName | Items | Within | Vague | Comparison | Sort | Count | Unmet


@dataclass(frozen=True)
class Mention:
    """The message's words from `start` up to `end` name this."""

    start: int
    end: int
    meaning: Meaning
    tentative: bool = False
    """They are everyday words, which name an item only if something is said of them that is said of items."""

    @property
    def span(self) -> range:
        return range(self.start, self.end)


class Stance(StrEnum):
    """training/templates/README.md has an example of each stance and act."""

    MENTIONED = auto()
    """Says nothing about the wish: a cue, small talk, or a remark in passing."""
    WANTED = auto()
    AVOIDED = auto()
    DROPPED = auto()
    ALLOWED = auto()
    """Said to be fine. That lifts a ban if there is one, and otherwise is wanted."""
    TOPIC = auto()
    """What the item should be about or for, so that "about a family" names no genre."""
    EXCESS = auto()
    LACKING = auto()
    LIKED = auto()
    DISLIKED = auto()
    SEEN = auto()
    ACCEPTED = auto()
    EXCEPTED = auto()
    COMPARED = auto()
    ASKED = auto()
    """The item that a question is about."""
    QUERIED = auto()
    """The fact that a question is about."""


AGAINST = (Stance.AVOIDED, Stance.DISLIKED)
OF_ITEMS = (
    Stance.LIKED, Stance.DISLIKED, Stance.SEEN, Stance.ACCEPTED, Stance.EXCEPTED, Stance.COMPARED, Stance.ASKED
)  # fmt: skip


class Act(StrEnum):
    YES = auto()
    NO = auto()
    INDIFFERENT = auto()
    REFUSE = auto()
    SEEN = auto()
    """Said of nothing in particular, as the next two are: "already seen"."""
    ACCEPT = auto()
    SIMILAR = auto()
    MORE = auto()
    SHOW = auto()
    NARROW = auto()
    RESTART = auto()
    UNDO = auto()
    ALSO = auto()
    INSTEAD = auto()
    WHY = auto()
    PLOT = auto()
    COMPARE = auto()
    WHICH = auto()
    VALUES = auto()
    COUNT = auto()
    HELP = auto()
    GREET = auto()
    THANK = auto()
    BYE = auto()
    COMPLAIN = auto()
    REMARK = auto()
    OFF_TOPIC = auto()


@dataclass(frozen=True)
class Reading:
    stances: tuple[Stance, ...]
    """One for each word. A mention takes that of its first word."""
    acts: frozenset[Act]
    soft: frozenset[int] = frozenset()
    """The words that state a preference and not a demand."""
    torn: frozenset[int] = frozenset()
    """The words that are nearly as likely to be avoided as wanted."""
    widening: frozenset[int] = frozenset()
    """The words that name an alternative to an earlier wish: "France is fine too", "or a comedy"."""

    def with_stance(self, words: Iterable[int], stance: Stance) -> Reading:
        changed = set(words)
        return replace(self, stances=tuple(stance if at in changed else old for at, old in enumerate(self.stances)))


@dataclass(frozen=True)
class Utterance:
    """A message with all that the first two layers made of it, and the state that it was said in."""

    message: Message
    mentions: tuple[Mention, ...]
    reading: Reading
    state: State

    @property
    def acts(self) -> frozenset[Act]:
        return self.reading.acts

    @cached_property
    def named(self) -> frozenset[int]:
        """The words that lie in a mention."""
        return frozenset(at for mention in self.mentions for at in mention.span)

    def stance(self, mention: Mention) -> Stance:
        return self.reading.stances[mention.start]

    def typed(self, mention: Mention) -> str:
        return self.message.typed(mention.start, mention.end)

    def phrases(self) -> Iterator[tuple[range, Stance]]:
        """Runs of words outside the mentions that share a clause and a stance. Filler is only inside them."""
        message, stances = self.message, self.reading.stances
        alike = {Stance.WANTED, Stance.TOPIC}
        run: list[int] = []
        for at in range(len(message) + 1):
            is_content = at < len(message) and at not in self.named and not message.filler[at]
            if run and (
                at in self.named
                or message.opens_clause(at)
                or (
                    is_content
                    and stances[at] != stances[run[0]]
                    and not (at == run[-1] + 1 and {stances[at], stances[run[0]]} <= alike)
                )
                or (message.words[at] in load("grammar")["joins"] and stances[run[0]] != Stance.TOPIC)
            ):
                yield (
                    range(run[0], run[-1] + 1),
                    Stance.TOPIC if Stance.TOPIC in (stances[each] for each in run) else stances[run[0]],
                )
                run = []
            run += [at] * (is_content and stances[at] != Stance.MENTIONED)


class MentionFinder(Protocol):
    """Layer 1: the spans that name a field, a value, an item or a number, in order. Only tentative ones overlap."""

    def find(self, message: Message, state: State) -> list[Mention]: ...


class StanceReader(Protocol):
    """Layer 2. It may use the mentions' types but not their content, so that it serves every catalog."""

    def read(self, message: Message, mentions: Sequence[Mention], last_act: str | None) -> Reading: ...


class RestReader(Protocol):
    """Layer 3: what the words outside the mentions come to. Each phrase becomes a wish, or is reported."""

    def read(self, said: Utterance) -> list[Wish | Unmet]: ...
