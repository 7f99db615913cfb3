"""The belief tracker: runs the three layers over a message, and turns what they found into feedback."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from convrec.catalog.catalog import Catalog
from convrec.language import load
from convrec.state import Feedback, Question, State
from convrec.understanding.commands import with_answer, with_commands, with_list_request, with_refusal
from convrec.understanding.descriptions import without_mere_descriptions
from convrec.understanding.doubts import without_doubt
from convrec.understanding.encoder import Encoder
from convrec.understanding.grammar import nouns_for
from convrec.understanding.head import StanceHead
from convrec.understanding.layers import (
    Act,
    FieldName,
    Items,
    Matching,
    MentionFinder,
    RestReader,
    Stance,
    StanceReader,
    Unmet,
    Utterance,
)
from convrec.understanding.lexicon import Lexicon
from convrec.understanding.links import without_people
from convrec.understanding.mentions import LexiconMentions
from convrec.understanding.message import Message
from convrec.understanding.opinions import Unplaced, opinions
from convrec.understanding.queries import Query, find_query
from convrec.understanding.references import References
from convrec.understanding.remarks import with_remarks_passed
from convrec.understanding.rest import FreePhrases
from convrec.understanding.stances import (
    with_alternatives_marked,
    with_bans_lifted,
    with_bare_words_wanted,
    with_grammar_kept,
    with_names_whole,
    with_openers_heeded,
    with_stance_changed,
    without_stray_acts,
)
from convrec.understanding.text_index import TextIndex
from convrec.understanding.title_index import TitleIndex
from convrec.understanding.vocabulary import Vocabulary
from convrec.understanding.wishes import WishReader, withdrawn_wishes

SMALL_TALK = (Act.HELP, Act.COMPLAIN, Act.BYE, Act.THANK, Act.GREET, Act.OFF_TOPIC, Act.REMARK, Act.YES, Act.NO)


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
    named: tuple[str, ...] = ()
    """The items that it names, whatever it says of them."""


@dataclass(frozen=True)
class Tracker:
    catalog: Catalog
    lexicon: Lexicon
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
        titles: TitleIndex,
        encoder: Encoder,
        matching: Matching,
        slate: int,
        synonyms: Mapping[str, Sequence[str]],
        is_learnt: Callable[[str], bool],
    ) -> Self:
        lexicon = Lexicon(catalog, synonyms, index.vocabulary, titles)
        vocabulary = Vocabulary(lexicon, index, encoder.word_ranks)
        rest = FreePhrases(lexicon, index, vocabulary, is_learnt)
        layers = LexiconMentions(lexicon, vocabulary), StanceHead.load(encoder), rest
        readers = References(catalog, index, matching), WishReader(catalog, index, matching)
        return cls(catalog, lexicon, vocabulary, *layers, *readers, slate)

    def parse(self, text: str) -> Message:
        return Message.parse(without_people(text, self.catalog), self.vocabulary.filler, self.vocabulary.mend)

    def read(self, text: str, state: State, last_act: str | None) -> Utterance:
        """Layers 1 and 2."""
        message = self.parse(text)
        mentions = tuple(self.mentions.find(message, state))
        said = Utterance(message, mentions, self.stances.read(message, mentions, last_act), state)
        said = with_openers_heeded(said)
        said = without_stray_acts(said, self.catalog, self.vocabulary)
        said = with_bare_words_wanted(said, self.vocabulary)
        said = with_names_whole(said)
        said = with_grammar_kept(said)
        said = self.references.resolve(said)
        said = with_remarks_passed(said, last_act)
        said = with_alternatives_marked(said)
        said = with_bans_lifted(said)
        return without_mere_descriptions(said, self.catalog, self.vocabulary)

    def understand(self, text: str, state: State, last_act: str | None) -> Understanding:
        said = self.read(text, state, last_act)
        items = (mention.meaning for mention in said.mentions if isinstance(mention.meaning, Items))
        return replace(self._meaning(said, text, last_act), named=tuple(item for each in items for item in each.ids))

    def _meaning(self, said: Utterance, text: str, last_act: str | None) -> Understanding:
        state = said.state
        if not (query := find_query(self.catalog, said)):
            said = with_stance_changed(said, Stance.QUERIED, Stance.WANTED)
        elif query.kind in (Act.COUNT, Act.WHICH):
            said = with_stance_changed(said, Stance.WANTED, Stance.QUERIED)
        said, doubt = without_doubt(said, self.catalog)

        rest = self.rest.read(said)
        found = [*self.wishes.read(said, [part for part in rest if not isinstance(part, Unmet)]), *rest]
        wishes = tuple(dict.fromkeys(part for part in found if not isinstance(part, Unmet)))
        unmet = tuple(
            dict.fromkeys((*(part for part in found if isinstance(part, Unmet)), *(query.unmet if query else ())))
        )
        feedback, unplaced = opinions(said, query, bool(found))
        feedback = replace(
            feedback,
            wishes=wishes,
            remove=replace(feedback.remove, wishes=tuple(withdrawn_wishes(said, wishes))),
            inspect_fields=query.fields if query and feedback.inspect else (),
        )
        is_plain = not (unmet or unplaced or doubt or query)
        feedback = with_commands(feedback, said, is_plain)
        if state.question:
            feedback = with_answer(feedback, said, state.question, self.catalog)
        else:
            feedback = with_refusal(feedback, said, is_plain, last_act)
        feedback = with_list_request(feedback, said, is_plain, self.slate)
        if feedback != Feedback() or unplaced or doubt or query:
            return Understanding(feedback, unmet, unplaced, doubt, query)

        if Stance.DROPPED in said.reading.stances or Act.INDIFFERENT in said.acts:
            return Understanding(feedback, unmet, talk=Act.INDIFFERENT)
        talk = next((act for act in SMALL_TALK if act in said.acts), None)
        fields = tuple(m.meaning.field for m in said.mentions if isinstance(m.meaning, FieldName))
        if fields and not (talk or unmet):
            return Understanding(feedback, query=Query(Act.VALUES, fields))
        wants_an_item = {*nouns_for(self.catalog.noun), *load("grammar")["any_item"]} & set(said.message.words)
        if wants_an_item and talk in (None, Act.GREET, Act.YES) and not unmet:
            return Understanding(Feedback(ask=True))
        return Understanding(feedback, unmet if unmet or talk else (Unmet(text.strip(), "not-understood"),), talk=talk)
