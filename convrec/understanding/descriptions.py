"""Which mentions are only words of a free phrase: "about a family" names no genre, nor "a Batman film" one title."""

from dataclasses import replace

from convrec.catalog.catalog import Catalog
from convrec.language import load
from convrec.language.words import stem, stems
from convrec.state import Within
from convrec.understanding.grammar import nouns_for, phrases
from convrec.understanding.layers import AGAINST, Items, Mention, Stance, Utterance, Values
from convrec.understanding.vocabulary import Vocabulary


def without_mere_descriptions(said: Utterance, catalog: Catalog, vocabulary: Vocabulary) -> Utterance:
    kept = (m for m in said.mentions if not (_only_describes(said, m, catalog) or _opens_a_name(said, m, vocabulary)))
    return replace(said, mentions=tuple(kept))


def _opens_a_name(said: Utterance, mention: Mention, vocabulary: Vocabulary) -> bool:
    """ "No Pizza Hut" has nothing against pizza."""
    message, end = said.message, mention.end
    goes_on = message.continues_with_content(end) and not any(other.start == end for other in said.mentions)
    is_a_part = isinstance(mention.meaning, Values) and mention.meaning.narrower
    if goes_on and is_a_part and message.capitalised(mention.start) and message.capitalised(end):
        return True
    is_avoided = isinstance(mention.meaning, Values) and said.stance(mention) in AGAINST
    return (
        is_avoided
        and goes_on
        and said.reading.stances[end] in AGAINST
        and bool(vocabulary.rows_with(message.typed(mention.start, end + 1)))
    )


def _only_describes(said: Utterance, mention: Mention, catalog: Catalog) -> bool:
    message, start, stance = said.message, mention.start, said.stance(mention)
    before_noun = message.word(mention.end) in nouns_for(catalog.noun) and not message.opens_clause(mention.end)
    follows_mention = any(other.end == start for other in said.mentions)
    match mention.meaning:
        case Items(by_title=True, one_of=one_of, series=series):
            is_a_kind = before_noun or message.word(start - 1) in load("grammar")["indefinite"]
            is_a_kind |= (series or follows_mention) and not (one_of or said.state.unplaced)
            return stance == Stance.TOPIC or (stance == Stance.WANTED and is_a_kind)
        case Items() | Values(is_person=True):
            return False
        case Values() if stance in AGAINST:  # "no slapstick comedy"
            is_qualified = not (message.opens_clause(start) or message.filler[start - 1] or follows_mention)
            return is_qualified and said.reading.stances[start - 1] == stance
    return stance == Stance.TOPIC and not _is_wished_in_topic(said, mention, catalog, before_noun)


def _is_wished_in_topic(said: Utterance, mention: Mention, catalog: Catalog, before_noun: bool) -> bool:
    """ "For gaming" and "about war" do name values. "Set in France" and "a war hero's widow" don't."""
    message, grammar, start = said.message, load("grammar"), mention.start
    topic = [
        at
        for at, stance in enumerate(said.reading.stances)
        if stance == Stance.TOPIC and message.clauses[at] == message.clauses[start] and not message.filler[at]
    ] or [start]
    opening = next((at for at in range(topic[0], 0, -1) if message.words[at - 1] not in grammar["determiners"]), 0)
    if phrases("settings").ending(message.words, opening):
        return False
    is_use = message.word(opening - 1) in grammar["uses"]
    match mention.meaning:
        case Within(field):
            return field != catalog.year_field or "from" in message.words[max(0, start - 2) : start]
        case Values(attributes):
            said_as = tuple(map(stem, message.words[start : mention.end]))
            is_its_name = any(stems(value) == said_as for _, value in attributes)
            is_all_there_is = said.named.issuperset(topic)
            concept = catalog.fields[attributes[0].field].concept
            if is_use or before_noun or message.word(start - 1) in concept.leads:
                return True
            is_idiom = len(mention.span) > 1 and not is_its_name
            is_whole_topic = is_all_there_is and (len(mention.span) > 1 or (is_its_name and opening == topic[0]))
            return is_idiom or is_whole_topic or not concept.in_plots
    return False
