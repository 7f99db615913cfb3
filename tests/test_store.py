import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from convrec import Bot, ConvrecError
from convrec.store.database import open_database
from convrec.store.tables import metadata


@pytest.fixture
def url(tmp_path):
    return f"sqlite:///{tmp_path / 'chats.db'}"


def test_the_migrations_give_the_schema(url):
    with open_database(url).connect() as connection:
        assert (
            compare_metadata(
                MigrationContext.configure(connection, opts={"version_table": "convrec_version"}), metadata
            )
            == []
        )


def test_a_conversation_survives_a_restart(shop_file, url, chat_with):
    chat = chat_with(Bot.load(shop_file, database_url=url))
    chat.say("a jacket")
    last = chat.send(text="with a hood", message_id="m")
    chat.bot = Bot.load(shop_file, database_url=url)
    assert json.dumps(chat.send(text="with a hood", message_id="m")) == json.dumps(last)
    assert chat.press("Undo")["turn"] == 3
    assert chat.state == {"want": {"category": ["Jacket"]}}


def test_a_conversation_outlives_a_rebuild_and_hears_what_is_gone(own_shop_file, url, chat_with):
    chat = chat_with(Bot.load(own_shop_file, database_url=url))
    chat.give(want={"features": ["Leather"], "colour": ["Blue"]}, liked=["flat"], seen=["tee"])
    header, *rows = own_shop_file.read_text().splitlines()
    own_shop_file.write_text("\n".join([header, *rows[-2:2:-1][::-1], *rows[:3]]))

    chat.bot = Bot.load(own_shop_file, database_url=url)
    reply = chat.say("show me")
    assert [entry["reason"] for entry in reply["unmet"]] == ["not-in-catalog"] and "Leather" in reply["text"]
    assert chat.state["want"] == {"colour": ["Blue"]} and chat.ids[0] == "shell"


def test_bots_and_channels_keep_their_conversations_apart(shop_file, own_shop_file, url):
    one, other = Bot.load(shop_file, database_url=url), Bot.load(own_shop_file, database_url=url)
    one.send("c", "shoes")
    assert other.send("c", "hello")["turn"] == 1
    assert one.handle({"conversation": "c", "text": "hello"}, channel="web")["turn"] == 1


@pytest.mark.parametrize("replicas", [1, 2], ids=["in memory", "two bots on one file"])
def test_simultaneous_messages_all_apply(shop_file, url, replicas):
    bots = [Bot.load(shop_file, database_url=url if replicas > 1 else None) for _ in range(replicas)]

    def send(n):
        return bots[n % replicas].send(f"c{n // 12}", feedback={"words": {"without": [f"word{n}"]}})["turn"]

    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(send, range(24))) == sorted([*range(1, 13)] * 2)
    assert len(bots[0].transcript("c0")["state"]["words"]["without"]) == 12


def test_a_database_that_cannot_be_used_says_why(url, tmp_path):
    open_database(url).dispose()
    with closing(sqlite3.connect(tmp_path / "chats.db")) as connection, connection:
        connection.execute("UPDATE convrec_version SET version_num = '9999'")
    (tmp_path / "text.db").write_text("This is not a database, though it is long enough to be taken for one." * 5)
    causes = {
        url: "newer convrec",
        "nonsense": "URL",
        f"sqlite:///{tmp_path}/text.db": "not a database",
        f"sqlite:///{tmp_path}/no/such.db": "unable to open",
    }
    for address, named in causes.items():
        with pytest.raises(ConvrecError, match=named):
            open_database(address)
