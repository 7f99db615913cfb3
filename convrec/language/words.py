"""Splitting text into comparable words. Messages, catalog cells and the language files all go through here."""

import re
import threading
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache

import Stemmer

Words = tuple[str, ...]

WORD = re.compile(
    r"\d+(?:[.,]\d+)*|(?<=\d)[^\W\d_]+|[^\W\d_](?:[^\W_]|[\u0300-\u036f]|['’´`](?=[^\W\d_]))*(?:#(?!\d))?|[&+<>$€£¥%]"
)
"""A number is split from the letters after it ("90s", "8GB"), but not from those before it ("i7")."""
_MARKS = re.compile(r"[\u0300-\u036f'’´`]")
_stemmer, _stemmer_lock = Stemmer.Stemmer("english"), threading.Lock()


@lru_cache(maxsize=1 << 17)
def fold(word: str) -> str:
    """Without case, accents or apostrophes."""
    return "and" if word == "&" else _MARKS.sub("", unicodedata.normalize("NFKD", word.casefold().replace("´", "")))


def words(text: str) -> Words:
    return tuple(map(fold, WORD.findall(text)))


@lru_cache(maxsize=1 << 17)
def stem(word: str) -> str:
    with _stemmer_lock:
        return _stemmer.stemWord(word)


def stems(text: str) -> Words:
    return tuple(map(stem, words(text)))


def header_words(header: str) -> Words:
    """The words of a column's name, however it joins them: "runtime_min", "movieId", "Price (Euros)"."""
    return words(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header))


def header_key(header: str) -> str:
    """The same for "price range", "Price_Range" and "pricerange"."""
    return "".join(header_words(header))


def plural(noun: str) -> str:
    if noun.endswith(("s", "sh", "ch", "x")):
        return noun + "es"
    return noun[:-1] + "ies" if re.search(r"[^aeiou]y$", noun) else noun + "s"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun if number == 1 else plural(noun)}"


class Phrases[T]:
    """A table of phrases, looked up by the longest that fits."""

    def __init__(self, entries: Iterable[tuple[str, T]]) -> None:
        self.meanings = {words(phrase): meaning for phrase, meaning in entries}
        self._longest = max(map(len, self.meanings), default=0)

    def starting(self, text: Sequence[str], start: int) -> tuple[int, T] | None:
        """Where the phrase that starts here ends, and its meaning."""
        ends = range(min(len(text), start + self._longest), start, -1)
        return next(
            ((end, self.meanings[key]) for end in ends if (key := tuple(text[start:end])) in self.meanings), None
        )

    def ending(self, text: Sequence[str], end: int) -> tuple[int, T] | None:
        """Where the phrase that ends here starts, and its meaning."""
        starts = range(max(0, end - self._longest), end)
        return next(((at, self.meanings[key]) for at in starts if (key := tuple(text[at:end])) in self.meanings), None)


def by_meaning(table: dict[str, list[str]]) -> Phrases[str]:
    """From a language file's table of meaning = [phrases]."""
    return Phrases((phrase, meaning) for meaning, phrases in table.items() for phrase in phrases)
