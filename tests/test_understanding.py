"""What a first message does to the state, on the built-in films."""

import pytest


def want(**fields):
    return {"want": {name: value if isinstance(value, list) else [value] for name, value in fields.items()}}


def avoid(**fields):
    return {"avoid": want(**fields)["want"]}


def years(**bounds):
    return {"range": {"year": bounds}}


def minutes(**bounds):
    return {"range": {"runtime_min": bounds}}


VALUES = {
    "westerns please": want(genres="Western"),
    "a funny movie from Japan": want(genres="Comedy", country="Japan"),
    "scifi": want(genres="Sci-Fi"),
    "romcom": want(genres=["Romance", "Comedy"]),
    "a feel good film": want(moods="Feel-good"),
    "musicals": want(genres="Musical"),
    "a docmentary": want(genres="Documentary"),
    "crime, war or sport": {"either": [{"genres": ["Crime", "Sport", "War"]}]},
    "a mystery, preferably French": want(genres="Mystery") | {"prefer": want(country="France")},
}
NAMES = {
    "tom hanks and meg ryan": want(cast=["Tom Hanks", "Meg Ryan"]),
    "Kubrick's films": want(director="Stanley Kubrick"),
    "a tarentino film": want(director="Quentin Tarantino"),
    "jim carey": want(cast="Jim Carrey"),
    "almodovar": want(director="Pedro Almodóvar"),
    "starring Clint Eastwood": want(cast="Clint Eastwood"),
    "by Clint Eastwood": want(director="Clint Eastwood"),
    "Clint Eastwood": {"either": [{"cast": ["Clint Eastwood"], "director": ["Clint Eastwood"]}]},
}
NEGATION = {
    "anything but horror": avoid(genres="Horror"),
    "no horror, crime or war": avoid(genres=["Horror", "Crime", "War"]),
    "no horror, comedy please": avoid(genres="Horror") | want(genres="Comedy"),
    "I don't think I want a drama": avoid(genres="Drama"),
    "I dislike fantasy but love sport": avoid(genres="Fantasy") | want(genres="Sport"),
    "not directed by Spielberg": avoid(director="Steven Spielberg"),
    "without Jim Carrey from the 90s": avoid(cast="Jim Carrey") | years(min=1990, max=1999),
    "no vampires": {"words": {"without": ["vampires"]}},
    "not from the 80s": avoid(year="1980s"),
    "horror? no thanks": avoid(genres="Horror"),
    "don't you have any comedies?": want(genres="Comedy"),
    "no longer than two hours": minutes(max=120),
    "we had horror yesterday, so something different": avoid(genres="Horror"),
    "I wouldn't say no to a western": want(genres="Western"),
    "I don't mind subtitles": {},
    "my French colleague recommended you": {},
    "no kidding, a comedy": want(genres="Comedy"),
    "I want a thriller. Actually no, make it a comedy": want(genres="Comedy"),
}
NUMBERS = {
    "the '80s": years(min=1980, max=1989),
    "late sixties": years(min=1966, max=1969),
    "the 2010s": years(min=2010, max=2019),
    "80s or 90s": years(min=1980, max=1999),
    "70s or 90s": years(min=1970, max=1999) | avoid(year="1980s"),
    "from 1994": years(min=1994, max=1994),
    "before 1960": years(max=1959),
    "no older than 2010": years(min=2010),
    "1990-95": years(min=1990, max=1995),
    "2015 or later": years(min=2015),
    "under two hours": minutes(max=119),
    "at most 1h30": minutes(max=90),
    "over two and a half hours": minutes(min=151),
    "between 90 and 100 minutes": minutes(min=90, max=100),
    "something short, 80 minutes max": minutes(max=80),
}
ITEMS = {
    "something like Alien": {"liked": ["alien-1979"]},
    "like up": {"liked": ["up-2009"]},
    "like the 2017 It": {"liked": ["it-2017"]},
    "I enjoyed the matrix but hated avatar": {"liked": ["the-matrix-1999"], "disliked": ["avatar-2009"]},
    "already seen Heat and Casino": {"seen": ["heat-1995", "casino-1995"]},
    "like shawshank": {"liked": ["the-shawshank-redemption-1994"]},
    "like the godfather part 2": {"liked": ["the-godfather-part-ii-1974"]},
    "I don't want anything like Saw": {"disliked": ["saw-2004"]},
    "Inception I've seen": {"seen": ["inception-2010"]},
    "like incepton": {"liked": ["inception-2010"]},
    "I like it dark": want(moods="Dark"),
    "it's up to her, so a comedy": want(genres="Comedy"),
}
PHRASES = {
    "a film about a family of superheroes": {"about": ["family of superheroes"]},
    "a western about a woman who can't forgive": want(genres="Western") | {"about": ["woman who can't forgive"]},
    "a Star Wars film": {"words": {"with": ["Star Wars"]}},
    "a film for my 6 year old daughter": want(genres="Family"),
    "animals": {"about": ["animals"]},
}


@pytest.mark.parametrize(("message", "state"), (VALUES | NAMES | NEGATION | NUMBERS | ITEMS | PHRASES).items(), ids=str)
def test_a_message_is_read_as(chat, message, state):
    chat.say(message)
    assert chat.state == state


@pytest.mark.parametrize(
    ("message", "text", "reason"),
    [
        ("starring Ottoline Varga", "Ottoline Varga", "not-in-catalog"),
        ("with Ottoline Hanks", "Ottoline Hanks", "not-in-catalog"),
        ("something like Zorblax Returns", "Zorblax Returns", "not-in-catalog"),
        ("an Ethiopian film", "Ethiopian", "not-in-catalog"),
        ("under $20", "under $20", "not-in-catalog"),
        ("rated above 4", "rated above 4", "not-in-catalog"),
        ("qwzxv", "qwzxv", "not-understood"),
    ],
)
def test_what_cannot_be_used_is_said_and_changes_nothing(chat, message, text, reason):
    reply = chat.say(message)
    assert reply["unmet"] == [{"text": text, "reason": reason}]
    assert text in reply["text"]
    assert chat.state == {}


@pytest.mark.parametrize("message", ["hello", "help", "thanks!", "what's the weather like today?"])
def test_small_talk_changes_nothing(chat, message):
    before = chat.say("a drama")["state"]
    reply = chat.say(message)
    assert (reply["act"], reply["state"]) == ("chat", before)


@pytest.mark.parametrize(("ban", "lifted"), [("no Jim Carrey", "Jim Carrey is fine"), ("no zombies", "zombies are ok")])
def test_saying_that_something_is_fine_only_lifts_its_ban(chat, ban, lifted):
    chat.say(f"a comedy, {ban}", lifted)
    assert chat.state == want(genres="Comedy")


def test_a_question_about_an_item_is_no_wish(chat):
    reply = chat.say("tell me about Rocky", "is it scary?")
    assert (reply["act"], chat.state) == ("answer", {})
    assert "Drama" in reply["text"]


def test_a_vague_word_becomes_a_bound_that_the_reply_states(chat):
    reply = chat.say("a short comedy")
    assert str(chat.state["range"]["runtime_min"]["max"]) in reply["text"]


def test_every_opener_is_understood_and_finds_something(films, shop, chat_with):
    for bot in (films, shop):
        assert len(bot.welcome()["openers"]) >= 3
        for opener in bot.welcome()["openers"]:
            chat = chat_with(bot)
            reply = chat.say(opener)
            assert reply["matches"] and chat.state and not reply["unmet"] and "about" not in chat.state, opener


@pytest.mark.parametrize("word", ["arent", "campy", "earthy", "browsing", "scotty"])
def test_a_word_that_is_spelt_right_is_not_mended_into_a_name(films, word):
    assert films.tracker.vocabulary.mend(word) == word


def test_no_to_a_choice_of_values_is_no_preference(chat):
    field = chat.give(ask=True)["question"]["field"]
    chat.say("no")
    assert chat.state == {"any": [field]}


def test_a_message_that_ignores_the_question_says_nothing_against_its_values(chat):
    asked = chat.give(ask=True)["question"]["field"]
    reply = chat.say("no, something with Tom Hanks")
    assert chat.state == want(cast="Tom Hanks") and (reply["question"] or {}).get("field") != asked
