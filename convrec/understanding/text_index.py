"""The items' own words: which rows hold a word, and how well each item fits a free phrase."""

from functools import lru_cache
from itertools import chain

import numpy as np
import scipy.sparse
import torch
from numpy.typing import NDArray
from torch import Tensor

from convrec.catalog.catalog import Catalog
from convrec.language.words import WORD, fold, stem, stems, words
from convrec.state import Attribute
from convrec.understanding.encoder import Encoder
from convrec.understanding.grammar import filler_for

K1, B = 1.2, 0.5
"""BM25's constants."""
MEANING_WEIGHT, WORDS_WEIGHT, VALUE_WEIGHT = 1.5, 3.0, 8.0
"""Log likelihood for a standard deviation of cosine, for holding all the phrase's words, and for a value's name."""
TITLES_SAMPLED = 50
VALUE_COSINE = 0.45
"""A value's name must be closer to the phrase than this to count."""


class TextIndex:
    def __init__(self, catalog: Catalog, vectors: Tensor, encoder: Encoder) -> None:
        self._catalog, self._encoder, self._filler = catalog, encoder, filler_for(catalog.noun)
        self._texts = catalog.joined(catalog.having("title", "category", "tags", "text", "detail"))
        typed = [WORD.findall(text) for text in self._texts]
        spellings = set(chain.from_iterable(typed))
        self.vocabulary = {fold(word) for word in spellings}
        self.lower_case = {fold(word) for word in spellings if word.islower()}
        """Words that the catalog writes without a capital somewhere, and so are not only names."""

        self._stems = {root: n for n, root in enumerate({stem(word) for word in self.vocabulary})}
        column = {word: self._stems[stem(fold(word))] for word in spellings}
        lengths = np.array([len(row) for row in typed])
        cells = (np.repeat(np.arange(len(typed)), lengths), np.fromiter(map(column.get, chain(*typed)), np.int64))
        counts = scipy.sparse.csc_array((np.ones(lengths.sum(), np.float32), cells), (len(typed), len(self._stems)))
        damping = K1 * (1 - B + B * lengths / max(1, lengths.mean()))
        counts.data = counts.data * (K1 + 1) / (counts.data + damping[counts.indices])
        self._weights = counts

        self._vectors = vectors.to(encoder.device)
        kinds = [field.name for field in catalog.having("category", "tags") if catalog.has_few_values(field.name)]
        flags = {Attribute(name, flag[True]): name for name, flag in catalog.yes_and_no.items() if True in flag}
        names = {
            position: catalog.fields[attribute.field].label if attribute in flags else attribute.value
            for position, attribute in enumerate(catalog.attributes)
            if attribute in flags or (attribute.field in kinds and attribute.field not in catalog.yes_and_no)
        }
        named = list(names)
        self._value_vectors = encoder.embed(list(names.values()) or [""])
        self._value_holders = catalog.layout.item_edges[:, named]
        self._embed = lru_cache(maxsize=4096)(lambda phrase: encoder.embed([phrase])[0])
        self.containing = lru_cache(maxsize=64)(self._containing)

    def content(self, phrase: str) -> list[str]:
        return [word for word in words(phrase) if word not in self._filler]

    def holding_all(self, phrase: str) -> NDArray[np.bool_]:
        """(rows,): whether each of the phrase's words, filler aside, occurs there."""
        return self._holding([stem(word) for word in self.content(phrase)])

    def in_titles(self, phrase: str) -> bool:
        catalog, roots = self._catalog, set(stems(phrase))
        items = catalog.items_at(np.flatnonzero(self.containing(phrase))[:TITLES_SAMPLED])
        return any(roots <= set(stems(catalog.title(item))) for item in items)

    def columns(self, phrase: str) -> list[int]:
        """Where the index keeps those of the phrase's words, filler aside, that the catalog has."""
        roots = set(map(stem, self.content(phrase)))
        return sorted(self._stems[root] for root in roots if root in self._stems)

    def best_cosine(self, phrase: str) -> float:
        return float((self._vectors @ self._embed(phrase)).max())

    def likelihood(self, phrase: str) -> Tensor:
        """(items,): the log likelihood, up to a constant, of someone describing each item so."""
        vector = self._embed(phrase)
        cosines = self._vectors @ vector
        meaning = (cosines - cosines.mean()) / cosines.std(correction=0).clamp(min=0.05)

        held = self._weights[:, self.columns(phrase)]
        rarity = np.log1p(held.shape[0] / np.diff(held.indptr))
        matched = (held @ rarity / max(rarity.sum(), 1))[self._catalog.first_rows]

        nearness = ((self._value_vectors @ vector).cpu().numpy() - VALUE_COSINE).clip(min=0)
        valued = self._value_holders @ nearness[: self._value_holders.shape[1]]
        lexical = torch.tensor(WORDS_WEIGHT * matched + VALUE_WEIGHT * valued, dtype=torch.float32)
        return MEANING_WEIGHT * meaning + lexical.to(meaning.device)

    def _containing(self, phrase: str) -> NDArray[np.bool_]:
        """(rows,): whether the phrase's words occur there, one after another, in any inflection."""
        roots = [stem(word) for word in words(phrase)]
        found = self._holding(roots)
        if len(roots) > 1:
            for row in np.flatnonzero(found).tolist():
                found[row] = f" {' '.join(roots)} " in f" {' '.join(stems(self._texts[row]))} "
        return found

    def _holding(self, roots: list[str]) -> NDArray[np.bool_]:
        if not roots or not all(root in self._stems for root in roots):
            return np.zeros(len(self._texts), bool)
        return (self._weights[:, [self._stems[root] for root in roots]] > 0).sum(1) == len(roots)
