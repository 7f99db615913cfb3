"""Which items a message means, once its stances are known: by everyday titles, by pronouns and by description."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from convrec.catalog.catalog import Catalog
from convrec.language import load
from convrec.language.words import by_meaning, stem, words
from convrec.state import Sort, Within
from convrec.understanding.grammar import occurrences
from convrec.understanding.layers import (
    OF_ITEMS,
    Comparison,
    FieldName,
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
from convrec.understanding.titles import WELL_KNOWN

MOST_SEARCHED = 200
"""Words that occur in more rows than this single out no title."""


class References:
    def __init__(self, catalog: Catalog, index: TextIndex, matching: Matching) -> None:
        self._catalog, self._index, self._matching = catalog, index, matching
        self._pronouns = by_meaning(load("numbers")["references"])

    def resolve(self, said: Utterance) -> Utterance:
        """With no tentative mention left, and a mention of items for each reference."""
        tentative = [mention for mention in said.mentions if mention.tentative]
        said = replace(said, mentions=tuple(mention for mention in said.mentions if not mention.tentative))
        for mention in tentative:
            if stance := self._confirmed(said, mention):
                said = _with(said, replace(mention, tentative=False), stance)
        for span, stance in list(_runs(said)):
            named = [m for m in said.mentions if isinstance(m.meaning, Items) and m.start in span]
            if len(named) == 1 and stance in OF_ITEMS:  # the other words only say which: "Nolan's Inception"
                said = _with(said, Mention(min(span.start, named[0].start), span.stop, named[0].meaning), stance)
            elif not named and (items := self._described(said, span, stance)):
                said = _with(said, Mention(span.start, span.stop, items), stance)
            elif not named and stance in OF_ITEMS and _is_a_name(said, span):  # which the catalog lacks
                said = replace(said, mentions=tuple(m for m in said.mentions if m.start not in span))
        for start, end, number in occurrences(self._pronouns, said.message):
            is_free = not any(m.start < end and start < m.end for m in said.mentions)
            stances = [s for s in said.reading.stances[start:end] if s in (*OF_ITEMS, Stance.AVOIDED)]
            if is_free and stances and (items := _antecedent(said, start, end, number)):
                said = _with(said, Mention(start, end, items), stances[0])
        return said

    def _confirmed(self, said: Utterance, mention: Mention) -> Stance | None:
        """The stance towards a tentative mention, if it shows that an item is meant."""
        assert isinstance(mention.meaning, Items)
        message, stances, by_title = said.message, said.reading.stances, mention.meaning.by_title
        content = [at for at in mention.span if not message.filler[at]]
        stance = next((stances[at] for at in content or mention.span if stances[at] != Stance.MENTIONED), None)
        if not by_title:
            return stance if stance in (*OF_ITEMS, Stance.AVOIDED) else Stance.ASKED if said.state.unplaced else None
        rivals = [other for other in said.mentions if other.start in mention.span]
        is_value = any(other.span == mention.span and not isinstance(other.meaning, FieldName) for other in rivals)
        is_pronoun = message.words[mention.start : mention.end] in self._pronouns.meanings
        has_antecedent = said.state.focus or any(s in OF_ITEMS for s in stances[: mention.start])
        taken = {at for other in said.mentions for at in other.span}
        goes_on = any(
            0 <= at < len(message) and not (message.opens_clause(edge) or message.filler[at] or at in taken)
            and stances[at] == stance
            for at, edge in ((mention.start - 1, mention.start), (mention.end, mention.end))
        )  # fmt: skip
        if goes_on or (is_pronoun and has_antecedent) or any(stances[at] != stance for at in content):
            return None
        if stance in OF_ITEMS:
            return stance if not is_value or stance in (Stance.SEEN, Stance.COMPARED) else None
        popularity = self._catalog.popularity
        well_known = popularity[self._catalog.position[mention.meaning.ids[0]]] >= WELL_KNOWN or not popularity.any()
        stands_alone = stance == Stance.WANTED and len(mention.span) == len(message) and not said.state.question
        is_ruled_out = stance == Stance.AVOIDED and len(content) > 1
        return stance if well_known and not rivals and (stands_alone or is_ruled_out) else None

    def _described(self, said: Utterance, span: range, stance: Stance) -> Items | None:
        """ "The Nolan one", "the cheapest", "the ThinkPad": among the items on show or, for a title's words, any."""
        message, grammar, catalog = said.message, load("grammar"), self._catalog
        parts = [mention for mention in said.mentions if mention.start in span]
        free = [at for at in span if not message.filler[at] and not any(at in part.span for part in parts)]
        lead = message.words[max(0, span.start - 3) : span.start + 1]
        says_one = set(grammar["ones"]) & {*lead[1:], message.word(span.stop)}
        is_definite = message.word(span.start - 1) in grammar["definite"] or (
            says_one and set(lead) & set(grammar["definite"])
        )
        if not said.state.unplaced:
            if stance not in OF_ITEMS and not (stance == Stance.AVOIDED and says_one and is_definite):
                return None
            is_superlative = any(isinstance(part.meaning, Sort | Comparison) for part in parts)
            if is_superlative and stance == Stance.ASKED and len(message) <= len(span) + 3 and not said.acts:
                return None  # "the cheapest one", on its own, is of all that match

        shown = [item for item in on_show(said.state) if item in catalog.position]
        if is_definite or said.state.unplaced or not parts:
            for at in free:
                shown = self._by_word(shown, message.words[at], titles_only=not (says_one or said.state.unplaced))
            for part in sorted(parts, key=lambda part: isinstance(part.meaning, Sort | Comparison | Vague)):
                shown = self._by_meaning(shown, part)
            if shown:
                several = (
                    "ones" in says_one or message.words[span[-1]].endswith("s") or message.word(span.stop).endswith("s")
                )
                return Items(tuple(shown), one_of=len(shown) > 1 and not several)
        return self._titled(message.typed(span.start, span.stop)) if free and stance in OF_ITEMS else None

    def _by_word(self, items: list[str], word: str, titles_only: bool) -> list[str]:
        catalog, editions = self._catalog, load("grammar")["editions"]
        if word in editions["nouns"]:
            return items
        if in_title := [item for item in items if stem(word) in map(stem, words(catalog.title(item)))]:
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
        catalog, roots = self._catalog, set(map(stem, self._index.content(text)))
        rows = np.flatnonzero(self._index.holding_all(text))
        items = {catalog.position[item] for item in catalog.items_at(rows[:MOST_SEARCHED])}
        items = {item for item in items if roots <= set(map(stem, words(catalog.titles[item])))}
        if not items or len(rows) > MOST_SEARCHED or (len(roots) == 1 and set(words(text)) <= self._index.lower_case):
            return None
        best = max(items, key=lambda item: (catalog.popularity[item], catalog.layout.lot[item]))
        return Items((catalog.ids[best],), by_title=True, series=len(items) > 1)


def _runs(said: Utterance) -> Iterator[tuple[range, Stance]]:
    """Stretches that name one thing: words of one stance, not parted by a comma, an "and" or another item."""
    message, stances = said.message, said.reading.stances
    inside = {at for mention in said.mentions for at in mention.span[1:]}
    named = {at for mention in said.mentions for at in mention.span}
    run: list[int] = []
    for at in range(len(message) + 1):
        counts = at < len(message) and (at in named or not message.filler[at])
        parted = at not in inside and (message.opens_clause(at) or message.word(at) in load("grammar")["joins"])
        if run and (parted or (counts and stances[at] != stances[run[0]]) or at - run[-1] > 3):
            yield range(run[0], run[-1] + 1), stances[run[0]]
            run = []
        run += [at] * (counts and stances[at] not in (Stance.MENTIONED, Stance.QUERIED))


def _is_a_name(said: Utterance, span: range) -> bool:
    """Whether the values in these words are only parts of a title."""
    message, named = said.message, {at for mention in said.mentions for at in mention.span}
    free = [at for at in span if at not in named and not message.filler[at]]
    is_capitalised = len(span) > 1 and all(message.capitalised(at) or message.filler[at] for at in span)
    return bool(free) and (is_capitalised or said.reading.stances[span.start] not in (Stance.LIKED, Stance.DISLIKED))


def _antecedent(said: Utterance, start: int, end: int, number: str) -> Items | None:
    """What was named earlier in the message, or else what was last spoken of."""
    earlier = [m.meaning for m in said.mentions if isinstance(m.meaning, Items) and m.end <= start]
    named = tuple(dict.fromkeys(item for items in earlier for item in items.ids))
    state, message = said.state, said.message
    if message.continues_with_content(end) and said.reading.stances[end] == said.reading.stances[start]:
        return None  # "that Zorblax film"
    if number == "rest":
        others = tuple(item for item in on_show(state) if item not in (named or state.focus))
        return Items(others) if others else None
    if earlier:
        return earlier[-1] if number == "one" or len(earlier) == 1 < len(named) else Items(named)
    if any(stance in OF_ITEMS and span.stop <= start for span, stance in said.phrases()):
        return None  # it is the title that the catalog lacks
    means_all = number == "all" and (len(state.focus) == 1 and message.word(start) not in load("numbers")["owners"])
    ids = on_show(state) if means_all else state.focus
    return Items(ids, one_of=number == "one" and len(ids) > 1) if ids else None


def _with(said: Utterance, mention: Mention, stance: Stance) -> Utterance:
    """With this mention in place of those that it overlaps."""
    others = (other for other in said.mentions if other.end <= mention.start or mention.end <= other.start)
    mentions = tuple(sorted([*others, mention], key=lambda each: each.start))
    return replace(said, mentions=mentions, reading=said.reading.with_stance(mention.span, stance))
