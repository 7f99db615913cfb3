"""What the stand-ins share: a server in a background thread, outages, and calls to a webhook."""

import asyncio
import math
import threading
import time
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from urllib.parse import urlsplit

from aiohttp import web


class StandIn:
    """Subclasses give `_routes()` and change their state only under `_lock`."""

    prefix = ""

    def __init__(self):
        self.sent, self.refused, self.too_soon = [], [], 0
        self._lock = threading.RLock()
        self._throttled = self._failing = self._retry_after = self._quiet_until = 0

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._run(self._start())
        return self

    def __exit__(self, *_):
        self._run(self._stop())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def throttle(self, calls=1, retry_after=1):
        with self._lock:
            self._throttled, self._retry_after = calls, retry_after

    def fail(self, calls=1):
        with self._lock:
            self._failing = calls

    def wait(self, condition, seconds=20):
        deadline = time.monotonic() + seconds
        while not (result := condition()):
            if time.monotonic() > deadline:
                texts = [sent["text"] for sent in self.sent[-5:]]
                raise AssertionError(f"Waited {seconds} s. Refused: {self.refused}. Last sent: {texts}")
            time.sleep(0.01)
        return result

    def _outage(self):
        """The HTTP status that a sending call gets in place of service, if any, and the seconds to wait."""
        now = time.monotonic()
        if now < self._quiet_until:
            self.too_soon += 1
            return 429, math.ceil(self._quiet_until - now)
        if self._throttled:
            self._throttled -= 1
            # Some event loops round their timers to the millisecond and wake that much early.
            self._quiet_until = now + self._retry_after - 0.005
            return 429, self._retry_after
        if self._failing:
            self._failing -= 1
            return 500, 0
        return None, 0

    def _run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(10)

    async def _start(self):
        app = web.Application()
        app.add_routes(self._routes())
        # Without cancellation, the long poll of a client that has gone would still take updates.
        self._runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.1, access_log=None)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}{self.prefix}"

    async def _stop(self):
        await self._runner.cleanup()


async def arguments(request):
    body = await (request.json() if request.content_type == "application/json" else request.post())
    return {**request.query, **body}


def is_local(url):
    parts = urlsplit(url)
    return parts.scheme == "http" and parts.hostname in ("127.0.0.1", "localhost", "::1")


def post(url, body, headers, seconds):
    """The status of the answer, or None if there was none. Follows no redirect and uses no proxy."""
    assert url and is_local(url), f"A stand-in calls only http addresses on this machine, not {url!r}"
    parts = urlsplit(url)
    try:
        with closing(HTTPConnection(parts.hostname, parts.port, timeout=seconds)) as connection:
            connection.request("POST", parts._replace(scheme="", netloc="").geturl() or "/", body, headers)
            return connection.getresponse().status
    except OSError, HTTPException:
        return None
