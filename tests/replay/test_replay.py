"""`convrec export`, and `convrec replay` on what it wrote."""

import io
import json
import shutil
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from logs import as_lines, changed, read_lines, replayed, run, talk

from convrec import Bot, ConvrecError
from convrec.building.build import Sources, build
from convrec.building.locate import open_bot
from convrec.building.progress import silent
from convrec.evaluation.replay.run import replay
from convrec.logs.reading import Log
from convrec.store.tables import turns
from convrec_data import SAMPLE_LOG

TOKEN = "0123456789abcdef" * 2
TALKS = {
    "plain": ["a jacket", "green", "tell me about the first", "I'll take it"],
    "synonym": ["hello", "show me kicks", "blue"],
    "later": ["show me shirts", "start over", "kicks under 100"],
    "undone": ["help me narrow it down", {"option": "1.0"}, "undo", {"option": "1.1"}, "more", "why?", "???"],
    "unsure": ["show me jackets", "seen it", "the second", {"feedback": {"accepted": ["parka"]}}, "shoes"],
    "nothing": ["a red jacket with a collar"],
}


@pytest.fixture(scope="module")
def week(shop_file, tmp_path_factory):
    """A folder with a `bot`, its database, and `log.jsonl` of some conversations with it."""
    folder = tmp_path_factory.mktemp("week")
    build(Sources(shop_file), folder / "bot")
    bot = Bot.load(folder / "bot", database_url=(url := f"sqlite:///{folder / 'chats.db'}"))
    for name, requests in TALKS.items():
        for request in requests:
            assert "error" not in bot.send(name, **({"text": request} if isinstance(request, str) else request))
    bot.send("first visit", "I hate the Trail Boot", user="ann")
    bot.send("second visit", "shoes", user="ann")
    bot.handle({"conversation": TOKEN, "text": "green shirts"}, "web")
    long_ago = turns.update().where(turns.c.conversation == TOKEN).values(time=datetime(2020, 3, 1, 12, tzinfo=UTC))
    bot.archive.database.run(long_ago)
    bot.handle({"conversation": TOKEN, "text": "blue"}, "web")
    bot.archive.database.close()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CONVREC_DATABASE_URL", url)
        run("export", folder / "bot", "--out", folder / "log.jsonl")
        yield folder


@pytest.fixture
def edited(week, tmp_path):
    return shutil.copytree(week / "bot", tmp_path / "edited")


def exported(week, *options):
    return [json.loads(line) for line in run("export", week / "bot", *options).splitlines()]


def test_export_filters_by_channel_and_date_and_keeps_a_visitors_token_secret(week):
    page = exported(week, "--channel", "web")
    assert [line["role"] for line in page] == ["user", "bot"] * 2 and TOKEN not in json.dumps(page)
    assert exported(week, "--until", "2020-03-01") == page[:2] and not exported(week, "--until", "2020-03-01T11:00")
    with pytest.raises(ConvrecError, match="is left as it was"):
        run("export", week / "bot", "--channel", "slack", "--out", week / "log.jsonl")
    yesterday = (datetime.now(UTC) - timedelta(days=1)).date()
    assert exported(week, "--since", yesterday, "--channel", "web") == page
    assert not exported(week, "--since", "2020-03-02", "--until", "2021-01-01")


def test_a_bot_on_its_own_log_shows_no_change_and_gives_the_same_replies_without_touching_the_store(week, tmp_path):
    stored, logged = (week / "chats.db").read_bytes(), read_lines(week / "log.jsonl")
    report = replayed(week / "bot", week / "log.jsonl", "--out", tmp_path / "out", "--fail-under", "unchanged=1")
    assert report["changes"] == {"compared": len(logged) // 2, "changed": 0, "kinds": []}
    for was, now in zip(logged[1::2], read_lines(tmp_path / "out"), strict=True):
        assert {key: now[key] for key in was.keys() - {"time", "channel"}}.items() <= was.items()
    assert (week / "chats.db").read_bytes() == stored and not (week / "chats.db-wal").exists()


def test_one_new_synonym_changes_exactly_the_turns_that_it_affects(week, edited, tmp_path):
    with (edited / "bot.toml").open("a") as config:
        config.write('Shoe = ["kicks"]\n')
    affected = {("synonym", 2): "state", ("synonym", 3): "carried", ("later", 3): "state"}
    assert changed(replayed(edited, week / "log.jsonl")) == affected

    the_other_way = replayed(week / "bot", week / "log.jsonl", "--against", edited, "--html", tmp_path / "page")
    assert "The logged reply: " in (tmp_path / "page").read_text(encoding="utf-8")
    assert changed(the_other_way).keys() == affected.keys()
    assert "Lost: category: Shoe" in the_other_way["changes"]["kinds"][0]["turns"][0]["detail"]


def test_an_item_that_is_gone_shows_worst_first_and_fails_the_gate(week, edited, own_shop_file):
    rows = own_shop_file.read_text().splitlines(True)
    own_shop_file.write_text("".join(row for row in rows if not row.startswith("parka")))
    build(Sources(own_shop_file), edited)
    report = replayed(edited, week / "log.jsonl")
    kinds = changed(report)
    assert list(kinds.values())[:3] == ["refused", "no-match", "lost-choice"] and kinds["unsure", 4] == "refused"
    assert report["policies"]["left_out"] == ["2 who chose an item that the catalog lacks"]
    with pytest.raises(ConvrecError, match=r"unchanged is 0\.\d+, under 0.95; joint_goal_accuracy cannot be measured"):
        run("replay", edited, week / "log.jsonl", "--fail-under", "unchanged=95%", "--fail-under", "JGA=0.1")


def test_a_place_in_the_logged_list_holds_though_an_item_before_it_is_gone(week, saved, tmp_path):
    lines = talk("1", "shoes", {"act": "recommend", "items": ["gone", "flat", "boot"]}, "I'll take the second one")
    run("replay", week / "bot", saved(as_lines(lines)), "--out", tmp_path / "out")
    assert read_lines(tmp_path / "out")[1]["accepted"] == ["flat"]


def test_ids_that_change_with_a_price_are_followed_by_title(saved):
    rows = "name,kind,price\nAlder Tent,Tent,{0}1\nBirch Tent,Tent,{0}4\nCedar Stove,Stove,{0}7\n"
    bot = Bot.load(saved(rows.format(1)), database_url="sqlite://")
    bot.send("earlier", "I hate the Birch Tent", user="ann")
    for text in ("something like the Alder Tent", "tell me about the Cedar Stove"):
        reply = bot.send("c", text, user="ann")
    bot.send("c", option=reply["options"][0]["id"])
    log = saved(as_lines(bot.transcript("c")["messages"]), "log")
    assert replayed(saved(rows.format(2)), log)["changes"] == {"compared": 3, "changed": 0, "kinds": []}


def test_what_to_fix_and_the_policies_on_real_demand(week):
    options = ("--policy", "planner", "--policy", "abs-greedy", "--set", "slate=1", "--set", "preview=0")
    report = replayed(week / "bot", week / "log.jsonl", *options)
    faults, trial = report["to_fix"], report["policies"]
    assert faults["not_in_catalog"][0] == {"text": "kicks", "conversations": 2, "example": "show me kicks"}
    assert [entry["text"] for entry in faults["not_understood"]] == ["???"]
    assert faults["no_match"][0]["example"] == TALKS["nothing"][0]
    assert {"text": "being told that nothing matches", "conversations": 1} in faults["left_after"]
    assert (faults["accepted"], faults["left"], trial["conversations"]) == (2, 7, 2)
    # Both opened with jackets, of which there are three.
    assert trial["policies"]["abs-greedy"]["SR_by_turn"][2]["mean"] == 1 and len(trial["differences"]) == 1
    assert "leaves out those who gave up" in " ".join(run("replay", week / "bot", week / "log.jsonl").split())


def test_out_keeps_the_logs_order_and_ranks_what_is_not_yet_mentioned(week, saved, tmp_path):
    one, other = talk("1", "shoes", "Try the Trail Boot.", "seen it"), talk("2", "jackets", "Hm.", "x" * 5000)
    log = saved(as_lines(line for pair in zip(one, other, strict=True) for line in pair))
    run("replay", week / "bot", log, "--out", tmp_path / "out")
    first, second, third, refused = read_lines(tmp_path / "out")
    assert (
        set(first["ranking"][:2]) == {"boot", "flat"} and len(first["ranking"]) == 7 and second["conversation"] == "2"
    )
    assert third["state"]["seen"] == ["boot"] and third["ranking"][0] == "flat" and "boot" not in third["ranking"]
    assert refused["code"] == "too-large" and refused["ranking"] == second["ranking"]


def test_the_ranking_measures_count_what_the_catalog_lacks_as_a_miss_and_leave_out_repeats(week, saved):
    lines = [
        *talk("1", "green shoes", {"text": "This?", "items": ["boot"]}, "hm", {"text": "Really.", "items": ["boot"]}),
        *talk("2", "green shoes", {"text": "This?", "items": [{"id": "9", "title": "Moon Boot"}]}),
        *talk("3", "the Trail Boot is nice", {"text": "Yes.", "items": [{"id": "x", "title": "trail boot"}]}),
    ]
    measured = replayed(week / "bot", saved(as_lines(lines)))["recommendation"]
    assert (measured["targets"], measured["not_in_catalog"], measured["coverage"]) == (2, 1, 7 / 8)
    assert {measured[key] for key in ("recall@1", "recall@50", "mrr", "ndcg@10")} == {0.5}


def test_understanding_is_scored_against_the_expected_state_after_the_logged_question(week, saved):
    def expecting(text, **state):
        return {"text": text, "expect": {"state": state}}

    shoes = {"Category": ["shoe"]}
    lines = talk(
        "1",
        expecting("shoes", want=shoes),
        "Which colour would you like? And which size?",
        expecting("I don't mind", want=shoes, any=["colour", "size"]),
        {"text": "", "question": {"field": "features", "values": ["Leather"]}},
        expecting("yes", want=shoes | {"features": ["Leather"]}),
        "All right.",
        expecting("blue", want=shoes | {"features": ["Leather"], "colour": ["Green"]}),
    )
    measured = replayed(week / "bot", saved(as_lines(lines)))["understanding"]
    assert (measured["turns"], measured["joint_goal_accuracy"]) == (4, 0.75)
    assert measured["fields"]["colour"] == {"precision": 0.5, "recall": 0.5, "expected": 2}


def test_rasas_buttons_are_read_by_their_labels(week, saved, tmp_path):
    card = {"title": "1. City Flat", "buttons": [{"title": "Choose", "payload": "/pick{1}"}]}
    events = [
        {"event": "user", "text": "shoes"},
        {
            "event": "bot",
            "text": "Here.",
            "data": {"elements": [card], "buttons": [{"title": "Blue", "payload": "/b"}]},
        },
        {"event": "user", "text": "/b"},
        {"event": "user", "text": "/pick{1}"},
        {"event": "restart"},
    ]
    run("replay", week / "bot", saved(json.dumps({"sender_id": "a", "events": events})), "--out", tmp_path / "out")
    _, blue, chosen, restarted = read_lines(tmp_path / "out")
    assert blue["state"]["want"]["colour"] == ["Blue"] and chosen["accepted"] == ["flat"]
    assert not restarted["state"]["want"]


def test_the_sample_log_replays_with_no_arguments(films):
    report = replayed()
    assert report["conversations"] == 40 and report["metrics"].keys() >= {"unchanged", "recall@10", "success"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["replay", "LOG", "--out", "LOG"], "would overwrite the log"),
        (["replay", "BOT"], "the log is missing"),
        (["replay", "BOT", "LOG", "LOG"], "a bot and then one log"),
        (["replay", "LOG", "--fail-under", "recal@10=0.1"], "did you mean 'recall@10'"),
        (["replay", "LOG", "--fail-under", "mrr=high"], "needs a share"),
        (["replay", "LOG", "--html", "/no/such/folder/report.html"], "cannot be written"),
        (["export", "BOT", "--since", "last week"], "needs a date"),
        (["export", "BOT", "--out", "DATABASE"], "would overwrite the database"),
    ],
)
def test_a_wrong_option_is_refused_with_its_cause(week, arguments, cause):
    paths = {"LOG": week / "log.jsonl", "BOT": week / "bot", "DATABASE": week / "chats.db"}
    with pytest.raises(ConvrecError, match=cause):
        run(*(paths.get(argument, argument) for argument in arguments))


def test_several_processes_give_the_report_and_the_replies_of_one(films):
    results = []
    for processes in (1, 2):
        with closing(Log(SAMPLE_LOG)) as log:
            report = replay(open_bot(None, {"slate": 4}, silent), log, out=(out := io.BytesIO()), processes=processes)
        del report["policies"]["policies"]["graph-dqn"]["turns_per_cpu_second"]
        results.append((report, out.getvalue()))
    assert results[0] == results[1] and results[0][0]["changes"]["changed"]
