"""Settling stances that the words alone leave open, by the catalog and the state."""

import math
from dataclasses import replace

from convrec.catalog.catalog import Catalog
from convrec.language import load
from convrec.language.words import stem, words
from convrec.state import Lacks, Within, Word
from convrec.understanding.grammar import nouns_for, phrases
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
from convrec.understanding.vocabulary import Vocabulary

SHORT = 4
"""In words."""


def with_alternatives_marked(said: Utterance) -> Utterance:
    message, reading = said.message, said.reading
    if message.word(0) in load("grammar")["alternatives"] and not said.acts & {Act.INSTEAD, Act.RESTART}:
        opening = frozenset(at for at in range(len(message)) if message.clauses[at] == message.clauses[0])
        is_wish = any(isinstance(m.meaning, Values) and said.stance(m) == Stance.WANTED for m in said.mentions)
        return (
            replace(said, reading=replace(reading, acts=said.acts | {Act.ALSO}, widening=opening)) if is_wish else said
        )
    allowed = frozenset(at for at, stance in enumerate(reading.stances) if stance == Stance.ALLOWED)
    return replace(said, reading=replace(reading, widening=allowed)) if Act.ALSO in said.acts else said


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


def with_bare_words_wanted(said: Utterance, vocabulary: Vocabulary) -> Utterance:
    """If a short message seems to do nothing at all, it is tried as a wish. A value in one is asked about instead."""
    message, has_value = said.message, any(isinstance(mention.meaning, Values) for mention in said.mentions)
    if set(said.reading.stances) != {Stance.MENTIONED} or len(message) > SHORT or has_value:
        return said
    telling = [at for at, word in enumerate(message.words) if vocabulary.is_a_term(word)]
    wanted = range(len(message)) if not said.acts else telling if said.acts <= {Act.REMARK, Act.INSTEAD} else ()
    return replace(said, reading=said.reading.with_stance(wanted, Stance.WANTED))


def with_grammar_kept(said: Utterance) -> Utterance:
    """Where one word beside a mention settles its stance, the head isn't asked."""
    message, reading, grammar = said.message, said.reading, load("grammar")
    has_subject = Stance.ASKED in reading.stances or said.acts & {Act.WHICH, Act.COUNT, Act.COMPARE, Act.WHY}
    for mention in said.mentions:
        before = "" if message.opens_clause(mention.start) else message.word(mention.start - 1)
        own, stance = message.words[mention.start : mention.end], said.stance(mention)
        if isinstance(mention.meaning, Within):
            is_negated = before in grammar["negators"] or (before == "no" and set(own) & set(grammar["than"]))
            is_bare = not own[0].isalpha() and own[0] != "<" and len(own) <= 2
            if is_negated and stance == Stance.WANTED:
                stance = Stance.AVOIDED
            elif stance == Stance.MENTIONED and len(own) > 2 and not is_bare and Stance.WANTED in reading.stances:
                stance = Stance.AVOIDED if is_negated else Stance.WANTED  # a bound beside a wish is no small talk
            elif stance == Stance.AVOIDED and is_bare and mention.meaning.bounds.min == -math.inf:
                stance = Stance.WANTED  # "I can't afford 500" sets a limit, and asks for nothing above it
        elif isinstance(mention.meaning, FieldName) and before in grammar["any_of_field"]:
            stance = stance if own[-1].endswith("s") or said.acts & {Act.VALUES} else Stance.DROPPED
        elif isinstance(mention.meaning, FieldName) and (
            found := phrases("any_place").starting(message.words, mention.start)
        ):
            stance = Stance.DROPPED if found[0] > mention.end or message.opens_clause(mention.end) else stance
        elif isinstance(mention.meaning, Values | Within) and stance == Stance.QUERIED and not has_subject:
            stance = Stance.WANTED  # "what westerns are there?"
        elif isinstance(mention.meaning, Items) and mention.meaning.series and before in grammar["indefinite"]:
            stance = Stance.WANTED if stance in (Stance.ASKED, Stance.LIKED) else stance  # "do you have a ThinkPad?"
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


def with_openers_heeded(said: Utterance) -> Utterance:
    """How a question opens shows what the words after that are, however unheard of they may be."""
    message, reading, stances = said.message, said.reading, said.reading.stances
    content = [at for at in range(len(message)) if not (message.filler[at] or message.clauses[at])]
    asked = [at for at, stance in enumerate(stances) if stance == Stance.ASKED]
    is_unnamed = all(mention.tentative for mention in said.mentions)
    if asked and message.word(0) in load("grammar")["yes_no_openers"] and not (said.acts or Stance.QUERIED in stances):
        rest = (at for at in content if at > asked[-1] and stances[at] == Stance.MENTIONED)
        reading = reading.with_stance(rest, Stance.QUERIED)
    elif (found := phrases("fact_openers").starting(message.words, 0)) and is_unnamed and said.state.focus:
        is_bare = not (said.acts or asked) and content == list(range(found[0], len(message)))
        reading = reading.with_stance(content * is_bare, Stance.QUERIED)
    elif phrases("wish_openers").starting(message.words, 0) and said.acts == {Act.OFF_TOPIC} and len(content) <= 2:
        reading = replace(reading.with_stance(content, Stance.WANTED), acts=frozenset())
    return replace(said, reading=reading)


def without_stray_acts(said: Utterance, catalog: Catalog, vocabulary: Vocabulary) -> Utterance:
    """A message that asks for one of the catalog's items is not off topic, and one that is has no wishes."""
    acts, stances = said.acts, set(said.reading.stances)
    if Act.VALUES in acts and Stance.QUERIED not in stances:  # "what are my options?"
        has_field = any(isinstance(mention.meaning, FieldName) for mention in said.mentions)
        acts = acts if has_field else acts - {Act.VALUES} | {Act.SHOW}
    sure = [mention for mention in said.mentions if not mention.tentative and not isinstance(mention.meaning, Unmet)]
    asks_for_item = nouns_for(catalog.noun) & set(said.message.words) and stances != {Stance.MENTIONED}
    message = said.message
    names_a_kind = len(message) <= SHORT and any(map(vocabulary.is_in_a_value, message.words))
    has_stance = any(said.stance(mention) != Stance.MENTIONED for mention in sure)
    if Act.OFF_TOPIC not in acts or len(message) == 1 or asks_for_item or names_a_kind or has_stance:
        return replace(said, reading=replace(said.reading, acts=acts - {Act.OFF_TOPIC}))
    reading = said.reading.with_stance(range(len(said.message)), Stance.MENTIONED)
    return replace(said, mentions=(), reading=replace(reading, acts=frozenset({Act.OFF_TOPIC})))
