"""Keeps a browser worker's Chromiums warm, and starts another when all of them are in use."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from playwright.async_api import Playwright, async_playwright

from unfurld.errors import Cause, Failure, OperatorError
from unfurld.runtime.tasks import BackgroundTasks
from unfurld.settings import Settings
from unfurld.workers.browser.chromium import Chromium
from unfurld.workers.browser.requirements import SANDBOX_ADVICE

log = logging.getLogger(__name__)

_MAX_PAGES_PER_CHROMIUM = 500  # It is then replaced, so that its slow leaks are no page's fault.


class ChromiumPool:
    """It sets no limit of its own, because admission control already limits the jobs."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._playwright: Playwright | None = None
        self._launching = asyncio.Lock()
        self._all: set[Chromium] = set()
        self._idle: list[Chromium] = []
        self._tasks = BackgroundTasks()

    @property
    def memory_bytes(self) -> int:
        return sum(chromium.memory_bytes for chromium in self._all)

    async def start(self) -> None:
        """Start the first Chromium now, so that a box that cannot run it fails to start."""
        try:
            await self._add_one()
        except Exception as error:
            advice = f"\nIf its sandbox is the cause: {SANDBOX_ADVICE}"
            advice = advice if self._settings.browser.sandbox else ""
            raise OperatorError(f"Chromium did not start: {error}{advice}") from None

    @asynccontextmanager
    async def borrow(self) -> AsyncIterator[Chromium]:
        while not (chromium := self._take_idle()):
            try:
                # A start that outlasts its job goes on, so that no process is left without owner.
                await asyncio.shield(self._tasks.start(self._add_one()))
            except Exception as error:
                log.error("Chromium did not start: %s", error)
                raise Failure(Cause.UNAVAILABLE, "The browser did not start", 1) from None
        try:
            yield chromium
        finally:
            if chromium.is_alive and chromium.pages < _MAX_PAGES_PER_CHROMIUM:
                self._idle.append(chromium)
            else:
                self._discard(chromium)

    async def close(self) -> None:
        await self._tasks.wait()
        await asyncio.gather(*(chromium.close() for chromium in self._all))
        await self._stop_driver()

    def _take_idle(self) -> Chromium | None:
        while self._idle:
            if (chromium := self._idle.pop()).is_alive:
                return chromium
            self._discard(chromium)
        return None

    def _discard(self, chromium: Chromium) -> None:
        self._all.remove(chromium)
        self._tasks.start(chromium.close())

    async def _add_one(self) -> None:
        async with self._launching:
            if self._idle:  # Another job has given one back in the meantime.
                return
            try:
                self._playwright = self._playwright or await async_playwright().start()
                chromium = await Chromium.launch(self._playwright, self._settings)
            except Exception:
                if not self._all:  # Playwright's driver may have died, so the next try starts one.
                    await self._stop_driver()
                raise
            self._all.add(chromium)
            self._idle.append(chromium)

    async def _stop_driver(self) -> None:
        playwright, self._playwright = self._playwright, None
        if playwright:
            with suppress(Exception):
                await playwright.stop()
