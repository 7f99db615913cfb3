"""Finding stretches of an ordered field in a message: "M or larger", "at most moderate", "the cheapest"."""

from collections.abc import Iterator

from convrec.catalog.catalog import Catalog
from convrec.language import load
from convrec.language.words import Phrases, by_meaning
from convrec.state import Attribute, Sort
from convrec.understanding.grammar import leading
from convrec.understanding.layers import Comparison, Mention, Values
from convrec.understanding.message import Message

SIDES = {"under": (-1,), "at_most": (-1, 0), "at_least": (0, 1), "over": (1,)}
"""On which sides of the step named a value may lie."""


class ScaleFinder:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog, language = catalog, load("numbers")
        self._before, self._after = by_meaning(language["before"]), by_meaning(language["after"])
        self._named = {
            name: Phrases((" ".join(key), step) for key, step in scale.steps.items())
            for name, (scale, _) in catalog.scales.items()
        }
        self._moves = {
            name: Phrases(
                (phrase, Comparison(name, more) if form == "comparing" else Sort(name, descending=more))
                for more, forms in ((False, scale.low), (True, scale.high))
                for form, phrases in forms.items()
                for phrase in phrases
            )
            for name, (scale, _) in catalog.scales.items()
        }

    def find(self, message: Message) -> Iterator[Mention]:
        for name, (_, steps) in self._catalog.scales.items():
            for start in range(len(message)):
                if move := self._moves[name].starting(message.words, start):
                    yield Mention(start, *move)
                if (found := self._named[name].starting(message.words, start)) and (
                    bound := self._bound(message, name, start, found[0])
                ):
                    sides = {value: (step > found[1]) - (step < found[1]) for value, step in steps.items()}
                    if held := tuple(
                        Attribute(name, value) for value, side in sides.items() if side in SIDES[bound[2]]
                    ):
                        yield Mention(bound[0], bound[1], Values(held))

    def _bound(self, message: Message, name: str, start: int, end: int) -> tuple[int, int, str] | None:
        """The span of a step's word with its "or larger" or "at most", and which relation that is."""
        moves, said = self._moves[name], message.words
        if message.word(end) == "or" and (move := moves.starting(said, end + 1)) and isinstance(move[1], Comparison):
            return start, move[0], "at_least" if move[1].more else "at_most"
        if (
            message.word(start - 1) == "than"
            and (move := moves.ending(said, start - 1))
            and isinstance(move[1], Comparison)
        ):
            return move[0], end, "over" if move[1].more else "under"
        if (after := self._after.starting(said, end)) and after[1] in SIDES and message.opens_clause(after[0]):
            return start, *after
        before = leading(self._before, message, start)
        return (
            (before[0], end, before[1])
            if before and before[1] in SIDES and not message.word(end)[:1].isdigit()
            else None
        )
