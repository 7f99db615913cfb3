"""Finding items in a message: by title, by position in the list, and as "it" or "them"."""

import re
from collections.abc import Iterator, Sequence

from convrec.language import load
from convrec.language.words import by_meaning
from convrec.state import State
from convrec.understanding.cues import OPINION_CUES, cues, lone_phrases
from convrec.understanding.layers import Items, Mention, Unmet
from convrec.understanding.lexicon import Lexicon
from convrec.understanding.message import Message
from convrec.understanding.vocabulary import Vocabulary

WELL_KNOWN = 0.5
"""In standard deviations of popularity."""


class TitleFinder:
    """Everyday words are titles too, so a title needs evidence: an opinion about it, capitals, or rare words."""

    def __init__(self, lexicon: Lexicon, vocabulary: Vocabulary) -> None:
        self._lexicon, self._vocabulary, self._catalog = lexicon, vocabulary, lexicon.catalog

    def find(self, message: Message) -> Iterator[Mention]:
        ends: set[int] = set()
        for start in range(len(message)):
            for end in range(start + 1, min(len(message), start + self._lexicon.longest_title) + 1):
                items = self._lexicon.titles.get(message.words[start:end])
                if items and (mention := self._mention(message, start, end, items, ends)):
                    ends.add(mention.end)
                    yield mention

    def _mention(self, message: Message, start: int, end: int, items: list[int], ends: set[int]) -> Mention | None:
        first, last, items = self._with_year(message, start, end, items)
        content = [at for at in range(start, end) if not message.filler[at]]
        quoted = re.search(r"[\"“‘']\s*$", message.gap(start)) and re.match(r"[\"”’']", message.gap(end))
        capitals = any(map(message.capitalised, range(start, end))) and all(
            not message.typed(at, at + 1).islower() for at in content
        )
        runs_on = message.continues_with_content(last)
        continues_list = first in ends or (first - 1 in ends and message.word(first - 1) in load("cues")["joins"])
        judged = continues_list or follows_opinion(message, first) or precedes_opinion(message, last)

        if not content:
            evident = judged and (capitals or message.opens_clause(last))
        else:
            fame = self._catalog.popularity[items[0]]
            well_known = fame >= WELL_KNOWN or not self._catalog.popularity.any()
            rare = not all(self._vocabulary.is_everyday(message.words[at]) for at in content)
            is_whole_message = (first, last) == (0, len(message)) and message.words not in lone_phrases().meanings
            stands_out = capitals or rare or (well_known and (len(content) > 1 or is_whole_message))
            part_of_name = runs_on and message.capitalised(last)
            evident = (judged and not runs_on) or (
                stands_out and not part_of_name and (judged or not runs_on or len(content) > 1)
            )
        return Mention(first, last, Items((self._catalog.ids[items[0]],), by_title=True)) if evident or quoted else None

    def _with_year(self, message: Message, start: int, end: int, items: list[int]) -> tuple[int, int, list[int]]:
        """Takes in a year beside the title, if it picks out one of the namesakes."""
        if self._catalog.year_field:
            years = self._catalog.numbers[self._catalog.year_field][self._catalog.first_rows[items]]
            before = start - 1 - (message.word(start - 2) in load("cues")["articles"])
            for at, span in ((start - 1, (before, end)), (end, (start, end + 1)), (end + 1, (start, end + 2))):
                if at == end + 1 and (end >= len(message) or not message.filler[end]):
                    continue
                if dated := [
                    item for item, year in zip(items, years, strict=True) if f"{year:.0f}" == message.word(at)
                ]:
                    return *span, dated
        return start, end, items


def follows_opinion(message: Message, start: int) -> bool:
    found = (
        None
        if message.opens_clause(start) and message.gap(start).strip() != ":"
        else cues().ending(message.words, start)
    )
    return bool(found and found[1].table == "before" and found[1].name in OPINION_CUES)


def precedes_opinion(message: Message, end: int) -> bool:
    found = cues().starting(message.words, end)
    return bool(found and found[1].table == "after" and found[1].name in OPINION_CUES)


def find_positions(message: Message, state: State) -> Iterator[Mention]:
    """ "The second one", "number 2", "the last two": counted in the latest list or preview."""
    language, shown = load("numbers"), state.displayed
    for start, word in enumerate(message.words if shown else ()):
        end, place = start + 1, language["ordinals"].get(word)
        if word.isdecimal() and len(word) <= 3:
            numbered = message.word(start - 1) in language["positions"] or "#" in message.gap(start)
            end += message.word(end) in language["ordinal_endings"]
            if numbered or end > start + 1 or (len(message) == 1 and not state.question):
                place = int(word)
        if place is None:
            continue
        ids = shown[place - 1 : place] if place > 0 else shown[-1:] if place else ()
        several = language["cardinals"].get(message.word(end))
        if several and abs(place) == 1:
            ids = shown[:several] if place > 0 else shown[-several:]
        end += bool(several)
        if not message.continues_with_content(end):
            first = start - (message.word(start - 1) in (*load("cues")["articles"], *language["positions"]))
            yield Mention(first, end, Items(ids) if ids else Unmet(message.typed(first, end), "not-understood"))


def find_pronouns(message: Message, state: State, earlier: Sequence[Mention], asks_about: bool) -> Iterator[Mention]:
    """ "It" is mostly a mere word, as in "make it short". It names an item only if it is judged or asked about."""
    pronouns = by_meaning(load("numbers")["references"])
    for start in range(len(message)):
        if not (found := pronouns.starting(message.words, start)):
            continue
        end, number = found
        judged = follows_opinion(message, start) or precedes_opinion(message, end)
        if asks_about or end > start + 1 or (judged and not message.continues_with_content(end)):
            named = [m.meaning.ids for m in earlier if isinstance(m.meaning, Items) and m.end <= start]
            if number == "one":
                ids = named[-1] if named else state.focus
            else:
                ids = tuple(item for group in named for item in group) or state.displayed
            if ids:
                yield Mention(start, end, Items(ids, one_of=number == "one" and len(ids) > 1))
