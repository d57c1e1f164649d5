"""Polls the store. Change signals only mark pages as dirty, so all changes take the same path."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import NamedTuple

from unfurld.frontends.watch.delivery.observer import UrlObserver
from unfurld.frontends.watch.stores.base import StoreDown

log = logging.getLogger(__name__)

_RETRY_SECONDS = 1


class PollOptions(NamedTuple):
    tail: bool  # The change stream replaces periodic polls for as long as it is connected.
    interval: float
    throttle: float


class Poller:
    def __init__(
        self,
        options: PollOptions,
        read: Callable[[list[UrlObserver]], Awaitable[None]],
        is_tailing: Callable[[], bool],
    ) -> None:
        self.options, self._read, self._is_tailing = options, read, is_tailing
        self.observers: dict[str, UrlObserver] = {}  # The keys are page ids.
        self._dirty: set[str] = set()
        self._wake = asyncio.Event()
        self._task = asyncio.create_task(self._run())

    def mark_dirty(self, page: str | None = None) -> None:
        """Have one page read soon, or every page if none is given."""
        if page is None or page in self.observers:
            self._dirty.update([page] if page else self.observers)
            self._wake.set()

    def close(self) -> None:
        self._task.cancel()

    async def _run(self) -> None:
        poll_at = time.monotonic() + self.options.interval
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(poll_at - time.monotonic()):
                    await self._wake.wait()
            if time.monotonic() >= poll_at:
                poll_at = time.monotonic() + self.options.interval
                if not (self.options.tail and self._is_tailing()):
                    self.mark_dirty()
            self._wake.clear()
            pages, self._dirty = self._dirty & self.observers.keys(), set()
            if not pages:
                continue
            try:
                await self._read([self.observers[page] for page in pages])
            except Exception as error:
                if not isinstance(error, StoreDown):
                    log.exception("Subscribers could not be told of a change")
                self.mark_dirty()
                await asyncio.sleep(_RETRY_SECONDS)
            await asyncio.sleep(self.options.throttle)
