"""The items' own words: which rows hold a word, and how well each item fits a free phrase."""

from functools import lru_cache

import numpy as np
import scipy.sparse
import torch
from numpy.typing import NDArray
from torch import Tensor

from convrec.catalog.catalog import Catalog
from convrec.language.words import stem, stems, words
from convrec.recommender.vectors import Vectors
from convrec.state import Attribute
from convrec.understanding.encoder import Encoder
from convrec.understanding.grammar import filler_for
from convrec.understanding.word_index import WordIndex

MEANING_WEIGHT, WORDS_WEIGHT, VALUE_WEIGHT = 1.5, 3.0, 8.0
"""Log likelihood for a standard deviation of cosine, for holding all the phrase's words, and for a value's name."""
TITLES_SAMPLED = 50
VALUE_COSINE = 0.45
"""A value's name must be closer to the phrase than this to count."""


class TextIndex:
    def __init__(self, catalog: Catalog, vectors: Vectors, written: WordIndex, encoder: Encoder) -> None:
        self._catalog, self._vectors, self._written, self._filler = catalog, vectors, written, filler_for(catalog.noun)
        self.vocabulary, self.lower_case = written.vocabulary, written.lower_case
        kinds = [field.name for field in catalog.having("category", "tags") if catalog.has_few_values(field.name)]
        flags = {Attribute(name, flag[True]): name for name, flag in catalog.yes_and_no.items() if True in flag}
        names = {
            position: catalog.fields[attribute.field].label if attribute in flags else attribute.value
            for position, attribute in enumerate(catalog.attributes)
            if attribute in flags or (attribute.field in kinds and attribute.field not in catalog.yes_and_no)
        }
        self._value_vectors = encoder.embed(list(names.values()) or [""])
        self._value_holders = scipy.sparse.csc_array(catalog.layout.item_edges[:, list(names)])
        self._embed = lru_cache(maxsize=4096)(lambda phrase: encoder.embed([phrase])[0])
        self.containing = lru_cache(maxsize=16)(self._containing)

    def content(self, phrase: str) -> list[str]:
        return [word for word in words(phrase) if word not in self._filler]

    def holding_all(self, phrase: str) -> NDArray[np.bool_]:
        """(rows,): whether each of the phrase's words, filler aside, occurs there."""
        return self._written.holding([stem(word) for word in self.content(phrase)])

    def in_titles(self, phrase: str) -> bool:
        catalog, roots = self._catalog, set(stems(phrase))
        items = catalog.items_at(np.flatnonzero(self.containing(phrase))[:TITLES_SAMPLED])
        return any(roots <= set(stems(catalog.title(item))) for item in items)

    def has_any_word(self, phrase: str) -> bool:
        """Whether the catalog has any of the phrase's words, filler aside."""
        return any(self._written.has(stem(word)) for word in self.content(phrase))

    def best_cosine(self, phrase: str) -> float:
        return float(self._vectors.products(self._embed(phrase)[None]).max())

    def likelihood(self, phrase: str, among: Tensor | None = None) -> Tensor:
        """(items,): the log likelihood, up to a constant, of someone describing each item so.

        Outside the (items,) mask `among`, it may go by the words alone.
        """
        vector, catalog = self._embed(phrase), self._catalog
        matched = self._written.relevance([stem(word) for word in self.content(phrase)])
        lexical = WORDS_WEIGHT * (matched[catalog.first_rows] if catalog.layout.has_variants else matched)
        nearness = (self._value_vectors * vector).sum(1).cpu().numpy()[: self._value_holders.shape[1]] - VALUE_COSINE
        if len(near := np.flatnonzero(nearness > 0)):
            lexical += self._value_holders[:, near] @ (VALUE_WEIGHT * nearness[near])

        (mean, spread), found = self._vectors.moments(vector), self._vectors.search(vector[None], among)
        meaning = found.products[0].sub_(mean).mul_(MEANING_WEIGHT / spread.clamp(min=0.05))
        total = torch.as_tensor(lexical, device=meaning.device)
        return total.add_(meaning) if found.items is None else total.index_add_(0, found.items, meaning)

    def _containing(self, phrase: str) -> NDArray[np.bool_]:
        """(rows,): whether the phrase's words occur there, one after another, in any inflection."""
        return self._written.holding(stems(phrase), in_a_row=True)
