"""`convrec serve`: one process, one port."""

import socket

import uvicorn
from fastapi import FastAPI

from convrec.bot import Bot
from convrec.errors import ConvrecError
from convrec_ui.page.app import mount_page


def listen(host: str, port: int) -> socket.socket:
    """Takes the port before the bot loads, so that a busy one is reported at once."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except OSError as error:
        raise ConvrecError(f"cannot listen on {host}:{port} ({error.strerror}); try another --port or --host") from None


def make_app(bot: Bot, user: str | None = None) -> FastAPI:
    app = FastAPI(openapi_url=None)

    @app.get("/health")
    def health() -> dict[str, str]:
        return {"status": "ok"}

    return mount_page(app, bot, user)


def run(bot: Bot, listener: socket.socket, user: str | None) -> None:
    config = uvicorn.Config(make_app(bot, user), log_level="warning", timeout_graceful_shutdown=2)
    host, port = listener.getsockname()[:2]
    print(f"Chat at http://{f'[{host}]' if ':' in host else host}:{port}  (Ctrl+C stops)", flush=True)
    uvicorn.Server(config).run([listener])
