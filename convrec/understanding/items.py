"""Finding items in a message: by title, by position in the list, and as "it" or "them"."""

import re
from collections.abc import Iterator, Sequence

from convrec.language import load
from convrec.state import State
from convrec.understanding.cues import OPINION_CUES, cues, lone_phrases, pronouns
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
        key, values = message.words[start:end], self._lexicon.senses
        content = [at for at in range(start, end) if not message.filler[at]]
        own_words = [message.words[at] for at in content if (message.words[at],) not in values]
        rare = not all(map(self._vocabulary.is_everyday, own_words))
        quoted = re.search(r"[\"“‘']\s*$", message.gap(start)) and re.match(r"[\"”’']", message.gap(end))
        capitals = any(map(message.capitalised, range(start, end)))
        capitals &= not any(message.typed(at, at + 1).islower() for at in content)
        runs_on = message.continues_with_content(last)
        judged = _goes_on_from(message, first, ends) or is_judged(message, first, last, even_avoided=capitals)

        if key in self._lexicon.openings:
            is_name = key in self._lexicon.surnames or key in self._lexicon.names
            evident = judged and not (runs_on or is_name) and (rare or capitals or len(own_words) > 1)
        elif not own_words or key in lone_phrases().meanings:
            asked_about = capitals and message.is_question and message.opens_clause(last)
            evident = bool(quoted) or asked_about or (judged and (capitals or message.opens_clause(last)))
        else:
            popularity = self._catalog.popularity
            well_known = popularity[items[0]] >= WELL_KNOWN or not popularity.any()
            is_whole_message = (first, last) == (0, len(message))
            stands_out = capitals or rare or (well_known and (len(content) > 1 or is_whole_message))
            ends_here = not runs_on or (not message.capitalised(last) and (judged or len(content) > 1))
            evident = bool(quoted) or (judged and not runs_on) or (stands_out and ends_here)
        return Mention(first, last, Items((self._catalog.ids[items[0]],), by_title=True)) if evident else None

    def _with_year(self, message: Message, start: int, end: int, items: list[int]) -> tuple[int, int, list[int]]:
        """Takes in a year beside the title, if it picks out one of the namesakes."""
        if self._catalog.year_field and any(message.word(at).isdigit() for at in (start - 1, end, end + 1)):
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


def is_judged(message: Message, start: int, end: int, even_avoided: bool = False) -> bool:
    """Whether an opinion stands just before these words or just after."""
    names = (*OPINION_CUES, "avoided") if even_avoided else OPINION_CUES
    before = cues().ending(message.words, start)
    if before and before[1].table == "before" and before[1].name in names:
        return not message.opens_clause(start) or message.gap(start).strip() == ":"
    after = cues().starting(message.words, end)
    return bool(after and after[1].table == "after" and after[1].name in names)


def _goes_on_from(message: Message, start: int, ends: set[int]) -> bool:
    """Whether these words continue a list, of which an earlier entry ends at one of `ends`."""
    joined = start - 1 in ends and message.word(start - 1) in load("cues")["joins"]
    return joined or (start in ends and message.gap(start).strip() == ",")


def find_positions(message: Message, state: State) -> Iterator[Mention]:
    """ "The second one", "number 2", "the last two": counted in the latest list or preview."""
    language, shown, ends = load("numbers"), state.displayed, set[int]()
    for start, word in enumerate(message.words if shown else ()):
        end, place = start + 1, language["ordinals"].get(word)
        if word.isdecimal() and len(word) <= 3:
            numbered = message.word(start - 1) in language["positions"] or "#" in message.gap(start)
            end += message.word(end) in language["ordinal_endings"]
            judged = is_judged(message, start, end) or _goes_on_from(message, start, ends)
            alone = len(message) == 1 and not state.question
            if numbered or end > start + 1 or ((judged or alone) and int(word) <= len(shown)):
                place = int(word)
        if place is None:
            continue
        ids = shown[place - 1 : place] if place > 0 else shown[-1:] if place else ()
        several = language["cardinals"].get(message.word(end))
        if several and abs(place) == 1:
            ids = shown[:several] if place > 0 else shown[-several:]
        end += bool(several)
        if several or not message.continues_with_content(end) or cues().starting(message.words, end):
            ends.add(end)
            first = start - (message.word(start - 1) in (*load("cues")["articles"], *language["positions"]))
            yield Mention(first, end, Items(ids) if ids else Unmet(message.typed(first, end), "not-understood"))


def find_pronouns(message: Message, state: State, earlier: Sequence[Mention], asks_about: bool) -> Iterator[Mention]:
    """ "It" is mostly a mere word, as in "make it short". It names an item only if it is judged or asked about."""
    for start in range(len(message)):
        if not (found := pronouns().starting(message.words, start)):
            continue
        end, number = found
        judged = is_judged(message, start, end)
        asked = asks_about or (
            message.word(start - 1) in load("cues")["yes_no_openers"] and message.opens_clause(start - 1)
        )
        if asked or end > start + 1 or (judged and not message.continues_with_content(end)):
            named = [m.meaning.ids for m in earlier if isinstance(m.meaning, Items) and m.end <= start]
            if number == "one":
                ids = named[-1] if named else state.focus
            else:
                ids = tuple(item for group in named for item in group) or state.displayed
            if ids:
                yield Mention(start, end, Items(ids, one_of=number == "one" and len(ids) > 1))
