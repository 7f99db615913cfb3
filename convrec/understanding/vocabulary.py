"""Which words are everyday ones, which are unheard of, and what a misspelt one was meant to be."""

from collections import defaultdict
from collections.abc import Mapping, Set

from rapidfuzz import process
from rapidfuzz.distance import OSA

from convrec.language.words import stem
from convrec.understanding.text_index import TextIndex

EVERYDAY_RANK = 3000
SHORTEST_MENDED = 5
TWO_SLIPS_FROM = 9


class Vocabulary:
    """`ranks` orders English words by frequency. `targets` weighs the words that a misspelling may be mended to."""

    def __init__(
        self, index: TextIndex, ranks: Mapping[str, int], filler: Set[str], targets: Mapping[str, float]
    ) -> None:
        self._index, self._ranks, self._filler, self._targets = index, ranks, filler, targets
        self.lower_case = index.lower_case
        self._by_initial: dict[str, list[str]] = defaultdict(list)
        for word in sorted(targets, key=lambda word: (-targets[word], word)):
            self._by_initial[word[0]].append(word)

    def is_everyday(self, word: str) -> bool:
        """Common enough that it is probably not meant as a name or a title."""
        common = self._ranks.get(word, EVERYDAY_RANK) < EVERYDAY_RANK
        return (
            common
            or word in self._filler
            or (word in self.lower_case and self.is_english(word))
            or not word[:1].isalpha()
        )

    def is_english(self, word: str) -> bool:
        return word in self._ranks or stem(word) in self._ranks or word.removesuffix("s") in self._ranks

    def mend(self, word: str) -> str:
        """The nearest known word, the weightiest among equals, if this one is unheard of and within a slip or two."""
        known = word in self._targets or word in self._index.vocabulary or word in self._filler or word in self._ranks
        if known or len(word) < SHORTEST_MENDED or not word.isalpha() or word.removesuffix("s") in self._ranks:
            return word
        slips = 2 if len(word) >= TWO_SLIPS_FROM and not self.is_english(word) else 1
        nearest = process.extractOne(word, self._by_initial.get(word[0], []), scorer=OSA.distance, score_cutoff=slips)
        return nearest[0] if nearest else word
