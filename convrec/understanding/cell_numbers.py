"""Numbers that a catalog writes inside its values, as in "512GB SSD" and "GTX 1060"."""

from functools import cache

from convrec.language.words import stem, words
from convrec.state import Attribute
from convrec.understanding.amounts import Amount, read_amount
from convrec.understanding.layers import Values
from convrec.understanding.lexicon import Lexicon
from convrec.understanding.message import Message
from convrec.understanding.scales import SIDES

MOST_VALUES = 200


class NumbersInCells:
    def __init__(self, lexicon: Lexicon) -> None:
        catalog = lexicon.catalog
        self._holders, self._values = lexicon.holders, catalog.values
        self._fields = [f.name for f in catalog.having("category") if len(catalog.values[f.name]) <= MOST_VALUES]
        self._sizes = cache(self._sizes_in)

    def hold(self, message: Message, amount: Amount, alone: bool) -> bool:
        """Whether some value has the amount with a word beside it or, if `alone`, even without."""
        said = message.words[amount.start : amount.end]
        phrases = [(message.word(amount.start - 1), *said), (*said, message.word(amount.end)), *[said] * alone]
        cells = [f" {' '.join(words(value))} " for _, value in self._holders.get(stem(said[0]), ())]
        return any(f" {' '.join(phrase)} " in cell for phrase in phrases if all(phrase) for cell in cells)

    def measuring(self, amount: Amount, relation: str | None, named: list[str]) -> Values | None:
        """The values that meet "at least 512GB", in a field that is named or, for a bound, in any."""
        if not amount.unit:
            return None
        low, high, sides = (
            amount.low * amount.unit.size,
            amount.high * amount.unit.size,
            SIDES.get(relation or "", (0,)),
        )
        for name in [name for name in named if name in self._fields] or self._fields * bool(relation):
            sizes = self._sizes(name, amount.unit.dimension)
            held = [Attribute(name, value) for value, size in sizes.items() if (size > high) - (size < low) in sides]
            if held and 2 * len(sizes) > len(self._values[name]):
                return Values(tuple(held), is_amount=True)
        return None

    def _sizes_in(self, field: str, dimension: str) -> dict[str, float]:
        """Of the values that open with a measure, in the dimension's smallest unit."""
        amounts = ((value, read_amount(Message.parse(value, frozenset()), 0, 0)) for value in self._values[field])
        return {value: a.low * a.unit.size for value, a in amounts if a and a.unit and a.unit.dimension == dimension}
