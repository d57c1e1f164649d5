"""Keeps a picture's source for a short time, since a page asks for one picture in several sizes."""

import math
import time
from collections.abc import Awaitable, Callable, Hashable
from contextlib import suppress
from typing import NamedTuple
from weakref import WeakValueDictionary

from cachetools import TTLCache

from unfurld.admission_policy import DOWNLOAD_SHARE
from unfurld.fetch_policy import check_urls
from unfurld.records import Picture, Redirects
from unfurld.settings import Settings
from unfurld.wire import Displayed
from unfurld.workers.pipeline.job_context import JobContext
from unfurld.workers.queueing.fair_semaphore import FairSemaphore

_KEEP_SECONDS = 300


class Source(NamedTuple):
    """An image as it was downloaded, or a screenshot as it was taken."""

    data: bytes
    url: str
    hops: list[str]
    max_age: int | None
    downloaded_at: float
    forced: bool

    def displayed_as(self, picture: Picture) -> Displayed:
        picture.max_age = self.max_age
        return Displayed(picture, Redirects(hops=self.hops), self.url, self.downloaded_at)


class SourceCache:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        size = 0 if settings.no_cache else settings.fetch.max_held_bytes * (1 - DOWNLOAD_SHARE)
        seconds = min(_KEEP_SECONDS, settings.cache.ttl_seconds)
        self._sources: TTLCache[Hashable, Source] = TTLCache(
            size, seconds, getsizeof=lambda source: len(source.data) + 5000
        )
        self._loading: WeakValueDictionary[Hashable, FairSemaphore] = WeakValueDictionary()

    async def get(
        self, job: JobContext, key: Hashable, load: Callable[[], Awaitable[Source]]
    ) -> Source:
        if not self._sources.maxsize:
            return await load()
        # Each caller has its own lock, so that nobody waits behind another caller's backlog.
        lock = self._loading.setdefault((key, job.ticket.callers[0]), FairSemaphore(1, 1))
        permit = await lock.acquire(job.ticket, droppable=False)
        try:
            source = self._sources.get(key)
            if not (source and self._is_reusable(source, job)):
                source = await load()
                with suppress(ValueError):  # The source is larger than the whole cache.
                    self._sources[key] = source
            check_urls(source.hops, self._settings.fetch)  # A blocklist may have changed since.
            return source
        finally:
            lock.release(permit)

    def _is_reusable(self, source: Source, job: JobContext) -> bool:
        if job.force:  # This limits how often `force` loads a source, in whatever size.
            max_age = self._settings.cache.force_interval_seconds if source.forced else 0
        else:
            max_age = math.inf if source.max_age is None else source.max_age
        age = time.monotonic() - source.downloaded_at
        return age < max_age and source.downloaded_at >= job.not_before
