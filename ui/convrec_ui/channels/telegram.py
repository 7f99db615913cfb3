"""Telegram, by long polling or a webhook. Styles go as entities, so no text is ever parsed as markup."""

import asyncio
import hmac
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import groupby
from typing import Any

from aiogram import Bot, exceptions, methods, types
from aiogram.client.session.aiohttp import AiohttpSession
from aiogram.client.telegram import PRODUCTION, TelegramAPIServer
from aiogram.utils.formatting import Bold, Text, TextLink, as_list
from fastapi import APIRouter, Request, Response
from pydantic import ValidationError

from convrec.dialogue.phrasing import shortened
from convrec.errors import BadRequest, ConvrecError
from convrec_ui.channels.inbox import BACKOFF, Inbox, Refused, Unreachable, first_taken, patiently
from convrec_ui.channels.messages import Button, Card, Event, Message, groups, pieces
from convrec_ui.serving.guard import LARGEST_EVENT, is_secret, read_body
from convrec_ui.serving.logs import log
from convrec_ui.serving.service import Service

CHANNEL, PATH = "telegram", "/telegram/webhook"
UPDATES = ["message", "callback_query"]
COMMANDS = {
    "start": "Start a new search",
    "find": "Say what you're after",
    "help": "What I can do",
    "forget": "Delete all that is stored about you",
}
LONGEST_TEXT, LONGEST_LINK, MOST_CARDS, IN_A_ROW, ROW_WIDTH = 4096, 900, 10, 5, 32
"""Text is counted in UTF-16 units. Ten cards stay within the limits on an album, on entities, and on their links."""
ITEM_ROWS = {"accepted": "Take {}", "liked": "👍 {}", "disliked": "👎 {}"}
POLL_SECONDS = 25


class GetMe(methods.TelegramMethod[types.User]):
    """aiogram's own insists on every field of the newest API, which a self-hosted server may not send."""

    __returning__ = types.User
    __api_method__ = "getMe"


class Telegram:
    def __init__(self, service: Service) -> None:
        given, token = service.deployment, service.deployment.telegram_token or ""
        server = TelegramAPIServer.from_base(given.telegram_api_url) if given.telegram_api_url else PRODUCTION
        self._api, self._inbox = Bot(token, AiohttpSession(api=server, timeout=20)), Inbox(service, CHANNEL)
        self._webhook = given.telegram_webhook_url and given.telegram_webhook_url.rstrip("/").removesuffix(PATH) + PATH
        # Made from the token by default, so that all replicas agree on it.
        self._secret = given.telegram_webhook_secret or hmac.new(token.encode(), b"webhook", "sha256").hexdigest()
        self._name: str | None = None
        self._polling: asyncio.Task[None] | None = None
        self.router = APIRouter()
        if self._webhook:
            self.router.add_api_route(PATH, self._hook, methods=["POST"], include_in_schema=False)

    async def connect(self) -> str:
        commands = [types.BotCommand(command=name, description=text) for name, text in COMMANDS.items()]
        try:
            self._name = (await self._call(GetMe())).username
            if self._webhook:
                await self._call(
                    methods.SetWebhook(url=self._webhook, secret_token=self._secret, allowed_updates=UPDATES)
                )
            else:
                await self._call(methods.DeleteWebhook())
        except Refused as error:
            culprit = "CONVREC_TELEGRAM_WEBHOOK_URL" if self._name else "CONVREC_TELEGRAM_TOKEN"
            raise ConvrecError(f"Telegram refused {culprit}: {error}") from None
        with suppress(Refused, Unreachable):  # only the menu
            await self._call(methods.SetMyCommands(commands=commands))
        if not self._webhook:
            self._polling = asyncio.create_task(self._poll())
        return f"Telegram: https://t.me/{self._name}, by {'webhook' if self._webhook else 'long polling'}"

    async def close(self) -> None:
        if self._polling:
            self._polling.cancel()
            await asyncio.wait([self._polling])
        await self._inbox.close()
        await self._api.session.close()

    async def _hook(self, request: Request) -> Response:
        if not is_secret(request.headers.get("x-telegram-bot-api-secret-token", ""), self._secret):
            raise BadRequest("this needs the webhook's secret", "unauthorized")
        try:
            update = types.Update.model_validate_json(await read_body(request, LARGEST_EVENT))
        except ValidationError:
            raise BadRequest("this is not an update from Telegram") from None
        if not (self._name and await self._receive(update, patience=10)):
            raise BadRequest("the update is not stored yet; send it again", "unavailable")
        return Response()

    async def _poll(self) -> None:
        """aiogram's own loop confirms an update before it is handled, which loses it if the database is down."""
        offset, failures = None, 0
        while True:
            try:
                ask = methods.GetUpdates(offset=offset, timeout=POLL_SECONDS, allowed_updates=UPDATES)
                updates, failures = await self._call(ask, seconds=POLL_SECONDS + 10), 0
            except (Refused, Unreachable) as error:
                log.warning(f"Telegram gave no updates: {error}")
                await asyncio.sleep(max(BACKOFF[min(failures, len(BACKOFF) - 1)], getattr(error, "retry_after", 0)))
                failures += 1
                continue
            stored = await asyncio.gather(*(self._receive(update, patience=1) for update in updates))
            if waiting := [
                update.update_id for update, is_stored in zip(updates, stored, strict=True) if not is_stored
            ]:
                offset = waiting[0]
                await asyncio.sleep(1)
            else:
                # After a week of silence, ids may start lower, so an offset is used once.
                offset = updates[-1].update_id + 1 if updates else None

    async def _receive(self, update: types.Update, patience: float) -> bool:
        if (press := update.callback_query) and press.message and press.data:
            event = Event(f"{self._api.id}:{press.id}", *_place(press.message, press.from_user), button=press.data)
            return await self._inbox.receive(event, partial(self._send, press.message, press), patience)
        if (message := update.message) and (heard := self._event(message)):
            return await self._inbox.receive(heard, partial(self._send, message, None), patience)
        return True

    def _event(self, message: types.Message) -> Event | None:
        """None for a bot's message, a notice, and whatever in a group is not for us."""
        if not message.from_user or message.from_user.is_bot:
            return None
        # Message ids count within a chat, and from 1 again for another bot.
        event = partial(
            Event, f"{self._api.id}:{message.chat.id}:{message.message_id}", *_place(message, message.from_user)
        )
        text = message.text or message.caption or ""
        if command := re.fullmatch(r"/(\w+)(?:@(\w+))?(?:\s+(.*))?", text, re.DOTALL):
            name, addressee, rest = command[1].lower(), command[2], command[3]
            is_ours = (
                addressee.lower() == (self._name or "").lower()
                if addressee
                else name in COMMANDS or _is_private(message)
            )
            if not is_ours:
                return None
            if name in ("start", "forget"):
                return event(command="start" if name == "start" else "forget")
            return event(text=rest if name == "find" and rest else "help")

        text, mentions = re.subn(rf"(?i)@{self._name}\b[:,]?", "", text)
        earlier = message.reply_to_message
        is_reply = earlier and earlier.from_user and earlier.from_user.id == self._api.id
        is_media = message.sticker or message.photo or message.voice or message.video or message.document
        if not (_is_private(message) or mentions or is_reply) or not (text or mentions or is_media):
            return None
        return event(text=text.strip() or ("hello" if mentions else None))

    async def _send(self, source: Any, press: types.CallbackQuery | None, message: Message) -> None:
        if press:
            note = shortened(message.text, 190) if message.is_refusal else None
            with suppress(Refused, Unreachable):  # it stops the button's spinner, unless that is too late
                await self._call(
                    methods.AnswerCallbackQuery(callback_query_id=press.id, text=note, show_alert=bool(note))
                )
                if note:
                    return

        where: dict[str, Any] = {"chat_id": source.chat.id, "message_thread_id": _topic(source)}
        await self._send_photos(where, [] if message.is_preview else [card for card in message.cards if card.image])
        if not (_is_private(source) or press):
            where["reply_parameters"] = types.ReplyParameters(
                message_id=source.message_id, allow_sending_without_reply=True
            )
        for text, keyboard in _parts(message):
            words, entities = text.render()
            send = partial(
                methods.SendMessage,
                **where,
                text=words,
                parse_mode=None,
                link_preview_options=types.LinkPreviewOptions(is_disabled=True),
                reply_markup=types.InlineKeyboardMarkup(inline_keyboard=keyboard) if keyboard else None,
            )
            # One link that Telegram takes for malformed fails the whole message.
            forms = [entities, [entity for entity in entities if not entity.url]]
            await first_taken(*(partial(self._call, send(entities=form)) for form, _ in groupby(forms)))

    async def _send_photos(self, where: dict[str, Any], cards: list[Card]) -> None:
        """One picture that Telegram cannot fetch fails a whole album, so the others then go one by one."""
        photos = [(card.image or "", card.place + card.title) for card in cards[:MOST_CARDS]]
        if photos[1:]:
            album: Any = [types.InputMediaPhoto(media=image, caption=title, parse_mode=None) for image, title in photos]
            with suppress(Refused):
                return await patiently(partial(self._call, methods.SendMediaGroup(**where, media=album)))
        for image, title in photos:
            with suppress(Refused):
                await patiently(
                    partial(self._call, methods.SendPhoto(**where, photo=image, caption=title, parse_mode=None))
                )
        return None

    async def _call[T](self, method: methods.TelegramMethod[T], seconds: int | None = None) -> T:
        try:
            return await self._api(method, request_timeout=seconds)
        except exceptions.TelegramRetryAfter as error:
            raise Unreachable("too many requests", error.retry_after) from None
        except (exceptions.TelegramNetworkError, exceptions.TelegramServerError, exceptions.ClientDecodeError) as error:
            raise Unreachable(type(error).__name__) from None  # its message can hold the address, and so the token
        except exceptions.TelegramAPIError as error:
            raise Refused(error.message) from None


def _is_private(message: Any) -> bool:
    return message.chat.type == "private"


def _topic(message: Any) -> int | None:
    return message.message_thread_id if getattr(message, "is_topic_message", False) else None


def _place(message: Any, person: types.User) -> tuple[str, str]:
    """The conversation and the user. In a group, each person has a conversation of their own."""
    return f"{message.chat.id}:{person.id}", str(person.id)


def _parts(message: Message) -> Iterator[tuple[Text, list[list[types.InlineKeyboardButton]]]]:
    """The messages that it takes, each with its keyboard."""
    lead = [*pieces(message.text, LONGEST_TEXT // 2), *["Best so far:"] * (message.is_preview and bool(message.cards))]
    blocks: list[tuple[Text, Card | None]] = [(Text(piece), None) for piece in lead]
    blocks += [(_card(card), card) for card in message.cards]
    parts = groups(
        blocks,
        lambda block: (len(block[0].render()[0].encode("utf-16-le")) // 2 + 2, bool(block[1])),
        (LONGEST_TEXT, MOST_CARDS),
    )
    for number, part in enumerate(parts, 1):
        cards = [card for _, card in part if card and card.buttons]
        keyboard = [
            [_key(card.buttons[key], label.format(card.number)) for card in cards[start : start + IN_A_ROW]]
            for start in range(0, len(cards), IN_A_ROW)
            for key, label in ITEM_ROWS.items()
        ]
        if number == len(parts):
            rows = groups(message.buttons, lambda button: (max(len(button.label), ROW_WIDTH // 3),), (ROW_WIDTH,))
            keyboard += [[_key(button, button.label) for button in row] for row in rows]
        yield as_list(*(text for text, _ in part), sep="\n\n"), keyboard


def _card(card: Card) -> Text:
    title = TextLink(card.title, url=card.link) if card.link and len(card.link) <= LONGEST_LINK else card.title
    return as_list(Bold(card.place, title), *card.lines)


def _key(button: Button, label: str) -> types.InlineKeyboardButton:
    return types.InlineKeyboardButton(text=shortened(label, 60), callback_data=button.code)
