"""The dialogue state and the feedback that changes it: small immutable values that name ids and values."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import NamedTuple, Self


class Attribute(NamedTuple):
    field: str
    value: str


@dataclass(frozen=True)
class Bounds:
    """An inclusive range. Its label is the value by which questions and `avoid` name it."""

    min: float = -math.inf
    max: float = math.inf

    @property
    def label(self) -> str:
        low, high = (f"{bound:.12g}" for bound in (self.min, self.max))
        if self.min == -math.inf:
            return f"up to {high}"
        if self.max == math.inf:
            return f"{low} or more"
        if 1000 <= self.min < 3000 and self.min % 10 == 0 and self.max == self.min + 9:
            return f"{low}s"
        return low if self.min == self.max else f"{low} to {high}"

    @classmethod
    def parse(cls, label: str) -> Self | None:
        number = r"(-?\d+(?:\.\d+)?(?:e[+-]\d+)?)"
        if not (found := re.fullmatch(rf"(up to )?{number}(?:( or more)|(s)| to {number})?", label)):
            return None
        up_to, first, or_more, decade, second = found.groups()
        if up_to or or_more:
            return cls(max=float(first)) if up_to else cls(min=float(first))
        return cls(float(first), float(first) + 9 if decade else float(second or first))

    def covers(self, other: "Bounds") -> bool:
        return self.min <= other.min and other.max <= self.max


@dataclass(frozen=True)
class Has:
    """At least one of the attributes holds: `want` if there is one, `either` if there are several."""

    attributes: tuple[Attribute, ...]
    soft: bool = False
    sole: bool = False
    """They are all of one field that holds a single value, so another wish for that field contradicts this."""


@dataclass(frozen=True)
class Lacks:
    field: str
    value: str
    soft: bool = False


@dataclass(frozen=True)
class Within:
    field: str
    bounds: Bounds
    soft: bool = False


@dataclass(frozen=True)
class Word:
    """The text must, or must not, occur in an item's title, cells or text."""

    text: str
    wanted: bool


@dataclass(frozen=True)
class About:
    """A free phrase, matched by meaning. Always soft."""

    text: str


@dataclass(frozen=True)
class Indifferent:
    field: str


@dataclass(frozen=True)
class Sort:
    field: str
    descending: bool = False


Wish = Has | Lacks | Within | Word | About | Indifferent | Sort


def fields_of(wish: Wish) -> tuple[str, ...]:
    if isinstance(wish, Has):
        return tuple(dict.fromkeys(attribute.field for attribute in wish.attributes))
    return () if isinstance(wish, Word | About) else (wish.field,)


def is_hard(wish: Wish) -> bool:
    return isinstance(wish, Word) or (isinstance(wish, Has | Lacks | Within) and not wish.soft)


class Outcome(IntEnum):
    """How one of the bot's actions went."""

    PICKED = 1
    DECLINED = 2
    SKIPPED = 3
    LISTED = 4


@dataclass(frozen=True)
class Question:
    field: str
    values: tuple[str, ...]
    role: str
    """`category`, `tags` or `number`. A number's values are range labels."""
    binding: bool
    """Whether a "no" rules items out."""

    def wishes(self, picked: tuple[str, ...]) -> tuple[Wish, ...]:
        """What it means to pick these values, or none."""
        if not picked:
            return tuple(Lacks(self.field, value, soft=not self.binding) for value in self.values)
        if self.role == "number":
            ranges = [bounds for label in picked if (bounds := Bounds.parse(label))]
            return (Within(self.field, Bounds(min(r.min for r in ranges), max(r.max for r in ranges))),)
        attributes = tuple(sorted(Attribute(self.field, value) for value in picked))
        return (Has(attributes, sole=self.role == "category"),)


@dataclass(frozen=True)
class Answer:
    question: Question
    picked: tuple[str, ...] | None
    """Empty for "no", and None if the question went unanswered."""

    @property
    def wishes(self) -> tuple[Wish, ...]:
        return () if self.picked is None else self.question.wishes(self.picked)

    @property
    def outcome(self) -> Outcome:
        return Outcome.SKIPPED if self.picked is None else Outcome.PICKED if self.picked else Outcome.DECLINED


@dataclass(frozen=True)
class Stated:
    """What a person has said about what they want: the part that feedback and state have in common."""

    wishes: tuple[Wish, ...] = ()
    liked: tuple[str, ...] = ()
    disliked: tuple[str, ...] = ()
    seen: tuple[str, ...] = ()
    accepted: tuple[str, ...] = ()

    @property
    def opinions(self) -> tuple[tuple[str, str], ...]:
        """Pairs such as ("liked", item)."""
        return tuple((key, item) for key in OPINIONS for item in getattr(self, key))

    def judging(self, feedback: "Feedback", adding: bool = True) -> Self:
        """Without the opinions that the feedback takes back or overturns and, if `adding`, with those that it gives."""
        gone, new = feedback.remove, feedback if adding else Stated()
        return replace(
            self,
            liked=_less(_union(_less(self.liked, gone.liked), new.liked), feedback.disliked),
            disliked=_union(_less(self.disliked, gone.disliked, feedback.liked, feedback.accepted), new.disliked),
            seen=_union(_less(self.seen, gone.seen), new.seen),
            accepted=_union(_less(self.accepted, gone.accepted, feedback.disliked), new.accepted),
        )


OPINIONS = ("liked", "disliked", "seen", "accepted")


@dataclass(frozen=True)
class Feedback(Stated):
    """One message, understood. Removals apply before additions."""

    remove: Stated = Stated()
    answer: tuple[str, ...] | None = None
    unsure: bool = False
    """They don't know the answer to the open question."""
    reject: tuple[str, ...] = ()
    skip: tuple[str, ...] = ()
    """Previewed items that "more" passes over."""
    show: int | None = None
    inspect: tuple[str, ...] = ()
    inspect_fields: tuple[str, ...] = ()
    why: tuple[str, ...] = ()
    ask: bool = False
    undo: bool = False
    restart: bool = False

    @property
    def moves_search(self) -> bool:
        """False if it only asks about items, or undoes, or says nothing."""
        return replace(self, inspect=(), inspect_fields=(), why=(), undo=False) != Feedback()


@dataclass(frozen=True)
class State(Stated):
    """All that the belief and the policy need, so that any process can serve any turn."""

    anchors: tuple[str, ...] = ()
    """The items liked in this search, which the results should resemble. Older likes count as history."""
    rejected: tuple[str, ...] = ()
    listed: tuple[str, ...] = ()
    """The latest list, while the wishes stay as they are."""
    passed: tuple[str, ...] = ()
    """Items left behind by asking for more, while the wishes stay as they are."""
    answers: tuple[Answer, ...] = ()
    outcomes: tuple[Outcome, ...] = ()
    question: Question | None = None
    """The question that awaits an answer."""
    last_field: str | None = None
    displayed: tuple[str, ...] = ()
    """The latest list or preview, in which "the second one" counts."""
    focus: tuple[str, ...] = ()
    """The items last spoken of, which "it" and "them" mean."""
    unplaced: str | None = None
    """An opinion, such as "seen", whose item the bot has just asked for."""
    settled: bool = False
    """An item was accepted, so the next wish starts a new search."""
    turns: int = 0
    """Messages in this search."""
    undo_to: int | None = None
    """The turn of the conversation whose state an undo returns to; 0 is its start."""
    history: Stated = Stated()
    """The opinions that the user gave in earlier conversations."""

    def held(self, opinion: str) -> tuple[str, ...]:
        """The items of which the person holds this opinion, be it from this conversation or from before."""
        return _union(getattr(self.history, opinion), getattr(self, opinion))

    def opinions_since(self, before: "State") -> list[tuple[str, str, bool]]:
        """Each opinion that was given, with True, and each that was taken back or overturned, with False."""
        given = [(*pair, True) for pair in _less(self.opinions, before.opinions)]
        restored = [(*pair, True) for pair in _less(self.history.opinions, before.history.opinions)]
        gone = _less(_union(before.opinions, before.history.opinions), self.opinions, self.history.opinions)
        return [*given, *restored, *((*pair, False) for pair in gone)]

    def new_search(self) -> "State":
        return State(
            (), self.liked, self.disliked, self.seen, self.accepted, undo_to=self.undo_to, history=self.history
        )

    def starts_over(self, feedback: Feedback) -> bool:
        return feedback.restart or (self.settled and bool(feedback.wishes or feedback.liked))

    def apply(self, feedback: Feedback) -> "State":
        """The state once the person has said this."""
        state = self.new_search() if self.starts_over(feedback) else self
        return state._with_wishes(feedback)._with_opinions(feedback)

    def after(self, question: Question | None, items: tuple[str, ...]) -> "State":
        """The state once the bot has asked this beside a preview of the items or, with no question, listed them."""
        state = replace(self, question=question, displayed=items or self.displayed, focus=items or self.focus)
        if question:
            return state
        return replace(state, listed=items, outcomes=(*self.outcomes, Outcome.LISTED), last_field=None)

    def _with_wishes(self, feedback: Feedback) -> "State":
        added = feedback.wishes
        if self.question and feedback.answer is not None:
            added = (*self.question.wishes(feedback.answer), *added)
        wishes = self.wishes
        for removed in feedback.remove.wishes:
            wishes = tuple(rest for wish in wishes if (rest := _without(wish, removed)))
        spoken_of = {field for wish in added if isinstance(wish, Has) for field in fields_of(wish)}
        if self.question:  # but a field that has its one value has no further ones
            settled = {w.attributes[0].field for w in wishes if isinstance(w, Has) and w.sole and not w.attributes[1:]}
            spoken_of |= {self.question.field} - settled
        for new in added:
            # "Doesn't matter", said to a question about further values, leaves the values already chosen.
            shrug = isinstance(new, Indifferent) and new.field in spoken_of
            wishes = _union(wishes, [new]) if shrug else _adding(wishes, new)

        state = replace(self, wishes=wishes)
        if self.question:
            answer = Answer(self.question, _picked(self.question, feedback, added))
            state = replace(state, answers=(*self.answers, answer), outcomes=(*self.outcomes, answer.outcome))
            state = replace(state, question=None, last_field=self.question.field)
        # An answer whose wish was taken back or overruled no longer counts as evidence.
        state = replace(state, answers=tuple(a for a in state.answers if set(a.wishes) <= set(wishes)))

        if any(not isinstance(wish, Indifferent) for wish in set(wishes) ^ set(self.wishes)):
            return replace(state, listed=(), passed=())
        if feedback.show:
            return replace(state, passed=_union(self.passed, self.listed, feedback.skip))
        return state

    def _with_opinions(self, feedback: Feedback) -> "State":
        state, anchors = self.judging(feedback), (*_less(self.anchors, feedback.liked), *feedback.liked)
        return replace(
            state,
            history=self.history.judging(feedback, adding=False),
            anchors=tuple(item for item in anchors if item in state.liked),
            rejected=_union(self.rejected, feedback.reject),
            settled=bool(feedback.accepted),
        )


def _picked(question: Question, feedback: Feedback, added: tuple[Wish, ...]) -> tuple[str, ...] | None:
    """Which of the question's values the feedback picks, whether by `answer` or by naming them as a button does."""
    if feedback.answer is not None:
        return feedback.answer
    named = {attribute.value for wish in added if isinstance(wish, Has) for attribute in wish.attributes}
    candidates = [tuple(v for v in question.values if v in named), *((value,) for value in question.values), ()]
    return next((picked for picked in candidates if set(question.wishes(picked)) <= set(added)), None)


def _adding(wishes: tuple[Wish, ...], new: Wish) -> tuple[Wish, ...]:
    """The wishes with one more, less whatever it contradicts."""
    for old in wishes:
        if isinstance(new, Within) and isinstance(old, Within) and (old.field, old.soft) == (new.field, new.soft):
            low = old.bounds.min if new.bounds.min == -math.inf else new.bounds.min
            high = old.bounds.max if new.bounds.max == math.inf else new.bounds.max
            new = replace(new, bounds=Bounds(low, high)) if low < high else new
    return _union((rest for old in wishes if (rest := old if old == new else _yielding(old, new))), [new])


def _yielding(old: Wish, new: Wish) -> Wish | None:
    """What is left of an old wish beside a new one."""
    if isinstance(old, Sort) or isinstance(new, Sort):
        return None if type(old) is type(new) else old
    if isinstance(old, Word) and isinstance(new, Word):
        return None if old.text.casefold() == new.text.casefold() else old
    if isinstance(old, About) and isinstance(new, Word) and not new.wanted:
        return None if new.text.casefold() in old.text.casefold() else old
    if not set(fields_of(old)) & set(fields_of(new)):
        return old
    match old, new:
        case Has(), Lacks(field, value):
            return _without(old, Has((Attribute(field, value),), old.soft))
        case Has(), Has():
            clash = old.attributes == new.attributes or (old.sole and new.sole and old.soft >= new.soft)
        case Lacks(field, value), Has():
            clash = (field, value) in new.attributes
        case Lacks(), Lacks():
            clash = old.value == new.value
        case Within(), Within():
            apart = old.bounds.max < new.bounds.min or new.bounds.max < old.bounds.min
            clash = old.soft >= new.soft or apart or old.bounds == new.bounds
        case (Within(_, bounds), Lacks(_, label)) | (Lacks(_, label), Within(_, bounds)):
            clash = bool((avoided := Bounds.parse(label)) and avoided.covers(bounds))
        case _:
            clash = True
    return None if clash else old


def _without(wish: Wish, removed: Wish) -> Wish | None:
    """What is left of a wish when another is taken out: one of several values, or one of two bounds."""
    if isinstance(wish, Has) and isinstance(removed, Has) and wish.soft == removed.soft:
        if len(wish.attributes) == 1 < len(removed.attributes):
            return wish
        rest = tuple(attribute for attribute in wish.attributes if attribute not in removed.attributes)
        return replace(wish, attributes=rest) if rest else None
    if isinstance(wish, Within) and isinstance(removed, Within) and replace(removed, bounds=wish.bounds) == wish:
        low = wish.bounds.min if removed.bounds.min == -math.inf else -math.inf
        high = wish.bounds.max if removed.bounds.max == math.inf else math.inf
        return None if Bounds() in (removed.bounds, Bounds(low, high)) else replace(wish, bounds=Bounds(low, high))
    if isinstance(wish, Sort) and isinstance(removed, Sort):
        return None if wish.field == removed.field else wish
    return None if wish == removed else wish


def _union[T](*groups: Iterable[T]) -> tuple[T, ...]:
    return tuple(dict.fromkeys(member for group in groups for member in group))


def _less[T](members: tuple[T, ...], *groups: tuple[T, ...]) -> tuple[T, ...]:
    gone = set(_union(*groups))
    return tuple(member for member in members if member not in gone)
