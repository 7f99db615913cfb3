"""`convrec data get`, on made-up files in the publishers' layouts."""

import hashlib
import io
import json
import shlex
import threading
import zipfile
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from typer.testing import CliRunner

from convrec import Bot, ConvrecError
from convrec.building.build import Sources, build
from convrec_data.public import find
from convrec_ui.cli import app

MOVIELENS = {
    "movies.csv": 'movieId,title,genres\n1,"Ferry, The (Bac, Le) (1999)",Drama|War\n2,=Sum,(no genres listed)\n',
    "ratings.csv": "userId,movieId,rating,timestamp\n1,1,4.5,10\n1,2,1.0,11\n",
    "tags.csv": "userId,movieId,tag,timestamp\n1,1,rivers,10\n",
    "links.csv": "movieId,imdbId,tmdbId\n1,0000123,5\n",
}
GOODBOOKS = {
    "books.csv": "book_id,goodreads_book_id,title,authors,original_publication_year,"
    "average_rating,ratings_count,image_url\n"
    '1,70,Old Song,"Ann Lee, Bo Ray Jr.",-750.0,4.1,9,https://example.com/nophoto/1.png\n',
    "ratings.csv": "user_id,book_id,rating\n1,1,5\n",
    "tags.csv": "tag_id,tag_name\n1,to-read\n2,science-fiction\n3,poetry\n4,humor\n",
    "book_tags.csv": "goodreads_book_id,tag_id,count\n70,1,900\n70,2,50\n70,3,1\n70,4,20\n",
}


def first_item(folder):
    build(Sources(folder / "items.csv", folder / "interactions.csv"), folder / "bot")
    return Bot.load(folder / "bot").catalog


def test_the_command_converts_a_local_copy_and_shows_the_licence(saved, tmp_path):
    for name, content in GOODBOOKS.items():
        saved(content, name)
    result = CliRunner().invoke(
        app, ["data", "get", "goodbooks", "--from", str(tmp_path), "--out", str(tmp_path / "out")]
    )
    assert "CC BY-SA 4.0" in result.output and "CC BY-SA 4.0" in (tmp_path / "out" / "LICENCE.txt").read_text()
    assert first_item(tmp_path / "out").cells(0) == {
        "book_id": "1", "title": "Old Song", "authors": ["Ann Lee", "Bo Ray Jr."], "year": -750, "rating": 4.1,
        "genres": ["Science Fiction", "Humor"], "ratings_count": 9, "link": "https://www.goodreads.com/book/show/70",
    }  # fmt: skip


@pytest.fixture
def published(saved, tmp_path):
    """MovieLens, as if its publisher were a server on this machine."""
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, text in MOVIELENS.items():
            archive.writestr(f"ml/{name}", text)
    saved(content.getvalue(), "ml.zip")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        url = f"http://127.0.0.1:{server.server_port}/ml.zip"
        yield replace(find("movielens"), downloads={url: hashlib.sha256(content.getvalue()).hexdigest()})
        server.shutdown()


def test_a_download_becomes_an_ordinary_catalog(published, tmp_path):
    assert published.get(tmp_path / "out") == {"items.csv": 2, "interactions.csv": 2}
    assert "'=Sum" in (tmp_path / "out" / "items.csv").read_text()
    catalog = first_item(tmp_path / "out")
    assert catalog.titles.to_list() == ["The Ferry (Le Bac)", "=Sum"]
    assert (catalog.cells(0)["year"], catalog.cells(0)["about"]) == (1999, "rivers")


def test_a_wrong_checksum_a_failed_download_and_a_wrong_copy_write_nothing(published, tmp_path):
    (tmp_path / "empty").mkdir()
    attempts = {
        "checksum": lambda out: replace(published, downloads=dict.fromkeys(published.downloads, "0" * 64)).get(out),
        "pass --from": lambda out: replace(published, downloads={f"{url}.gone": "" for url in published.downloads}).get(
            out
        ),
        "has no movies.csv": lambda out: published.get(out, tmp_path / "empty"),
        "choose from goodbooks, lastfm": lambda out: find("netflix"),
    }
    for named, attempt in attempts.items():
        with pytest.raises(ConvrecError, match=named):
            attempt(tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_file_of_the_owners_is_not_overwritten(published, saved, tmp_path):
    mine = saved("my own", "items.csv")
    with pytest.raises(ConvrecError, match="exists and differs"):
        published.get(tmp_path, tmp_path / "ml.zip")
    assert mine.read_text() == "my own"


def published_layout(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(json.dumps(content))
    return folder


def named(*names):
    return {str(number): {"real_name": [name]} for number, name in enumerate(names)}


LASTFM = {
    "graph/item_dict.json": {
        "0": {"feature_index": [0, 1]},
        "1": {"feature_index": [2]},
        "2": {"feature_index": [3, 4]},
    },
    "names/item_reverse_map.json": named("+1", "Band", "Duo"),
    "names/tag_reverse_map.json": named("synth pop", "synthpop", "unknown", "ballad", "ballads"),
    "pairs/review_dict_train.json": {"0": [0], "1": [1]},
    "pairs/review_dict_valid.json": {"0": [1]},
    "pairs/review_dict_test.json": {"0": [2], "1": [0, 2]},
}


def test_a_benchmark_keeps_every_tag_apart_and_goes_on_to_build_and_evaluate(tmp_path):
    out, runner = tmp_path / "out", CliRunner()
    copy = published_layout(tmp_path / "copy", LASTFM)
    printed = runner.invoke(app, ["data", "get", "lastfm-star", "--from", str(copy), "--out", str(out)]).output
    runner.invoke(app, shlex.split(printed.partition("Next: convrec")[2]), catch_exceptions=False)
    bot = Bot.load(out / "bot")
    assert (len(bot.catalog.attributes), bot.catalog.titles.to_list()) == (5, ["+1", "Band", "Duo"])
    assert bot.dialogue.compiler.history("0") == ["0", "1"]
    measured = runner.invoke(app, ["evaluate", str(out / "bot"), "--targets", str(out / "test.csv"), "--json"])
    assert json.loads(measured.stdout)["conversations"] == 3


def test_without_a_train_split_the_valid_split_is_divided_and_the_test_split_stays_whole(tmp_path):
    files = {
        "item_dict-original_tag.json": {str(n): {"feature_index": [0, 1]} for n in range(200)},
        "second-layer_oringinal_tag_map.json": {"city_0": 0, "category_Pizza": 1},
        "review_dict_valid.json": {"0": list(range(150))},
        "review_dict_test.json": {"0": list(range(150, 200))},
    }
    rows = find("yelp-star").get(tmp_path / "out", published_layout(tmp_path / "copy", files))
    assert (rows["train.csv"] + rows["valid.csv"], rows["test.csv"]) == (150, 50) and 15 < rows["valid.csv"] < 45
    assert (tmp_path / "out" / "items.csv").read_text().splitlines()[1].endswith(",Pizza|city 0")


def test_a_benchmark_needs_a_copy_of_itself_alone(tmp_path):
    def get(local):
        find("lastfm").get(tmp_path / "out", local)

    with pytest.raises(ConvrecError, match="pass it as --from"):
        get(None)
    with pytest.raises(ConvrecError, match="not this data set's file"):
        get(published_layout(tmp_path / "copies" / "a", LASTFM | {"graph/item_dict.json": [1]}))
    with pytest.raises(ConvrecError, match="a copy of lastfm-star"):
        get(published_layout(tmp_path / "other", LASTFM | {"names/tag_reverse_map.json": named(*"x" * 8438)}))
    published_layout(tmp_path / "copies" / "b", LASTFM)
    with pytest.raises(ConvrecError, match="the folder of one data set"):
        get(tmp_path / "copies")


def test_redial_becomes_a_log_that_expects_only_films_not_named_before(tmp_path):
    said = [(1, "I liked @7"), (1, "more?"), (2, "@7 is good"), (2, "try @8 &amp; relax"), (1, "thanks")]
    dialogue = {
        "conversationId": 5,
        "initiatorWorkerId": 1,
        "movieMentions": {"7": "Old  Hat (1990)", "8": "Why Not%3F (2001)"},
        "messages": [{"senderWorkerId": sender, "text": text} for sender, text in said],
    }
    copy = published_layout(tmp_path / "copy", {"test_data.jsonl": dialogue})
    (copy / "movies_with_mentions.csv").write_text("movieId,movieName,nbMentions\n7,Old  Hat (1990),3\n")
    assert find("redial").get(tmp_path, copy) == {"items.csv": 1, "test.jsonl": 5}
    lines = list(map(json.loads, (tmp_path / "test.jsonl").read_text().splitlines()))
    assert [line.get("expect") for line in lines] == [None, {"items": ["redial-8"]}, None, None, None]
    assert (lines[0]["text"], lines[3]["text"]) == ("I liked Old Hat (1990)", "try Why Not? (2001) & relax")
    assert (tmp_path / "items.csv").read_text() == "id,title,year\nredial-7,Old Hat,1990\n"


def test_woz_becomes_a_catalog_and_a_log_that_it_understands(tmp_path):
    def turn(system, acts, text, **goal):
        state = [{"act": "inform", "slots": [pair]} for pair in goal.items()]
        return {"system_transcript": system, "system_acts": acts, "transcript": text, "belief_state": state}

    turns = [turn("", [], "thai food", food="thai"), turn("Where?", ["area"], "any", food="thai", area="dontcare")]
    values = {"food": ["thai", "greek"], "area": ["north", "south"], "price range": ["cheap", "expensive"]}
    files = {
        "woz_validate_en.json": [{"dialogue_idx": 1, "dialogue": turns}],
        "ontology_dstc2_en.json": {"informable": values},
    }
    find("woz").get(tmp_path, published_layout(tmp_path / "copy", files))
    printed = CliRunner().invoke(app, ["replay", str(tmp_path / "items.csv"), str(tmp_path / "valid.jsonl"), "--json"])
    assert json.loads(printed.stdout)["metrics"]["joint_goal_accuracy"] == 1
