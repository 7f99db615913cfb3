"""Finding items by their place in the latest list or preview: "the second one", "number 2", "the last two"."""

from collections.abc import Iterator

from convrec.language import load
from convrec.state import State
from convrec.understanding.layers import Items, Mention, Unmet
from convrec.understanding.message import Message


def on_show(state: State) -> tuple[str, ...]:
    """The items among which a reference picks: those of a "which one?" if the bot has just asked that."""
    return state.focus if state.unplaced else state.displayed


def find_positions(message: Message, state: State) -> Iterator[Mention]:
    grammar, language, shown = load("grammar"), load("numbers"), on_show(state)
    for start in range(len(message)):
        if not (found := _place(message, start, len(shown))):
            continue
        place, end, tentative = found
        ids = shown[place - 1 : place] if place > 0 else shown[place:][:1] if place else ()
        after = message.word(end)
        several = language["cardinals"].get(after) or (int(after) if after.isdecimal() and len(after) == 1 else 0)
        if several and not message.opens_clause(end) and (several == 1 or message.words[start].isalpha()):
            end += 1
            if abs(place) == 1:
                ids = shown[:several] if place > 0 else shown[-several:]
        else:
            # "The first world war" is no place in a list, but "the first seems fine" is.
            tentative |= message.continues_with_content(end)
        first = start - (message.word(start - 1) in (*grammar["definite"], *language["positions"]))
        if ids:
            yield Mention(first, end, Items(ids), tentative)
        elif not tentative and (shown or message.word(end - 1) in grammar["ones"]):
            text = message.typed(first, end)
            note = f"I've only shown {len(shown)}, so there's no “{text}”." if shown else "I haven't shown any yet."
            yield Mention(first, end, Unmet(text, "not-understood", note))


def _place(message: Message, start: int, length: int) -> tuple[int, int, bool] | None:
    """The place, counted from the end if negative, where its words end, and whether they may mean something else."""
    language, word, after = load("numbers"), message.words[start], message.word(start + 1)
    before = message.word(start - 1)
    numbered = (before in language["positions"] and not message.opens_clause(start)) or "#" in message.gap(start)
    if place := language["ordinals"].get(word):
        from_the_end = start + 1 + (after in ("to", "from"))
        if place > 1 and language["ordinals"].get(message.word(from_the_end)) == -1:
            return -place, from_the_end + 1, False
        return place, start + 1, False
    if before in load("grammar")["definite"] and after in language["cardinals"]:
        place = (length + 1) // 2 if word == "middle" else language["places"].get(word)
        return (place, start + 1, after != "one") if place else None
    if word.isdecimal() and len(word) <= 3:
        if after in language["ordinal_endings"] and not message.gap(start + 1):
            return int(word), start + 2, False
        return (int(word), start + 1, not numbered) if numbered or 0 < int(word) <= length else None
    return (language["cardinals"][word], start + 1, False) if numbered and word in language["cardinals"] else None
