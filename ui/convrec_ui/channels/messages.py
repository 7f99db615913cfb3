"""What the messaging channels share: from what a person did to a message with cards and buttons, free of markup."""

import hashlib
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from convrec.dialogue.phrasing import capitalised, shortened
from convrec.dialogue.requests import parse_name
from convrec.dialogue.views import Json
from convrec.errors import BadRequest
from convrec.language.words import words
from convrec_ui.serving.service import Service

ITEM_BUTTONS = {"accepted": "Choose", "liked": "More like this", "disliked": "Not for me"}
LONGEST_TITLE, LONGEST_LINE = 200, 300
NOT_TEXT = "I can only read text. Tell me in words what you're after."
FORGETTING = {"delete my data", "delete all my data", "erase my data", "forget me", "forget about me"}
HOW_TO_FORGET = "Say “delete my data” to have all that is stored about you deleted."
SAY, LONGEST_CODE = "say:", 64


@dataclass(frozen=True)
class Event:
    """One of `text`, `button` and `command`, or none for something that isn't text, such as a sticker."""

    id: str | None
    """The same when the platform delivers it again."""
    conversation: str
    user: str
    text: str | None = None
    button: str | None = None
    """A button's code."""
    command: Literal["start", "forget"] | None = None


@dataclass(frozen=True)
class Button:
    label: str
    code: str
    """A turn and a digest of what the button does, in under 32 ASCII characters, however long the ids and values.

    It holds in its own conversation alone, and cannot come to mean something else once that is deleted and begun anew.
    An example, which anyone may press, has `SAY` and its text instead.
    """
    request: Json


@dataclass(frozen=True)
class Card:
    number: int | None
    """Its place in a list. An answer's cards have none, since "number 2" still counts in the list."""
    title: str
    link: str | None
    image: str | None
    lines: list[str]
    buttons: dict[str, Button]
    """By the keys of `ITEM_BUTTONS`. Only a list has them."""

    @property
    def place(self) -> str:
        return f"{self.number}. " if self.number else ""


@dataclass(frozen=True)
class Message:
    text: str
    cards: list[Card] = field(default_factory=list)
    buttons: list[Button] = field(default_factory=list)
    is_preview: bool = False
    """The cards are only the best so far, beside a question."""
    reply: Json | None = None
    """The reply that it shows. None for a greeting, or a note on why there is no reply."""
    is_refusal: bool = False


def answer(service: Service, channel: str, event: Event) -> Message:
    """A bad message gets a note that says why. Only `unavailable` is raised, since it may go better next time."""
    envelope = {"conversation": event.conversation, "user": event.user, "message_id": event.id}
    said = " ".join(words(event.text or ""))
    try:
        if event.command == "forget" or said.removeprefix("please ").removesuffix(" please") in FORGETTING:
            service.bot.delete_user(event.user, channel)
            return Message("Done. I've deleted our conversations, and all that I remembered of you.")
        if event.command == "start":
            service.take(envelope | {"feedback": {"restart": True}}, channel)
            return _welcome(service)
        if event.button is not None:
            return _shown(
                service.take(envelope | _pressed(service, channel, event.conversation, event.button), channel)
            )
        if event.text and event.text.strip():
            message = _shown(service.take(envelope | {"text": event.text}, channel))
            return replace(message, text=f"{message.text} {HOW_TO_FORGET}") if said == "help" else message
        return Message(NOT_TEXT, is_refusal=True)
    except BadRequest as error:
        if error.code == "unavailable":
            raise
        cause = "that is no longer listed" if error.code == "unknown-item" else error
        return Message(f"Sorry, {cause}.", is_refusal=True)


def _pressed(service: Service, channel: str, conversation: str, code: str) -> Json:
    if code.startswith(SAY):
        return {"text": code.removeprefix(SAY)}
    number = re.match(r"[0-9]{1,9}(?=-)", code)
    turn = number and service.bot.archive.conversation(channel, parse_name(conversation, "conversation")).turn(
        int(number[0])
    )
    for button in _all_buttons(_shown(turn.reply)) if turn else ():
        if button.code == code:
            return button.request
    raise BadRequest("that button is someone else's, or has expired. Tell me what you're after", "unknown-option")


def _all_buttons(message: Message) -> Iterator[Button]:
    yield from message.buttons
    for card in message.cards:
        yield from card.buttons.values()


def _welcome(service: Service) -> Message:
    welcome = service.bot.welcome()
    examples = (Button(text, SAY + text, {"text": text}) for text in welcome["openers"])
    return Message(welcome["text"], buttons=[b for b in examples if len(b.code.encode()) <= LONGEST_CODE])


def _shown(reply: Json) -> Message:
    def button(label: str, feedback: Json, request: Json) -> Button:
        return Button(label, _code(reply["turn"], [reply["conversation"], feedback]), request)

    is_list, is_preview = reply["act"] == "recommend", reply["act"] == "ask"
    cards = []
    for number, item in enumerate(reply["items"], 1):
        title = f"{item['title']} ({item['variant']})" if item["variant"] else item["title"]
        lines = [" · ".join(item["facts"][: 2 if is_preview else None])]
        lines += [item["summary"], f"Why: {item['why']}", item["caveat"]] if is_list else [item["caveat"]]
        opinions = {key: {key: [item["id"]]} for key in ITEM_BUTTONS if is_list}
        cards.append(
            Card(
                number if is_list or is_preview else None,
                shortened(" ".join(title.split()), LONGEST_TITLE),
                item["link"],
                item["image"],
                [shortened(capitalised(" ".join(line.split())), LONGEST_LINE) for line in lines if line],
                {key: button(ITEM_BUTTONS[key], meant, {"feedback": meant}) for key, meant in opinions.items()},
            )
        )
    buttons = [button(option["label"], option["feedback"], {"option": option["id"]}) for option in reply["options"]]
    return Message(reply["text"], cards, buttons, is_preview, reply)


def _code(turn: int, meaning: object) -> str:
    return f"{turn}-{hashlib.sha256(json.dumps(meaning, sort_keys=True).encode()).hexdigest()[:16]}"


def pieces(text: str, size: int) -> list[str]:
    """The text in parts of at most this many characters, cut at a space or a line's end where there is one."""
    return [piece.strip() for piece in re.findall(rf"(?s).{{1,{size}}}(?:(?=\s)|$)|.{{{size}}}", text) if piece.strip()]


def groups[T](members: Iterable[T], sizes: Callable[[T], Sequence[int]], limits: Sequence[int]) -> list[list[T]]:
    """In order, as many to a group as stay within each of the limits."""
    found: list[list[T]] = []
    totals = list(limits)
    for member in members:
        own = sizes(member)
        totals = [total + size for total, size in zip(totals, own, strict=True)]
        if not found or any(total > limit for total, limit in zip(totals, limits, strict=True)):
            found.append([])
            totals = list(own)
        found[-1].append(member)
    return found
