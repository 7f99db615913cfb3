"""From mentions of items, with their stances, to the keys of feedback that name items."""

from dataclasses import dataclass

from convrec.state import OPINIONS, Feedback, Stated
from convrec.understanding.layers import Act, Items, Stance, Utterance
from convrec.understanding.queries import Query

_UNSAID = {Act.SEEN: Stance.SEEN, Act.ACCEPT: Stance.ACCEPTED, Act.SIMILAR: Stance.LIKED}
"""Acts that say something of an item without naming it."""


@dataclass(frozen=True)
class Unplaced:
    """Something said of one of these items, without saying which."""

    key: str
    """The key of feedback that the item would go under."""
    items: tuple[str, ...]


def opinions(said: Utterance, query: Query | None, says_more: bool) -> tuple[Feedback, Unplaced | None]:
    """`says_more` is whether the message also has wishes, or names something that the catalog lacks."""
    state, acts = said.state, said.acts
    named = [(mention.meaning, said.stance(mention)) for mention in said.mentions if isinstance(mention.meaning, Items)]
    if all(stance == Stance.EXCEPTED for _, stance in named) and state.focus:
        if unsaid := next((stance for act, stance in _UNSAID.items() if act in acts), None):
            named.insert(0, (Items(state.focus, one_of=len(state.focus) > 1 and not named), unsaid))
        elif named and Act.REFUSE in acts:
            named.insert(0, (Items(state.displayed), Stance.AVOIDED))
        elif query and query.kind not in (Act.COUNT, Act.VALUES) and not says_more:
            several = query.kind in (Act.WHICH, Act.COMPARE) and len(state.focus) == 1
            group = state.displayed if several and state.displayed else state.focus
            named.insert(0, (Items(group, one_of=len(group) > 1), Stance.ASKED))

    ids: dict[str, tuple[str, ...]] = dict.fromkeys((*OPINIONS, "dropped", "reject", "inspect", "why"), ())
    unplaced, last_key = None, None
    for items, stance in named:
        if stance == Stance.EXCEPTED and last_key:
            ids[last_key] = tuple(item for item in ids[last_key] if item not in items.ids)
        elif key := _key(said, stance, query, is_all_there_is=len(named) == 1 and not (says_more or acts)):
            # A short fact is quicker told of them all than asked about.
            tells_all = key == "why" or (key == "inspect" and query and query.is_brief)
            if items.one_of and not (tells_all or unplaced):
                unplaced = Unplaced(key, items.ids)
            else:
                meant = items.ids[:1] if items.one_of and not tells_all else items.ids
                ids[key], last_key = tuple(dict.fromkeys((*ids[key], *meant))), key

    judged = {item for key in OPINIONS for item in ids[key]}
    feedback = Feedback(
        liked=ids["liked"] or (ids["seen"] if Act.SIMILAR in acts else ()),
        disliked=ids["disliked"],
        seen=ids["seen"],
        accepted=ids["accepted"],
        remove=Stated((), *[ids["dropped"]] * len(OPINIONS)),
        reject=ids["reject"],
        # In "<title>? I loved it", the naming only sets the scene.
        inspect=tuple(item for item in ids["inspect"] if item not in judged or (query and query.fields)),
        why=ids["why"],
    )
    return feedback, unplaced


def _key(said: Utterance, stance: Stance, query: Query | None, is_all_there_is: bool) -> str | None:
    if said.state.unplaced and stance in (Stance.ASKED, Stance.WANTED, Stance.MENTIONED, Stance.ACCEPTED):
        return said.state.unplaced if not (query and (query.fields or query.checks or query.kind)) else "inspect"
    if stance in (*OPINIONS, Stance.DROPPED):
        return stance.value
    if stance in (Stance.AVOIDED, Stance.EXCEPTED):
        return "reject"
    if query and query.kind:
        return "why" if query.kind == Act.WHY else None if query.kind == Act.COUNT else "inspect"
    if Act.SIMILAR in said.acts:
        return "liked"
    is_asked = stance in (Stance.ASKED, Stance.QUERIED, Stance.WANTED, Stance.ALLOWED)
    return "inspect" if is_asked or is_all_there_is else None
