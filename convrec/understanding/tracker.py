"""The belief tracker: runs the three layers over a message, and turns what they found into feedback."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from convrec.catalog.catalog import Catalog
from convrec.language import load
from convrec.state import Feedback, Indifferent, Question, State, fields_of
from convrec.understanding.encoder import Encoder
from convrec.understanding.grammar import nouns_for
from convrec.understanding.head import StanceHead
from convrec.understanding.layers import (
    AGAINST,
    Act,
    Count,
    Matching,
    Mention,
    MentionFinder,
    RestReader,
    Stance,
    StanceReader,
    Unmet,
    Utterance,
    Values,
)
from convrec.understanding.lexicon import Lexicon
from convrec.understanding.mentions import LexiconMentions
from convrec.understanding.message import Message
from convrec.understanding.opinions import Unplaced, opinions
from convrec.understanding.queries import Query, find_query
from convrec.understanding.references import References
from convrec.understanding.rest import FreePhrases
from convrec.understanding.stances import (
    with_bans_lifted,
    with_bare_words_wanted,
    with_names_whole,
    with_stance_changed,
    without_mere_descriptions,
    without_stray_acts,
)
from convrec.understanding.text_index import TextIndex
from convrec.understanding.vocabulary import Vocabulary
from convrec.understanding.wishes import WishReader, withdrawn_wishes

SMALL_TALK = (Act.HELP, Act.COMPLAIN, Act.BYE, Act.THANK, Act.GREET, Act.OFF_TOPIC, Act.YES, Act.NO)


@dataclass(frozen=True)
class Understanding:
    feedback: Feedback
    unmet: tuple[Unmet, ...] = ()
    unplaced: Unplaced | None = None
    doubt: Question | None = None
    """What would settle two close readings. The feedback holds neither."""
    query: Query | None = None
    talk: Act | None = None
    """What the message does, if that is nothing that feedback can carry."""


@dataclass(frozen=True)
class Tracker:
    catalog: Catalog
    vocabulary: Vocabulary
    mentions: MentionFinder
    stances: StanceReader
    rest: RestReader
    references: References
    wishes: WishReader
    slate: int

    @classmethod
    def standard(
        cls,
        catalog: Catalog,
        index: TextIndex,
        encoder: Encoder,
        matching: Matching,
        slate: int,
        synonyms: Mapping[str, Sequence[str]],
    ) -> Self:
        lexicon = Lexicon(catalog, synonyms, index.vocabulary)
        vocabulary = Vocabulary(lexicon, index, encoder.word_ranks)
        layers = LexiconMentions(lexicon, vocabulary), StanceHead.load(encoder), FreePhrases(lexicon, index, vocabulary)
        readers = References(catalog, index, matching), WishReader(catalog, index, matching)
        return cls(catalog, vocabulary, *layers, *readers, slate)

    def read(self, text: str, state: State, last_act: str | None) -> Utterance:
        """Layers 1 and 2."""
        message = Message.parse(text, self.vocabulary.filler, self.vocabulary.mend)
        mentions = tuple(self.mentions.find(message, state))
        said = Utterance(message, mentions, self.stances.read(message, mentions, last_act), state)
        said = with_names_whole(with_bare_words_wanted(without_stray_acts(said, self.catalog)))
        return without_mere_descriptions(with_bans_lifted(self.references.resolve(said)), self.catalog)

    def understand(self, text: str, state: State, last_act: str | None) -> Understanding:
        said = self.read(text, state, last_act)
        if not (query := find_query(self.catalog, said)):
            said = with_stance_changed(said, Stance.QUERIED, Stance.WANTED)
        elif query.kind in (Act.COUNT, Act.WHICH):
            said = with_stance_changed(said, Stance.WANTED, Stance.QUERIED)
        said, doubt = self._without_doubt(said)

        rest = self.rest.read(said)
        found = [*self.wishes.read(said, [part for part in rest if not isinstance(part, Unmet)]), *rest]
        wishes = tuple(dict.fromkeys(part for part in found if not isinstance(part, Unmet)))
        unmet = tuple(
            dict.fromkeys((*(part for part in found if isinstance(part, Unmet)), *(query.unmet if query else ())))
        )
        feedback, unplaced = opinions(said, query, bool(wishes))
        feedback = replace(
            feedback,
            wishes=wishes,
            remove=replace(feedback.remove, wishes=tuple(withdrawn_wishes(said, wishes))),
            inspect_fields=query.fields if query and feedback.inspect else (),
        )
        is_quiet = not (unmet or unplaced or doubt or query)
        feedback = self._with_list_request(self._with_answer(feedback, said, last_act, is_quiet), said, is_quiet)
        if feedback != Feedback() or unplaced or doubt or query:
            return Understanding(feedback, unmet, unplaced, doubt, query)

        talk = next((act for act in SMALL_TALK if act in said.acts), None)
        wants_an_item = {*nouns_for(self.catalog.noun), *load("grammar")["any_item"]} & set(said.message.words)
        if wants_an_item and talk in (None, Act.GREET, Act.YES) and not unmet:
            return Understanding(Feedback(ask=True))
        return Understanding(feedback, unmet, talk=talk)

    def _without_doubt(self, said: Utterance) -> tuple[Utterance, Question | None]:
        """Less the first value with two close readings, and the question that would settle it."""
        for mention in said.mentions:
            if question := self._doubt(said, mention):
                reading = said.reading.with_stance(mention.span, Stance.MENTIONED)
                others = tuple(other for other in said.mentions if other.span != mention.span)
                return replace(said, mentions=others, reading=reading), question
        return said, None

    def _doubt(self, said: Utterance, mention: Mention) -> Question | None:
        meaning, stance = mention.meaning, said.stance(mention)
        if not isinstance(meaning, Values) or mention.start in said.reading.soft:
            return None
        name, value = meaning.attributes[0]
        role = self.catalog.fields[name].role
        if mention.start in said.reading.torn and len(meaning.attributes) == 1 and stance in (Stance.WANTED, *AGAINST):
            return Question(name, (value,), role, binding=True)
        rivals = [rival.value for rival in meaning.rivals if rival.field == name]
        return Question(name, (value, *rivals), role, binding=False) if rivals and stance == Stance.WANTED else None

    def _with_list_request(self, feedback: Feedback, said: Utterance, is_quiet: bool) -> Feedback:
        acts, state = said.acts, said.state
        count = next((mention.meaning.items for mention in said.mentions if isinstance(mention.meaning, Count)), None)
        restates = feedback.wishes and set(feedback.wishes) <= set(state.wishes) and not feedback.remove.wishes
        leaves_it_to_us = Act.INDIFFERENT in acts and feedback == Feedback() and is_quiet
        asks_for_list = count or acts & {Act.MORE, Act.SHOW}
        if (asks_for_list and not (feedback.inspect or feedback.why) and (is_quiet or feedback != Feedback())) or (
            leaves_it_to_us or (restates and state.listed and not feedback.restart)
        ):
            skip = state.displayed if Act.MORE in acts and state.question else ()
            return replace(feedback, show=count or self.slate, skip=skip, ask=False)
        return feedback

    def _with_answer(self, feedback: Feedback, said: Utterance, last_act: str | None, is_quiet: bool) -> Feedback:
        """Adds what the message says to the open question or the last list, and its commands."""
        acts, state, question = said.acts, said.state, said.state.question
        says_no_more = feedback == Feedback() and is_quiet
        narrows = Act.NARROW in acts and not (feedback.wishes or feedback.liked) and is_quiet
        feedback = replace(feedback, restart=Act.RESTART in acts, undo=Act.UNDO in acts, ask=narrows)
        if question is None:
            says_only_no = Act.NO in acts and last_act == "recommend" and says_no_more and Act.BYE not in acts
            names_items = feedback.reject or feedback.seen or feedback.disliked or feedback.liked or feedback.accepted
            refuses = (Act.REFUSE in acts and not names_items) or says_only_no
            return replace(feedback, reject=state.displayed) if refuses else feedback
        if feedback.restart or feedback.undo or any(question.field in fields_of(wish) for wish in feedback.wishes):
            return feedback
        flag = self.catalog.yes_and_no.get(question.field, {})
        if acts & {Act.YES, Act.NO} and len(question.values) == len(flag) == 2:
            return replace(feedback, answer=(flag[Act.YES in acts],))
        # "Any make in particular?" "No."
        is_open = len(question.values) > 1 and not any(question.field in fields_of(wish) for wish in state.wishes)
        has_no_wish = is_open and Act.NO in acts and not (acts & {Act.REFUSE, Act.BYE} or feedback.wishes)
        drops_it = Stance.DROPPED in said.reading.stances and not (
            feedback.remove.wishes or _has_indifference(feedback)
        )
        if Act.INDIFFERENT in acts or has_no_wish or drops_it:
            return replace(feedback, wishes=(*feedback.wishes, Indifferent(question.field)))
        if acts & {Act.NO, Act.REFUSE} and Act.BYE not in acts:
            return replace(feedback, answer=())
        return replace(feedback, answer=question.values) if Act.YES in acts and len(question.values) == 1 else feedback


def _has_indifference(feedback: Feedback) -> bool:
    return any(isinstance(wish, Indifferent) for wish in feedback.wishes)
