"""From mentions of values and numbers, with their stances, to wishes added and wishes taken back."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, pairwise

import numpy as np

from convrec.catalog.catalog import Catalog
from convrec.language import load
from convrec.language.words import stem, words
from convrec.state import About, Attribute, Bounds, Has, Indifferent, Lacks, Sort, State, Wish, Within, Word, fields_of
from convrec.understanding.layers import (
    Act,
    Comparison,
    FieldName,
    Items,
    Mention,
    Reading,
    Stance,
    Unmet,
    Vague,
    Values,
)
from convrec.understanding.message import Message

MOST_COMPOUNDS = 50
AGAINST = (Stance.AVOIDED, Stance.DISLIKED)


def stated_wishes(
    catalog: Catalog, message: Message, mentions: Sequence[Mention], reading: Reading, state: State
) -> list[Wish | Unmet]:
    """In the order in which they were said."""
    found: list[tuple[int, Wish | Unmet]] = []
    wanted: list[Mention] = []
    ranges: dict[tuple[str, bool], dict[int, Bounds]] = {}
    exact = {m.meaning.field for m in mentions if isinstance(m.meaning, Within | Comparison)}
    for mention in mentions:
        at, meaning, text = mention.start, mention.meaning, message.typed(mention.start, mention.end)
        stance, soft = reading.stances[at], at in reading.soft
        if isinstance(meaning, Comparison):
            meaning = _compared(catalog, meaning, mentions, state) or Unmet(text, "not-understood")
        elif isinstance(meaning, Vague):
            if meaning.field in exact:
                continue  # "short, 90 minutes at most" has said how short
            meaning = Within(meaning.field, meaning.bounds)
        match meaning:
            case FieldName(field) if stance == Stance.DROPPED and field in catalog.values:
                found.append((at, Indifferent(field)))
            case _ if stance == Stance.DROPPED:
                pass
            case Values() | Within() if stance == Stance.MENTIONED:
                found.append((at, Unmet(text, "not-understood")))
            case Values(attributes) if stance in AGAINST:
                found += [
                    (at, Lacks(*each, soft)) for attribute in attributes for each in _with_compounds(catalog, attribute)
                ]
            case Values():
                wanted.append(replace(mention, meaning=meaning))
            case Within(field, bounds) if stance in AGAINST:
                found.append((at, _outside(catalog, field, bounds, soft)))
            case Within(field, bounds):
                ranges.setdefault((field, soft), {})[at] = bounds
            case Items(by_title=True) if stance == Stance.AVOIDED and not all(message.filler[at : mention.end]):
                found.append((at, Word(text, wanted=False)))  # which rules out its sequels too
            case Sort() | Unmet():
                found.append((at, meaning))
    if Act.INSTEAD in reading.acts:
        # A message may correct itself: "a thriller. No, make it a comedy".
        latest = {_attributes(mention)[0].field: message.clauses[mention.start] for mention in wanted}
        wanted = [
            m
            for m in wanted
            if Act.ALSO in reading.acts
            or latest[_attributes(m)[0].field] == message.clauses[m.start]
            or _lists_on(message, m)
        ]
    for group in _alternatives(catalog, message, wanted):
        alternatives = {attribute for mention in group for attribute in _attributes(mention)}
        found.append((group[0].start, catalog.any_of(alternatives, soft=group[0].start in reading.soft)))
    for (field, soft), said in ranges.items():
        found += [(min(said), wish) for wish in _together(catalog, field, list(said.values()), soft)]
    return [part for _, part in sorted(found, key=lambda pair: pair[0])]


def with_bans_lifted(message: Message, mentions: Sequence[Mention], reading: Reading, state: State) -> Reading:
    """What is said to be fine is dropped if the state bans it, and is otherwise wanted."""
    banned_values = {(wish.field, wish.value) for wish in state.wishes if isinstance(wish, Lacks)}
    banned_words = {
        word for wish in state.wishes if isinstance(wish, Word) and not wish.wanted for word in words(wish.text)
    }
    banned = {at for at, word in enumerate(message.words) if word in banned_words}
    banned |= {m.start for m in mentions if banned_values & set(_attributes(m)) or isinstance(m.meaning, FieldName)}
    stances = (
        stance if stance != Stance.ALLOWED else Stance.DROPPED if at in banned else Stance.WANTED
        for at, stance in enumerate(reading.stances)
    )
    return replace(reading, stances=tuple(stances))


def withdrawn_wishes(
    message: Message, mentions: Sequence[Mention], reading: Reading, state: State, added: Sequence[Wish]
) -> Iterator[Wish]:
    """Those that the message drops, and those that a fresh request replaces."""
    dropped = [mention.meaning for mention in mentions if reading.stances[mention.start] == Stance.DROPPED]
    attributes = {attribute for meaning in dropped if isinstance(meaning, Values) for attribute in meaning.attributes}
    numbers = {meaning.field for meaning in dropped if isinstance(meaning, Within | Vague | Sort)}
    offered = {Attribute(state.question.field, value) for value in state.question.values} if state.question else set()
    fresh = [
        wish
        for wish in added
        if Act.ALSO not in reading.acts
        and (Act.INSTEAD in reading.acts or not (isinstance(wish, Has) and offered >= set(wish.attributes)))
    ]
    replaced = {field for wish in fresh if isinstance(wish, Has) and not wish.soft for field in fields_of(wish)}
    dropped_words = {
        word for word, stance in zip(message.words, reading.stances, strict=True) if stance == Stance.DROPPED
    }

    for wish in state.wishes:
        match wish:
            case Has() if replaced >= set(fields_of(wish)) and not wish.soft and wish not in added:
                yield wish
            case Has() if gone := attributes & set(wish.attributes):
                yield from (Has((attribute,), wish.soft) for attribute in sorted(gone))
            case Lacks(field, value) if value in {attribute.value for attribute in attributes} or field in numbers:
                yield wish
            case Within(field) | Sort(field) if field in numbers:
                yield wish
            case About(text) | Word(text) if dropped_words & set(words(text)):
                yield wish
            case About() if any(isinstance(new, About) for new in fresh) and wish not in added:
                yield wish


def _with_compounds(catalog: Catalog, attribute: Attribute) -> list[Attribute]:
    """Who avoids peanuts avoids peanut butter."""
    field, roots = catalog.fields[attribute.field], set(map(stem, words(attribute.value)))
    if field.role != "tags" or field.concept.people or not roots:
        return [attribute]
    others = (value for value in catalog.values[field.name] if roots < set(map(stem, words(value))))
    return [attribute, *(Attribute(field.name, value) for value in islice(others, MOST_COMPOUNDS))]


def _lists_on(message: Message, mention: Mention) -> bool:
    """Whether only a comma parts it from the next thing named."""
    return message.gap(mention.end).strip() == "," and mention.end < len(message) and not message.filler[mention.end]


def _attributes(mention: Mention) -> tuple[Attribute, ...]:
    return mention.meaning.attributes if isinstance(mention.meaning, Values) else ()


def _alternatives(catalog: Catalog, message: Message, wanted: list[Mention]) -> list[list[Mention]]:
    """Groups of which one is enough: values joined by "or", and values of a field that holds only one."""
    groups = [[mention] for mention in wanted[-1:]]
    in_or_list = False
    for mention, following in reversed(list(pairwise(wanted))):
        between = message.words[mention.end : following.start]
        fields = {attribute.field for attribute in _attributes(mention)}
        same_field = fields & {attribute.field for attribute in _attributes(following)}
        says_or = bool(set(between) & set(load("cues")["alternatives"])) or "/" in message.gap(following.start)
        listed = in_or_list and same_field and message.gap(mention.end).strip() == ","
        in_or_list = bool(says_or or listed) and mention.start < following.start
        sole = [group for group in groups if all(catalog.fields[name].role == "category" for name in fields)
                and fields == {attribute.field for attribute in _attributes(group[0])}]  # fmt: skip
        if in_or_list or sole:
            (groups[0] if in_or_list else sole[0]).insert(0, mention)
        else:
            groups.insert(0, [mention])
    return groups


def _outside(catalog: Catalog, field: str, bounds: Bounds, soft: bool) -> Wish:
    step = catalog.step(field)
    if bounds.min == -math.inf:
        return Within(field, Bounds(min=round(bounds.max + step, 6)), soft)
    if bounds.max == math.inf:
        return Within(field, Bounds(max=round(bounds.min - step, 6)), soft)
    return Lacks(field, bounds.label, soft)


def _together(catalog: Catalog, field: str, all_bounds: list[Bounds], soft: bool) -> Iterator[Wish]:
    """Ranges that overlap must all hold. Those that don't are alternatives: "the 70s or the 90s"."""
    low, high = max(bounds.min for bounds in all_bounds), min(bounds.max for bounds in all_bounds)
    if low <= high:
        yield Within(field, Bounds(low, high), soft)
        return
    step, in_order = catalog.step(field), sorted(all_bounds, key=lambda bounds: bounds.min)
    if (span := Bounds(in_order[0].min, max(bounds.max for bounds in in_order))) != Bounds():
        yield Within(field, span, soft)
    for first, second in pairwise(in_order):
        if (gap := Bounds(round(first.max + step, 6), round(second.min - step, 6))).min <= gap.max:
            yield Lacks(field, gap.label, soft)


def _compared(
    catalog: Catalog, comparison: Comparison, mentions: Sequence[Mention], state: State
) -> Within | Values | None:
    """Beyond the item named or, without one, beyond the middle of what is on show, or of the catalog."""
    name, sign = comparison.field, 1 if comparison.more else -1
    named = [item for mention in mentions if isinstance(mention.meaning, Items) for item in mention.meaning.ids]
    numbers = catalog.ranks(name)
    if items := [catalog.position[item] for item in named or state.focus if item in catalog.position]:
        numbers = numbers[catalog.first_rows[items]]
    steps = catalog.scales[name][1] if name in catalog.scales else {}
    chosen = [a.value for wish in state.wishes if isinstance(wish, Has) for a in wish.attributes if a.field == name]
    if on_scale := [steps[value] for value in chosen if value in steps]:
        numbers = np.array([min(on_scale) if comparison.more else max(on_scale)], float)
    if np.isnan(numbers).all():
        return None
    middle = float(np.nanquantile(numbers, 0.5, method="nearest"))
    if steps:
        beyond = tuple(Attribute(name, value) for value, step in steps.items() if sign * (step - middle) > 0)
        return Values(beyond) if beyond else None
    bound = round(middle + sign * catalog.step(name), 6)
    return Within(name, Bounds(min=bound) if comparison.more else Bounds(max=bound))
