"""The belief tracker: runs the three layers over a message, and turns what they found into feedback."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from convrec.catalog.catalog import Catalog
from convrec.language import load
from convrec.language.concepts import units
from convrec.language.words import words
from convrec.state import About, Feedback, Indifferent, State, fields_of
from convrec.understanding.cue_rule import CueRule
from convrec.understanding.cues import cues, filler_for, nouns_for
from convrec.understanding.encoder import Encoder
from convrec.understanding.layers import (
    Act,
    Count,
    FieldName,
    Items,
    Mention,
    MentionFinder,
    Reading,
    RestReader,
    Stance,
    StanceReader,
    Unmet,
    Values,
)
from convrec.understanding.lexicon import Lexicon
from convrec.understanding.mentions import LexiconMentions
from convrec.understanding.message import Message
from convrec.understanding.opinions import Unplaced, opinions
from convrec.understanding.rest import FreePhrases
from convrec.understanding.text_index import TextIndex
from convrec.understanding.vocabulary import Vocabulary
from convrec.understanding.wishes import AGAINST, stated_wishes, with_bans_lifted, withdrawn_wishes

SMALL_TALK = (Act.COUNT, Act.HELP, Act.THANK, Act.GREET, Act.OFF_TOPIC, Act.YES)


@dataclass(frozen=True)
class Understanding:
    feedback: Feedback
    unmet: tuple[Unmet, ...] = ()
    unplaced: Unplaced | None = None
    talk: Act | None = None
    """What the message does, if that is nothing that feedback can carry."""
    asks_values_of: str | None = None


@dataclass(frozen=True)
class Tracker:
    catalog: Catalog
    vocabulary: Vocabulary
    mentions: MentionFinder
    stances: StanceReader
    rest: RestReader
    slate: int

    @classmethod
    def standard(
        cls, catalog: Catalog, index: TextIndex, encoder: Encoder, slate: int, synonyms: Mapping[str, Sequence[str]]
    ) -> Self:
        lexicon, numbers, filler = Lexicon(catalog, synonyms), load("numbers"), filler_for(catalog.noun)
        bounds = words(" ".join(phrase for phrases in numbers["before"].values() for phrase in phrases))
        everyday = [*cues().meanings, *units().meanings, numbers["decades"], bounds, filler]
        targets = lexicon.word_weights() | {word: 1.0 for phrase in everyday for word in phrase}
        vocabulary = Vocabulary(index, encoder.word_ranks, filler, targets)
        finder, rest = LexiconMentions(lexicon, vocabulary), FreePhrases(lexicon, index, vocabulary)
        return cls(catalog, vocabulary, finder, CueRule(), rest, slate)

    def understand(self, text: str, state: State, last_act: str | None) -> Understanding:
        message = Message.parse(text, filler_for(self.catalog.noun), self.vocabulary.mend)
        mentions = self.mentions.find(message, state)
        reading = with_bans_lifted(message, mentions, self.stances.read(message, mentions, last_act), state)
        wants_an_item = bool({*nouns_for(self.catalog.noun), *load("cues")["any_item"]} & set(message.words))
        if wants_an_item:
            reading = replace(reading, acts=reading.acts - {Act.OFF_TOPIC})
        mentions = [mention for mention in mentions if not self._only_describes(message, mention, mentions, reading)]
        fields = tuple(dict.fromkeys(m.meaning.field for m in mentions if isinstance(m.meaning, FieldName)))

        feedback, unplaced = opinions(message, mentions, reading, state)
        found = stated_wishes(self.catalog, message, mentions, reading, state) + self.rest.read(
            message, mentions, reading
        )
        if feedback.inspect or feedback.why or unplaced:
            # What is named in a question about an item asks for a fact, and is no wish: "is it scary?"
            found = [Unmet(part.text, "not-in-catalog") if isinstance(part, About) else part for part in found]
            if message.is_question:
                asked_of = (name for part in found if not isinstance(part, Unmet) for name in fields_of(part))
                fields, found = tuple(dict.fromkeys((*fields, *asked_of))), [p for p in found if isinstance(p, Unmet)]
        wishes = tuple(part for part in found if not isinstance(part, Unmet))
        removed = tuple(withdrawn_wishes(message, mentions, reading, state, wishes))
        feedback = replace(
            feedback,
            wishes=wishes,
            remove=replace(feedback.remove, wishes=removed),
            inspect_fields=fields if feedback.inspect else (),
        )
        feedback = self._with_answer(feedback, reading, state, last_act)
        feedback = self._with_list_request(feedback, mentions, reading, state)

        unmet = tuple(dict.fromkeys(part for part in found if isinstance(part, Unmet)))
        if feedback != Feedback() or unplaced:
            return Understanding(feedback, unmet, unplaced)
        asked = next((field for field in fields if field in self.catalog.values), None)
        if wants_an_item and not (unmet or asked or reading.acts - {Act.GREET}):
            return Understanding(Feedback(ask=True))
        talk = next((act for act in SMALL_TALK if act in reading.acts), None)
        return Understanding(feedback, unmet, talk=talk, asks_values_of=asked)

    def _only_describes(
        self, message: Message, mention: Mention, mentions: Sequence[Mention], reading: Reading
    ) -> bool:
        """Whether a title or a value is only part of a free phrase: "about a family", "no slapstick comedy"."""
        start, stance = mention.start, reading.stances[mention.start]
        before_noun = message.word(mention.end) in nouns_for(self.catalog.noun) and not message.opens_clause(
            mention.end
        )
        match mention.meaning:
            case Items(by_title=True):
                is_a_kind = message.word(start - 1) in ("a", "an") or any(
                    other.end == start and isinstance(other.meaning, Values) for other in mentions
                )
                return stance == Stance.TOPIC or (stance == Stance.WANTED and (before_noun or is_a_kind))
            case Values(attributes) if not (concept := self.catalog.fields[attributes[0].field].concept).people:
                if stance == Stance.TOPIC:
                    return not before_noun and message.word(start - 1) not in concept.leads
                explained = start - 1 in reading.spent or any(other.end == start for other in mentions)
                return stance in AGAINST and not (message.opens_clause(start) or message.filler[start - 1] or explained)
            case Unmet():
                return stance == Stance.TOPIC
        return False

    def _with_list_request(
        self, feedback: Feedback, mentions: Sequence[Mention], reading: Reading, state: State
    ) -> Feedback:
        acts = reading.acts
        count = next((mention.meaning.items for mention in mentions if isinstance(mention.meaning, Count)), None)
        restates = feedback.wishes and set(feedback.wishes) <= set(state.wishes) and not feedback.remove.wishes
        leaves_it_to_us = Act.INDIFFERENT in acts and feedback == Feedback()
        if (
            count
            or acts & {Act.MORE, Act.SHOW}
            or leaves_it_to_us
            or (restates and state.listed and not feedback.restart)
        ):
            skip = state.displayed if Act.MORE in acts and state.question else ()
            return replace(feedback, show=count or self.slate, skip=skip)
        return feedback

    def _with_answer(self, feedback: Feedback, reading: Reading, state: State, last_act: str | None) -> Feedback:
        """Adds what the message says to the open question or the last list, and its commands."""
        acts, question = reading.acts, state.question
        says_only_no = Act.NO in acts and last_act == "recommend" and feedback == Feedback()
        feedback = replace(feedback, restart=Act.RESTART in acts, undo=Act.UNDO in acts, ask=Act.NARROW in acts)
        if question is None:
            refuses = Act.REFUSE in acts or says_only_no
            return replace(feedback, reject=(*feedback.reject, *state.displayed)) if refuses else feedback
        if feedback.restart or feedback.undo or any(question.field in fields_of(wish) for wish in feedback.wishes):
            return feedback
        flag = self.catalog.yes_and_no.get(question.field, {})
        if acts & {Act.YES, Act.NO} and len(question.values) == len(flag) == 2:
            return replace(feedback, answer=(flag[Act.YES in acts],))
        if acts & {Act.NO, Act.REFUSE}:
            return replace(feedback, answer=())
        if Act.INDIFFERENT in acts and not feedback.remove.wishes:
            return replace(feedback, wishes=(*feedback.wishes, Indifferent(question.field)))
        return replace(feedback, answer=question.values) if Act.YES in acts and len(question.values) == 1 else feedback
