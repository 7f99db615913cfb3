"""A bot in service: what every channel sends its messages through."""

import asyncio
import threading
import time
from collections.abc import Callable, Hashable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from convrec.bot import Bot
from convrec.building.progress import Progress, silent
from convrec.dialogue.views import Json
from convrec.errors import BadRequest
from convrec.store.database import Database, default_url
from convrec.store.deliveries import purge_deliveries
from convrec_ui.serving.deployment import Deployment
from convrec_ui.serving.logs import log
from convrec_ui.serving.metrics import Metrics
from convrec_ui.serving.reloading import LiveBot

MESSAGES_A_MINUTE = 120
WORKERS = 2
"""Enough to compute one turn while another waits for the database. More only fight over Python's lock."""
PATIENCE, HEALTH_PATIENCE = 20, 3
LOOK_EVERY, PURGE_EVERY = 1, 3600
"""Seconds, all four."""


class Service:
    def __init__(
        self, path: Path | None, settings: Mapping[str, object], deployment: Deployment, progress: Progress = silent
    ) -> None:
        self.deployment, self.metrics = deployment, Metrics()
        self.database = Database(deployment.database_url or default_url())
        self._live = LiveBot(path, settings, self.database, progress)
        self.metrics.items.set_function(lambda: len(self.bot.catalog.ids))
        # Health checks have a thread to themselves, so that a busy server doesn't pass for a dead one.
        self._workers, self._checker = ThreadPoolExecutor(WORKERS, "turn"), ThreadPoolExecutor(1, "health")
        self._queues: WeakValueDictionary[Hashable, asyncio.Lock] = WeakValueDictionary()
        self._closing = threading.Event()
        self._chores = [
            threading.Thread(target=self._repeat, args=chore, daemon=True)
            for chore in ((self._reload, LOOK_EVERY), (self._purge, PURGE_EVERY))
        ]
        for chore in self._chores:
            chore.start()

    @property
    def bot(self) -> Bot:
        return self._live.bot

    def take(self, request: Any, channel: str, policy: str | None = None) -> Json:
        """One turn, within the limits, and counted. Raises `BadRequest`."""
        started = time.perf_counter()
        try:
            reply, is_new = (self.bot.under(policy) if policy else self.bot).take(request, channel, MESSAGES_A_MINUTE)
        except BadRequest as error:
            self.metrics.refusals.labels(channel, error.code).inc()
            raise
        if is_new:
            self.metrics.count(channel, reply, time.perf_counter() - started)
        return reply

    async def run[T](self, work: Callable[[], T], about: Hashable) -> T:
        """Does it on a worker thread, after all earlier work about the same thing, such as a conversation."""
        queued = time.perf_counter()

        def timed() -> T:
            self.metrics.waits.observe(time.perf_counter() - queued)
            return work()

        try:
            async with asyncio.timeout(PATIENCE), self.queue(about):
                return await asyncio.wrap_future(self._workers.submit(timed))
        except TimeoutError:
            raise BadRequest(f"no answer came within {PATIENCE} s; try again shortly", "unavailable") from None

    def queue(self, about: Hashable) -> asyncio.Lock:
        """First come, first served."""
        return self._queues.setdefault(about, asyncio.Lock())

    async def is_healthy(self) -> bool:
        try:
            await asyncio.wait_for(asyncio.wrap_future(self._checker.submit(self.database.check)), HEALTH_PATIENCE)
        except BadRequest, TimeoutError:
            return False
        return True

    def close(self) -> None:
        self._closing.set()
        self._workers.shutdown(cancel_futures=True)
        self._checker.shutdown(cancel_futures=True)
        for chore in self._chores:
            chore.join(PATIENCE)
        self.database.close()

    def _repeat(self, chore: Callable[[], None], seconds: float) -> None:
        while True:
            try:
                chore()
            except Exception:
                log.exception("A background job failed.")
            if self._closing.wait(seconds):
                return

    def _reload(self) -> None:
        if outcome := self._live.refresh(self._closing):
            self.metrics.reloads.labels(outcome).inc()

    def _purge(self) -> None:
        with suppress(BadRequest):  # the database is down, and has said so
            purge_deliveries(self.database)
            if (days := self.deployment.keep_days) and (count := self.bot.archive.purge(days)):
                log.info(f"Conversations purged, as older than {days:g} days: {count:,}.")
