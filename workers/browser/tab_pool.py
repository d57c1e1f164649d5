"""Keeps a new, empty tab ready in each of a worker's Chromiums, so that no job waits for one."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from playwright.async_api import Playwright, async_playwright

from unfurld.errors import Cause, Failure, OperatorError
from unfurld.settings import Settings
from unfurld.workers.browser.chromium import Chromium
from unfurld.workers.browser.requirements import SANDBOX_ADVICE
from unfurld.workers.browser.tab import Tab

log = logging.getLogger(__name__)

_MAX_TABS_PER_CHROMIUM = 500  # It is then replaced, so that its slow leaks are no page's fault.


class TabPool:
    """It starts another Chromium when all are in use. Admission control limits how many that is."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._playwright: Playwright | None = None
        self._launching = asyncio.Lock()
        self._chromiums: set[Chromium] = set()
        # Each gives a tab that no job has claimed, or None if it could not open one.
        self._spares: list[asyncio.Task[Tab | None]] = []

    @property
    def memory_bytes(self) -> int:
        return sum(chromium.memory_bytes for chromium in self._chromiums)

    async def start(self) -> None:
        """Start the first Chromium now, so that a box that cannot run it fails to start."""
        try:
            tab = await Tab.open(await self._launch())
        except Exception as error:
            await self.close()
            advice = f"\nIf its sandbox is the cause: {SANDBOX_ADVICE}"
            advice = advice if self._settings.browser.sandbox else ""
            raise OperatorError(f"Chromium did not start: {error}{advice}") from None
        self._spares.append(asyncio.create_task(self._next_tab(tab)))

    @asynccontextmanager
    async def borrow(self) -> AsyncIterator[Tab]:
        """The tab is closed afterwards, and no other job ever gets it."""
        tab = await self._claim()
        try:
            yield tab
        finally:
            tab.stop()
            self._spares.append(asyncio.create_task(self._next_tab(tab)))

    async def close(self) -> None:
        await asyncio.gather(*self._spares)
        await asyncio.gather(*(chromium.close() for chromium in self._chromiums))
        await self._stop_driver()

    async def _claim(self) -> Tab:
        while True:
            self._spares.sort(key=lambda spare: spare.done())
            is_new = not self._spares
            spare = asyncio.create_task(self._next_tab(None)) if is_new else self._spares.pop()
            try:
                tab = await asyncio.shield(spare)
            except asyncio.CancelledError:
                self._spares.append(spare)  # This job's time is up, so the next one gets the tab.
                raise
            if tab and not tab.has_failed:
                return tab
            if tab:  # Its process died while it waited.
                self._spares.append(asyncio.create_task(self._next_tab(tab)))
            elif is_new:
                raise Failure(Cause.UNAVAILABLE, "The browser did not start", 1)

    async def _next_tab(self, old: Tab | None) -> Tab | None:
        """Close the old tab, and open another in the same Chromium if that is still fit for use."""
        if old:
            await old.close()
            chromium = old.chromium
            if chromium.is_alive and chromium.tabs_opened < _MAX_TABS_PER_CHROMIUM:
                with suppress(Failure):
                    return await Tab.open(chromium)
            await self._discard(chromium)
        try:
            return await Tab.open(await self._launch())
        except Exception as error:
            log.error("Chromium did not start: %s", error)
            return None

    async def _discard(self, chromium: Chromium) -> None:
        self._chromiums.discard(chromium)
        await chromium.close()

    async def _launch(self) -> Chromium:
        async with self._launching:
            self._chromiums = {chromium for chromium in self._chromiums if chromium.is_alive}
            try:
                self._playwright = self._playwright or await async_playwright().start()
                chromium = await Chromium.launch(self._playwright, self._settings)
            except Exception:
                if not self._chromiums:  # Playwright's driver may be dead, so we start another.
                    await self._stop_driver()
                raise
            self._chromiums.add(chromium)
            return chromium

    async def _stop_driver(self) -> None:
        playwright, self._playwright = self._playwright, None
        if playwright:
            with suppress(Exception):
                await playwright.stop()
