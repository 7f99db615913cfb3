"""What earlier releases stored must open whole. Never change tests/stored: add a folder for each new format."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from convrec import Bot


@pytest.mark.parametrize("stored", sorted(Path(__file__).with_name("stored").iterdir()), ids=lambda path: path.name)
def test_a_stored_bot_goes_on_with_a_stored_conversation(stored, tmp_path):
    with closing(sqlite3.connect(tmp_path / "chats.db")) as connection:
        connection.executescript((stored / "chats.sql").read_text(encoding="utf-8"))
    bot = Bot.load(stored / "bot", database_url=f"sqlite:///{tmp_path / 'chats.db'}")
    assert bot.dialogue.compiler.history("ann") == ["boot", "tee"]

    transcript = bot.transcript("c")
    replies = transcript["messages"][1::2]
    assert len(replies) == 4 and transcript["state"] == replies[3]["state"]
    assert bot.send("c", "anything", message_id="m")["text"] == replies[2]["text"]
    assert bot.send("c", feedback={"undo": True})["state"] == replies[2]["state"]
    assert bot.send("c", feedback={"show": 1, "want": {"size": ["L"]}})["items"][0]["id"] == "shell"
