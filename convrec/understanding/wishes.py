"""From mentions of values and numbers, with their stances, to wishes added and wishes taken back."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice, pairwise

from convrec.catalog.catalog import Catalog
from convrec.catalog.cells import values_in
from convrec.language import load
from convrec.language.words import stem, stems
from convrec.state import (
    About,
    Attribute,
    Bounds,
    Feedback,
    Has,
    Indifferent,
    Lacks,
    Sort,
    Stated,
    Wish,
    Within,
    Word,
    fields_of,
)
from convrec.understanding.bounds import compared, vague_bounds
from convrec.understanding.layers import (
    AGAINST,
    Act,
    Comparison,
    FieldName,
    Items,
    Matching,
    Meaning,
    Mention,
    Stance,
    Unmet,
    Utterance,
    Vague,
    Values,
)
from convrec.understanding.message import Message
from convrec.understanding.queries import fields_for
from convrec.understanding.text_index import TextIndex

MOST_COMPOUNDS = 50
LONG_LIST = 4
IN_PASSING = (Stance.MENTIONED, Stance.SEEN, Stance.COMPARED)


class WishReader:
    def __init__(self, catalog: Catalog, index: TextIndex, matching: Matching) -> None:
        self._catalog, self._index, self._matching = catalog, index, matching

    def read(self, said: Utterance, beside: Sequence[Wish]) -> list[Wish | Unmet]:
        """In the order in which they were said. `beside` holds the wishes that the message's other words make."""
        meant = [self._meant(said, mention) for mention in said.mentions if said.stance(mention) != Stance.QUERIED]
        exact = {mention.meaning.field for mention, _ in meant if isinstance(mention.meaning, Within)}
        definite = [(mention, stance) for mention, stance in meant if not isinstance(mention.meaning, Vague)]
        definite = [(m, stance) for m, stance in definite if not _is_refined(m, said, beside)]
        found = self._wishes(said, definite)
        # "Short, 90 minutes at most" has said how short.
        vague = [(m, stance) for m, stance in meant if isinstance(m.meaning, Vague) and m.meaning.field not in exact]
        if not vague:
            return found
        added = (*(part for part in found if not isinstance(part, Unmet)), *beside)
        gone = Stated(tuple(withdrawn_wishes(said, added)))
        so_far = said.state.apply(Feedback(added, remove=gone, restart=Act.RESTART in said.acts)).wishes
        for mention, stance in vague:
            assert isinstance(mention.meaning, Vague)
            bound = vague_bounds(self._catalog, self._matching, mention.meaning, so_far)
            definite += [(replace(mention, meaning=bound), stance)] * (stance not in IN_PASSING)
        return self._wishes(said, definite)

    def _meant(self, said: Utterance, mention: Mention) -> tuple[Mention, Stance]:
        """With critiques, comparisons and "the same director" turned into values and bounds."""
        catalog, stance, meaning = self._catalog, said.stance(mention), mention.meaning
        if stance in (Stance.EXCESS, Stance.LACKING):
            critique = self._critique(meaning, stance) if said.state.focus or _named_items(said) else None
            meaning, stance = (
                critique or meaning,
                Stance.WANTED if critique or stance == Stance.LACKING else Stance.AVOIDED,
            )
        if isinstance(meaning, FieldName) and stance in (Stance.WANTED, *AGAINST):
            yes = catalog.yes_and_no.get(meaning.field, {}).get(True)  # to want a yes-or-no field is to want a yes
            meaning = Values((Attribute(meaning.field, yes),)) if yes else meaning
        if isinstance(meaning, Comparison) and stance not in (*IN_PASSING, Stance.DROPPED):
            meaning = compared(catalog, self._matching, meaning, said)
        elif isinstance(meaning, FieldName) and said.message.word(mention.start - 1) in load("grammar")["same"]:
            items = [item for item in _named_items(said) or said.state.focus if item in catalog.position]
            cell = catalog.cells_of(items[0]).get(meaning.field) if len(items) == 1 else None
            if cell is not None and meaning.field in catalog.values and stance != Stance.DROPPED:
                stance = stance if stance in AGAINST else Stance.WANTED
                meaning = (
                    Within(meaning.field, Bounds(cell, cell))
                    if meaning.field in catalog.numbers
                    else Values(tuple(Attribute(meaning.field, value) for value in values_in(cell)))
                )
        return replace(mention, meaning=meaning), Stance.AVOIDED if stance == Stance.EXCEPTED else stance

    def _loosened(self, groups: list[list[Mention]]) -> list[list[Mention]]:
        """A long list of one field's values, which no item has all of, names things that would each do."""
        for name in dict.fromkeys(_attributes(group[0])[-1].field for group in groups):
            listed = [group for group in groups if any(a.field == name for a in _attributes(group[0]))]
            wishes = [self._catalog.any_of(a for mention in group for a in _attributes(mention)) for group in listed]
            if len(listed) >= LONG_LIST and not self._matching(wishes).any():
                groups = [*(group for group in groups if group not in listed), list(chain(*listed))]
        return groups

    def _critique(self, meaning: Meaning, stance: Stance) -> Comparison | None:
        """Which way "too long" or "not cheap enough" asks to go."""
        goes_on = stance == Stance.LACKING
        match meaning:
            case Vague(field, more) | Comparison(field, more):
                return Comparison(field, more == goes_on)
            case FieldName(field) if field in self._catalog.numbers or field in self._catalog.scales:
                return Comparison(field, goes_on)
            case Values((Attribute(field, value), *_)) if field in self._catalog.scales:
                steps = self._catalog.scales[field][1]
                is_high = 2 * steps.get(value, 0) > min(steps.values()) + max(steps.values())
                return Comparison(field, is_high == goes_on)
        return None

    def _wishes(self, said: Utterance, meant: list[tuple[Mention, Stance]]) -> list[Wish | Unmet]:
        catalog = self._catalog
        found: list[tuple[int, Wish | Unmet]] = []
        wanted: list[Mention] = []
        ranges: dict[tuple[str, bool], dict[int, Bounds]] = {}
        for mention, stance in meant:
            at, text, soft = mention.start, said.typed(mention), mention.start in said.reading.soft
            match mention.meaning:
                case FieldName(field) if stance == Stance.DROPPED and field in catalog.values:
                    found += [(at, Indifferent(name)) for name in catalog.with_other_end(field)]
                case Values() | Within() if stance in IN_PASSING:
                    found.append((at, Unmet(text, "not-understood", f"I didn't take “{text}” as a wish.")))
                case Unmet(is_title=True) as part:
                    found.append((at, part))
                case _ if stance in (*IN_PASSING, Stance.DROPPED):
                    pass
                case Values(narrower=True) if stance in AGAINST and self._index.containing(text).any():
                    found.append((at, Word(text, wanted=False)))
                case Values(attributes) if stance in AGAINST:
                    avoided = (each for attribute in attributes for each in _with_compounds(catalog, attribute))
                    found += [(at, Lacks(*attribute, soft)) for attribute in avoided]
                case Values(narrower=narrower):
                    wanted.append(mention)
                    found += [(at, About(text))] if narrower and self._index.containing(text).any() else []
                case Within(field, bounds) if stance in AGAINST:
                    found.append((at, _outside(catalog, field, bounds, soft)))
                case Within(field, bounds):
                    ranges.setdefault((field, soft), {})[at] = bounds
                case Items(by_title=True) if stance == Stance.AVOIDED and self._index.content(text):
                    found.append((at, Word(text, wanted=False)))  # which rules out its sequels too
                case Sort() if stance in AGAINST:
                    found.append((at, Unmet(text, "not-understood")))
                case Sort() | Unmet() as part:
                    found.append((at, part))
        wished = {name for wish in said.state.wishes for name in fields_of(wish)}
        for at, word in enumerate(said.message.words):  # "I don't care where"
            if said.reading.stances[at] == Stance.DROPPED and at not in said.named:
                found += [(at, Indifferent(name)) for name in fields_for(catalog, word) if name in wished]
        widens = Act.ALSO in said.acts and Stance.QUERIED not in said.reading.stances  # "blue is fine too"
        for group in self._loosened(_alternatives(catalog, said, _last_said(said, wanted))):
            alternatives = {attribute for mention in group for attribute in _attributes(mention)}
            wish = catalog.any_of(alternatives, soft=group[0].start in said.reading.soft)
            if widens and wish.sole and catalog.fields[wish.attributes[0].field].concept.name != "kind":
                earlier = (
                    w for w in said.state.wishes if isinstance(w, Has) and w.sole and fields_of(w) == fields_of(wish)
                )
                wish = catalog.any_of(alternatives.union(*(w.attributes for w in earlier)), wish.soft)
            elif group[0].start in said.reading.widening and (latest := _latest_like(wish, said.state.wishes)):
                wish = catalog.any_of(alternatives.union(latest.attributes), latest.soft)
            # To prefer another value of a field that has only one, instead, is to change one's mind.
            replaces = Act.INSTEAD in said.acts and wish.sole and len(wanted) == len(group)
            found.append((group[0].start, replace(wish, soft=False) if replaces else wish))
        for (field, soft), spans in ranges.items():
            found += [(min(spans), wish) for wish in _together(catalog, field, list(spans.values()), soft)]
        return [part for _, part in sorted(found, key=lambda pair: pair[0])]


def withdrawn_wishes(said: Utterance, added: Sequence[Wish]) -> Iterator[Wish]:
    """Those that the message drops, and those that a fresh request replaces."""
    state, acts = said.state, said.acts
    dropped = [mention.meaning for mention in said.mentions if said.stance(mention) == Stance.DROPPED]
    attributes = {attribute for meaning in dropped if isinstance(meaning, Values) for attribute in meaning.attributes}
    numbers = {meaning.field for meaning in dropped if isinstance(meaning, Within | Vague | Comparison | Sort)}
    dropped_words = {
        stem(word)
        for word, stance, filler in zip(said.message.words, said.reading.stances, said.message.filler, strict=True)
        if stance == Stance.DROPPED and not filler
    }
    offered = {Attribute(state.question.field, value) for value in state.question.values} if state.question else set()
    fresh = [
        wish
        for wish in added
        if Act.ALSO not in acts
        and (acts & {Act.INSTEAD, Act.NO} or not (isinstance(wish, Has) and offered >= set(wish.attributes)))
    ]
    replaced = {field for wish in fresh if isinstance(wish, Has) and not wish.soft for field in fields_of(wish)}
    widened = [wish for wish in added if isinstance(wish, Has)]
    is_new_subject = Act.INSTEAD in acts or Stance.TOPIC in said.reading.stances

    for wish in state.wishes:
        match wish:
            case Has() if replaced >= set(fields_of(wish)) and not wish.soft and wish not in added:
                yield wish
            case Has(held) if said.reading.widening and any(set(held) < set(new.attributes) for new in widened):
                yield wish
            case Has() if gone := attributes & set(wish.attributes):
                yield from (Has((attribute,), wish.soft) for attribute in sorted(gone))
            case Has(held) if all(dropped_words & set(stems(value)) for _, value in held) and not attributes:
                yield wish
            case Lacks(field, value) if value in {attribute.value for attribute in attributes} or field in numbers:
                yield wish
            case Within(field) | Sort(field) if field in numbers:
                yield wish
            case About(text) | Word(text) if dropped_words & set(stems(text)):
                yield wish
            case About() if is_new_subject and any(isinstance(new, About) for new in fresh) and wish not in added:
                yield wish
            case Word(wanted=True) if Act.INSTEAD in acts and wish not in added:
                yield from [wish] * any(isinstance(new, Word) and new.wanted for new in fresh)


def _latest_like(wish: Has, earlier: Sequence[Wish]) -> Has | None:
    alike = (w for w in reversed(earlier) if isinstance(w, Has) and set(fields_of(w)) & set(fields_of(wish)))
    return next(alike, None)


def _is_refined(mention: Mention, said: Utterance, beside: Sequence[Wish]) -> bool:
    """In "a kids bike", the value that "kids" is part of has already said "bike"."""
    own = set(map(stem, said.message.words[mention.start : mention.end]))
    finer = [wish.attributes for wish in beside if isinstance(wish, Has)] if _attributes(mention) else []
    return any(all(own < set(stems(value)) for _, value in attributes) for attributes in finer)


def _named_items(said: Utterance) -> list[str]:
    return [item for mention in said.mentions if isinstance(mention.meaning, Items) for item in mention.meaning.ids]


def _last_said(said: Utterance, wanted: list[Mention]) -> list[Mention]:
    """A message may correct itself: "a thriller. No, make it a comedy"."""
    if Act.INSTEAD not in said.acts or Act.ALSO in said.acts:
        return wanted
    clauses = said.message.clauses
    latest = {_attributes(mention)[0].field: clauses[mention.start] for mention in wanted}
    return [m for m in wanted if latest[_attributes(m)[0].field] == clauses[m.start] or _lists_on(said.message, m)]


def _with_compounds(catalog: Catalog, attribute: Attribute) -> list[Attribute]:
    """Who avoids peanuts avoids peanut butter."""
    field, roots = catalog.fields[attribute.field], set(stems(attribute.value))
    if not (field.role == "tags" or field.concept.shades) or field.concept.people or not roots:
        return [attribute]
    others = (value for value, own in catalog.compounds.get((field.name, min(roots)), ()) if roots < own)
    return [attribute, *(Attribute(field.name, value) for value in islice(others, MOST_COMPOUNDS))]


def _lists_on(message: Message, mention: Mention) -> bool:
    """Whether only a comma parts it from the next thing named."""
    return message.gap(mention.end).strip() == "," and mention.end < len(message) and not message.filler[mention.end]


def _attributes(mention: Mention) -> tuple[Attribute, ...]:
    return mention.meaning.attributes if isinstance(mention.meaning, Values) else ()


def _alternatives(catalog: Catalog, said: Utterance, wanted: list[Mention]) -> list[list[Mention]]:
    """Groups of which one is enough: values joined by "or", and values of a field that holds only one."""
    message, others = said.message, [mention.span for mention in said.mentions]
    groups = [[mention] for mention in wanted[-1:]]
    in_or_list = False
    for mention, following in reversed(list(pairwise(wanted))):
        between = message.words[mention.end : following.start]
        fields = {attribute.field for attribute in _attributes(mention)}
        same_field = fields & {attribute.field for attribute in _attributes(following)}
        joins = [word for at, word in enumerate(between, mention.end) if not any(at in span for span in others)]
        says_or = bool(set(joins) & set(load("grammar")["alternatives"])) or (
            same_field and "/" in message.gap(following.start)
        )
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
