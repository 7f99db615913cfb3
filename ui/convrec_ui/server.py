"""`convrec serve`: one process, one port."""

import ipaddress
import socket
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from urllib.parse import urlsplit

import uvicorn
from fastapi import FastAPI
from starlette.datastructures import Headers
from starlette.types import Receive, Scope, Send

from convrec.bot import Bot
from convrec.errors import ConvrecError
from convrec_ui.page.app import page_app

FORWARDING_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto", "x-real-ip", "via")


def listen(host: str, port: int) -> socket.socket:
    """Takes the port before the bot loads, so that a busy one is reported at once."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except OSError as error:
        raise ConvrecError(f"cannot listen on {host}:{port} ({error.strerror}); try another --port or --host") from None


def make_app(bot: Bot, user: str | None = None, admin: bool = False) -> FastAPI:
    """With `admin`, the owner gets a page of their own, so that nothing of its tabs is in anyone else's."""
    pages = [page_app(bot, user, for_owner) for for_owner in sorted({False, admin})]

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            for page in pages:
                await stack.enter_async_context(page.router.lifespan_context(page))
            yield

    async def page_for_caller(scope: Scope, receive: Receive, send: Send) -> None:
        await pages[-1 if is_owner(scope) else 0](scope, receive, send)

    app = FastAPI(openapi_url=None, lifespan=lifespan)

    @app.get("/health")
    def health() -> dict[str, str]:
        return {"status": "ok"}

    app.mount("/", page_for_caller)
    return app


def is_owner(scope: Scope) -> bool:
    """A request from this machine, to this machine by name, that no proxy has passed on and no other site has made."""
    headers = Headers(scope=scope)
    host = headers.get("host", "")
    if (
        any(name in headers for name in FORWARDING_HEADERS)
        or headers.get("origin", f"http://{host}") != f"http://{host}"
    ):
        return False
    try:
        name = urlsplit(f"//{host}").hostname or ""
        addresses = ((scope.get("client") or [""])[0], "127.0.0.1" if name == "localhost" else name)
        return all(ipaddress.ip_address(address).is_loopback for address in addresses)
    except ValueError:
        return False


def run(bot: Bot, listener: socket.socket, user: str | None, admin: bool) -> None:
    config = uvicorn.Config(make_app(bot, user, admin), log_level="warning", timeout_graceful_shutdown=2)
    host, port = listener.getsockname()[:2]
    print(f"Chat at http://{f'[{host}]' if ':' in host else host}:{port}  (Ctrl+C stops)", flush=True)
    uvicorn.Server(config).run([listener])
