"""Fetches an image for `/1/display`, and transforms it in the process pool."""

import math
import re
import time
from contextlib import ExitStack, closing, suppress
from typing import NamedTuple
from weakref import WeakValueDictionary

from cachetools import TTLCache

from unfurld.admission_policy import DOWNLOAD_SHARE
from unfurld.errors import Cause, Failure
from unfurld.fetch_policy import check_hosts
from unfurld.records import Redirects
from unfurld.settings import Settings
from unfurld.urls import split_target
from unfurld.wire import Display, Displayed
from unfurld.workers.fetch.client import HttpClient
from unfurld.workers.fetch.redirects import RedirectChain
from unfurld.workers.files.sniff import convertible_format, sniff
from unfurld.workers.offload import calls
from unfurld.workers.offload.process_pool import ProcessPool
from unfurld.workers.pipeline.document import SNIFF_BYTES
from unfurld.workers.pipeline.image_probe import image_headers
from unfurld.workers.pipeline.job_context import JobContext
from unfurld.workers.queueing.fair_semaphore import FairSemaphore

_SOURCE_CACHE_SECONDS = 300


class _Source(NamedTuple):
    data: bytes
    url: str
    hops: list[str]
    max_age: int | None
    downloaded_at: float
    forced: bool


class ImageTransformer:
    """A page asks for one image in several sizes, so the source is downloaded once and cached."""

    def __init__(self, settings: Settings, client: HttpClient, pool: ProcessPool) -> None:
        self._settings, self._client, self._pool = settings, client, pool
        size = 0 if settings.no_cache else settings.fetch.max_held_bytes * (1 - DOWNLOAD_SHARE)
        seconds = min(_SOURCE_CACHE_SECONDS, settings.cache.ttl_seconds)
        self._sources: TTLCache[str, _Source] = TTLCache(
            size, seconds, getsizeof=lambda source: len(source.data) + 5000
        )
        self._downloading: WeakValueDictionary[object, FairSemaphore] = WeakValueDictionary()

    async def transform(self, job: JobContext, task: Display) -> Displayed:
        # The download stays open until the end, so that its bytes count against the worker's limit.
        with ExitStack() as downloads:
            source = await self._source(job, task, downloads)
            began, max_pixels = time.monotonic(), self._settings.fetch.max_pixels
            picture = await self._pool.run(
                job.ticket, calls.transform, source.data, task.transform, max_pixels
            )
            job.record_time("image", began)
        picture.max_age = source.max_age
        return Displayed(picture, Redirects(hops=source.hops), source.url, source.downloaded_at)

    async def _source(self, job: JobContext, task: Display, downloads: ExitStack) -> _Source:
        # Each caller has its own lock, so that nobody waits behind another caller's backlog.
        key = (task.url, job.ticket.callers[0]) if self._sources.maxsize else task
        lock = self._downloading.setdefault(key, FairSemaphore(1, 1))
        permit = await lock.acquire(job.ticket, droppable=False)
        try:
            source = self._sources.get(task.url)
            if not (source and self._is_reusable(source, job)):
                source = await self._download(job, task, downloads)
                with suppress(ValueError):  # The image is larger than the whole cache.
                    self._sources[task.url] = source
            check_hosts(source.hops, self._settings.fetch)  # A blocklist may have changed since.
            return source
        finally:
            lock.release(permit)

    def _is_reusable(self, source: _Source, job: JobContext) -> bool:
        if job.force:  # This limits how often `force` downloads an image, in whatever size.
            max_age = self._settings.cache.force_interval_seconds if source.forced else 0
        else:
            max_age = math.inf if source.max_age is None else source.max_age
        age = time.monotonic() - source.downloaded_at
        return age < max_age and source.downloaded_at >= job.not_before

    async def _download(self, job: JobContext, task: Display, downloads: ExitStack) -> _Source:
        began, limit = time.monotonic(), self._settings.fetch.max_file_bytes
        headers = image_headers(task.url, task.transform.referer or task.url)
        chain = RedirectChain(self._client, job.ticket, task.url, headers, large=True)
        download = await downloads.enter_context(closing(chain)).open()
        start = await download.read(SNIFF_BYTES)
        if sniff(download.content_type, start) != "image" and not convertible_format(start):
            raise Failure(Cause.NOT_AN_IMAGE, "The URL does not lead to an image")
        data = await download.whole(limit)
        job.record_time("fetch", began)
        if data is None:
            raise Failure(Cause.TOO_LARGE, f"The image is over {limit} bytes")
        max_age = _max_age(download.headers.get("cache-control", "").lower())
        return _Source(data, split_target(chain.url).url, chain.hops, max_age, began, job.force)


def _max_age(cache_control: str) -> int | None:
    if re.search("no-store|no-cache|private", cache_control):
        return 0
    found = re.search(r"max-age=([0-9]{1,9})", cache_control)
    return int(found[1]) if found else None
