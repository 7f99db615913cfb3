"""What holds whatever is said, checked against the catalogs' own rows."""

import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from convrec.language.words import stem, words
from convrec.understanding.training import written

FRAGMENTS = [
    "a comedy", "horror", "no", "not", "or", "and", "but", "with Tom Hanks", "from the 80s", "under 100 minutes",
    "like Alien", "seen it", "the second", "more", "undo", "start over", "yes", "doesn't matter", "none of these",
    "why?", "ideally", "French", "about", "sharks", "newer", "the oldest", "3", ",", "?", "all of them", "I'll take",
    "forget", "year", "<b>", "\u0301", "½", "1e9", "٣", "$", "0 more", "between", "the last two", "hated", "9" * 20,
    "1.2.3", "red", "a jacket", "size M", "cheaper", "too expensive", "the blue one", "how much", "which is", "compare",
    "how many", "what colours", "the same director", "is it", "King Kong", "show me",
]  # fmt: skip
TEMPLATES = [template.text for template in written.read_templates()]
scraps = st.lists(st.sampled_from(FRAGMENTS), min_size=1, max_size=5).map(" ".join)
sentences, buttons = st.randoms(use_true_random=True), st.integers(0, 8)
conversations = st.lists(sentences | scraps | st.text(min_size=1).filter(str.strip) | buttons, min_size=1, max_size=7)
SEEDED = settings(derandomize=True, database=None, max_examples=120, deadline=None)


@pytest.fixture(scope="module", params=["films", "shop"])
def bot(request):
    return request.getfixturevalue(request.param)


def sentence(catalog, rng):
    """One of the training templates, with this catalog's values, titles and fields in its slots."""
    values = [value for field, value in catalog.attributes if field not in catalog.numbers]
    own = {"value": values, "title": list(catalog.titles), "field": [field.label for field in catalog.wishable]}
    text = re.sub(
        r"\{(value|title|field)\}", lambda slot: re.sub("[()]", "", rng.choice(own[slot[1]])), rng.choice(TEMPLATES)
    )
    return "".join(part.text for part in written.expand(text, rng))


def replies(chat, turns):
    """Each with what was typed, if anything."""
    chat.say("show me some")
    for turn in turns:
        if isinstance(turn, int) and (options := chat.reply["options"]):
            yield "", chat.send(option=options[turn % len(options)]["id"])
        else:
            text = sentence(chat.bot.catalog, turn) if isinstance(turn, random.Random) else str(turn)
            yield text, chat.say(text)


def listed(cell):
    return cell if isinstance(cell, list) else [cell]


@SEEDED
@given(conversations)
def test_no_item_breaks_a_wish_without_saying_so(bot, chat_with, turns):
    for _, reply in replies(chat_with(bot), turns):
        state = reply["state"]
        assert reply["text"].strip()
        for item in reply["items"]:
            cells, labelled = item["fields"], item["misses"] + item["unknown"]
            for name, values in state["want"].items():
                assert name in labelled or set(values) <= set(listed(cells[name]))
            for group in state["either"]:
                assert any(n in labelled or set(values) & set(listed(cells.get(n))) for n, values in group.items())
            for name, values in state["avoid"].items():
                assert name in labelled or not set(values) & set(listed(cells[name]))
            for name, bounds in state["range"].items():
                assert name in labelled or bounds.get("min", -1e99) <= cells[name] <= bounds.get("max", 1e99)
            title = f" {' '.join(map(stem, words(item['title'])))} "
            for text in state["words"]["without"]:
                assert "words" in labelled or f" {' '.join(map(stem, words(text)))} " not in title
            assert reply["act"] == "answer" or item["id"] not in state["seen"] + state["disliked"]


@SEEDED
@given(conversations)
def test_every_fact_is_in_the_catalog(bot, chat_with, turns):
    """A card is one of its item's rows. An answer's names and numbers are its items', or came from the person."""
    catalog, typed = bot.catalog, ""
    names = {value for field, value in catalog.attributes if field not in catalog.numbers} | set(catalog.titles)
    for text, reply in replies(chat_with(bot), turns):
        typed += f" {text}"
        rows = {item["id"]: [catalog.cells(int(row)) for row in catalog.rows_of(item["id"])] for item in reply["items"]}
        for item in reply["items"]:
            assert item["fields"] in rows[item["id"]] and item["title"] == catalog.title(item["id"])
        if reply["act"] != "answer" or not rows or "Got it" in reply["text"] or "Dropped" in reply["text"]:
            continue
        known = [key for key in ("liked", "seen", "disliked", "accepted") for key in reply["state"][key]]
        sources = f"{rows} {[catalog.title(item) for item in known]} {reply['understood']} {typed}".casefold()
        facts = re.sub(r"I'll leave out .*|(?<=\d),(?=\d{3})", "", reply["text"])
        for name in names:
            assert name.casefold() in sources or not re.search(rf"(?<=[a-z:,] ){re.escape(name)}\b(?!')", facts), name
        if not reply["state"]["range"] and not re.search(r"\d|hour|sixties", text):
            numbers = set(map(float, re.findall(r"\d+(?:\.\d+)?", sources)))
            assert set(map(float, re.findall(r"\d+(?:\.\d+)?", re.sub(r" \(\d{4}\)", "", facts)))) <= numbers
