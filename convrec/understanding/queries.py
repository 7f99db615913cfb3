"""What a message asks about items or the catalog, as opposed to what it wishes for."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from convrec.catalog.catalog import Catalog
from convrec.language import load
from convrec.state import Sort, Wish, Within, Word
from convrec.understanding.layers import Act, Comparison, FieldName, Items, Stance, Unmet, Utterance, Vague, Values

KINDS = (Act.WHY, Act.COUNT, Act.VALUES, Act.WHICH, Act.COMPARE, Act.PLOT)
"""If a message seems to do several, the first counts."""


@dataclass(frozen=True)
class Query:
    kind: Act | None = None
    """None asks for an item's facts."""
    fields: tuple[str, ...] = ()
    checks: tuple[Wish, ...] = ()
    """What the items may or may not meet: "is it vegan?", "how many are under 50?"."""
    extreme: Sort | None = None
    unmet: tuple[Unmet, ...] = ()
    is_brief: bool = False
    """The answer takes only a few words for each item."""


def find_query(catalog: Catalog, said: Utterance) -> Query | None:
    """None if the message asks nothing that there is anything to ask of. What it queries is then wanted."""
    kind, has_wishes = next((act for act in KINDS if act in said.acts), None), Stance.WANTED in said.reading.stances
    items = (mention for mention in said.mentions if isinstance(mention.meaning, Items))
    names_item = any(said.stance(mention) in (Stance.ASKED, Stance.QUERIED) for mention in items)
    if kind == Act.VALUES and names_item and not has_wishes:
        kind = None  # "what colours does it come in?"
    query = _asked(catalog, said, kind, names_item)
    if has_wishes and ((kind == Act.WHICH and not names_item) or (kind == Act.VALUES and not query.fields)):
        return None  # "which comedy should I watch?"

    names_field = bool(query.fields) and not query.extreme
    # A question about something that the catalog lacks is not one about what is on show.
    asks_of_words = query.checks and Stance.ASKED not in said.reading.stances
    if not (
        kind in (Act.COUNT, Act.VALUES) or names_item or (said.state.focus and (kind or names_field or asks_of_words))
    ):
        return Query(Act.VALUES, query.fields) if names_field and not query.checks else None
    if query.extreme and not kind and any(isinstance(m.meaning, Sort | Comparison) for m in said.mentions):
        kind = Act.WHICH
    kind = None if kind == Act.PLOT else kind
    is_brief = bool(kind or query != Query()) and not any(catalog.fields[name].role == "text" for name in query.fields)
    return replace(query, kind=kind, is_brief=is_brief)


def _asked(catalog: Catalog, said: Utterance, kind: Act | None, names_item: bool) -> Query:
    """The fields and checks that a question names."""
    asking, message = {Stance.QUERIED, *[Stance.WANTED] * (kind in (Act.COUNT, Act.WHICH))}, said.message
    fields: list[str] = []
    checks: list[Wish] = []
    unmet: list[Unmet] = []
    extreme = None
    for mention in said.mentions:
        stance = said.stance(mention)
        match mention.meaning:
            case FieldName(field) if stance in asking or ((names_item or kind) and stance != Stance.DROPPED):
                fields += catalog.with_other_end(field)
            case _ if stance not in asking:
                pass
            case Values(attributes):
                checks.append(catalog.any_of(attributes))
            case Within() as wish:
                checks.append(wish)
            case Sort(field, more) | Comparison(field, more) | Vague(field, more):
                fields.append(field)
                extreme = Sort(field, more)
            case Unmet() as part:
                unmet.append(part)

    if len(fields) > 1 and message.words[:2] == ("how", "much") and not {"and", "or"} & set(message.words):
        fields = fields[1:]  # "how much does it weigh?"

    queried = [
        at for at, stance in enumerate(said.reading.stances) if stance == Stance.QUERIED and at not in said.named
    ]
    if names_item and not (fields or checks or queried):
        queried = [0, *range(len(message))[-2:]]  # "where is it?", "is it any good?"
    asked_by_word = {at: name for at in queried if (name := next(fields_for(catalog, message.words[at]), None))}
    fields += asked_by_word.values() if not fields or len(asked_by_word) > 1 else []
    fields += [field.name for field in catalog.having("text")[:1] if kind == Act.PLOT]
    for span, stance in said.phrases():
        if stance in asking and not asked_by_word.keys() >= set(span):
            checks.append(Word(message.typed(span.start, span.stop), wanted=True))
    return Query(None, tuple(dict.fromkeys(fields)), tuple(checks), extreme, tuple(unmet))


def fields_for(catalog: Catalog, word: str) -> Iterator[str]:
    """The fields that a question word may ask for, likeliest first."""
    kinds = load("grammar")["question_words"].get(word, [])
    fields = [field for field in catalog.fields.values() if not field.private]
    return (field.name for kind in kinds for field in fields if kind in (field.concept.name, field.role))
