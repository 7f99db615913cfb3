"""Picking an item by a description of it: "the Nolan one", "the cheapest", "the ThinkPad"."""

from dataclasses import replace

import numpy as np

from convrec.catalog.catalog import Catalog
from convrec.language import load
from convrec.language.words import stem, stems
from convrec.state import Sort, Within
from convrec.understanding.layers import (
    AGAINST,
    OF_ITEMS,
    Act,
    Comparison,
    Items,
    Matching,
    Mention,
    Stance,
    Unmet,
    Utterance,
    Vague,
    Values,
)
from convrec.understanding.positions import on_show
from convrec.understanding.text_index import TextIndex

MOST_SEARCHED = 200
"""Words that occur in more rows than this single out no title."""


class Picker:
    def __init__(self, catalog: Catalog, index: TextIndex, matching: Matching) -> None:
        self._catalog, self._index, self._matching = catalog, index, matching

    def pick(self, said: Utterance, span: range, stance: Stance) -> Items | None:
        """Among the items on show or, failing that, by the words of any title."""
        message, grammar, is_answer = said.message, load("grammar"), bool(said.state.unplaced)
        parts = [mention for mention in said.mentions if mention.start in span]
        free = [message.words[at] for at in span if not (message.filler[at] or any(at in p.span for p in parts))]
        lead = message.words[max(0, span.start - 3) : span.start + 1]
        ones = set(grammar["ones"]) & {*lead[1:], message.word(span.stop)}
        is_definite = not set(grammar["definite"]).isdisjoint(lead if ones else [message.word(span.start - 1)])
        may_point = stance in OF_ITEMS or (stance == Stance.AVOIDED and ones and is_definite)
        if not is_answer and (not may_point or (not free and self._is_a_wish(said, span, parts, ones))):
            return None

        shown = [item for item in on_show(said.state) if item in self._catalog.position]
        if is_definite or is_answer or not parts:
            for word in free:
                shown = self._by_word(shown, word, titles_only=not (ones or is_answer))
            for part in sorted(parts, key=lambda part: isinstance(part.meaning, Sort | Comparison | Vague)):
                shown = self._by_meaning(shown, part)
            if shown:
                is_plural = any(
                    word.endswith("s") for word in (*ones, message.words[span[-1]], message.word(span.stop))
                )
                return Items(tuple(shown), one_of=len(shown) > 1 and not is_plural)
        has_words = any(map(str.isalpha, free))
        return self._titled(message.typed(span.start, span.stop)) if has_words and stance in OF_ITEMS else None

    def narrowed(self, said: Utterance, span: range, named: Items) -> Items:
        """The namesake that the words beside a title pick out."""
        ids = list(named.ids)
        for part in said.mentions if named.one_of else ():
            ids = (self._by_meaning(ids, part) if part.start in span else ids) or ids
        return replace(named, ids=tuple(ids), one_of=named.one_of and len(ids) > 1)

    def _is_a_wish(self, said: Utterance, span: range, parts: list[Mention], ones: set[str]) -> bool:
        """Whether words that could point at an item on show more likely say what is wanted from now on."""
        stance = said.reading.stances[span.start]
        only_names = (
            stance == Stance.ASKED and Stance.QUERIED not in said.reading.stances and said.acts <= {Act.INSTEAD}
        )
        if any(isinstance(part.meaning, Sort | Comparison) for part in parts):
            return only_names and len(said.message) <= len(span) + 3  # "the cheapest one", on its own
        fields = [self._catalog.fields[p.meaning.attributes[0].field] for p in parts if isinstance(p.meaning, Values)]
        if len(fields) < len(parts):
            return False
        if stance in AGAINST:
            return any(word.endswith("s") for word in ones)  # "not the animated ones"
        return only_names and not (ones or any(field.concept.leads for field in fields))  # "what about the east?"

    def _by_word(self, items: list[str], word: str, titles_only: bool) -> list[str]:
        catalog, editions = self._catalog, load("grammar")["editions"]
        if word in editions["nouns"]:
            return items
        if in_title := [item for item in items if stem(word) in stems(catalog.title(item))]:
            return in_title
        if catalog.year_field and word in (*editions["earliest"], *editions["latest"]):
            return self._extreme(items, catalog.year_field, word in editions["latest"])
        return [] if titles_only else [i for i in items if self._index.containing(word)[catalog.rows_of(i)].any()]

    def _by_meaning(self, items: list[str], part: Mention) -> list[str]:
        match part.meaning:
            case Sort(field, more) | Comparison(field, more) | Vague(field, more):
                return self._extreme(items, field, more)
            case Values(attributes):
                rows = self._matching([self._catalog.any_of(attributes)])
            case Within() as wish:
                rows = self._matching([wish])
            case Unmet():
                return []
            case _:
                return items
        return [item for item in items if rows[self._catalog.rows_of(item)].any()]

    def _extreme(self, items: list[str], field: str, highest: bool) -> list[str]:
        numbers = self._catalog.ranks(field)[[self._catalog.rows_of(item)[0] for item in items]]
        return [] if np.isnan(numbers).all() else [items[int((np.nanargmax if highest else np.nanargmin)(numbers))]]

    def _titled(self, text: str) -> Items | None:
        """The best-known item whose title has all these words, if they are few enough to single it out."""
        catalog, content = self._catalog, self._index.content(text)
        rows = np.flatnonzero(self._index.holding_all(text))
        if len(rows) > MOST_SEARCHED or (len(content) == 1 and content[0] in self._index.lower_case):
            return None
        roots, items = set(map(stem, content)), {catalog.position[item] for item in catalog.items_at(rows)}
        if not (items := {item for item in items if roots <= set(stems(catalog.titles[item]))}):
            return None
        best = max(items, key=lambda item: (catalog.popularity[item], catalog.layout.lot[item]))
        return Items((catalog.ids[best],), by_title=True, series=len(items) > 1)
