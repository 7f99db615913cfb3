"""Which words are everyday ones, which are unheard of, and what a misspelt one was meant to be."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping

from rapidfuzz import process
from rapidfuzz.distance import OSA

from convrec.language import load
from convrec.language.concepts import units
from convrec.language.thesaurus import entries
from convrec.language.words import stem, words
from convrec.understanding.grammar import filler_for
from convrec.understanding.lexicon import Lexicon
from convrec.understanding.text_index import TextIndex

EVERYDAY_RANK = 3000
SHORTEST_MENDED = 4
ANY_SLIP_FROM = 8
LIKELY_TYPED = 0.004
"""In the weights of `Lexicon.word_weights`: a value, an everyday word, or the name of someone well known."""
TWO_SLIPS_FROM = 9


class Vocabulary:
    """`ranks` orders English words by frequency."""

    def __init__(self, lexicon: Lexicon, index: TextIndex, ranks: Mapping[str, int]) -> None:
        self.filler, numbers = filler_for(lexicon.catalog.noun), load("numbers")
        degrees = (forms for field in lexicon.catalog.wishable for forms in (field.concept.low, field.concept.high))
        tables = (numbers["before"], *degrees)
        everyday = [*self.filler, *numbers["decades"], *numbers["ordinals"], *load("grammar")["often_misspelt"]]
        everyday += [phrase for table in tables for phrases in table.values() for phrase in phrases]
        everyday += [" ".join(phrase) for phrase in units().meanings]
        targets = lexicon.word_weights() | dict.fromkeys(words(" ".join(everyday)), 1.0)
        self._spelt_right = {word for entry in entries() for key in (*entry.names, *entry.pointers) for word in key}
        self._spelt_right |= set(load("grammar")["negatives"].split())
        self._index, self._ranks, self._targets, self._holders = index, ranks, targets, lexicon.holders
        self.lower_case = index.lower_case
        self._by_initial: dict[str, list[str]] = defaultdict(list)
        for word in sorted(
            sorted(word for word in targets if word[:1].isalpha()), key=targets.__getitem__, reverse=True
        ):
            self._by_initial[word[0]].append(word)

    def rows_with(self, phrase: str) -> int:
        return int(self._index.containing(phrase).sum())

    def is_a_term(self, word: str) -> bool:
        """An uncommon word that the thesaurus has, or that the catalog only writes as a name."""
        is_name = word in self._index.vocabulary and word not in self.lower_case and word.isalpha() and bool(word[3:])
        return (word in self._spelt_right or is_name) and word not in self.filler and not self.is_common(word)

    def is_in_a_value(self, word: str) -> bool:
        return word not in self.filler and bool(self._holders.get(stem(word)))

    def is_listed(self, word: str, within: float = math.inf) -> bool:
        """An English word just as it stands, and among this many of the commonest."""
        return self._ranks.get(word, math.inf) < within

    def is_common(self, word: str) -> bool:
        return self.is_listed(word, EVERYDAY_RANK)

    def is_everyday(self, word: str) -> bool:
        """Common enough that it is probably not meant as a name or a title."""
        is_written_small = word in self.lower_case and self.is_english(word)
        return self.is_common(word) or word in self.filler or is_written_small or not word[:1].isalpha()

    def is_english(self, word: str) -> bool:
        return word in self._ranks or stem(word) in self._ranks or word.removesuffix("s") in self._ranks

    def mend(self, word: str) -> str:
        """The nearest known word, the weightiest among equals, if this one is unheard of and within a slip or two."""
        if len(word) < SHORTEST_MENDED or not word.isalpha() or self._is_spelt_right(word):
            return word
        candidates, slips = self._by_initial.get(word[0], []), 2 if len(word) >= TWO_SLIPS_FROM else 1
        near = process.extract(word, candidates, scorer=OSA.distance, score_cutoff=slips, limit=None)
        return next((other for other, _, _ in near if self._is_likely_slip(word, other)), word)

    def _is_spelt_right(self, word: str) -> bool:
        if any(word in known for known in (self._targets, self._index.vocabulary, self._spelt_right, self._ranks)):
            return True
        roots = [word.removesuffix(ending) for ending in load("grammar")["endings"] if word.endswith(ending)]
        roots += [root + "e" for root in roots if not word.endswith("s")]
        return any(len(root) > 3 and root in self._ranks for root in roots)

    def _is_likely_slip(self, word: str, other: str) -> bool:
        """Changing one letter of a short word makes too many others, and a catalog has thousands of obscure names."""
        only_adds_or_swaps = Counter(word) <= Counter(other)
        if len(word) == SHORTEST_MENDED:
            return only_adds_or_swaps and self._targets[other] >= LIKELY_TYPED
        return only_adds_or_swaps or len(word) >= ANY_SLIP_FROM or self._targets[other] >= LIKELY_TYPED
