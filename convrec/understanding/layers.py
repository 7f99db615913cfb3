"""What passes between the tracker's three layers. Anything that fits a layer's protocol can replace it."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Literal, Protocol

from convrec.state import Attribute, Bounds, Sort, State, Wish, Within
from convrec.understanding.message import Message


@dataclass(frozen=True)
class Unmet:
    """Something said that could not be applied."""

    text: str
    reason: Literal["not-in-catalog", "not-understood", "no-match"]


@dataclass(frozen=True)
class Values:
    """One value, in each field where it occurs."""

    attributes: tuple[Attribute, ...]


@dataclass(frozen=True)
class FieldName:
    field: str


@dataclass(frozen=True)
class Items:
    ids: tuple[str, ...]
    by_title: bool = False
    one_of: bool = False
    """Only one of them is meant, and the words don't say which."""


@dataclass(frozen=True)
class Vague:
    """One end of a number's range in the catalog: "short", "recent"."""

    field: str
    bounds: Bounds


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


class Stance(StrEnum):
    WANTED = auto()
    AVOIDED = auto()
    DROPPED = auto()
    ALLOWED = auto()
    """Said to be fine. That lifts a ban if there is one, and otherwise is wanted."""
    LIKED = auto()
    DISLIKED = auto()
    SEEN = auto()
    ACCEPTED = auto()
    ASKED = auto()
    TOPIC = auto()
    """What the item should be about, so that "about a family" names no genre."""
    MENTIONED = auto()


class Act(StrEnum):
    YES = auto()
    NO = auto()
    INDIFFERENT = auto()
    REFUSE = auto()
    SEEN = auto()
    """Said of nothing in particular: "already seen"."""
    SIMILAR = auto()
    MORE = auto()
    SHOW = auto()
    NARROW = auto()
    RESTART = auto()
    UNDO = auto()
    ALSO = auto()
    INSTEAD = auto()
    WHY = auto()
    COUNT = auto()
    HELP = auto()
    GREET = auto()
    THANK = auto()
    OFF_TOPIC = auto()


@dataclass(frozen=True)
class Reading:
    stances: tuple[Stance, ...]
    """One for each word. A mention takes that of its first word."""
    acts: frozenset[Act]
    soft: frozenset[int]
    """The words that state a preference and not a demand."""
    spent: frozenset[int]
    """The words that carry the stances and acts, and so say nothing about an item."""


class MentionFinder(Protocol):
    """Layer 1: the spans that name a field, a value, an item or a number, in order."""

    def find(self, message: Message, state: State) -> list[Mention]: ...


class StanceReader(Protocol):
    """Layer 2. It may use the mentions' types but not their content, so that it serves every catalog."""

    def read(self, message: Message, mentions: Sequence[Mention], last_act: str | None) -> Reading: ...


class RestReader(Protocol):
    """Layer 3: what the words outside the mentions come to. Each phrase becomes a wish, or is reported."""

    def read(self, message: Message, mentions: Sequence[Mention], reading: Reading) -> list[Wish | Unmet]: ...
