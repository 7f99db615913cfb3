"""From mentions of items, with their stances, to the keys of feedback that name items."""

from collections.abc import Sequence
from dataclasses import dataclass

from convrec.language import load
from convrec.state import OPINIONS, Feedback, State, Stated
from convrec.understanding.layers import Act, Comparison, Items, Mention, Reading, Stance
from convrec.understanding.message import Message


@dataclass(frozen=True)
class Unplaced:
    """Something said of one of these items, without saying which."""

    key: str
    """The key of feedback that the item would go under."""
    items: tuple[str, ...]


def opinions(
    message: Message, mentions: Sequence[Mention], reading: Reading, state: State
) -> tuple[Feedback, Unplaced | None]:
    named = [(m.start, m.end, m.meaning, reading.stances[m.start]) for m in mentions if isinstance(m.meaning, Items)]
    if not named and state.focus and reading.acts & {Act.SEEN, Act.SIMILAR, Act.WHY}:
        items = Items(state.focus, one_of=Act.WHY not in reading.acts and len(state.focus) > 1)
        named = [(0, 0, items, Stance.SEEN if Act.SEEN in reading.acts else Stance.ASKED)]
    compares = any(isinstance(mention.meaning, Comparison) for mention in mentions)

    ids: dict[str, tuple[str, ...]] = dict.fromkeys((*OPINIONS, "dropped", "reject", "inspect", "why"), ())
    unplaced, last_key, last_end = None, None, 0
    for start, end, items, stance in named:
        if last_key and " ".join(message.words[last_end:start]).removesuffix(" for") in load("cues")["exceptions"]:
            ids[last_key] = tuple(item for item in ids[last_key] if item not in items.ids)
        elif key := _key(items, stance, reading, compares, state):
            if items.one_of:
                unplaced = Unplaced(key, items.ids)
            else:
                ids[key], last_key, last_end = tuple(dict.fromkeys((*ids[key], *items.ids))), key, end

    liked = ids["liked"] or (ids["seen"] if Act.SIMILAR in reading.acts else ())
    judged = {item for key in OPINIONS for item in ids[key]}
    feedback = Feedback(
        liked=liked,
        disliked=ids["disliked"],
        seen=ids["seen"],
        accepted=ids["accepted"],
        remove=Stated((), *[ids["dropped"]] * len(OPINIONS)),
        reject=ids["reject"],
        # In "<title>? I loved it", the naming only sets the scene.
        inspect=tuple(item for item in ids["inspect"] if item not in judged),
        why=ids["why"],
    )
    return feedback, unplaced


def _key(items: Items, stance: Stance, reading: Reading, compares: bool, state: State) -> str | None:
    if stance in (*OPINIONS, Stance.DROPPED):
        return stance.value
    if stance == Stance.AVOIDED:
        return "reject"
    if Act.WHY in reading.acts:
        return "why"
    if Act.SIMILAR in reading.acts:
        return "liked"
    return None if compares else state.unplaced or "inspect"
