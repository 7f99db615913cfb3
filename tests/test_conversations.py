import pytest

import convrec


@pytest.fixture(scope="module")
def strict(films):
    return convrec.Bot.load(questions="yes-no", declines="hard", policy="planner")


def test_a_90s_comedy_without_jim_carrey_ends_in_only_such_films_and_more_repeats_none(chat):
    chat.say("a 90s comedy, nothing with Jim Carrey")
    for _ in range(2):
        if chat.reply["act"] == "ask":
            chat.say("doesn't matter")
    assert chat.reply["act"] == "recommend"
    shown = [*chat.reply["items"], *chat.say("more")["items"], *chat.say("more please")["items"]]

    assert len({item["id"] for item in shown}) == 15
    for film in (item["fields"] for item in shown):
        assert 1990 <= film["year"] <= 1999 and "Comedy" in film["genres"] and "Jim Carrey" not in film["cast"]


def test_something_like_alien_lists_its_kind_and_says_why(chat):
    reply = chat.say("something like Alien")
    assert reply["act"] == "recommend"
    assert "aliens-1986" in chat.ids and "alien-1979" not in chat.ids
    assert all({"Horror", "Sci-Fi"} & set(item["fields"]["genres"]) for item in reply["items"])
    assert all("Like Alien" in item["why"] for item in reply["items"])


@pytest.mark.parametrize(
    ("plot", "film"), [("a huge fish eats swimmers", "jaws-1975"), ("a man relives the same day", "groundhog-day-1993")]
)
def test_a_plot_finds_its_film_by_meaning(chat, plot, film):
    chat.say(f"show me {plot}")
    assert film in chat.ids


def test_an_ignored_preview_is_no_rejection_but_more_goes_past_it(films, chat_with):
    ignoring, passing = chat_with(films), chat_with(films)
    for chat in (ignoring, passing):
        assert chat.give(want={"genres": ["Drama"]}, ask=True)["act"] == "ask"
    preview = set(ignoring.ids)
    assert preview <= {item["id"] for item in ignoring.say("just show me")["items"]}
    assert not preview & {item["id"] for item in passing.say("more")["items"]}


def test_a_rejected_item_is_never_shown_again_in_that_search(chat):
    chat.say("show me westerns")
    refused = set(chat.ids)
    chat.say("none of these", "ideally from the 60s", "give me 20")
    assert len(chat.ids) == 20 and not refused & set(chat.ids)
    chat.say("start over", "show me westerns")
    assert set(chat.ids) == refused


def test_seen_it_asks_which_and_takes_a_position(chat):
    second = chat.say("show me thrillers")["items"][1]["id"]
    assert chat.say("seen it")["act"] == "clarify"
    chat.say("the second")
    assert chat.state["seen"] == [second] and second not in chat.ids


def test_it_means_the_item_last_spoken_of(chat):
    third = chat.say("show me thrillers")["items"][2]
    assert third["fields"]["director"][0] in chat.say("who directed the third one?")["text"]
    chat.say("I've seen it")
    assert chat.state["seen"] == [third["id"]]


def test_yes_no_and_dont_care_answer_the_question(strict, chat_with):
    for answer, keys in (("yes", ("want", "range")), ("nope", ("avoid",)), ("I don't care", ("any",))):
        chat = chat_with(strict)
        question = chat.give(ask=True)["question"]
        assert len(question["values"]) == 1
        chat.say(answer)
        ((key, part),) = chat.state.items()
        assert key in keys and question["field"] in part


def test_none_of_these_is_soft_by_default(chat):
    asked = chat.give(ask=True)
    reply = chat.say("none of these")
    assert chat.state == {"prefer": {"avoid": {asked["question"]["field"]: asked["question"]["values"]}}}
    assert reply["matches"] == asked["matches"]


def test_a_fresh_request_replaces_and_also_adds(chat):
    chat.say("a drama from the 90s", "how about a comedy")
    assert chat.state["want"] == {"genres": ["Comedy"]}
    chat.say("also a western")
    assert chat.state == {"want": {"genres": ["Comedy", "Western"]}, "range": {"year": {"min": 1990, "max": 1999}}}


def test_undo_goes_back_one_state_at_a_time_past_small_talk(chat):
    first = chat.say("a comedy")
    chat.say("from France", "thanks")
    undone = chat.say("undo")
    assert [undone[key] for key in ("state", "question", "items")] == [
        first[key] for key in ("state", "question", "items")
    ]
    chat.say("undo")
    assert chat.state == {}
    assert "nothing to undo" in chat.say("undo")["text"]


def test_starting_over_clears_wishes_keeps_opinions_and_can_be_undone(chat):
    chat.say("a comedy, and I've seen Clueless", "start over")
    assert chat.state == {"seen": ["clueless-1995"]}
    chat.say("undo")
    assert chat.state["want"] == {"genres": ["Comedy"]}


def test_a_wish_after_an_acceptance_starts_a_new_search(chat):
    first = chat.say("show me French comedies")["items"][0]["id"]
    chat.say("I'll take the first", "thanks", "a western")
    assert chat.state == {"want": {"genres": ["Western"]}, "accepted": [first]}


def test_a_message_after_a_long_silence_starts_a_new_search(shop_file, chat_with):
    chat = chat_with(convrec.Bot.load(shop_file, idle_hours=0))
    chat.say("a jacket", "in blue")
    assert chat.state == {"want": {"colour": ["Blue"]}}


def test_with_no_match_it_names_the_wish_in_the_way_and_labels_near_misses_of_both_kinds(chat):
    reply = chat.say("a musical directed by Stanley Kubrick")
    assert reply["matches"] == 0 and "Stanley Kubrick" in reply["text"]
    assert [entry["reason"] for entry in reply["unmet"]] == ["no-match"]
    assert {tuple(item["misses"]) for item in reply["items"]} == {("genres",), ("director",)}
    assert chat.press("Drop")["matches"] > 0


def test_when_no_single_wish_is_to_blame_it_names_those_that_are_and_spares_the_rest(chat):
    reply = chat.say("nothing with Jim Carrey", "a western from Nigeria before 1920")
    assert [entry["text"] for entry in reply["unmet"]] == ["from Nigeria", "before 1920"]
    assert chat.press("Drop")["matches"] > 0


def test_a_question_about_an_item_tells_all_its_variants(shopping):
    assert "Red and Blue" in shopping.say("what colours does the Plain Tee come in?")["text"]


def test_sizes_have_their_everyday_names_and_an_absent_colour_is_no_guess(shopping):
    reply = shopping.say("a large jacket in purple")
    assert shopping.state == {"want": {"size": ["L"], "category": ["Jacket"]}}
    assert reply["unmet"] == [{"text": "purple", "reason": "not-in-catalog"}]


def test_a_library_with_a_yes_no_column_and_authors_written_surname_first(tmp_path, chat_with):
    rows = ['Dune,"Herbert, Frank",yes,612', 'It,"King, Stephen",no,1138', 'Carrie,"King, Stephen",yes,199']
    (tmp_path / "books.csv").write_text("\n".join(["Title,Author,On loan,Pages", *rows]))
    bot = convrec.Bot.load(tmp_path / "books.csv")
    for message, titles in (("by Stephen King, not on loan", ["It"]), ("by King, under 300 pages", ["Carrie"])):
        assert [item["title"] for item in chat_with(bot).say(message)["items"]] == titles


def test_one_available_variant_must_meet_every_wish(shopping):
    reply = shopping.say("red, size M, under 50")
    assert [(item["id"], item["variant"]) for item in reply["items"]] == [("polo", "Red / M")]
    assert reply["items"][0]["fields"]["price"] == 40


def test_an_unknown_item_comes_after_the_matches_labelled(shopping):
    reply = shopping.say("a green jacket")
    assert [(item["id"], item["unknown"]) for item in reply["items"]] == [("parka", []), ("smock", ["colour"])]
    assert reply["matches"] == 1


def test_when_the_matches_run_out_more_says_so(shopping):
    shopping.say("shoes")
    reply = shopping.say("more")
    assert "no more" in reply["text"]
    assert reply["items"] and all(item["misses"] == ["category"] for item in reply["items"])


@pytest.fixture
def asked_about_one_tag(films, chat_with):
    chat = chat_with(convrec.Bot.load(questions="yes-no", max_questions=9))
    chat.give(any=[field.name for field in films.catalog.wishable if field.name != "genres"])
    assert chat.reply["question"]["field"] == "genres"
    return chat


@pytest.mark.parametrize("said", [{"text": "I don't know"}, {"feedback": {"unsure": True}}], ids=str)
def test_not_knowing_one_tag_leaves_the_others_to_ask_about(asked_about_one_tag, said):
    chat = asked_about_one_tag
    first, state = chat.reply["question"], chat.state
    following = chat.send(**said)["question"]
    assert chat.state == state and following["field"] == "genres" and following != first


@pytest.mark.parametrize("text", ["maybe", "yeah, perhaps"])
def test_maybe_is_a_preference(asked_about_one_tag, text):
    values = asked_about_one_tag.reply["question"]["values"]
    state = asked_about_one_tag.say(text)["state"]
    assert not state["want"] and state["prefer"] == {"want": {"genres": values}}
