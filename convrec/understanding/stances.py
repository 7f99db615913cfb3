"""Settling stances that the words alone leave open, by the catalog and the state."""

import math
from dataclasses import replace

from convrec.catalog.catalog import Catalog
from convrec.language import load
from convrec.language.words import stem, words
from convrec.state import Lacks, Within, Word
from convrec.understanding.grammar import nouns_for
from convrec.understanding.layers import (
    Act,
    FieldName,
    Items,
    Stance,
    Unmet,
    Utterance,
    Vague,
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


def with_grammar_kept(said: Utterance) -> Utterance:
    """Where one word beside a mention settles its stance, the head isn't asked."""
    message, reading, grammar = said.message, said.reading, load("grammar")
    for mention in said.mentions:
        before = "" if message.opens_clause(mention.start) else message.word(mention.start - 1)
        own, stance = message.words[mention.start : mention.end], said.stance(mention)
        if isinstance(mention.meaning, Within):
            is_negated = before in grammar["negators"] or (before == "no" and set(own) & set(grammar["than"]))
            is_bare = not own[0].isalpha() and own[0] != "<" and len(own) <= 2
            if is_negated and stance == Stance.WANTED:
                stance = Stance.AVOIDED
            elif stance == Stance.AVOIDED and is_bare and mention.meaning.bounds.min == -math.inf:
                stance = Stance.WANTED  # "I can't afford 500" sets a limit, and asks for nothing above it
        elif isinstance(mention.meaning, FieldName) and before in grammar["any_of_field"]:
            stance = stance if own[-1].endswith("s") or said.acts & {Act.VALUES} else Stance.DROPPED
        elif isinstance(mention.meaning, Items) and mention.meaning.series and before in grammar["indefinite"]:
            stance = Stance.WANTED if stance == Stance.ASKED else stance  # "do you have a ThinkPad?"
        elif isinstance(mention.meaning, Vague) and stance == Stance.ALLOWED:
            stance = Stance.DROPPED
        elif isinstance(mention.meaning, Vague) and stance == Stance.MENTIONED and len(own) > 2:
            stance = Stance.WANTED  # nobody says "on a shoestring" by accident
        if stance != said.stance(mention):
            reading = reading.with_stance(mention.span, stance)
    return replace(said, reading=reading)


def with_names_whole(said: Utterance) -> Utterance:
    """Capitalised words in a row are one name, whatever they would mean apart."""
    message, reading = said.message, said.reading
    named = {at for mention in said.mentions if not mention.tentative for at in mention.span}
    for at in range(1, len(message)):
        goes_on = message.capitalised(at - 1) and message.capitalised(at) and not message.opens_clause(at)
        if goes_on and not {at - 1, at} & named and reading.stances[at] == Stance.MENTIONED and not message.filler[at]:
            reading = reading.with_stance([at], reading.stances[at - 1])
    for mention in said.mentions:  # nor is the "kids" of "a kids bike" a remark in passing
        at = mention.start - 1
        qualifies = at > 0 and message.words[at - 1] in load("grammar")["articles"] and not message.opens_clause(at + 1)
        if qualifies and said.stance(mention) == Stance.WANTED and not (at in named or message.filler[at]):
            reading = reading.with_stance([at] * (reading.stances[at] == Stance.MENTIONED), Stance.WANTED)
    return replace(said, reading=reading)


def without_stray_acts(said: Utterance, catalog: Catalog) -> Utterance:
    """A message that asks for one of the catalog's items is not off topic, and one that is has no wishes."""
    acts, stances = said.acts, set(said.reading.stances)
    if Act.VALUES in acts and Stance.QUERIED not in stances:  # "what are my options?"
        has_field = any(isinstance(mention.meaning, FieldName) for mention in said.mentions)
        acts = acts if has_field else acts - {Act.VALUES} | {Act.SHOW}
    sure = [mention for mention in said.mentions if not mention.tentative and not isinstance(mention.meaning, Unmet)]
    asks_for_item = nouns_for(catalog.noun) & set(said.message.words) and stances != {Stance.MENTIONED}
    if (
        Act.OFF_TOPIC not in acts
        or len(said.message) == 1
        or asks_for_item
        or any(said.stance(each) != Stance.MENTIONED for each in sure)
    ):
        return replace(said, reading=replace(said.reading, acts=acts - {Act.OFF_TOPIC}))
    reading = said.reading.with_stance(range(len(said.message)), Stance.MENTIONED)
    return replace(said, mentions=(), reading=replace(reading, acts=frozenset({Act.OFF_TOPIC})))
