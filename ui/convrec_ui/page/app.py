"""The page's layout and events. It keeps nothing itself: each view is drawn from the stored conversation."""

import re
import secrets
from pathlib import Path
from typing import Any

import gradio as gr
from fastapi import FastAPI

from convrec.bot import Bot
from convrec.errors import ConvrecError
from convrec_ui.page.render import ASSETS, Renderer

CHANNEL = "web"
VISITOR_KEYS = {"text", "option", "feedback"}
"""All that a visitor's request may hold. Its conversation and user are the server's to say."""
FONTS = ["Inter", "ui-sans-serif", "system-ui", "sans-serif"]


class Page:
    """A visitor is known by a secret token, which their browser keeps in local storage."""

    def __init__(self, bot: Bot, user: str | None) -> None:
        self._bot, self._user, self.render = bot, user, Renderer(bot.welcome())

    def open(self, token: Any) -> tuple[Any, ...]:
        token = token if _is_token(token) else secrets.token_hex(16)
        return token, *self._update(token)

    def clear(self) -> tuple[Any, ...]:
        return self.open(None)

    def send(self, token: Any, event: gr.EventData) -> tuple[Any, ...]:
        return self._update(token, getattr(event, "request", None))

    def _update(self, token: Any, request: Any = None) -> tuple[Any, ...]:
        """Sends the request, if there is one. Returns the notice of a refusal, or else the new views."""
        try:
            if not _is_token(token):
                raise ConvrecError("the page is still loading; try again in a moment")
            if request is not None:
                self._send(token, request)
            return "", *self.render.all(self._bot.transcript(self._conversation(token), CHANNEL)["messages"])
        except ConvrecError as error:
            return self.render.notice(str(error)), gr.skip(), gr.skip(), gr.skip()

    def _send(self, token: str, request: Any) -> None:
        if not isinstance(request, dict) or not request.keys() <= VISITOR_KEYS:
            raise ConvrecError("a request from the page holds text, an option or feedback, and nothing else")
        reply = self._bot.handle({**request, "conversation": self._conversation(token), "user": self._user}, CHANNEL)
        if "error" in reply:
            raise ConvrecError(reply["error"])

    def _conversation(self, token: str) -> str:
        # A conversation's user is fixed, so a server started for another user gives the browser another one.
        return token if self._user is None else f"{token}:{self._user}"


def mount_page(app: FastAPI, bot: Bot, user: str | None) -> FastAPI:
    page = Page(bot, user)
    script = _asset("page.js")
    with gr.Blocks(title=page.render.title, analytics_enabled=False, fill_width=True) as blocks:
        # The fixed secret only lets the token outlive a restart. The token itself is what can't be guessed.
        token = gr.BrowserState(None, storage_key=f"convrec:{bot.name}", secret="convrec")
        with gr.Row(elem_id="top"):
            gr.HTML(page.render.header(), js_on_load=None, apply_default_css=False)
            clear = gr.Button("Clear chat", size="sm", scale=0, min_width=0, elem_id="clear")
        with gr.Row(elem_id="body"):
            with gr.Column(elem_id="chat", min_width=0):
                transcript = gr.HTML(js_on_load=script, apply_default_css=False, elem_id="transcript")
                notice = gr.HTML(js_on_load=None, apply_default_css=False, elem_id="notice")
                box = gr.HTML(
                    _asset("composer.html"),
                    js_on_load=_asset("composer.js"),
                    apply_default_css=False,
                    elem_id="message",
                )
            with gr.Column(elem_id="side", min_width=0):
                panel = gr.HTML(js_on_load=script, apply_default_css=False, elem_id="panel")
                with gr.Accordion("How the bot is deciding", open=False, elem_id="thinking"):
                    plots = gr.HTML(js_on_load=None, apply_default_css=False, elem_id="plots")

        views = [notice, transcript, panel, plots]
        # Without the queue, an event is one plain request, and visitors don't wait for each other.
        direct: dict[str, Any] = {"queue": False, "show_progress": "hidden", "api_visibility": "private"}
        blocks.load(page.open, [token], [token, *views], **direct)
        clear.click(page.clear, None, [token, *views], **direct)
        sent = box.submit(page.send, [token], views, trigger_mode="multiple", **direct)
        sent.then(None, js="() => { document.dispatchEvent(new Event('convrec:answered')); }")
        gr.on([transcript.submit, panel.submit], page.send, [token], views, **direct)

    return gr.mount_gradio_app(
        app,
        blocks,
        path="/",
        server_name="127.0.0.1",
        theme=gr.themes.Base(primary_hue="indigo", neutral_hue="slate", font=FONTS, font_mono=["monospace"]),
        css=_asset("page.css"),
        favicon_path=str(ASSETS / "icon.svg"),
        footer_links=[],
        run_history=False,
        enable_monitoring=False,
        show_error=False,
        ssr_mode=False,
        pwa=False,
        mcp_server=False,
        max_file_size=1,
    )


def _asset(name: str) -> str:
    return Path(ASSETS, name).read_text(encoding="utf-8")


def _is_token(token: Any) -> bool:
    return isinstance(token, str) and bool(re.fullmatch(r"[0-9a-f]{32}", token))
