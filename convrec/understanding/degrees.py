"""Finding words of degree in a message: "cheap", "newer", "the lightest", "lots of memory"."""

from collections import Counter
from collections.abc import Iterator

from convrec.catalog.fields import Field
from convrec.language import load
from convrec.language.concepts import concepts
from convrec.language.thesaurus import paraphrases
from convrec.language.words import Phrases, words
from convrec.state import Sort
from convrec.understanding.layers import Comparison, Meaning, Mention, Unmet, Vague
from convrec.understanding.lexicon import Lexicon
from convrec.understanding.message import Message

FORMS: dict[str, type[Vague | Comparison | Sort]] = {"vague": Vague, "comparing": Comparison, "extreme": Sort}
LOOK_BACK = 4
"""How many small words may stand between a field and its degree: "the screen is a bit too small"."""


class DegreeFinder:
    def __init__(self, lexicon: Lexicon) -> None:
        catalog, language = lexicon.catalog, load("numbers")
        self._lexicon = lexicon
        self._fields = {field.name: field for field in catalog.having("number") if catalog.values[field.name]}
        own = [degree for field in reversed(self._fields.values()) for degree in _degrees_of(field)]
        self.phrases: Phrases[Meaning] = Phrases([*_absent(list(catalog.fields.values())), *own])
        self._general = Phrases(
            (phrase, (end, form))
            for end in ("low", "high", "better")
            for form in FORMS
            for phrase in language[end][form]
        )

    def find(self, message: Message) -> Iterator[Mention]:
        """Every candidate. They may overlap."""
        for start in range(len(message)):
            if mention := self._of_named_field(message, start) or self._of_its_own_field(message, start):
                closes = isinstance(mention.meaning, Sort) and message.word(mention.end) == "first"
                yield Mention(mention.start, mention.end + closes, mention.meaning)

    def _of_its_own_field(self, message: Message, start: int) -> Mention | None:
        if not (found := self.phrases.starting(message.words, start)):
            return None
        end, meaning = found
        if isinstance(meaning, Vague) and meaning.field == self._lexicon.catalog.year_field:
            # "An old man" and "modern art" are not about the item's year.
            names_kind = self._lexicon.names_something((message.word(end),)) or message.word(end).isdigit()
            if message.continues_with_content(end) and not names_kind:
                return None
        return Mention(start, end, meaning)

    def _of_named_field(self, message: Message, start: int) -> Mention | None:
        if not (found := self._general.starting(message.words, start)):
            return None
        (end, (side, form)), names = found, self._lexicon.fields
        named = None if message.opens_clause(end) else names.starting(message.words, end)
        if named and named[1] in self._fields:
            end = named[0]
        elif (verb := names.ending(message.words, start)) and form == "comparing" and message.opens_clause(end):
            start, named = verb[0], verb  # "pay less"
        elif message.continues_with_content(end) or side == "better" or message.filler[start]:
            return None
        else:
            named = self._named_before(message, start)
        if not (field := self._fields.get(named[1] if named else "")):
            return None
        if side == "better" and field.concept.name == "year":
            return None
        more = field.concept.name not in load("numbers")["better"]["low_is"] if side == "better" else side == "high"
        return Mention(start, end, FORMS[form](field.name, more))

    def _named_before(self, message: Message, start: int) -> tuple[int, str] | None:
        for at in range(start, max(0, start - LOOK_BACK - 1), -1):
            if message.opens_clause(at) or message.word(at) in load("grammar")["joins"]:
                break
            if (named := self._lexicon.fields.ending(message.words, at)) or not message.filler[at - 1]:
                return named
        return None


def _degrees_of(field: Field) -> Iterator[tuple[str, Meaning]]:
    for more, forms in ((False, field.concept.low), (True, field.concept.high)):
        for form, phrases in forms.items():
            for phrase in phrases:
                others = paraphrases(phrase) if form == "vague" else []
                yield from ((each, FORMS[form](field.name, more)) for each in (*others, phrase))
    # A field called sweetness brings its own words.
    for noun in (word for word in words(field.label) if word.endswith("ness")):
        root = noun.removesuffix("ness")
        adjective = root[:-1] + "y" if root.endswith("i") else root
        yield adjective, Vague(field.name, True)
        for more, comparing, extreme in ((True, "more", "most"), (False, "less", "least")):
            yield f"{comparing} {adjective}", Comparison(field.name, more)
            yield f"{extreme} {adjective}", Sort(field.name, more)
        yield root.removesuffix("e") + "er", Comparison(field.name, True)
        yield root.removesuffix("e") + "est", Sort(field.name, True)


def _absent(fields: list[Field]) -> Iterator[tuple[str, Meaning]]:
    """Words that can only be about a number that the catalog lacks. "Light" and "lighter" may mean much else."""
    present = {field.concept.name.removesuffix("_range") for field in fields}
    degrees = [
        (kind.name, form, phrase)
        for kind in concepts().values()
        for form, phrases in (*kind.low.items(), *kind.high.items())
        for phrase in phrases
    ]
    senses = Counter(phrase for *_, phrase in degrees)
    for name, form, phrase in degrees:
        if name not in present and senses[phrase] == 1 and (form != "vague" or name in ("price", "rating")):
            for each in (phrase, *paraphrases(phrase)):
                yield each, Unmet(each, "not-in-catalog", f"The catalog gives no {name}, so I can't go by that.")
