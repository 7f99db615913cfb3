"""Questions about items and the catalog."""

import pytest


@pytest.fixture
def thrillers(chat):
    return [item["fields"] | {"id": item["id"]} for item in chat.say("show me thrillers")["items"]]


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("how much is the Storm Shell?", "Storm Shell costs $180."),
        ("what colour is the Field Smock?", "The catalog doesn't give the colour of Field Smock."),
        ("what is the Trail Boot about?", "Trail Boot: Ankle support for hiking rough ground."),
        ("is the Storm Shell waterproof?", "Yes. Storm Shell – features: Waterproof and Hood."),
        ("does the Plain Tee come in green?", "No. Plain Tee comes in Red and Blue."),
        ("is the Trail Boot on Amazon?", "I can't tell: the catalog says nothing about “Amazon”."),
        ("how many jackets do you have?", "3 products match: Jacket."),
        ("what prices do you have?", "The price runs from $15 to $240."),
    ],
)
def test_a_question_is_answered_from_the_catalog_and_changes_nothing(shopping, question, answer):
    reply = shopping.say(question)
    assert (reply["act"], reply["text"], shopping.state) == ("answer", answer, {})


def test_a_fields_values_are_those_among_the_matches(shopping):
    text = shopping.say("shoes", "what colours do you have?")["text"]
    assert "Green" in text and "Blue" in text and "Red" not in text


def test_which_is_newest_names_it_and_it_becomes_the_one_spoken_of(chat, thrillers):
    newest = max(thrillers, key=lambda film: film["year"])
    reply = chat.say("which of these is newest?")
    assert chat.ids[0] == newest["id"] and str(newest["year"]) in reply["text"] and "sort" not in chat.state
    chat.say("I'll take it")
    assert chat.state["accepted"] == [newest["id"]]


def test_which_have_a_value_lists_only_those(shopping):
    shopping.say("jackets", "which of these have a hood?")
    assert set(shopping.ids) == {"shell", "parka"} and shopping.state == {"want": {"category": ["Jacket"]}}


def test_a_comparison_gives_what_differs_for_each_and_what_they_share_once(shopping):
    first, second, shared = shopping.say("compare the Storm Shell and the Polar Parka")["text"].splitlines()
    assert "$180" in first and "$240" in second and "Jacket" in shared and "Jacket" not in first


def test_a_short_fact_about_it_is_told_of_all_on_show_and_a_long_one_asks_which(chat, thrillers):
    text = chat.say("how long is it?")["text"]
    assert all(f"{film['runtime_min']} min" in text for film in thrillers)
    assert chat.say("what's it about?")["act"] == "clarify"
    assert thrillers[2]["synopsis"].rstrip(".") in chat.say("the third")["text"]


def test_why_gives_the_wishes_met_and_the_liked_item_with_what_they_share(chat):
    first = chat.say("like Alien, from the 80s, no comedies")["items"][0]
    text = chat.say("why the first one?")["text"]
    assert all(part in text for part in ("1980s", str(first["fields"]["year"]), "no Comedy", "Like Alien", "in common"))


def test_a_wish_and_a_question_in_one_message_get_both(shopping):
    text = shopping.say("I want a blue jacket. How much is it?")["text"]
    assert "$180" in text and shopping.state["want"] == {"colour": ["Blue"], "category": ["Jacket"]}
