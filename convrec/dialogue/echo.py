"""Saying back what was understood, so that a misreading shows and can be taken back."""

from convrec.catalog.catalog import Catalog
from convrec.dialogue.phrasing import Phrasing, capitalised, joined
from convrec.dialogue.verdicts import Judge
from convrec.dialogue.views import Json, wishes_view
from convrec.state import OPINIONS, About, Feedback, Has, Indifferent, Lacks, State, Wish, fields_of, is_hard

OPINION_LABELS = {"liked": "Like {}", "disliked": "Not for me: {}", "seen": "Seen {}", "accepted": "Chose {}"}


class Echo:
    def __init__(self, catalog: Catalog, judge: Judge, say: Phrasing) -> None:
        self._catalog, self._judge, self._say = catalog, judge, say

    def confirmation(self, before: State, feedback: Feedback, state: State) -> list[str]:
        """What was taken from the message."""
        say, sentences = self._say, []
        added = [wish for wish in state.wishes if wish not in before.wishes]
        dropped = [wish for wish in before.wishes if wish not in state.wishes and not _is_superseded(wish, added)]
        shrugs = [wish for wish in added if _is_shrug(wish, state)]
        # Exclusions go last, or "no horror, thriller" would read as excluding both.
        in_order = sorted((wish for wish in added if wish not in shrugs), key=lambda wish: isinstance(wish, Lacks))
        taken = [phrase for phrase, _ in say.grouped(in_order)]
        taken += [
            f"no further wish on {self._catalog.fields[name].label}" for wish in shrugs for name in fields_of(wish)
        ]
        if feedback.liked:
            taken.append(f"something like {say.items(feedback.liked)}")
        if taken:
            sentences.append(f"Got it: {', '.join(taken)}.")
        if absent := [
            f"“{wish.text}”" for wish in added if isinstance(wish, About) and not self._judge.occurs(wish, state.wishes)
        ]:
            where = "that matches" if any(map(is_hard, state.wishes)) else "here"
            sentences.append(
                f"Nothing {where} mentions {joined(absent, 'or')}, so I can only go by what seems related."
            )
        if dropped:
            sentences.append(f"Dropped: {say.wishes(dropped)}.")
        if forgotten := [
            item for key in OPINIONS for item in getattr(feedback.remove, key) if item in before.held(key)
        ]:
            sentences.append(f"I've forgotten what you said of {say.items(forgotten)}.")
        if left_out := [
            item for item in (*feedback.seen, *feedback.reject) if item not in (*feedback.liked, *feedback.disliked)
        ]:
            sentences.append(f"I'll leave out {say.items(left_out)}.")
        if feedback.disliked:
            sentences.append(f"I'll steer away from {say.items(feedback.disliked)}.")
        return sentences

    def label(self, feedback: Feedback) -> str:
        """Feedback in the person's voice, for a transcript."""
        say, gone = self._say, feedback.remove
        forgotten = [item for key in OPINIONS for item in getattr(gone, key)]
        labels = [
            "Start over" * feedback.restart,
            "Undo" * feedback.undo,
            "" if feedback.answer is None else joined(feedback.answer, "or") or "None of these",
            say.wishes(feedback.wishes),
            f"Drop: {say.wishes(gone.wishes)}" * bool(gone.wishes),
            f"Forget {say.items(forgotten)}" * bool(forgotten),
            *(OPINION_LABELS[key].format(say.items(ids)) for key in OPINIONS if (ids := getattr(feedback, key))),
            f"Not {say.items(feedback.reject)}" * bool(feedback.reject),
            f"Tell me about {say.items(feedback.inspect)}" * bool(feedback.inspect),
            f"Why {say.items(feedback.why)}?" * bool(feedback.why),
            "Show me some" * bool(feedback.show),
            "Help me narrow it down" * feedback.ask,
        ]
        return ". ".join(capitalised(label) for label in labels if label)

    def understood(self, state: State) -> list[Json]:
        """Each thing that the state holds, in words, with the feedback that takes it out."""
        wishes = [wish for wish in state.wishes if not _is_shrug(wish, state)]
        entries = [
            ("wish" if is_hard(group[0]) else "preference", capitalised(phrase), wishes_view(group))
            for phrase, group in self._say.grouped(wishes)
        ]
        entries += [
            (key, OPINION_LABELS[key].format(self._say.item(item)), {key: [item]})
            for key in OPINIONS
            for item in state.held(key)[-50:]
            if item in self._catalog.position
        ]
        return [{"kind": kind, "label": label, "feedback": {"remove": view}} for kind, label, view in entries]


def _is_shrug(wish: Wish, state: State) -> bool:
    """Indifference to further values of a field that already has one."""
    return isinstance(wish, Indifferent) and any(
        other != wish and wish.field in fields_of(other) for other in state.wishes
    )


def _is_superseded(wish: Wish, added: list[Wish]) -> bool:
    """A range that was only moved needs no word of its own, nor a value that only got an alternative."""
    if isinstance(wish, Has):
        return any(isinstance(new, Has) and set(wish.attributes) < set(new.attributes) for new in added)
    return any(type(new) is type(wish) and fields_of(new) == fields_of(wish) != () for new in added)
