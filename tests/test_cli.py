import json
import os
import socket
import subprocess
import sys
import urllib.error
import urllib.request
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread

import pytest
from serving import CONVREC, serving


def run(*arguments, stdin=b"", **environment):
    result = subprocess.run(
        [CONVREC, *map(str, arguments)], input=stdin, capture_output=True, env=os.environ | environment
    )
    return result.returncode, result.stdout.decode(), result.stderr.decode()


def test_help_imports_nothing_heavy():
    script = "import sys, convrec_ui.cli; print(*{'torch', 'gradio', 'polars', 'tokenizers'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script]).strip() == b""


def test_build_reports_the_columns_and_terminal_chat_takes_words_and_letters(shop_file, tmp_path):
    code, printed, progress = run("build", shop_file, "--out", tmp_path / "bot", "--column", "size=detail")
    assert code == 0 and "100%" in progress and "8 items" in printed
    assert ["size", "detail"] in [line.split()[:2] for line in printed.splitlines()]

    code, printed, _ = run("chat", tmp_path / "bot", stdin=b"shoes\na\n")
    assert code == 0 and "Trail Boot" in printed and "Undone" in printed


def test_json_chat_answers_each_line_with_one_line_whatever_it_holds(shop_file):
    good = b'{"conversation": "c", "text": "shoes"}'
    lines = [b"not json", b"[1]", b"\xff\xfe{", b'{"text": "' + b"a" * 200_000 + b'"}', b"[" * 5000, good]
    code, printed, _ = run("chat", shop_file, "--json", "--set", "slate=1", stdin=b"\n".join(lines))
    *errors, reply = map(json.loads, printed.splitlines())
    assert code == 0
    assert [error["code"] for error in errors] == [*["bad-request"] * 3, "too-large", "bad-request"]
    assert (reply["turn"], reply["matches"], len(reply["items"])) == (1, 2, 1)


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["chat", "absent.csv"], "absent.csv does not exist"),
        (["chat", "--set", "slat=3"], "unknown setting 'slat'"),
        (["serve", "--set", "slate"], "KEY=VALUE"),
    ],
)
def test_bad_input_gets_a_message_and_no_traceback(arguments, named):
    code, printed, error = run(*arguments)
    assert (code, printed) == (1, "") and named in error and "Traceback" not in error


def test_without_the_encoder_it_says_how_to_point_at_a_folder(shop_file, tmp_path):
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as mirror:
        Thread(target=mirror.serve_forever, daemon=True).start()
        empty_mirror = {
            "HF_HOME": str(tmp_path / "none"),
            "HF_HUB_CACHE": str(tmp_path / "none"),
            "HF_ENDPOINT": f"http://127.0.0.1:{mirror.server_port}",
            "HF_HUB_ETAG_TIMEOUT": "2000000000",
            "CONVREC_ENCODER": "",
        }
        code, _, error = run("build", shop_file, "--out", tmp_path / "bot", **empty_mirror)
        mirror.shutdown()
    assert "too large" not in error
    assert code == 1 and "could not be downloaded" in error and "CONVREC_ENCODER" in error and "Traceback" not in error
    assert not (tmp_path / "bot").exists()


def test_serve_reports_a_busy_port():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        code, _, error = run("serve", "--port", taken.getsockname()[1])
    assert code == 1 and "--port" in error and "Traceback" not in error


def test_serve_gives_the_page_on_loopback_and_no_files(tmp_path):
    (tmp_path / "private.txt").write_text("private")
    with serving(tmp_path) as address:
        assert address.startswith("http://127.0.0.1:")
        assert b"Find your next film" in urllib.request.urlopen(address).read()
        assert json.load(urllib.request.urlopen(f"{address}/health")) == {"status": "ok"}
        with pytest.raises(urllib.error.HTTPError, match="403"):
            urllib.request.urlopen(f"{address}/gradio_api/file={tmp_path / 'private.txt'}")
