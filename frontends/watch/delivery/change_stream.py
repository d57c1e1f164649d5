"""Tails the store's change stream, so that changes from other boxes arrive without polling."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable

from unfurld.frontends.watch.stores.base import StoreDown, WatchStore
from unfurld.metrics.names import LIVE_FALLBACKS

log = logging.getLogger(__name__)

_BACKOFF_SECONDS = 1, 2, 5, 30


class ChangeStream:
    """Calls `on_change` with each changed page's id, or with None if it may have missed some."""

    def __init__(
        self, store: WatchStore, max_backlog: int, on_change: Callable[[str | None], None]
    ) -> None:
        self.connected = False
        self.first_attempt_done = asyncio.Event()
        self.fallbacks = self._backlog = 0
        self._store, self._max_backlog, self._on_change = store, max_backlog, on_change
        self._task = asyncio.create_task(self._run())

    def close(self) -> None:
        self._task.cancel()

    async def _run(self) -> None:
        failures = 0
        while True:
            try:
                async with self._store.tail(self._max_backlog + 1) as changes:
                    if changes is None:
                        return
                    failures = 0
                    await self._consume(changes)
            except StoreDown as error:
                if not failures:
                    log.warning("Polling, since changes cannot be tailed: %s", error.reason)
                await asyncio.sleep(_BACKOFF_SECONDS[min(failures, len(_BACKOFF_SECONDS) - 1)])
                failures += 1
            finally:
                self.first_attempt_done.set()

    async def _consume(self, changes: AsyncIterator[str]) -> None:
        self.connected, self._backlog = True, 0
        self.first_attempt_done.set()
        self._on_change(None)  # The stream starts from now, so a poll must cover earlier changes.
        try:
            async for page in changes:
                if not self._backlog:
                    # Buffered events come without yielding, so the loop runs only after the last.
                    asyncio.get_running_loop().call_soon(self._reset_backlog)
                self._backlog += 1
                if self._backlog > self._max_backlog:
                    break
                self._on_change(page)
        finally:
            self.connected = False
            if not self._task.cancelling():
                self.fallbacks += 1
                LIVE_FALLBACKS.add()
                self._on_change(None)

    def _reset_backlog(self) -> None:
        self._backlog = 0
