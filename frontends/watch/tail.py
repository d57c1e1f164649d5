"""Follows the store's change stream, and says when it may have missed something."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable

from unfurld.frontends.watch.stores.base import StoreDown, WatchStore
from unfurld.metrics.names import LIVE_FALLBACKS

log = logging.getLogger(__name__)

_AGAIN_SECONDS = 1, 2, 5, 30


class Tail:
    def __init__(
        self,
        store: WatchStore,
        most_behind: int,
        on_change: Callable[[str], None],
        on_gap: Callable[[], None],
    ) -> None:
        self.following = False
        self.tried = asyncio.Event()
        self.fallbacks = 0
        self._store, self._most_behind = store, most_behind
        self._on_change, self._on_gap = on_change, on_gap
        self._behind = 0
        self._task = asyncio.create_task(self._keep_following())

    def close(self) -> None:
        self._task.cancel()

    async def _keep_following(self) -> None:
        failures = 0
        while True:
            try:
                async with self._store.tail(self._most_behind + 1) as changes:
                    if changes is None:
                        return
                    failures = 0
                    await self._follow(changes)
            except StoreDown as error:
                if not failures:
                    log.warning("Polling, since changes cannot be tailed: %s", error.reason)
                await asyncio.sleep(_AGAIN_SECONDS[min(failures, len(_AGAIN_SECONDS) - 1)])
                failures += 1
            finally:
                self.tried.set()

    async def _follow(self, changes: AsyncIterator[str]) -> None:
        """A stream starts from now, so a poll covers whatever came before it."""
        self.following, self._behind = True, 0
        self.tried.set()
        self._on_gap()
        try:
            async for page in changes:
                if not self._behind:
                    # Events that are waiting come without a turn of the loop between them.
                    asyncio.get_running_loop().call_soon(self._caught_up)
                self._behind += 1
                if self._behind > self._most_behind:
                    break
                self._on_change(page)
        finally:
            self.following = False
            if not self._task.cancelling():
                self.fallbacks += 1
                LIVE_FALLBACKS.add()
                self._on_gap()

    def _caught_up(self) -> None:
        self._behind = 0
