"""Values with two close readings, which are asked about and not guessed."""

from dataclasses import replace

from convrec.catalog.catalog import Catalog
from convrec.state import Question
from convrec.understanding.layers import AGAINST, Act, Mention, Stance, Utterance, Values


def without_doubt(said: Utterance, catalog: Catalog) -> tuple[Utterance, Question | None]:
    """Less the last such value, and the question that would settle it."""
    for mention in reversed(said.mentions):
        if question := _doubt(said, mention, catalog):
            reading = said.reading.with_stance(mention.span, Stance.MENTIONED)
            others = tuple(other for other in said.mentions if other.span != mention.span)
            return replace(said, mentions=others, reading=reading), question
    return said, None


def _doubt(said: Utterance, mention: Mention, catalog: Catalog) -> Question | None:
    meaning, stance = mention.meaning, said.stance(mention)
    if not isinstance(meaning, Values) or mention.start in said.reading.soft:
        return None
    name, value = meaning.attributes[0]
    is_torn = mention.start in said.reading.torn and stance in (Stance.WANTED, *AGAINST)
    # It seems to be said in passing, and yet the message has nothing else to say.
    is_all_there_is = set(said.reading.stances) == {Stance.MENTIONED} and said.acts <= {Act.SHOW, Act.NARROW}
    if (is_torn or is_all_there_is) and len(meaning.attributes) == 1:
        return Question(name, (value,), catalog.fields[name].role, binding=is_torn)
    rivals = [rival.value for rival in meaning.rivals if rival.field == name]
    if rivals and stance == Stance.WANTED:
        return Question(name, (value, *rivals), catalog.fields[name].role, binding=False)
    return None
