"""Who may call what, and how much they may send."""

import asyncio
import hmac
import ipaddress
import re
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, Request
from starlette.types import Scope

from convrec.dialogue.requests import LARGEST_REQUEST, check_size
from convrec.errors import BadRequest

FORWARDING = re.compile(r"forward|^via$|-ip$|^x-(original|envoy|amzn)-|^(cf|tailscale)-")
"""The headers that proxies and tunnels add: X-Forwarded-For, X-Real-IP, CF-Connecting-IP and their like."""
LARGEST_EVENT = 1024 * 1024
"""A platform's event repeats the message that it answers, cards and all."""
UPLOAD_SECONDS = 15


def is_owner(scope: Scope) -> bool:
    """A request from this machine, to this machine by name, that no proxy has passed on and no other site has made."""
    headers = Headers(scope=scope)
    host = headers.get("host", "")
    # Left to its defaults, nginx adds no header and puts in the Host that it passes to, but speaks HTTP/1.0.
    if any(map(FORWARDING.search, headers)) or scope.get("http_version") == "1.0":
        return False
    if headers.get("origin", f"http://{host}") != f"http://{host}":
        return False
    try:
        name = urlsplit(f"//{host}").hostname or ""
        addresses = ((scope.get("client") or [""])[0], "127.0.0.1" if name == "localhost" else name)
        return all(ipaddress.ip_address(address).is_loopback for address in addresses)
    except ValueError:
        return False


def admit(request: Request, token: str | None, given: str = "") -> None:
    """With a token, anyone who has it; without, the owner alone. `given` is a token from outside the header."""
    scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
    if token and not (is_secret(given, token) or (scheme.lower() == "bearer" and is_secret(bearer.strip(), token))):
        raise BadRequest("this needs the header Authorization: Bearer, with the CONVREC_API_TOKEN", "unauthorized")
    if not token and not is_owner(request.scope):
        raise BadRequest(
            "without CONVREC_API_TOKEN, this answers only direct requests from its own machine; set one", "forbidden"
        )


def is_secret(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())


async def read_body(request: Request, limit: int = LARGEST_REQUEST) -> bytes:
    """Stops reading at the limit, or before it begins if the length is declared."""
    declared, body = request.headers.get("content-length", ""), bytearray()
    check_size(int(declared) if declared.isdecimal() else 0, limit)
    try:
        async with asyncio.timeout(UPLOAD_SECONDS):
            async for chunk in request.stream():
                body += chunk
                check_size(len(body), limit)
    except TimeoutError, ClientDisconnect:
        raise BadRequest(f"the request did not arrive whole within {UPLOAD_SECONDS} s", "too-slow") from None
    return bytes(body)
