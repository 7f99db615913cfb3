"""What is said of an item that is already known asks for nothing: "that one was a thriller", "it has Tom Hanks"."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

from convrec.language import load
from convrec.understanding.layers import Items, Stance, Unmet, Utterance, Values

WISHING = (Stance.WANTED, Stance.AVOIDED, Stance.TOPIC)


def with_remarks_passed(said: Utterance, last_act: str | None) -> Utterance:
    message, reading, words = said.message, said.reading, load("grammar")["remarks"]
    items = {at for mention in said.mentions if isinstance(mention.meaning, Items) for at in mention.span}
    for start, rest in _openings(said, last_act):
        clause = [at for at in range(rest, len(message)) if message.clauses[at] == message.clauses[rest - 1]]
        remark = list(takewhile(lambda at: at in said.named or message.words[at] not in words["ends"], clause))
        if not any(message.words[at] in words["demands"] for at in remark):
            passed = (at for at in (*range(start, rest), *remark) if reading.stances[at] in WISHING and at not in items)
            reading = reading.with_stance(passed, Stance.MENTIONED)
        if _only_says_what_it_is(said, rest):
            reading = reading.with_stance((at for at in items if reading.stances[at] == Stance.LIKED), Stance.MENTIONED)
    return replace(said, reading=reading)


def _only_says_what_it_is(said: Utterance, rest: int) -> bool:
    """Whether the whole message is a subject, a verb, and "a thriller" or the like."""
    message, others = said.message, [m for m in said.mentions if m.end >= rest and m.start > 0]
    opens = bool(said.mentions) and said.mentions[0].span == range(rest - 1)
    is_value = [(m.span, isinstance(m.meaning, Values)) for m in others] == [(range(rest + 1, len(message)), True)]
    return opens and is_value and message.word(rest) in load("grammar")["indefinite"]


def _openings(said: Utterance, last_act: str | None) -> Iterator[tuple[int, int]]:
    """Where each subject starts, and where its verb ends."""
    message, words = said.message, load("grammar")["remarks"]
    # Beside a question, "it's a comedy" describes the item that is sought.
    is_known = last_act in ("recommend", "answer") and not said.state.question
    for mention in said.mentions:
        meaning, verb = mention.meaning, "" if message.opens_clause(mention.end) else message.word(mention.end)
        if isinstance(meaning, Items) or (isinstance(meaning, Unmet) and meaning.is_title):
            if message.word(mention.end) in words["verbs"]:
                yield mention.end, mention.end + 1
        elif isinstance(meaning, Values) and meaning.is_person and is_known and verb in words["past"]:
            yield mention.start, mention.end + 1
    for at, word in enumerate(message.words):
        is_named = any(isinstance(mention.meaning, Items) and mention.end <= at for mention in said.mentions)
        if not (is_known or is_named) or _is_relative(said, at):
            continue
        if word in words["contracted"]:
            yield at, at + 1
        elif word in words["subjects"] and message.word(at + 1) in words["verbs"] and not message.opens_clause(at + 1):
            yield at, at + 2


def _is_relative(said: Utterance, at: int) -> bool:
    """ "Something that is funny" and "one that's short" are wishes."""
    message, grammar = said.message, load("grammar")
    if message.words[at] in grammar["ones"]:
        return message.word(at - 1) not in grammar["definite"]
    follows_noun = not message.opens_clause(at) and (
        not message.filler[at - 1] or message.words[at - 1] not in grammar["remarks"]["leads"]
    )
    return follows_noun and message.words[at] in ("that", "thats", "which")
