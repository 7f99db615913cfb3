"""Settling stances that the words alone leave open, by the catalog and the state."""

from dataclasses import replace

from convrec.catalog.catalog import Catalog
from convrec.language import load
from convrec.language.words import stem, words
from convrec.state import Lacks, Within, Word
from convrec.understanding.grammar import nouns_for, phrases
from convrec.understanding.layers import (
    AGAINST,
    Act,
    FieldName,
    Items,
    Mention,
    Stance,
    Unmet,
    Utterance,
    Values,
)


def with_bans_lifted(said: Utterance) -> Utterance:
    """What is said to be fine is dropped if the state bans it, and is otherwise wanted."""
    wishes, reading = said.state.wishes, said.reading
    banned_values = {(wish.field, wish.value) for wish in wishes if isinstance(wish, Lacks)}
    banned_words = {stem(word) for w in wishes if isinstance(w, Word) and not w.wanted for word in words(w.text)}
    banned = {at for at, word in enumerate(said.message.words) if stem(word) in banned_words}
    for mention in said.mentions:
        meaning = mention.meaning
        if isinstance(meaning, FieldName) or (isinstance(meaning, Values) and banned_values & set(meaning.attributes)):
            banned.update(mention.span)
    allowed = {at for at, stance in enumerate(reading.stances) if stance == Stance.ALLOWED}
    reading = reading.with_stance(allowed & banned, Stance.DROPPED).with_stance(allowed - banned, Stance.WANTED)
    return replace(said, reading=reading)


def with_stance_changed(said: Utterance, old: Stance, new: Stance) -> Utterance:
    changed = (at for at, stance in enumerate(said.reading.stances) if stance == old)
    return replace(said, reading=said.reading.with_stance(changed, new))


def with_bare_words_wanted(said: Utterance) -> Utterance:
    """If a message seems to do nothing at all, whatever it names is tried as a wish."""
    if said.acts or set(said.reading.stances) != {Stance.MENTIONED} or len(said.message) > 4:
        return said
    return with_stance_changed(said, Stance.MENTIONED, Stance.WANTED)


def with_names_whole(said: Utterance) -> Utterance:
    """Capitalised words in a row are one name, whatever they would mean apart."""
    message, reading = said.message, said.reading
    named = {at for mention in said.mentions if not mention.tentative for at in mention.span}
    for at in range(1, len(message)):
        goes_on = message.capitalised(at - 1) and message.capitalised(at) and not message.opens_clause(at)
        if goes_on and not {at - 1, at} & named and reading.stances[at] == Stance.MENTIONED and not message.filler[at]:
            reading = reading.with_stance([at], reading.stances[at - 1])
    return replace(said, reading=reading)


def without_stray_acts(said: Utterance, catalog: Catalog) -> Utterance:
    """A message that asks for one of the catalog's items is not off topic, and one that is has no wishes."""
    acts, stances = said.acts, set(said.reading.stances)
    if Act.VALUES in acts and Stance.QUERIED not in stances:  # "what are my options?"
        has_field = any(isinstance(mention.meaning, FieldName) for mention in said.mentions)
        acts = acts if has_field else acts - {Act.VALUES} | {Act.SHOW}
    sure = [mention for mention in said.mentions if not mention.tentative and not isinstance(mention.meaning, Unmet)]
    asks_for_item = nouns_for(catalog.noun) & set(said.message.words) and stances != {Stance.MENTIONED}
    if Act.OFF_TOPIC not in acts or asks_for_item or any(said.stance(each) != Stance.MENTIONED for each in sure):
        return replace(said, reading=replace(said.reading, acts=acts - {Act.OFF_TOPIC}))
    reading = said.reading.with_stance(range(len(said.message)), Stance.MENTIONED)
    return replace(said, mentions=(), reading=replace(reading, acts=frozenset({Act.OFF_TOPIC})))


def without_mere_descriptions(said: Utterance, catalog: Catalog) -> Utterance:
    """Less the mentions that are only part of a free phrase: "about a family", "no slapstick comedy"."""
    return replace(said, mentions=tuple(m for m in said.mentions if not _only_describes(said, m, catalog)))


def _only_describes(said: Utterance, mention: Mention, catalog: Catalog) -> bool:
    message, grammar, stances = said.message, load("grammar"), said.reading.stances
    start, stance, meaning = mention.start, said.stance(mention), mention.meaning
    before_noun = message.word(mention.end) in nouns_for(catalog.noun) and not message.opens_clause(mention.end)
    named = {at for other in said.mentions for at in other.span}
    if isinstance(meaning, Items):
        is_a_kind = (
            before_noun or message.word(start - 1) in grammar["indefinite"] or start - 1 in named or meaning.series
        )
        is_wished = stance == Stance.WANTED and is_a_kind and not (meaning.one_of or said.state.unplaced)
        return meaning.by_title and (stance == Stance.TOPIC or (is_wished and len(mention.span) < len(message)))
    if isinstance(meaning, Values) and catalog.fields[meaning.attributes[0].field].concept.people:
        return False
    if isinstance(meaning, Values) and stance in AGAINST and not message.opens_clause(start):
        return stances[start - 1] == stance and not message.filler[start - 1] and start - 1 not in named
    if stance != Stance.TOPIC:
        return False

    topic = [at for at in range(len(message)) if stances[at] == stance and not message.filler[at]]
    topic = [at for at in topic if message.clauses[at] == message.clauses[start]] or [start]
    lead = next((at for at in range(topic[0], 0, -1) if message.words[at - 1] not in grammar["determiners"]), 0)
    if phrases("settings").ending(message.words, lead):
        return True
    if message.word(lead - 1) in grammar["uses"]:
        return not isinstance(meaning, Values | Within)
    if isinstance(meaning, Within):
        return (
            meaning.field == catalog.year_field
            and message.word(start - 1) != "from"
            and message.word(start - 2) != "from"
        )
    if not isinstance(meaning, Values):
        return True
    said_as = tuple(map(stem, message.words[start : mention.end]))
    is_its_name = any(tuple(map(stem, words(value))) == said_as for _, value in meaning.attributes)
    is_whole_topic = is_its_name and set(topic) <= named and lead == topic[0]
    return not (
        before_noun
        or is_whole_topic
        or message.word(start - 1) in catalog.fields[meaning.attributes[0].field].concept.leads
    )
