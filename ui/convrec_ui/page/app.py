"""The page's layout and events. It keeps nothing itself: each view is drawn from the stored conversation."""

import html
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

    def open(self, token: Any) -> tuple[str, ...]:
        token = token if _is_token(token) else secrets.token_hex(16)
        return token, *self._view(token)

    def clear(self) -> tuple[str, ...]:
        return self.open(None)

    def say(self, token: Any, text: str) -> tuple[Any, ...]:
        if not (text or "").strip():
            return gr.skip()
        return "", *self._send(token, {"text": text})

    def press(self, token: Any, event: gr.EventData) -> tuple[str, ...]:
        return self._send(token, getattr(event, "request", None))

    def _send(self, token: Any, request: Any) -> tuple[str, ...]:
        if not _is_token(token):
            raise _refusal("The page is still loading. Try again in a moment.")
        if not isinstance(request, dict) or not request.keys() <= VISITOR_KEYS:
            raise _refusal("A request from the page holds text, an option or feedback, and nothing else.")
        reply = self._bot.handle({**request, "conversation": self._conversation(token), "user": self._user}, CHANNEL)
        if "error" in reply:
            raise _refusal(reply["error"])
        return self._view(token)

    def _view(self, token: str) -> tuple[str, str, str]:
        try:
            return self.render.all(self._bot.transcript(self._conversation(token), CHANNEL)["messages"])
        except ConvrecError as error:
            raise _refusal(str(error)) from None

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
                box = gr.Textbox(
                    placeholder="What are you looking for?",
                    label="Your message",
                    show_label=False,
                    container=False,
                    submit_btn="Send",
                    autofocus=True,
                    max_lines=1,
                    elem_id="message",
                )
            with gr.Column(elem_id="side", min_width=0):
                panel = gr.HTML(js_on_load=script, apply_default_css=False, elem_id="panel")
                with gr.Accordion("How the bot is deciding", open=False, elem_id="thinking"):
                    plots = gr.HTML(js_on_load=None, apply_default_css=False, elem_id="plots")

        views = [transcript, panel, plots]
        # Without the queue, an event is one plain request, and visitors don't wait for each other.
        direct: dict[str, Any] = {"queue": False, "show_progress": "hidden", "api_visibility": "private"}
        blocks.load(page.open, [token], [token, *views], **direct)
        clear.click(page.clear, None, [token, *views], **direct)
        box.submit(page.say, [token, box], [box, *views], **direct)
        gr.on([transcript.submit, panel.submit], page.press, [token], views, **direct)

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


def _refusal(message: str) -> Exception:
    # Gradio shows an error's message as HTML.
    return gr.Error(html.escape(message[:1].upper() + message[1:]), title="Not sent", print_exception=False)
