"""Layer 3: the words that nothing else explains become free phrases, or are reported."""

from collections.abc import Iterator, Sequence

from convrec.language import load
from convrec.language.words import Phrases, words
from convrec.state import About, Wish, Word
from convrec.understanding.layers import Act, Mention, Reading, Stance, Unmet
from convrec.understanding.lexicon import Lexicon
from convrec.understanding.message import Message
from convrec.understanding.text_index import TextIndex
from convrec.understanding.vocabulary import Vocabulary

RELATED = 0.2
"""A phrase none of whose words is in the catalog is only used if some item's text is this close to it."""
MOST_PHRASES = 3


class FreePhrases:
    def __init__(self, lexicon: Lexicon, index: TextIndex, vocabulary: Vocabulary) -> None:
        self._index, self._vocabulary = index, vocabulary
        people = [field.concept for field in lexicon.catalog.wishable if field.concept.people]
        self._leads = Phrases(
            (phrase, phrase in concept.aliases or " " in phrase)
            for concept in people
            for phrase in (*concept.leads, *concept.aliases)
        )
        """Words after which a name may come, with whether nothing else could."""
        self._name_words = lexicon.names_with

    def read(self, message: Message, mentions: Sequence[Mention], reading: Reading) -> list[Wish | Unmet]:
        # A dropped phrase asks for nothing. If it names an earlier wish, that wish is withdrawn.
        spans = [span for span in _phrases(message, mentions, reading) if reading.stances[span[0]] != Stance.DROPPED]
        found = [
            self._meaning(message, start, end, reading)
            if n < 2 * MOST_PHRASES
            else Unmet(message.typed(start, end), "not-understood")
            for n, (start, end) in enumerate(spans)
        ]
        about = [part.text for part in found if isinstance(part, About)]
        if len(about) > MOST_PHRASES:
            return [About(", ".join(about)), *(part for part in found if not isinstance(part, About))]
        return found

    def _meaning(self, message: Message, start: int, end: int, reading: Reading) -> Wish | Unmet:
        text, stance = " ".join(message.typed(start, end).split()), reading.stances[start]
        content = [word for word, filler in zip(words(text), message.filler[start:end], strict=False) if not filler]
        if stance == Stance.MENTIONED or Act.OFF_TOPIC in reading.acts:
            return Unmet(text, "not-understood")
        if self._is_unknown_name(message, start, content, stance) or stance in (Stance.SEEN, Stance.ASKED):
            return Unmet(text, "not-in-catalog")
        if stance in (Stance.AVOIDED, Stance.DISLIKED):
            return Word(text, wanted=False) if self._index.containing(text).any() else Unmet(text, "not-in-catalog")
        if self._index.columns(text):
            return About(text)
        if all(map(self._vocabulary.is_english, content)):
            return About(text) if self._index.best_cosine(text) >= RELATED else Unmet(text, "not-in-catalog")
        return Unmet(text, "not-understood")

    def _is_unknown_name(self, message: Message, start: int, content: list[str], stance: Stance) -> bool:
        """A person or a title that the catalog lacks. Matching it by meaning would pretend that it was found."""
        unusual = [
            word
            for word in content
            if word not in self._vocabulary.lower_case and not self._vocabulary.is_english(word)
        ]
        looks_like_name = message.capitalised(start) or bool(unusual)
        if lead := self._leads.ending(message.words, start):
            full_name = (
                len(content) > 1 and content[0] in self._name_words and content[0] not in self._vocabulary.lower_case
            )
            unheard_of = not self._index.containing(" ".join(content)).any()
            return lead[1] or ((looks_like_name or full_name) and unheard_of)
        return stance in (Stance.LIKED, Stance.DISLIKED, Stance.ACCEPTED) and looks_like_name


def _phrases(message: Message, mentions: Sequence[Mention], reading: Reading) -> Iterator[tuple[int, int]]:
    """Runs of unexplained words within a clause and a stance, with filler inside them but not at their ends."""
    taken = reading.spent | {at for mention in mentions for at in range(mention.start, mention.end)}
    run: list[int] = []
    for at in range(len(message) + 1):
        is_content = at < len(message) and at not in taken and not message.filler[at]
        turns = is_content and run and reading.stances[at] != reading.stances[run[0]]
        alternates = (
            run
            and message.word(at) in load("cues")["joins"]
            and reading.stances[run[0]] not in (Stance.WANTED, Stance.TOPIC)
        )
        if run and (at in taken or message.opens_clause(at) or turns or alternates):
            yield run[0], run[-1] + 1
            run = []
        run += [at] * is_content
