"""Shops' exports, and the kinds of column that they and others have, through to the chat."""

import json

import pytest

from convrec import Bot, ConvrecError
from convrec.catalog.reading import open_catalog

SHOPIFY_ROWS = """
tee,Plain Tee,<p>Soft &amp; light.</p><style>p{}</style><p>Washes well.</p>,Shirts,"Red, Sale",true,active,Color,Red,Size,S,shopify,5,deny,15.00,3.33,https://example.com/tee.jpg,
tee,,,,,,,,Red,,M,shopify,5,deny,55.00,3.33,https://example.com/tee2.jpg,
tee,,,,,,,,Blue,,M,shopify,5,deny,15.00,3.33,,https://example.com/blue.jpg
tee,,,,,,,,,,,,,,,,https://example.com/tee3.jpg,
polo,Club Polo,,Shirt,,true,active,Size,M,Colour,Red,shopify,0,continue,40.00,3.33,,
vest,Race Vest,,Shirts,,true,active,Color,Red,Size,M,shopify,0,deny,20.00,3.33,,
cap,Sun Cap,,Hats,Blue,true,active,Title,Default Title,,,,0,deny,9.00,3.33,,
secret,Secret Shirt,,Shirts,,false,active,Color,Red,Size,M,,,deny,10.00,3.33,,
secret,,,,,,,,Blue,,M,,,deny,10.00,3.33,,
draft,Draft Shirt,,Shirts,,true,draft,Color,Red,Size,M,,,deny,10.00,3.33,,
"""
OLD_HEADER = (
    "Handle,Title,Body (HTML),Type,Tags,Published,Status,Option1 Name,Option1 Value,Option2 Name,Option2 Value,"
    "Variant Inventory Tracker,Variant Inventory Qty,Variant Inventory Policy,Variant Price,Cost per item,Image Src,"
    "Variant Image"
)
NEW_HEADER = (
    "URL handle,Title,Description,Type,Tags,Published on online store,Status,Option1 name,Option1 value,Option2 name,"
    "Option2 value,Inventory tracker,Inventory quantity,Continue selling when out of stock,Price,Cost per item,"
    "Product image URL,Variant image URL"
)
WOOCOMMERCE = r"""ID,Type,SKU,Name,Published,Visibility in catalog,In stock?,Date sale price ends,Sale price,Regular price,Categories,Parent,Purchase note,Attribute 1 name,Attribute 1 value(s),Attribute 2 name,Attribute 2 value(s)
1,variable,tee,Plain Tee,1,visible,1,,,,"Clothing > Shirts, Odds\, ends",,hush,Color,"Red, Blue",Size,"S, M"
2,variation,,Plain Tee - Red,1,visible,1,,,55,,tee,,Color,Red,Size,
3,variation,,Plain Tee - Blue,1,visible,1,,,15,,id:1,,Color,Blue,Size,M
4,variation,,Plain Tee - Red S,0,visible,1,,,5,,tee,,Color,Red,Size,M
5,simple,polo,Club Polo,1,visible,1,,40,60,Clothing > Shirts,,hush,Color,Red,Size,"M, L"
6,simple,old,Old Sale,1,visible,1,2001-01-01,10,70,Clothing > Shirts,,,Color,Red,Size,M
7,simple,vest,Race Vest,1,visible,0,,,20,Clothing > Shirts,,,Color,Red,Size,M
8,simple,draft,Draft Shirt,-1,visible,1,,,10,Clothing > Shirts,,,Color,Red,Size,M
9,simple,hid,Hidden Shirt,1,hidden,1,,,10,Clothing > Shirts,,,Color,Red,Size,M
"""  # noqa: E501


def confirmed(reply):
    return [item["title"] for item in reply["items"] if not item["caveat"]]


@pytest.mark.parametrize("header", [OLD_HEADER, NEW_HEADER, OLD_HEADER.upper()], ids=["old", "new", "upper case"])
def test_a_shopify_export(saved, chat_with, header):
    path = saved(header + SHOPIFY_ROWS)
    bot = Bot.load(path)
    assert bot.catalog.ids == ["tee", "polo", "vest", "cap"]
    assert open_catalog(path).notes == ("Left out unpublished products: 2, the first on line 9.",)
    assert confirmed(chat_with(bot).say("red, size M, under 50")) == ["Club Polo"]

    blue = {item["id"]: item for item in chat_with(bot).say("blue")["items"]}
    assert blue.keys() == {"tee", "cap"}
    assert (blue["tee"]["variant"], blue["tee"]["image"]) == ("Blue / M", "https://example.com/blue.jpg")
    assert blue["tee"]["summary"] == "Soft & light. Washes well."
    everything = json.dumps(chat_with(bot).give(inspect={"items": bot.catalog.ids}))
    assert "3.33" not in everything and "shopify" not in everything and "isn't available" in everything


def test_a_woocommerce_export(saved, chat_with):
    bot = Bot.load(saved(WOOCOMMERCE))
    assert bot.catalog.ids == ["1", "5", "6", "7"]
    assert confirmed(chat_with(bot).say("a red shirt, size M, under 50")) == ["Club Polo"]
    assert confirmed(chat_with(bot).say("red, size S")) == ["Plain Tee"]
    assert bot.catalog.cells_of("1")["Categories"] == ["Clothing", "Shirts", "Odds, ends"]
    assert "hush" not in json.dumps(chat_with(bot).give(show=9))


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        (",id:1,", ",id:99,", "line 4: the variation's parent 'id:99'"),
        ("\n6,", "\n5,", "line 7: id '5' is also on line 6"),
    ],
)
def test_a_broken_woocommerce_export_names_the_row(saved, old, new, named):
    with pytest.raises(ConvrecError, match=named):
        open_catalog(saved(WOOCOMMERCE.replace(old, new)))


@pytest.mark.parametrize(
    "content",
    [
        "name,minplayers,maxplayers\nDuel,2,2\nParty,4,10\nCrowd,7,20\nSix,3,6\n",
        "name,Players Min,Players Max\nDuel,2,2\nParty,4,10\nCrowd,7,20\nSix,3,6\n",
        "name,Players\nDuel,2\nParty,4-10\nCrowd,7 to 20\nSix,3–6\n",
    ],
)
@pytest.mark.parametrize("message", ["for 6 people", "six players", "something for 6"])
def test_an_amount_falls_inside_an_interval(saved, chat_with, content, message):
    reply = chat_with(Bot.load(saved(content))).say(message)
    assert sorted(confirmed(reply)) == ["Party", "Six"]
    assert "for 6 people" in reply["text"]
    assert {item["facts"][0] for item in reply["items"]} == {"4 to 10 people", "3 to 6 people"}


@pytest.fixture(scope="module")
def inns(tmp_path_factory):
    path = tmp_path_factory.mktemp("inns") / "hotels.csv"
    path.write_text(
        "name,band,has_parking\nAsh,cheap,Y\nBeech,moderate,no\nCedar,expensive,TRUE\nDamson,moderate,N/A\n"
    )
    return Bot.load(path)


@pytest.mark.parametrize(
    ("messages", "titles"),
    [
        (["with parking"], ["Ash", "Cedar"]),
        (["no parking"], ["Beech"]),
        (["moderate or cheaper"], ["Ash", "Beech", "Damson"]),
        (["at least moderate"], ["Beech", "Cedar", "Damson"]),
        (["moderate", "something cheaper"], ["Ash"]),
        (["expensive", "start over, cheap"], ["Ash"]),
    ],
)
def test_yes_no_columns_and_ordered_words_can_be_wished_for(inns, chat_with, messages, titles):
    assert sorted(confirmed(chat_with(inns).say(*messages))) == titles


def test_ordered_words_sort(inns, chat_with):
    assert confirmed(chat_with(inns).say("the most expensive"))[::3] == ["Cedar", "Ash"]


def test_matches_that_share_a_title_are_not_padded_with_misses(saved, chat_with):
    rows = [f"Same,Pot,{n}" for n in range(9)] + [f"Other {n},Pan,{n}" for n in range(5)]
    bot = Bot.load(saved("\n".join(["name,kind,price", *rows])), max_questions=0)
    assert [item["title"] for item in chat_with(bot).say("a pot")["items"]] == ["Same"]


@pytest.mark.parametrize(
    ("message", "titles"),
    [
        ("no peanuts", ["Soup"]),
        ("vegan", ["Satay", "Soup"]),
        ("for my 6 year old", ["Nuts", "Soup"]),
        ("in M", ["Nuts"]),
    ],
)
def test_wishes_on_a_nested_file(saved, chat_with, message, titles):
    rows = [
        ("Satay", ["peanut butter", "rice"], True, 12, "S"),
        ("Nuts", ["peanuts"], False, 5, "M"),
        ("Soup", ["rice"], True, 1, "L"),
    ]
    records = [{"name": n, "ingredients": i, "diet": {"vegan": v}, "min_age": a, "size": s} for n, i, v, a, s in rows]
    assert sorted(confirmed(chat_with(Bot.load(saved(json.dumps(records), "a.json"))).say(message))) == titles


def test_a_count_of_something_unknown_is_not_taken_for_a_price(shopping):
    assert shopping.say("at least 2 pockets")["unmet"] and "range" not in shopping.state


def test_titles_written_with_their_article_and_year_at_the_end(saved, chat_with):
    chat = chat_with(Bot.load(saved('id,title\n1,"Ferry, The (1994)"\n2,Orchard (1997)\n3,Quarry (2003)\n')))
    assert confirmed(chat.say("from the 90s, like the ferry")) == ["Orchard (1997)"]


def test_a_bare_number_takes_in_only_its_fractions(saved, chat_with):
    bot = Bot.load(saved("name,screen\nSmall,13.3 inch\nMiddle,14 inch\nLarge,15.6 inch\n"))
    assert confirmed(chat_with(bot).say("13 inch")) == ["Small"]
