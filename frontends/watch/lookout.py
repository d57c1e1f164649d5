"""Decides when to read the states of all URLs that are observed in one manner."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import NamedTuple

from unfurld.frontends.watch.observer import Observer
from unfurld.frontends.watch.stores.base import StoreDown

log = logging.getLogger(__name__)

_AGAIN_SECONDS = 1


class Manner(NamedTuple):
    tailing: bool
    polling_interval: float
    polling_throttle: float


class Lookout:
    """Tailing and the box's bell only nudge it, so every change reaches a client the same way."""

    def __init__(
        self,
        manner: Manner,
        read: Callable[[list[Observer]], Awaitable[None]],
        following: Callable[[], bool],
    ) -> None:
        self.manner = manner
        self.observers: dict[str, Observer] = {}  # By page id.
        self._read, self._following = read, following
        self._nudged: set[str] = set()
        self._wake = asyncio.Event()
        self._task = asyncio.create_task(self._run())

    @property
    def tailing(self) -> bool:
        return self.manner.tailing and self._following()

    def nudge(self, page: str) -> None:
        if page in self.observers:
            self._nudged.add(page)
            self._wake.set()

    def nudge_all(self) -> None:
        self._nudged.update(self.observers)
        self._wake.set()

    def close(self) -> None:
        self._task.cancel()

    async def _run(self) -> None:
        poll_at = time.monotonic() + self.manner.polling_interval
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(poll_at - time.monotonic()):
                    await self._wake.wait()
            if time.monotonic() >= poll_at:
                poll_at = time.monotonic() + self.manner.polling_interval
                if not self.tailing:
                    self.nudge_all()
            self._wake.clear()
            pages, self._nudged = self._nudged & self.observers.keys(), set()
            if not pages:
                continue
            try:
                await self._read([self.observers[page] for page in pages])
            except Exception as error:
                if not isinstance(error, StoreDown):
                    log.exception("Subscribers could not be told of a change")
                self.nudge_all()
                await asyncio.sleep(_AGAIN_SECONDS)
            await asyncio.sleep(self.manner.polling_throttle)
