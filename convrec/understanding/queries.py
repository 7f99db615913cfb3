"""What a message asks about items or the catalog, as opposed to what it wishes for."""

from dataclasses import dataclass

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
    kind = next((act for act in KINDS if act in said.acts), None)
    names_item = any(
        isinstance(mention.meaning, Items) and said.stance(mention) in (Stance.ASKED, Stance.QUERIED)
        for mention in said.mentions
    )
    if kind == Act.WHICH and not names_item and Stance.WANTED in said.reading.stances:
        return None  # "which comedy should I watch?"
    asking = {Stance.QUERIED, *[Stance.WANTED] * (kind in (Act.COUNT, Act.WHICH))}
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

    taken = {at for mention in said.mentions for at in mention.span}
    queried = [at for at, stance in enumerate(said.reading.stances) if stance == Stance.QUERIED and at not in taken]
    if names_item and not (fields or checks or queried):
        queried = [0]
    asked_by_word = {at: name for at in queried if (name := _field_for(catalog, said.message.words[at]))}
    fields += asked_by_word.values() if not fields or len(asked_by_word) > 1 else []
    for span, stance in said.phrases():
        if stance in asking and not asked_by_word.keys() >= set(span):
            checks.append(Word(said.message.typed(span.start, span.stop), wanted=True))
    if kind == Act.PLOT:
        fields += [field.name for field in catalog.having("text")[:1]]

    if kind == Act.VALUES and Stance.WANTED in said.reading.stances and not fields:
        return None
    is_about_catalog = kind in (Act.COUNT, Act.VALUES)
    names_field = bool(fields) and not extreme
    if not (is_about_catalog or names_item or (said.state.focus and (kind or names_field))):
        return Query(Act.VALUES, tuple(fields)) if names_field and not checks else None
    if extreme and not kind and any(isinstance(m.meaning, Sort | Comparison) for m in said.mentions):
        kind = Act.WHICH
    kind = None if kind == Act.PLOT else kind
    is_brief = bool(kind or fields or checks or unmet) and not any(catalog.fields[f].role == "text" for f in fields)
    return Query(kind, tuple(dict.fromkeys(fields)), tuple(checks), extreme, tuple(unmet), is_brief)


def _field_for(catalog: Catalog, word: str) -> str | None:
    """The field that a question word asks for."""
    kinds = load("grammar")["question_words"].get(word, [])
    fields = [field for field in catalog.fields.values() if not field.private]
    return next((field.name for kind in kinds for field in fields if kind in (field.concept.name, field.role)), None)
