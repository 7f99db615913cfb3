"""Layer 1: gathers every finder's candidates, and keeps the longest where they overlap."""

from collections.abc import Iterable, Iterator

from convrec.language import load
from convrec.language.words import Phrases, T
from convrec.state import State
from convrec.understanding.cues import cues
from convrec.understanding.items import TitleFinder, find_positions, find_pronouns
from convrec.understanding.layers import FieldName, Mention, Values
from convrec.understanding.lexicon import Lexicon
from convrec.understanding.message import Message
from convrec.understanding.quantities import QuantityFinder
from convrec.understanding.scales import ScaleFinder
from convrec.understanding.values import PROLIFIC, ValueFinder
from convrec.understanding.vocabulary import Vocabulary


class LexiconMentions:
    def __init__(self, lexicon: Lexicon, vocabulary: Vocabulary) -> None:
        self._scales = ScaleFinder(lexicon.catalog)
        self._lexicon, self._values = lexicon, ValueFinder(lexicon, vocabulary)
        self._titles, self._quantities = TitleFinder(lexicon, vocabulary), QuantityFinder(lexicon)

    def find(self, message: Message, state: State) -> list[Mention]:
        values, titles = list(self._values.find(message, state)), list(self._titles.find(message))
        fields = [
            Mention(start, end, FieldName(name)) for start, end, name in _occurrences(self._lexicon.fields, message)
        ]
        positions = list(find_positions(message, state))
        asks_about = message.is_question and bool(fields or set(message.words) & set(load("cues")["asking_about"]))
        earlier = _longest_first([positions, titles], blocked=[])
        pronouns = find_pronouns(message, state, earlier, asks_about)
        in_order_of_precedence: list[Iterable[Mention]] = [
            [mention for mention in titles if message.capitalised(mention.start) and message.filler[mention.start]],
            positions,
            pronouns,
            [mention for mention in values if not self._is_minor_name(mention)],
            titles,
            values,
            self._scales.find(message),
            self._quantities.find(message, state),
            fields,
        ]
        return _longest_first(in_order_of_precedence, [(start, end) for start, end, _ in _occurrences(cues(), message)])

    def _is_minor_name(self, mention: Mention) -> bool:
        if not isinstance(mention.meaning, Values):
            return True
        held = mention.meaning.attributes
        is_person = self._lexicon.catalog.fields[held[0].field].concept.people
        return is_person and sum(self._lexicon.uses[attribute] for attribute in held) < PROLIFIC


def _occurrences(table: Phrases[T], message: Message) -> Iterator[tuple[int, int, T]]:
    for start in range(len(message)):
        if found := table.starting(message.words, start):
            yield start, *found


def _longest_first(sources: list[Iterable[Mention]], blocked: list[tuple[int, int]]) -> list[Mention]:
    """Among equals the earlier source wins. Nothing is found inside a longer blocked span: "new" in "new search"."""
    ranked = [(mention.start - mention.end, rank, mention) for rank, source in enumerate(sources) for mention in source]
    reach: dict[int, list[tuple[int, int]]] = {}
    for start, end in blocked:
        for at in range(start, end):
            reach.setdefault(at, []).append((start, end))
    owner: dict[int, tuple[int, int, int]] = {}
    chosen = []
    for _, rank, mention in sorted(ranked, key=lambda entry: entry[:2]):
        span = range(mention.start, mention.end)
        if any(end >= mention.end and end - start > len(span) for start, end in reach.get(mention.start, ())):
            continue
        # One phrase may stand for two values, as "romcom" does.
        claim = (rank, mention.start, mention.end)
        if all(owner.get(at, claim) == claim for at in span):
            owner.update(dict.fromkeys(span, claim))
            chosen.append(mention)
    return sorted(chosen, key=lambda mention: mention.start)
