"""The belief tracker: runs the three layers over a message, and turns what they found into feedback."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from convrec.catalog.catalog import Catalog
from convrec.language import load
from convrec.language.concepts import units
from convrec.state import OPINIONS, About, Feedback, Indifferent, State, Stated, Wish, Word, fields_of
from convrec.understanding.cue_rule import CueRule
from convrec.understanding.cues import cues, filler_for, nouns_for
from convrec.understanding.encoder import Encoder
from convrec.understanding.layers import (
    Act,
    Comparison,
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
from convrec.understanding.rest import FreePhrases
from convrec.understanding.text_index import TextIndex
from convrec.understanding.vocabulary import Vocabulary
from convrec.understanding.wishes import stated_wishes, withdrawn_wishes

SMALL_TALK = (Act.COUNT, Act.HELP, Act.THANK, Act.GREET, Act.OFF_TOPIC, Act.YES)


@dataclass(frozen=True)
class Unplaced:
    """Something said of one of these items, without saying which."""

    key: str
    """The key of feedback that the item would go under."""
    items: tuple[str, ...]


@dataclass(frozen=True)
class Understanding:
    feedback: Feedback = Feedback()
    unmet: tuple[Unmet, ...] = ()
    talk: Act | None = None
    """What the message does, if that is nothing that feedback can carry."""
    unplaced: Unplaced | None = None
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
    def standard(cls, catalog: Catalog, index: TextIndex, encoder: Encoder, slate: int) -> Self:
        lexicon, language = Lexicon(catalog), load("numbers")
        everyday = [*cues().meanings, *units().meanings, language["decades"], *language["before"].values()]
        targets = lexicon.word_weights() | {word: 1.0 for phrase in everyday for word in phrase if word.isalpha()}
        filler = filler_for(catalog.noun)
        vocabulary = Vocabulary(index, encoder.word_ranks, filler, targets | dict.fromkeys(filler, 1.0))
        finder, rest = LexiconMentions(lexicon, vocabulary), FreePhrases(lexicon, index, vocabulary)
        return cls(catalog, vocabulary, finder, CueRule(), rest, slate)

    def understand(self, text: str, state: State, last_act: str | None) -> Understanding:
        message = Message.parse(text, filler_for(self.catalog.noun), self.vocabulary.mend)
        mentions = self.mentions.find(message, state)
        reading = self.stances.read(message, mentions, last_act)
        nouns = nouns_for(self.catalog.noun)
        if nouns & set(message.words):
            reading = replace(reading, acts=reading.acts - {Act.OFF_TOPIC})
        mentions = [mention for mention in mentions if not self._is_only_words(message, mention, reading, nouns)]

        found = [
            *stated_wishes(self.catalog, message, mentions, reading, state),
            *self.rest.read(message, mentions, reading),
        ]
        opinions, unplaced = _opinions(message, mentions, reading, state)
        wishes = tuple(part for part in found if not isinstance(part, Unmet))
        removed = tuple(withdrawn_wishes(message, mentions, reading, state, wishes))
        dropped = opinions.pop("dropped", ())
        feedback = Feedback(wishes, remove=Stated(removed, liked=dropped, disliked=dropped), **opinions)
        unmet = tuple(dict.fromkeys(part for part in found if isinstance(part, Unmet)))

        fields = tuple(dict.fromkeys(m.meaning.field for m in mentions if isinstance(m.meaning, FieldName)))
        if feedback.inspect or feedback.why or unplaced:
            # Free words in a question about an item ask for a fact; they are no wish.
            unmet += tuple(Unmet(wish.text, "not-in-catalog") for wish in wishes if isinstance(wish, About))
            feedback = replace(feedback, wishes=tuple(wish for wish in wishes if not isinstance(wish, About)))
            feedback = replace(
                feedback,
                inspect_fields=fields * bool(feedback.inspect),
                remove=feedback.remove if feedback.wishes else Stated(),
            )
        feedback = self._with_acts(feedback, mentions, reading.acts, state, last_act)
        if feedback != Feedback() or unplaced:
            kept = tuple(part for part in unmet if not (removed and part.reason == "not-understood"))
            return Understanding(feedback, kept, unplaced=unplaced)
        talk = next((act for act in SMALL_TALK if act in reading.acts), None)
        return Understanding(
            unmet=unmet, talk=talk, asks_values_of=next((f for f in fields if f in self.catalog.values), None)
        )

    def _is_only_words(self, message: Message, mention: Mention, reading: Reading, nouns: frozenset[str]) -> bool:
        """A title or a kind that only describes: "about a family", "a Batman film"."""
        stance, meaning = reading.stances[mention.start], mention.meaning
        describes_noun = message.word(mention.end) in nouns and not message.opens_clause(mention.end)
        match meaning:
            case Items(by_title=True):
                return stance == Stance.TOPIC or (stance == Stance.WANTED and describes_noun)
            case Values(attributes) if stance == Stance.TOPIC:
                concept = self.catalog.fields[attributes[0].field].concept
                led = message.word(mention.start - 1) in concept.leads or concept.people
                return not (led or describes_noun)
            case Unmet():
                return stance == Stance.TOPIC
        return False

    def _with_acts(
        self, feedback: Feedback, mentions: Sequence[Mention], acts: frozenset[Act], state: State, last_act: str | None
    ) -> Feedback:
        question, says_more = state.question, feedback != Feedback()
        changes: dict[str, Any] = {"restart": Act.RESTART in acts, "undo": Act.UNDO in acts, "ask": Act.NARROW in acts}
        if question and not any(question.field in fields_of(wish) for wish in feedback.wishes):
            if acts & {Act.NO, Act.REFUSE}:
                changes["answer"] = ()
            elif Act.INDIFFERENT in acts and not feedback.remove.wishes:
                changes["wishes"] = (*feedback.wishes, Indifferent(question.field))
            elif Act.YES in acts and len(question.values) == 1:
                changes["answer"] = question.values
        elif not question and (Act.REFUSE in acts or (Act.NO in acts and last_act == "recommend" and not says_more)):
            changes["reject"] = (*feedback.reject, *state.displayed)

        count = next((mention.meaning.items for mention in mentions if isinstance(mention.meaning, Count)), None)
        restated = bool(feedback.wishes) and set(feedback.wishes) <= set(state.wishes) and not feedback.remove.wishes
        leaves_it_to_us = Act.INDIFFERENT in acts and not question and not says_more
        if count or acts & {Act.MORE, Act.SHOW} or leaves_it_to_us or (restated and last_act == "recommend"):
            changes["show"] = count or self.slate
            changes["skip"] = state.displayed if Act.MORE in acts and question else ()
        return replace(feedback, **changes)


def _opinions(
    message: Message, mentions: Sequence[Mention], reading: Reading, state: State
) -> tuple[dict[str, Any], Unplaced | None]:
    """The items named, under the key of feedback that their stance gives."""
    compares = any(isinstance(mention.meaning, Comparison) for mention in mentions)
    keys: dict[str, tuple[str, ...]] = {}
    unplaced, last_key, last_end = None, None, 0
    named = [(m.start, m.end, m.meaning, reading.stances[m.start]) for m in mentions if isinstance(m.meaning, Items)]
    if not named and state.focus and reading.acts & {Act.SEEN, Act.WHY}:
        stance = Stance.SEEN if Act.SEEN in reading.acts else Stance.ASKED
        named = [(0, 0, Items(state.focus, one_of=stance == Stance.SEEN and len(state.focus) > 1), stance)]
    for start, end, items, stance in named:
        if last_key and " ".join(message.words[last_end:start]).removesuffix(" for") in load("cues")["exceptions"]:
            keys[last_key] = tuple(item for item in keys[last_key] if item not in items.ids)
            continue
        if stance in (*OPINIONS, Stance.DROPPED):
            key = stance.value
        elif stance == Stance.AVOIDED:
            key = "" if items.by_title else "reject"
        elif Act.WHY in reading.acts:
            key = "why"
        else:
            key = "" if compares else state.unplaced or "inspect"
        if key and items.one_of:
            unplaced = Unplaced(key, items.ids)
        elif key:
            keys[key], last_key, last_end = tuple(dict.fromkeys((*keys.get(key, ()), *items.ids))), key, end
    if any(key in keys for key in OPINIONS):
        # In "Alien? I loved it", the first naming only sets the scene.
        judged = {item for key in OPINIONS for item in keys.get(key, ())}
        keys["inspect"] = tuple(item for item in keys.get("inspect", ()) if item not in judged)
    return keys, unplaced
