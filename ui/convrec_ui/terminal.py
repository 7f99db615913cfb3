"""`convrec chat`: for people, and as JSON Lines for programs."""

import json
import sys
import traceback
import uuid
from contextlib import suppress
from typing import Any

from rich.console import Console
from rich.padding import Padding

from convrec.bot import Bot
from convrec.dialogue.requests import LARGEST_REQUEST, decode_request
from convrec.errors import BadRequest
from convrec_ui.reports import plain_console, printable

LEAVING = ("quit", "exit", "/quit")


def chat_as_json(bot: Bot, user: str | None) -> None:
    # Room for a line ending, and for one byte that shows the limit was passed.
    while line := sys.stdin.buffer.readline(LARGEST_REQUEST + 3):
        rest = line
        while rest and not rest.endswith(b"\n"):
            rest = sys.stdin.buffer.readline(LARGEST_REQUEST)
        if not line.strip():
            continue
        try:
            request = decode_request(line)
            reply = bot.handle({"user": user} | request if isinstance(request, dict) else request)
        except BadRequest as error:
            reply = error.reply()
        except Exception as error:  # one request must not end every conversation in the process
            traceback.print_exc()
            reply = {"error": f"convrec failed on this request: {error!r}", "code": "internal"}
        print(json.dumps(reply), flush=True)


def chat_as_text(bot: Bot, user: str | None) -> None:
    with suppress(ImportError):
        import readline  # noqa: F401 - importing it gives input() its line editing

    console, conversation, welcome = plain_console(), uuid.uuid4().hex, bot.welcome()
    console.print(printable(welcome["text"]), style="bold")
    examples = "".join(f"  {opener}\n" for opener in welcome["openers"])
    console.print(printable(f"{examples}Type a wish, or a button's letter. “quit” leaves."), style="dim")
    buttons: dict[str, str] = {}
    with suppress(EOFError, KeyboardInterrupt):
        while (text := input("\n> ").strip()).lower() not in LEAVING:
            if not text:
                continue
            said = {"option": buttons[text.lower()]} if text.lower() in buttons else {"text": text}
            reply = bot.handle({"conversation": conversation, "user": user, **said}, channel="terminal")
            if "error" in reply:
                console.print(printable(reply["error"]), style="red")
            else:
                buttons = _show(console, reply)


def _show(console: Console, reply: dict[str, Any]) -> dict[str, str]:
    """Prints the reply, and returns its options' ids by letter."""
    console.print(printable(reply["text"]), style="bold")
    if reply["act"] == "ask" and reply["items"]:
        console.print("Best so far:", style="dim")
    for number, item in enumerate(reply["items"] if reply["act"] != "answer" else (), 1):
        console.print(
            printable(f"{number:>3}. {item['title']}" + (f" ({item['variant']})" if item["variant"] else "")),
            style="cyan",
        )
        details = [
            (" · ".join(item["facts"]), "none"),
            (item["why"], "dim"),
            (item["caveat"], "yellow"),
            (item["link"], "dim"),
        ]
        for text, style in details if reply["act"] == "recommend" else ():
            if text:
                console.print(Padding.indent(printable(text), 5), style=style)
    options = dict(zip("abcdefghijklm", reply["options"], strict=False))
    if options:
        console.print(
            printable("  ".join(f"[{letter}] {option['label']}" for letter, option in options.items())), style="green"
        )
    return {letter: option["id"] for letter, option in options.items()}
