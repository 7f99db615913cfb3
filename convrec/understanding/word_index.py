"""Which rows hold which words, in any inflection."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain, count
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from convrec.catalog.arrays import Arrays, packed_words, unpacked_words
from convrec.catalog.catalog import Catalog
from convrec.language.words import WORD, fold, stem

K1, B = 1.2, 0.5
"""BM25's constants."""
ROWS_AT_A_TIME = 20_000


def index_words(catalog: Catalog) -> Arrays:
    texts = catalog.joined(catalog.having("title", "category", "tags", "text", "detail"))
    spellings, parts, lengths = defaultdict[str, int](count().__next__), [], [0]
    for start in range(0, len(texts), ROWS_AT_A_TIME):
        typed = list(map(WORD.findall, texts.slice(start, ROWS_AT_A_TIME).to_list()))
        parts.append(np.fromiter(map(spellings.__getitem__, chain(*typed)), np.int32))
        lengths += map(len, typed)
    folded, stems = list(map(fold, spellings)), defaultdict[str, int](count().__next__)
    stream = np.array([stems[stem(word)] for word in folded], np.int32)[np.concatenate(parts)]
    offsets = np.cumsum(lengths)
    counts = scipy.sparse.csr_array(
        (np.ones(len(stream), np.float32), stream, offsets), (len(texts), len(stems))
    ).tocsc()
    counts.sum_duplicates()
    return {
        "vocabulary": packed_words(dict.fromkeys(folded)),
        "lower case": packed_words(
            {word: None for word, typed in zip(folded, spellings, strict=True) if typed.islower()}
        ),
        "stems": packed_words(stems),
        "stream": stream.astype(np.min_scalar_type(len(stems))),
        "offsets": offsets,
        "starts": counts.indptr,
        "rows": counts.indices.astype(np.int32),
        "counts": counts.data.clip(max=255).astype(np.uint8),
    }


class WordIndex:
    def __init__(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        self.vocabulary, self.lower_case = (set(unpacked_words(arrays[name])) for name in ("vocabulary", "lower case"))
        """Every word, and those that are written without a capital somewhere, and so are not only names."""
        self._stems = {root: column for column, root in enumerate(unpacked_words(arrays["stems"]))}
        self._stream, self._offsets = arrays["stream"], arrays["offsets"]
        """Every row's stems in order, and where each row begins."""
        self._starts, self._rows, self._counts = arrays["starts"], arrays["rows"], arrays["counts"]
        """For each stem, the rows that hold it, and how often."""
        lengths = np.diff(self._offsets)
        self._damping = (K1 * (1 - B + B * lengths / max(1, lengths.mean()))).astype(np.float32)

    def has(self, root: str) -> bool:
        return root in self._stems

    def holding(self, roots: Sequence[str], in_a_row: bool = False) -> NDArray[np.bool_]:
        """(rows,): whether all these stems occur there."""
        found = np.zeros(len(self._damping), bool)
        if not roots or not all(map(self.has, roots)):
            return found
        rows, *others = sorted((self._rows[self._span(root)] for root in set(roots)), key=len)
        for other in others:
            is_in_both = other.take(other.searchsorted(rows), mode="clip") == rows
            rows = rows[is_in_both]
        found[self._in_a_row(rows, roots) if in_a_row and roots[1:] else rows] = True
        return found

    def relevance(self, roots: Sequence[str]) -> NDArray[np.float32]:
        """(rows,): BM25, scaled so that a row of usual length that holds each stem once gets 1."""
        scores, spans = (
            np.zeros_like(self._damping),
            [self._span(root) for root in sorted(set(roots)) if self.has(root)],
        )
        rarities = [np.log1p(len(scores) / (span.stop - span.start)) for span in spans]
        for span, rarity in zip(spans, rarities, strict=True):
            rows, counts = self._rows[span], self._counts[span]
            scores[rows] += (
                np.float32(rarity * (K1 + 1) / max(sum(rarities), 1)) * counts / (counts + self._damping[rows])
            )
        return scores

    def _span(self, root: str) -> slice:
        return slice(*self._starts[self._stems[root] :][:2].tolist())

    def _in_a_row(self, rows: NDArray[np.int32], roots: Sequence[str]) -> NDArray[np.int32]:
        chances = (self._offsets[rows + 1] - self._offsets[rows] - len(roots) + 1).clip(min=0)
        places = np.arange(chances.sum()) + np.repeat(self._offsets[rows] - chances.cumsum() + chances, chances)
        for step, root in enumerate(roots):
            places = places[self._stream[places + step] == self._stems[root]]
        return np.searchsorted(self._offsets, places, side="right") - 1
