"""Answers to questions about items and the catalog, from its cells alone."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from convrec.dialogue.cards import Cards
from convrec.dialogue.drafts import Draft, choice_options
from convrec.dialogue.phrasing import Phrasing, capitalised, joined, shortened
from convrec.dialogue.turn import Dialogue, Move
from convrec.dialogue.views import Json, wishes_view
from convrec.language.words import words
from convrec.state import Attribute, Feedback, Question, Sort, State, Wish, Within, Word, fields_of, is_hard
from convrec.understanding.layers import Act, Unmet
from convrec.understanding.queries import Query

MOST_VALUES_TOLD = 20
MOST_FIELDS_TOLD = 8
MOST_TOLD_IN_FULL = 2
MOST_SCANNED = 500


class Answers:
    def __init__(self, dialogue: Dialogue, cards: Cards, say: Phrasing) -> None:
        self._dialogue, self._catalog, self._judge = dialogue, dialogue.catalog, dialogue.judge
        self._cards, self._say, self._slate = cards, say, dialogue.recommender.settings.slate

    def about_items(self, feedback: Feedback, typed: Query | None, state: State, move: Move, user: str | None) -> Draft:
        """Its items are those that "it" or "them" will mean next, the one that answers a "which?" first."""
        draft = Draft("answer", items=self._cards.cards(move.rows, state, user))
        query, rows = typed or Query(), {item: row for item, row in move.rows.items() if item in feedback.inspect}
        checks = [check for check in query.checks if self._is_known(check)]
        unknown = [check.text for check in query.checks if isinstance(check, Word) and check not in checks]
        fields = feedback.inspect_fields or query.fields
        lines: list[str] = []
        if query.kind == Act.WHICH and rows and not unknown and (query.extreme or checks or not fields):
            chosen, lines = self._which(rows, query.extreme, checks, draft.items)
            draft.items = [card for item in chosen or rows for card in draft.items if card["id"] == item]
        elif query.kind == Act.COMPARE and len(rows) > 1:
            lines = self._comparison(rows, fields)
        elif typed and len(rows) > MOST_TOLD_IN_FULL and not (fields or checks or unknown or query.unmet):
            briefs = (
                (card["id"], [*card["facts"], card["caveat"] or "", card["summary"] or ""])
                for card in draft.items
                if card["id"] in rows
            )
            lines = [f"{self._say.item(item)} – {'. '.join(filter(None, parts))}" for item, parts in briefs]
        elif fields or checks or not (unknown or query.unmet):
            lines = [self._told(item, row, fields, checks) for item, row in rows.items()]
        lines += [self._why(card, state, move.rows[card["id"]]) for card in draft.items if card["id"] in feedback.why]
        if unknown:
            quoted = joined((f"“{shortened(text, 60)}”" for text in unknown), "or")
            lines.append(f"I can't tell: the catalog says nothing about {quoted}.")
            draft.unmet = [Unmet(text, "not-in-catalog") for text in unknown]
        draft.sentences = ["\n".join(lines)]

        if len(ids := [card["id"] for card in draft.items]) == 1:
            if self._catalog.available[move.rows[ids[0]]]:
                draft.options.append(("I'll take it", {"accepted": ids}))
            draft.options.append(("More like this", {"liked": ids}))
        draft.options.append(("Show me others", {"show": self._slate}))
        return draft

    def facts(self, rows: dict[str, int], fields: Sequence[str]) -> str:
        return "\n".join(self._told(item, row, fields, []) for item, row in rows.items())

    def count(self, query: Query, state: State) -> Draft:
        """How many match so far, or would with what the question names. That is not made a wish."""
        say = self._say
        checks = [check for check in query.checks if not (isinstance(check, Word) and self._is_common(check))]
        supposed = state.apply(Feedback(tuple(checks))) if checks else state
        hard, matches = list(filter(is_hard, supposed.wishes)), self._dialogue.matches(supposed)
        text = f"{say.matching(matches).rstrip('.')}: {say.wishes(hard)}." if hard else f"I have {say.count(matches)}."
        show = ("Show me some", wishes_view(checks) | {"show": self._slate})
        return Draft("answer", [text] * (not query.unmet), options=[show] * bool(matches))

    def values(self, query: Query, state: State) -> Draft:
        """What a field holds among the items that meet the wishes on other fields."""
        catalog, say = self._catalog, self._say
        asked = [*query.fields, *(name for check in query.checks for name in fields_of(check))]
        asked += [state.question.field] if state.question and not query.checks else []
        if not (name := next((name for name in asked if name in catalog.values), None)):
            absent = [catalog.fields[name].label for name in query.fields]
            absent += [check.text for check in query.checks if isinstance(check, Word)]
            labels = joined((field.label for field in catalog.wishable[:MOST_FIELDS_TOLD]), "or")
            sentences = [f"I can't list {joined(absent, 'or')}."] * bool(absent) + [f"I can go by {labels}."] * bool(
                labels
            )
            return Draft("answer", sentences or ["I can only go by the titles and descriptions."])

        field, others = catalog.fields[name], [w for w in state.wishes if is_hard(w) and name not in fields_of(w)]
        if not (rows := self._judge.matching(others)).any():
            others, rows = [], self._judge.matching([])
        positions = [catalog.attribute_position[Attribute(name, value)] for value in catalog.values[name]]
        shares = dict(zip(catalog.values[name], (catalog.renown_among(rows))[positions].tolist(), strict=True))
        values = [value for value, share in shares.items() if share]
        if field.role != "number" and name not in catalog.scales:
            values.sort(key=lambda value: -shares[value])
        question = Question(name, tuple(values[:MOST_VALUES_TOLD]), field.role, binding=False)
        among = " among those that match" * bool(others)
        if not values:
            return Draft("answer", [f"The catalog gives no {field.label}{among}."])
        if field.role == "number":
            low, high = (say.cell(name, extreme(catalog.numbers[name][rows])) for extreme in (np.nanmin, np.nanmax))
            text = f"The {field.label}{among} {f'is {low}' if low == high else f'runs from {low} to {high}'}."
        else:
            rest = [f"{len(values) - MOST_VALUES_TOLD:,} more"] * (len(values) > MOST_VALUES_TOLD)
            text = f"{'Among those that match, ' * bool(others)}I have {joined([*question.values, *rest])}."
            text = f"{capitalised(field.label)}: {text}" if name in catalog.yes_and_no else text
        return Draft("answer", [text], options=choice_options(say, question))

    def _is_known(self, check: Wish) -> bool:
        return not isinstance(check, Word) or bool(self._judge.verdict(check).meets.any())

    def _is_common(self, word: Word) -> bool:
        """No wish, but the person's word for an item: "how many does that leave?"."""
        return not self._is_known(word) or float(self._judge.verdict(word).meets.float().mean()) > 0.5

    def _fields_with(self, word: Word) -> list[str]:
        """Those in which other items have the word, and so where this one tells what it has instead."""
        catalog, own = self._catalog, set(words(word.text))
        kinds = (field.name for field in catalog.having("category") if not field.concept.people)
        return [
            name for name in kinds if any(own <= set(words(value)) for value in catalog.values[name][:MOST_SCANNED])
        ]

    def _cells(self, item: str, row: int) -> dict[str, Any]:
        catalog = self._catalog
        cells = catalog.cells(row) | catalog.variations(item)
        return cells | {name: text[row] for name, text in catalog.own_text.items() if name in cells}

    def _told(self, item: str, row: int, fields: Sequence[str], checks: list[Wish]) -> str:
        """The verdict on each check, and then the fields asked for or checked or, with neither, all there is."""
        catalog, say, cells = self._catalog, self._say, self._cells(item, row)
        title, verdicts = say.item(item), [self._holds(item, [check]) for check in checks]
        names = list(dict.fromkeys((*fields, *(name for check in checks for name in fields_of(check)))))
        silent = [check for check, holds in zip(checks, verdicts, strict=True) if isinstance(check, Word) and not holds]
        names += [name for check in silent for name in self._fields_with(check) if name in cells and name not in names]
        lacks_text = [catalog.fields[name].role == "text" and name not in cells for name in names] == [True]
        if lacks_text or not (names or checks):
            names += [f.name for f in catalog.having("category", "tags", "number", "detail", "text") if f.name in cells]
        sentences = [say.told(title, names[0], cells.get(names[0]))] if len(names) == 1 else []
        if any(names == [end.name for end in ends] for ends in catalog.intervals.values()) and cells.keys() >= set(
            names
        ):
            sentences.append(f"{title} – {say.span(names[0], *(catalog.cells(row)[name] for name in names))}.")
        elif len(names) > 1:
            sentences.append(" ".join([f"{title} –", *(self._labelled(name, cells) for name in names)]))
        for check, holds in zip(checks, verdicts, strict=True):
            if isinstance(check, Word):
                outcome = "mentions “{}”." if holds else "doesn't mention “{}”."
                sentences.append(f"The listing for {title} {outcome.format(shortened(check.text, 60))}")
        if verdicts and None not in verdicts:
            together = self._holds(item, checks)
            sentences.insert(
                0, "Yes." if together else "Not together." if all(verdicts) else "No." * (not any(verdicts))
            )
        if not catalog.available[row]:
            sentences.append("It isn't available at the moment.")
        return " ".join(filter(None, sentences)) or title

    def _holds(self, item: str, checks: list[Wish]) -> bool | None:
        """Whether one variant meets them all, among those on offer if any is. None if the catalog doesn't say."""
        rows = self._catalog.rows_of(item)
        rows = (rows[self._catalog.available[rows]] if self._catalog.available[rows].any() else rows).tolist()
        verdicts = [self._judge.verdict(check) for check in checks]
        if any(all(verdict.meets[0, row] for verdict in verdicts) for row in rows):
            return True
        is_silent = any(isinstance(check, Word) for check in checks)
        return None if is_silent or not all(verdict.known[0, rows].any() for verdict in verdicts) else False

    def _labelled(self, name: str, cells: dict[str, Any]) -> str:
        label = self._catalog.fields[name].label
        if cells.get(name) in (None, []):
            return f"The catalog doesn't give its {label}."
        return f"{capitalised(label)}: {self._say.cell(name, cells[name]).rstrip('.')}."

    def _which(
        self, rows: dict[str, int], extreme: Sort | None, checks: list[Wish], cards: list[Json]
    ) -> tuple[list[str], list[str]]:
        """The items that fit the question, and the answer."""
        say, catalog = self._say, self._catalog
        verdicts = {item: self._holds(item, checks) for item in rows}
        fitting = [item for item in rows if verdicts[item]]
        lines = []
        if checks:
            unsure = [say.item(item) for item in rows if verdicts[item] is None]
            who = "All of them" if len(fitting) == len(rows) > 1 else joined(map(say.item, fitting))
            lines = [
                f"{who} {'fits' if len(fitting) == 1 else 'fit'} that ({say.wishes(checks)})."
                if who
                else f"None of these fits that ({say.wishes(checks)})."
            ]
            lines += [f"The catalog doesn't say for {joined(unsure)}."] * (bool(unsure) and len(unsure) < len(rows))
        if extreme and fitting:
            name, ranks = extreme.field, catalog.ranks(extreme.field)
            known = {
                i: ranks[rows[i]] * (-1 if extreme.descending else 1) for i in fitting if not np.isnan(ranks[rows[i]])
            }
            if not known:
                return [], [f"The catalog doesn't give the {catalog.fields[name].label} of any of these."]
            best = [item for item in known if known[item] == min(known.values())]
            cell = say.cell(name, catalog.cells(rows[best[0]])[name])
            lines.append(
                f"{say.item(best[0])} is the {say.extreme(extreme)} of these: {cell}."
                if len(best) == 1
                else f"{joined(map(say.item, best))} are level on {catalog.fields[name].label}: {cell}."
            )
            return best, lines
        if not checks:
            card = next(card for item in rows for card in cards if card["id"] == item)
            return [card["id"]], [f"I'd go for {say.item(card['id'])}, the first of these. {card['why']}."]
        return fitting, lines

    def _comparison(self, rows: dict[str, int], fields: Sequence[str]) -> list[str]:
        """A line for each item with what sets it apart, and one for what they share."""
        say, cells = self._say, {item: self._cells(item, row) for item, row in rows.items()}
        names = fields or [f.name for f in self._catalog.wishable if any(f.name in own for own in cells.values())]
        first = next(iter(cells.values()))
        shared = [
            name for name in names if name in first and all(own.get(name) == first[name] for own in cells.values())
        ]
        apart = [name for name in names if name not in shared]
        lines = [
            " ".join([f"{say.item(item)} –", *(self._labelled(name, cells[item]) for name in apart)]) for item in rows
        ]
        together = " ".join(
            [
                f"{joined(map(say.item, rows))} –" if not apart else "In common –",
                *(self._labelled(n, first) for n in shared),
            ]
        )
        return lines * bool(apart) + [together] * bool(shared or not apart)

    def _why(self, card: Json, state: State, row: int) -> str:
        """The wishes that it meets, each with the cell that meets it, and the liked item that raised it."""
        met = [wish for wish in state.wishes if self._judge.verdict(wish).meets[0, row]]
        title, reasons = self._say.item(card["id"]), ", ".join(dict.fromkeys(self._reasons(met, card["fields"])))
        opening = f"{title} fits what you asked for: {reasons}." if reasons else f"{title} –"
        others = (card["likeness"] or ("" if reasons else card["why"]), card["caveat"])
        return " ".join([opening, *(f"{part}." for part in others if part)])

    def _reasons(self, met: list[Wish], cells: dict[str, Any]) -> Iterator[str]:
        for wish in met:
            found = self._cards.reasons(wish, cells)
            if isinstance(wish, Within) and found and wish.bounds.min != wish.bounds.max:
                yield f"{self._say.wish(wish)} ({found[0]})"
            elif found:
                yield from found
            elif is_hard(wish) or isinstance(wish, Sort):
                yield self._say.wish(wish)
