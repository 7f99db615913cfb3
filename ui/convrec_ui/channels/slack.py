"""Slack, by Socket Mode or signed requests. Text goes as rich or plain text, in which Slack parses no markup."""

import html
import json
import re
from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from itertools import groupby
from typing import Any

import aiohttp
from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field, ValidationError
from slack_bolt import BoltResponse
from slack_bolt.adapter.socket_mode.aiohttp import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncApp, AsyncBoltRequest
from slack_bolt.authorization import AuthorizeResult
from slack_sdk.errors import SlackApiError
from slack_sdk.signature import SignatureVerifier
from slack_sdk.web.async_client import AsyncWebClient

from convrec.dialogue.phrasing import shortened
from convrec.dialogue.views import Json
from convrec.errors import BadRequest, ConvrecError
from convrec_ui.channels.inbox import Inbox, Refused, Unreachable, first_taken
from convrec_ui.channels.messages import Button, Card, Event, Message, groups, pieces
from convrec_ui.serving.guard import LARGEST_EVENT, read_body
from convrec_ui.serving.service import Service

CHANNEL, PATH = "slack", "/slack/events"
PATIENCE = 2.5
"""Seconds. Slack waits for three."""
LONGEST_TEXT, LONGEST_LABEL, LONGEST_ADDRESS, MOST_BLOCKS, MOST_BUTTONS = 3000, 75, 3000, 50, 25
LARGEST_MESSAGE = 10_000
"""Characters of blocks. Slack refuses messages from about 11,000, though it documents no such limit."""
FROM_A_PERSON = (None, "file_share", "thread_broadcast")
EMOJI = {"+1": "👍", "thumbsup": "👍", "-1": "👎", "thumbsdown": "👎", "pray": "🙏", "wave": "👋"}
PASSING = ("ratelimited", "internal_error", "service_unavailable", "request_timeout")


class _Said(BaseModel):
    type: str
    channel: str
    user: str
    ts: str
    text: str = ""
    thread_ts: str | None = None
    parent_user_id: str | None = None
    channel_type: str | None = None
    subtype: str | None = None
    bot_id: str | None = None
    edited: Any = None


class _Named(BaseModel):
    id: str


class _Action(BaseModel):
    value: str
    action_ts: str


class _Posted(BaseModel):
    thread_ts: str | None = None
    parent_user_id: str | None = None


class _Pressed(BaseModel):
    user: _Named
    channel: _Named
    message: _Posted
    actions: list[_Action] = Field(min_length=1)


class Slack:
    def __init__(self, service: Service) -> None:
        self._given = given = service.deployment
        self._inbox = Inbox(service, CHANNEL)
        self._api = AsyncWebClient(
            given.slack_bot_token, given.slack_api_url or AsyncWebClient.BASE_URL, retry_handlers=[]
        )
        self._app: AsyncApp | None = None
        self._socket: AsyncSocketModeHandler | None = None
        self.router = APIRouter()
        if given.slack_signing_secret:
            self.router.add_api_route(PATH, self._hook, methods=["POST"], include_in_schema=False)

    async def connect(self) -> str:
        culprit = "CONVREC_SLACK_BOT_TOKEN"
        try:
            me = await _call(self._api.auth_test)
            app = self._bolt(me)
            if token := self._given.slack_app_token:
                culprit = "CONVREC_SLACK_APP_TOKEN"
                address = (await _call(self._api.apps_connections_open, app_token=token))["url"]
                self._socket = self._socket or AsyncSocketModeHandler(app, token, web_client=self._api)
                self._socket.client.wss_uri = address
                await self._socket.connect_async()
        except Refused as error:
            raise ConvrecError(f"Slack refused {culprit}: {error}") from None
        self._app = app
        return f"Slack: @{me['user']} in {me['team']}, by {'Socket Mode' if self._socket else f'requests to {PATH}'}"

    async def close(self) -> None:
        if self._socket:
            await self._socket.close_async()
        await self._inbox.close()

    def _bolt(self, me: Any) -> AsyncApp:
        async def authorize() -> AuthorizeResult:
            return AuthorizeResult.from_auth_test_response(bot_token=self._api.token, auth_test_response=me)

        # By default Bolt acknowledges an event first, which loses it if the database is down.
        app = AsyncApp(
            name="convrec", authorize=authorize, process_before_response=True, request_verification_enabled=False
        )

        @app.event(re.compile(""))
        async def hear(event: Json) -> BoltResponse:
            return await self._receive(*_heard(event, me["user_id"]))

        @app.action(re.compile(""))
        async def press(body: Json) -> BoltResponse:
            return await self._receive(*_pressed(body, me["user_id"]))

        return app

    async def _hook(self, request: Request) -> Response:
        body = await read_body(request, LARGEST_EVENT)
        try:
            is_signed = SignatureVerifier(self._given.slack_signing_secret or "").is_valid_request(
                body, request.headers
            )
        except ValueError, TypeError, OverflowError:  # a timestamp that is no number, or bytes that are no text
            is_signed = False
        if not is_signed:
            raise BadRequest("this needs Slack's signature, made within five minutes", "unauthorized")
        if not self._app:
            raise BadRequest("Slack has not been reached yet", "unavailable")
        try:
            response = await self._app.async_dispatch(
                AsyncBoltRequest(body=body.decode(), headers=dict(request.headers))
            )
        except ValueError, TypeError, AttributeError, LookupError, RecursionError:
            response = None
        # The listeners raise nothing, so a 500 is Bolt's way of saying that it could not read the payload.
        if not response or response.status == 500:
            raise BadRequest("this is not a request from Slack")
        return Response(response.body, response.status, response.first_headers_without_set_cookie())

    async def _receive(self, event: Event | None, where: Json) -> BoltResponse:
        is_stored = not event or await self._inbox.receive(event, partial(self._send, event, where), PATIENCE)
        return BoltResponse(status=200 if is_stored else 503)

    async def _send(self, event: Event, where: Json, message: Message) -> None:
        if message.is_refusal and event.button:
            post = partial(_call, self._api.chat_postEphemeral, user=event.user, **where)
        else:
            post = partial(_call, self._api.chat_postMessage, unfurl_links=False, unfurl_media=False, **where)
        # `text` is what a notification shows. It has no switch for :emoji:, which a word joiner keeps as text.
        notice = re.sub(r":(?=[\w+-]+:)", ":\u2060", html.escape(shortened(message.text, 500), quote=False))
        post = partial(post, text=notice, mrkdwn=False, parse="none")
        for blocks in _parts(message):
            # One picture that Slack cannot fetch, or one link that it dislikes, fails the whole message.
            forms = [[_without(block, keys) for block in blocks] for keys in ((), ("accessory",), ("accessory", "url"))]
            await first_taken(*(partial(post, blocks=form) for form, _ in groupby(forms)))


async def _call(method: Callable[..., Awaitable[Any]], **arguments: Any) -> Any:
    try:
        return await method(**arguments)
    except SlackApiError as error:
        response: Any = error.response
        status = getattr(response, "status_code", None) or response.status
        cause = response.data.get("error") if isinstance(getattr(response, "data", None), dict) else None
        if status == 429 or status >= 500 or cause in PASSING:
            raise Unreachable(cause or f"HTTP {status}", float(response.headers.get("Retry-After", 0))) from None
        raise Refused(cause or f"HTTP {status}") from None
    except (aiohttp.ClientError, TimeoutError) as error:
        raise Unreachable(type(error).__name__) from None


def _heard(payload: Json, me: str) -> tuple[Event | None, Json]:
    """The event, unless it is none of our business, and where its reply goes."""
    try:
        said = _Said.model_validate(payload)
    except ValidationError:
        return None, {}
    is_direct = said.type == "message" and said.channel_type == "im"
    if not (is_direct or said.type == "app_mention") or said.subtype not in FROM_A_PERSON or said.bot_id or said.edited:
        return None, {}
    thread = said.thread_ts or (None if is_direct else said.ts)
    text, mentions = re.subn(rf"<@{me}(\|[^>]*)?>[:,]?", "", said.text)
    text = _as_typed(text)
    conversation = _conversation(said.channel, thread, said.user, said.parent_user_id == me)
    event = Event(f"{said.channel}:{said.ts}", conversation, said.user, text=text or ("hello" if mentions else None))
    return event, {"channel": said.channel, "thread_ts": thread}


def _pressed(payload: Json, me: str) -> tuple[Event | None, Json]:
    try:
        press = _Pressed.model_validate(payload)
    except ValidationError:
        return None, {}
    channel, thread, user, action = press.channel.id, press.message.thread_ts, press.user.id, press.actions[0]
    if thread == payload["message"].get("ts"):  # a direct message that has since had a thread started on it
        thread = None
    conversation = _conversation(channel, thread, user, press.message.parent_user_id == me)
    event = Event(f"{channel}:{user}:{action.action_ts}", conversation, user, button=action.value)
    return event, {"channel": channel, "thread_ts": thread}


def _conversation(channel: str, thread: str | None, user: str, is_on_our_message: bool) -> str:
    """Only in direct messages do we post outside threads, and a reply to one of those goes on from it."""
    return f"{channel}:{'' if is_on_our_message else thread or ''}:{user}"


def _as_typed(text: str) -> str:
    """Slack escapes what was typed, spells emoji by name, and wraps links and names as <target|label>."""

    def unwrapped(found: re.Match[str]) -> str:
        target, label = found.groups()
        if target.startswith(("@", "#", "!")):
            return ""
        return label if label and "/" not in label and target.endswith(label) else target  # it links "Node.js" too

    text = re.sub(r"(?<!\w):([a-z][\w+-]*|[+-]1):", lambda found: EMOJI.get(found[1], ""), text)
    return html.unescape(re.sub(r"<([^<>|]*)\|?([^<>]*)>", unwrapped, text)).strip()


def _parts(message: Message) -> list[list[Json]]:
    """The blocks of each message that it takes."""
    units = [[_rich([{"type": "text", "text": piece}])] for piece in pieces(message.text, LONGEST_TEXT)]
    buttons = [list(_actions(message.buttons))]
    if message.is_preview and message.cards:
        lines = [
            part
            for card in message.cards
            for part in _heading(card, "\n", "".join(f" – {line}" for line in card.lines))
        ]
        best = groups(lines, lambda part: (len(json.dumps(part)),), (LARGEST_MESSAGE // 2,))
        units += [
            *buttons,
            *([_rich([{"type": "text", "text": "Best so far:", "style": {"italic": True}}, *part])] for part in best),
        ]
    else:
        units += [*map(_card, message.cards), *buttons]
    found = groups(filter(None, units), lambda unit: (len(unit), len(json.dumps(unit))), (MOST_BLOCKS, LARGEST_MESSAGE))
    return [[block for unit in group for block in unit] for group in found]


def _card(card: Card) -> list[Json]:
    details: Json = {"type": "section", "text": _plain("\n".join(card.lines) or card.title)}
    if card.image and len(card.image) <= LONGEST_ADDRESS:
        details["accessory"] = {"type": "image", "image_url": card.image, "alt_text": card.title}
    return [_rich(_heading(card)), details, *_actions(list(card.buttons.values()))]


def _heading(card: Card, before: str = "", after: str = "") -> list[Json]:
    title: Json = {"type": "text", "text": card.title, "style": {"bold": True}}
    if card.link and len(card.link) <= LONGEST_ADDRESS:
        title |= {"type": "link", "url": card.link}
    parts = [{"type": "text", "text": before + card.place}, title, {"type": "text", "text": after}]
    return [part for part in parts if part["text"]]


def _actions(buttons: list[Button]) -> Iterator[Json]:
    for row in groups(buttons, lambda _: (1,), (MOST_BUTTONS,)):
        elements = [
            {
                "type": "button",
                "action_id": str(n),
                "text": _plain(shortened(b.label, LONGEST_LABEL - 1)),
                "value": b.code,
            }
            for n, b in enumerate(row)
        ]
        yield {"type": "actions", "elements": elements}


def _rich(elements: list[Json]) -> Json:
    return {"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": elements}]}


def _plain(text: str) -> Json:
    return {"type": "plain_text", "text": text, "emoji": False}


def _without(block: Json, keys: tuple[str, ...]) -> Json:
    bare = {key: value for key, value in block.items() if key not in keys}
    if "elements" in bare:
        bare["elements"] = [_without(element, keys) for element in bare["elements"]]
    return bare | {"type": "text"} if bare["type"] == "link" and "url" in keys else bare
