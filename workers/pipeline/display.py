"""Fetches an image for `/1/display`, and transforms it in the process pool."""

import re
import time
from contextlib import ExitStack, closing
from functools import partial

from unfurld.errors import Cause, Failure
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
from unfurld.workers.pipeline.source_cache import Source, SourceCache


class ImageTransformer:
    def __init__(self, settings: Settings, client: HttpClient, pool: ProcessPool) -> None:
        self._settings, self._client, self._pool = settings, client, pool
        self._sources = SourceCache(settings)

    async def transform(self, job: JobContext, task: Display) -> Displayed:
        # The download stays open until the end, so that its bytes count against the worker's limit.
        with ExitStack() as downloads:
            download = partial(self._download, job, task, downloads)
            source = await self._sources.get(job, task.url, download)
            began, max_pixels = time.monotonic(), self._settings.fetch.max_pixels
            picture = await self._pool.run(
                job.ticket, calls.transform, source.data, task.transform, max_pixels
            )
            job.record_time("image", began)
        return source.displayed_as(picture)

    async def _download(self, job: JobContext, task: Display, downloads: ExitStack) -> Source:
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
        return Source(data, split_target(chain.url).url, chain.hops, max_age, began, job.force)


def _max_age(cache_control: str) -> int | None:
    if re.search("no-store|no-cache|private", cache_control):
        return 0
    found = re.search(r"max-age=([0-9]{1,9})", cache_control)
    return int(found[1]) if found else None
