"""What the head learns from: messages as it will see them, with the answers that each label leaves possible."""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass

import polars as pl
import torch

from convrec.catalog.catalog import Catalog
from convrec.catalog.coding import ITEM
from convrec.catalog.fields import Field
from convrec.recommender.vectors import Vectors
from convrec.state import State
from convrec.understanding.encoder import Encoder
from convrec.understanding.head import ENCODER_WIDTH, Piece, masked
from convrec.understanding.layers import Act, Mention, Stance
from convrec.understanding.lexicon import Lexicon
from convrec.understanding.mentions import LexiconMentions
from convrec.understanding.message import Message
from convrec.understanding.text_index import TextIndex
from convrec.understanding.title_index import TitleIndex, index_titles
from convrec.understanding.vocabulary import Vocabulary
from convrec.understanding.word_index import WordIndex, index_words

ANY = frozenset(Stance)
SHOWN = 5


@dataclass(frozen=True)
class Example:
    pieces: list[Piece]
    last_act: str | None
    stances: list[Set[Stance]]
    """For each piece. People's labels seldom say exactly which, and the loss only asks for one of them."""
    soft: list[bool | None]
    acts: Mapping[Act, bool]
    """Those that are known."""


class Finder:
    """Layer 1 on a catalog made for training, so that the head meets the mentions, and the false ones, that it will."""

    def __init__(self, columns: Mapping[Field, Sequence[object]], encoder: Encoder, noun: str = "item") -> None:
        """The first column holds the titles. Shorter ones are repeated."""
        length = max(map(len, columns.values()))
        cells = {field.name: [values[n % len(values)] for n in range(length)] for field, values in columns.items()}
        self.catalog = Catalog(columns, pl.DataFrame({ITEM: list(map(str, range(length))), **cells}), noun)
        index = TextIndex(
            self.catalog,
            Vectors(torch.zeros(length, ENCODER_WIDTH), encoder.device),
            WordIndex(index_words(self.catalog)),
            encoder,
        )
        lexicon = Lexicon(self.catalog, {}, index.vocabulary, TitleIndex(index_titles(self.catalog)))
        self._vocabulary = Vocabulary(lexicon, index, encoder.word_ranks)
        self._mentions = LexiconMentions(lexicon, self._vocabulary)
        self._state = State(displayed=tuple(self.catalog.ids[:SHOWN]))

    def find(self, text: str, nouns: Iterable[str] = ()) -> tuple[Message, list[Mention], list[Piece]]:
        """`nouns` are further words for an item."""
        message = Message.parse(text, self._vocabulary.filler.union(nouns), self._vocabulary.mend)
        mentions = self._mentions.find(message, self._state)
        return message, mentions, masked(message, mentions)
