"""Messages whose meaning depends on what is on show, on what matches so far, or on a second question."""

from dataclasses import replace

import pytest

import convrec

FILMS = """\
id,title,year,genre,cast,votes
k33,Big Ape,1933,Adventure,Fay Marsh,80
k05,Big Ape,2005,Adventure,Nia Marsh,100
h95,Hot Town,1995,Crime,Al Reed,900
h86,Hot Town,1986,Crime,Bo Hale,5
a,Ask Alice,1950,Comedy,Ida Quill,50
b,Bad Bet,1951,Comedy,Ida Quill,50
c,Cold Cut,1952,Comedy,Ida Quill,50
d,Dry Dock,1960,Drama,Una Quill,50
e,Elm End,1961,Drama,Una Quill,50
f,Far Fen,1962,Drama,Una Quill,50
"""
COMPUTERS = """\
name,cpu,kind,storage,memory (GB),battery life (h),price (EUR)
Arcol 1,Intel Core i7 8550U,2 in 1 Convertible,512GB SSD,16,6,1500
Arcol 2,Intel Core i5 8250U,Notebook,256GB SSD,8,12,900
Brisk,Intel Core i7 7500U,Notebook,1TB HDD,8,5,700
Cirro,Intel Core i5 8250U,Notebook,256GB SSD,4,9,400
Dunlin,Intel Core i7 8550U,2 in 1 Convertible,512GB SSD,32,4,2400
Egret,Intel Core i7 7500U,Notebook,1TB HDD,4,7,500
"""


@pytest.fixture(scope="module")
def bots(tmp_path_factory, private_folders):
    folder = tmp_path_factory.mktemp("catalogs")
    for name, content in (("films.csv", FILMS), ("laptops.csv", COMPUTERS)):
        (folder / name).write_text(content)
    return {path.stem: convrec.Bot.load(path) for path in folder.iterdir()}


@pytest.fixture
def cinema(bots, chat_with):
    return chat_with(bots["films"])


@pytest.fixture
def computers(bots, chat_with):
    return chat_with(bots["laptops"])


@pytest.mark.parametrize("answer", ["the 1933 one", "1933", "the original", "the older one", "the first"])
def test_namesakes_get_one_question_and_any_answer_that_tells_them_apart(cinema, answer):
    reply = cinema.say("I loved Big Ape")
    assert reply["act"] == "clarify" and "Big Ape (1933) or Big Ape (2005)" in reply["text"] and not cinema.state
    cinema.say(answer)
    assert cinema.state == {"liked": ["k33"]}


@pytest.mark.parametrize(
    ("message", "item"),
    [("I loved Hot Town", "h95"), ("I loved the original Big Ape", "k33"), ("I loved the Big Ape remake", "k05")],
)
def test_no_question_is_asked_if_one_is_far_better_known_or_the_words_say_which(cinema, message, item):
    cinema.say(message)
    assert cinema.state == {"liked": [item]}


def test_a_surname_that_two_share_gets_a_question(cinema):
    assert cinema.say("something with Quill")["act"] == "clarify"
    cinema.say("Una")
    assert cinema.state == {"want": {"cast": ["Una Quill"]}}


def test_a_value_as_likely_avoided_as_wanted_is_asked_about_and_not_guessed(bots, cinema, monkeypatch):
    tracker = bots["films"].tracker

    class Torn:
        def read(self, message, mentions, last_act):
            return replace(tracker.stances.read(message, mentions, last_act), torn=frozenset(range(len(message))))

    monkeypatch.setattr(bots["films"].parts.listener, "tracker", replace(tracker, stances=Torn()))
    assert cinema.say("a drama")["act"] == "clarify" and not cinema.state
    cinema.say("no")
    assert cinema.state == {"avoid": {"genre": ["Drama"]}}


@pytest.mark.parametrize(
    ("message", "key", "items"),
    [
        ("I'll take the blue one", "accepted", ["shell"]),
        ("I'll take the cheapest one", "accepted", ["smock"]),
        ("I've already tried the Parka", "seen", ["parka"]),
    ],
)
def test_an_item_on_show_can_be_picked_by_description(shopping, message, key, items):
    shopping.say("jackets", message)
    assert shopping.state[key] == items


@pytest.mark.parametrize(
    ("message", "places"),
    [("seen the last two", [3, 4]), ("seen 1 and 3", [0, 2]), ("seen them all apart from the third", [0, 1, 3, 4])],
)
def test_items_on_show_can_be_picked_by_place(chat, message, places):
    shown = [item["id"] for item in chat.say("show me dramas")["items"]]
    chat.say(message)
    assert chat.state["seen"] == [shown[place] for place in places]


def test_a_place_past_the_end_of_the_list_is_said_to_be(shopping):
    assert "only shown 3" in shopping.say("jackets", "I'll take the fifth one")["text"]
    assert "accepted" not in shopping.state


@pytest.mark.parametrize("critique", ["the first is too long", "like the first but shorter", "shorter than the first"])
def test_a_critique_goes_beyond_the_item_named(chat, critique):
    first = chat.say("show me dramas")["items"][0]["fields"]
    chat.say(critique)
    assert chat.state["range"] == {"runtime_min": {"max": first["runtime_min"] - 1}}


def test_the_same_director_is_that_of_the_item_spoken_of(chat):
    chat.say("tell me about Jaws", "something by the same director")
    assert chat.state == {"want": {"director": ["Steven Spielberg"]}}


def test_a_vague_word_goes_by_what_matches_so_far(chat_with, films):
    limits = {}
    for genre in ("animation", "war film"):
        chat = chat_with(films)
        chat.say(f"a short {genre}")
        limits[genre] = chat.state["range"]["runtime_min"]["max"]
    assert limits["animation"] + 15 < limits["war film"]


@pytest.mark.parametrize(
    ("message", "titles"),
    [
        ("one with an i5", {"Arcol 2", "Cirro"}),
        ("a convertible", {"Arcol 1", "Dunlin"}),
        ("an Arcol with 16 gigs", {"Arcol 1"}),
        ("a 512GB SSD", {"Arcol 1", "Dunlin"}),
        ("at least 1TB of storage", {"Brisk", "Egret"}),
        ("lots of memory", {"Arcol 1", "Dunlin"}),
        ("a long battery life", {"Arcol 2", "Cirro"}),
        ("one that won't break the bank", {"Cirro", "Egret"}),
    ],
)
def test_parts_of_cells_and_degrees_of_any_number_are_hard_wishes(computers, message, titles):
    reply = computers.say(message)
    assert {item["title"] for item in reply["items"] if not item["misses"]} == titles


def test_a_superlative_sorts_what_matches(computers):
    assert computers.say("the cheapest one with 8GB")["items"][0]["title"] == "Brisk"


def test_currencies_are_not_converted(computers):
    assert "can't convert $" in computers.say("under 800 dollars")["text"] and not computers.state


def test_near_misses_keep_to_the_kind_of_item_asked_for(shopping):
    reply = shopping.say("a jacket under $20")
    assert {item["fields"]["category"] for item in reply["items"]} == {"Jacket"}
    assert [entry["text"] for entry in reply["unmet"]] == ["under $20"]


def test_what_is_sold_out_is_said_to_be(shopping):
    assert "sold out" in shopping.say("something reflective")["text"]


def test_namesakes_without_years_are_told_apart_by_their_maker(saved, chat_with):
    lamps = "id,name,brand,price\na,Halo,Lumo,10\nb,Halo,Vexa,20\nc,Stem,Lumo,30\nd,Dome,Vexa,40\n"
    chat = chat_with(convrec.Bot.load(saved(lamps)))
    assert "Halo (Lumo) or Halo (Vexa)" in chat.say("I really like the Halo")["text"]
    chat.say("the Vexa one")
    assert chat.state == {"liked": ["b"]}


def test_another_value_that_is_fine_too_joins_the_first(shopping):
    shopping.say("something in red", "blue is fine too")
    assert shopping.state == {"either": [{"colour": ["Blue", "Red"]}]}


@pytest.mark.parametrize("text", ["a comedy is fine too", "or a comedy", "comedies would also work"])
def test_an_alternative_widens_a_field_of_several_values(chat, text):
    assert "Dropped" not in chat.say("a western from the 70s", text)["text"]
    assert chat.state["either"] == [{"genres": ["Comedy", "Western"]}] and "want" not in chat.state


def test_saying_what_an_item_is_is_no_like(chat):
    chat.say("show me westerns", "the first one", "that one was a thriller")
    assert chat.state == {"want": {"genres": ["Western"]}}


def test_two_places_in_the_list_are_no_budget(computers):
    reply = computers.say("show me some", "what's the difference between 1 and 2?")
    assert (reply["act"], len(reply["items"]), computers.state) == ("answer", 2, {})


def test_a_fact_that_the_catalog_lacks_is_no_wish(computers):
    assert "can't tell" in computers.say("show me some", "what's the warranty?")["text"] and not computers.state


def test_a_part_that_an_item_lacks_gets_what_it_has_instead(computers):
    assert "1TB HDD" in computers.say("does the Brisk have an ssd?")["text"]


@pytest.fixture(scope="module")
def linked(tmp_path_factory, shop_file):
    header, *rows = shop_file.read_text().splitlines()
    path = tmp_path_factory.mktemp("linked") / "products.csv"
    path.write_text("\n".join([f"{header},link", *(f"{r},https://example.com/p/{r.split(',')[0]}/" for r in rows)]))
    return convrec.Bot.load(path)


@pytest.mark.parametrize("link", ["https://example.com/p/boot/", "www.example.com/p/boot?from=mail#top"])
def test_an_items_link_names_it(linked, chat_with, link):
    chat = chat_with(linked)
    assert chat.say(link)["act"] == "answer" and chat.ids == ["boot"]
    chat.say(f"something like {link}, but blue")
    assert chat.state == {"want": {"colour": ["Blue"]}, "liked": ["boot"]}


@pytest.mark.parametrize("text", ["https://other.org/red/shoes/31", "I'll take http://other.org/@ann/2"])
def test_any_other_link_is_reported_and_changes_nothing(shopping, text):
    before = shopping.say("show me jackets")["state"]
    assert "can't open links" in shopping.say(text)["text"] and shopping.reply["state"] == before


def test_handles_and_email_addresses_are_no_wishes(shopping):
    shopping.say("@red_fox shoes please, mail green.1@leather.com")
    assert shopping.state["want"] == {"category": ["Shoe"]} and "range" not in shopping.state


def test_a_thumb_answers_a_question(shop_file, chat_with):
    chat = chat_with(convrec.Bot.load(shop_file, questions="yes-no"))
    asked = chat.give(ask=True)["question"]
    assert asked["field"] in str(chat.say("👍")["state"]) and not chat.reply["unmet"]


def test_choosing_an_item_twice_in_a_row_counts_once(shopping):
    assert [shopping.give(accepted=["boot"])["accepted"] for _ in range(2)] == [["boot"], []]


@pytest.mark.parametrize(
    ("message", "state"),
    [
        ("I loved Big Ape (2006)", {"liked": ["k05"]}),
        ("I loved Big Ape (1976)", {}),
        ("a comedy like The Lost Shoe of Fate (1951)", {"want": {"genre": ["Comedy"]}}),
        ("a Drama (1961)", {"want": {"genre": ["Drama"]}, "range": {"year": {"min": 1961, "max": 1961}}}),
    ],
)
def test_a_year_in_brackets_dates_the_title_before_it_even_one_that_the_catalog_lacks(cinema, message, state):
    cinema.say(message)
    assert cinema.state == state


@pytest.mark.parametrize("remark", ["that one was a drama", "it has Una Quill", "Ida Quill was great in that"])
def test_a_remark_about_a_known_item_is_no_wish(cinema, remark):
    cinema.say("show me crime", "tell me about the first one", remark)
    assert cinema.state["want"] == {"genre": ["Crime"]} and not cinema.state.keys() & {"either", "avoid"}


@pytest.mark.parametrize(
    "wish", ["it has to be a drama", "something that is a drama", "that was nice, but a drama now"]
)
def test_a_wish_that_opens_like_a_remark_is_still_one(cinema, wish):
    cinema.say("show me crime", wish)
    assert cinema.state["want"] == {"genre": ["Drama"]}
