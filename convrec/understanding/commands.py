"""From a message's acts to feedback: its answer to the open question, and its requests for a list or a fresh start."""

from dataclasses import replace

from convrec.catalog.catalog import Catalog
from convrec.language import load
from convrec.state import OPINIONS, Feedback, Has, Indifferent, Question, Within, fields_of
from convrec.understanding.layers import Act, Count, Stance, Utterance


def with_commands(feedback: Feedback, said: Utterance, is_plain: bool) -> Feedback:
    """`is_plain` is False if the message asks something, or names what can't be applied."""
    acts, drops = said.acts, Stance.DROPPED in said.reading.stances
    narrows = Act.NARROW in acts and not (feedback.wishes or feedback.liked) and is_plain
    # "Take back the horror" says what to undo, and the rest of the last message stays.
    undoes = Act.UNDO in acts and not (drops and feedback.remove.wishes)
    return replace(feedback, restart=Act.RESTART in acts, undo=undoes, ask=narrows)


def with_refusal(feedback: Feedback, said: Utterance, is_plain: bool, last_act: str | None) -> Feedback:
    """Turns down the last list, if the message does."""
    acts = said.acts
    says_only_no = Act.NO in acts and Act.BYE not in acts and feedback == Feedback() and is_plain
    names_items = any(getattr(feedback, key) for key in (*OPINIONS, "reject"))
    refuses = (Act.REFUSE in acts and not names_items) or (says_only_no and last_act == "recommend")
    return replace(feedback, reject=said.state.displayed) if refuses else feedback


def with_answer(feedback: Feedback, said: Utterance, question: Question, catalog: Catalog) -> Feedback:
    acts = said.acts
    if feedback.restart or feedback.undo or any(question.field in fields_of(wish) for wish in feedback.wishes):
        return feedback
    flag = catalog.yes_and_no.get(question.field, {})
    if acts & {Act.YES, Act.NO} and len(question.values) == len(flag) == 2 and Act.INDIFFERENT not in acts:
        return replace(feedback, answer=(flag[Act.YES in acts],))

    is_choice, says_no = len(question.values) > 1, Act.NO in acts and Act.BYE not in acts
    is_undecided = not any(question.field in fields_of(wish) for wish in said.state.wishes) or question.role == "tags"
    # "Any make in particular?" "No."
    has_no_wish = is_choice and is_undecided and says_no and Act.REFUSE not in acts and not feedback.wishes
    drops_other = feedback.remove.wishes or any(isinstance(wish, Indifferent) for wish in feedback.wishes)
    drops_it = Stance.DROPPED in said.reading.stances and not (drops_other or feedback.wishes)
    if (Act.INDIFFERENT in acts and not drops_other) or has_no_wish or drops_it:
        # Not knowing one tag says nothing of the others.
        if question.role == "tags" and not is_choice and _says_any(said, "knowing"):
            return replace(feedback, unsure=True)
        return replace(feedback, wishes=(*feedback.wishes, Indifferent(question.field)))
    if Act.REFUSE in acts or (says_no and not is_choice):
        return replace(feedback, answer=())
    if not is_choice and _says_any(said, "hedges") and (Act.YES in acts or len(said.message) == 1):
        leanings = (
            replace(wish, soft=True) for wish in question.wishes(question.values) if isinstance(wish, Has | Within)
        )
        return replace(feedback, wishes=(*feedback.wishes, *leanings))
    return replace(feedback, answer=question.values) if Act.YES in acts and not is_choice else feedback


def with_list_request(feedback: Feedback, said: Utterance, is_plain: bool, slate: int) -> Feedback:
    acts, state = said.acts, said.state
    count = next((mention.meaning.items for mention in said.mentions if isinstance(mention.meaning, Count)), None)
    is_apt = not (feedback.inspect or feedback.why or feedback.accepted) and (is_plain or feedback != Feedback())
    asks_for_it = bool(count or acts & {Act.MORE, Act.SHOW}) and is_apt
    leaves_it_to_us = Act.INDIFFERENT in acts and feedback == Feedback() and is_plain and not state.listed
    restates = feedback.wishes and set(feedback.wishes) <= set(state.wishes) and not feedback.remove.wishes
    if asks_for_it or leaves_it_to_us or (restates and state.listed and not feedback.restart):
        skip = state.displayed if Act.MORE in acts and state.question else ()
        return replace(feedback, show=count or slate, skip=skip, ask=False)
    return feedback


def _says_any(said: Utterance, kind: str) -> bool:
    return not set(said.message.words).isdisjoint(load("grammar")[kind])
