import json
import random

import pytest
import torch

from convrec import Bot, ConvrecError
from convrec.building import folder
from convrec.building.build import Sources, build


@pytest.fixture
def out(tmp_path):
    return tmp_path / "bot"


def contents(path):
    return {file.name: file.read_bytes() for file in path.iterdir()}


def test_building_again_does_only_what_changed(own_shop_file, out):
    assert build(Sources(own_shop_file), out)[1]
    assert not build(Sources(own_shop_file), out)[1]

    own_shop_file.write_text(own_shop_file.read_text().replace("gardening", "painting"))
    totals = {}
    assert build(Sources(own_shop_file), out, lambda step, done, total: totals.update({step: total}))[1]
    assert totals["Reading the items' text"] == 1


def test_a_rebuild_keeps_the_owners_edits_and_files(own_shop_file, out):
    build(Sources(own_shop_file, columns={"SIZE": "detail"}), out)
    config = (
        (out / "bot.toml").read_text().replace('"product"', '"garment"').replace("[settings]", "[settings]\nslate = 2")
    )
    (out / "bot.toml").write_text(config.replace('colour = "category"', 'colour = "ignore"'))
    (out / "notes.txt").write_text("mine")
    for price in ("$91.00", "$92.00"):
        own_shop_file.write_text(own_shop_file.read_text().replace("$90.00", price).replace("$91.00", price))
        build(Sources(own_shop_file), out)

    bot = Bot.load(out)
    assert (bot.catalog.noun, bot.settings.slate) == ("garment", 2)
    assert (bot.catalog.fields["size"].role, bot.catalog.fields["colour"].role) == ("detail", "ignore")
    assert (out / "notes.txt").read_text() == "mine"
    assert Bot.load(out, slate=4).settings.slate == 4


def test_bot_toml_gives_names_units_synonyms_and_a_greeting_without_a_rebuild(own_shop_file, out, chat_with, caplog):
    build(Sources(own_shop_file), out)
    config = (out / "bot.toml").read_text()
    assert 'colour = "category" # 90% filled: Red; Blue; Green' in config
    edits = {
        'greeting = ""': 'greeting = "Welcome to the hut!"',
        "[labels]": '[labels]\ncolour = "shade"',
        "[units]": '[units]\nprice = "euros"',
        "[ask]": "[ask]\nsize = false",
        "[synonyms]": '[synonyms]\njackets = ["anorak"]\nprice = ["damage"]\nJaket = ["typo"]',
    }
    for old, new in edits.items():
        config = config.replace(old, new)
    (out / "bot.toml").write_text(config)

    chat = chat_with(Bot.load(out))
    assert "'Jaket' under [synonyms] is not in the catalog; did you mean 'Jacket'?" in caplog.text
    assert chat.say("hello")["text"].startswith("Welcome to the hut!")
    chat.say("an anorak, damage at most 100")
    assert chat.state == {"want": {"category": ["Jacket"]}, "range": {"price": {"max": 100}}}
    assert (
        "Shade: Green. Price: €240." in chat.give(inspect={"items": ["parka"], "fields": ["colour", "price"]})["text"]
    )
    assert chat_with(chat.bot).give(ask=True)["question"]["field"] != "size"

    own_shop_file.write_text(own_shop_file.read_text().replace("gardening", "painting"))
    build(Sources(own_shop_file), out)
    assert (out / "bot.toml").read_text() == config


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ('colour = "category"', 'colour = "ignore"', "convrec build again"),
        ("greeting =", "greting =", "did you mean 'greeting'"),
        ("[synonyms]", '[synonyms]\nShoe = "boot"', "synonyms.Shoe"),
        ("[labels]", "[labels", "line"),
    ],
)
def test_a_bot_toml_that_cannot_be_applied_says_why(own_shop_file, out, old, new, named):
    build(Sources(own_shop_file), out)
    (out / "bot.toml").write_text((out / "bot.toml").read_text().replace(old, new))
    with pytest.raises(ConvrecError, match=named):
        Bot.load(out)


def test_a_failed_build_leaves_the_old_bot_whole(own_shop_file, out, monkeypatch):
    build(Sources(own_shop_file), out)
    before, good = contents(out), own_shop_file.read_text()
    own_shop_file.write_text(good + "only,three,cells\n")
    with pytest.raises(ConvrecError, match="line 13"):
        build(Sources(own_shop_file), out)

    def full_disk(_):
        raise OSError("No space left on device")

    own_shop_file.write_text(good.replace("Plain", "Fancy"))
    monkeypatch.setattr(folder, "save", full_disk)
    with pytest.raises(ConvrecError, match="No space"):
        build(Sources(own_shop_file), out)
    assert contents(out) == before
    assert sorted(path.name for path in out.parent.iterdir()) == ["bot", "products.csv"]


def test_a_folder_that_is_not_a_bot_is_neither_overwritten_nor_loaded(own_shop_file):
    with pytest.raises(ConvrecError, match="not a bot folder"):
        build(Sources(own_shop_file), own_shop_file.parent)
    with pytest.raises(ConvrecError, match="not a bot folder"):
        Bot.load(own_shop_file.parent)


@pytest.mark.parametrize("name", [folder.MANIFEST, folder.ROWS, folder.TENSORS])
def test_a_damaged_bot_says_so_and_a_rebuild_mends_it(own_shop_file, out, name):
    build(Sources(own_shop_file), out)
    (out / name).write_bytes(b"cut short")
    with pytest.raises(ConvrecError, match="damaged"):
        Bot.load(out)
    build(Sources(own_shop_file), out)
    assert Bot.load(out).send("c", "shoes")["matches"] == 2


def test_a_bot_from_a_newer_release_is_refused(own_shop_file, out):
    build(Sources(own_shop_file), out)
    manifest = json.loads((out / folder.MANIFEST).read_text())
    (out / folder.MANIFEST).write_text(json.dumps(manifest | {"format": folder.FORMAT + 1}))
    for attempt in (lambda: Bot.load(out), lambda: build(Sources(own_shop_file), out)):
        with pytest.raises(ConvrecError, match="newer convrec"):
            attempt()


def test_a_catalog_of_titles_alone_works(tmp_path):
    (tmp_path / "teas.csv").write_text("name\nPeppermint\n")
    assert Bot.load(tmp_path / "teas.csv").send("c", "show me")["items"][0]["title"] == "Peppermint"


@pytest.fixture(scope="module")
def two_camps(tmp_path_factory):
    """Forty alike items. Even users like even items and dislike odd ones, and odd users the reverse."""
    path, rng = tmp_path_factory.mktemp("camps"), random.Random(0)
    items = [f"{n},Thing {n},{'ab'[n // 20]},0" for n in range(40)]
    ratings = [f"{u},{n},{5 if n % 2 == u % 2 else 1}" for u in range(60) for n in rng.sample(range(40), 16)]
    items = [f"{line[:-1]}{sum(r.split(',')[1] == line.split(',')[0] for r in ratings)}" for line in items]

    def made(name):
        (path / f"{name}.csv").write_text("\n".join(["id,name,kind,votes", *items]))
        (path / f"{name}-ratings.csv").write_text("\n".join(["user,item,rating", *ratings]))
        build(Sources(path / f"{name}.csv", path / f"{name}-ratings.csv"), path / name)
        return path / name

    in_order = made("ordered")
    rng.shuffle(items)
    rng.shuffle(ratings)
    return in_order, made("shuffled")


def test_a_user_gets_what_people_like_them_liked_and_nothing_they_had(two_camps, chat_with):
    bot = Bot.load(two_camps[0])
    for user in ("0", "1", "2", "3"):
        chat = chat_with(bot, user)
        chat.give(show=5)
        assert {int(item) % 2 for item in chat.ids} == {int(user) % 2}
        assert not set(chat.ids) & set(bot.dialogue.compiler.history(user))
    assert chat_with(bot, "someone new").give(show=5)["items"] == chat_with(bot).give(show=5)["items"]


def test_a_rebuild_without_the_interactions_file_keeps_the_interactions(own_shop_file, out, tmp_path):
    (tmp_path / "orders.csv").write_text("customer,product\nann,tee\nann,boot\nbo,tee\n")
    build(Sources(own_shop_file, tmp_path / "orders.csv"), out)
    assert not build(Sources(own_shop_file), out)[1]
    own_shop_file.write_text(own_shop_file.read_text().replace("boot,", "wader,"))
    assert build(Sources(own_shop_file), out)[0].notes[-1] == "Kept 2 of the last build's 3 interactions."
    assert folder.read(out).interactions.of("ann") == {"tee": 1}


def test_row_order_carries_no_signal(two_camps):
    priors = []
    for bot in map(Bot.load, two_camps):
        prior = bot.dialogue.compiler.person("0", ())[0].exp()
        priors.append(prior[[bot.catalog.position[str(n)] for n in range(40)]])
    torch.testing.assert_close(*priors, atol=0.01, rtol=0)


def test_a_popularity_column_that_counts_the_interactions_is_not_calibrated_on(two_camps):
    assert not folder.read(two_camps[0]).tensors.popularity.any()
