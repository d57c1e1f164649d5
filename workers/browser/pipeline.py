"""A worker's pipeline, with a browser in place of the plain fetch of the page."""

import time
from contextlib import suppress
from functools import partial

from unfurld.errors import Cause, Failure
from unfurld.metrics.names import STAGE_TIME
from unfurld.records import Picture, Transform
from unfurld.settings import Settings
from unfurld.urls import split_target
from unfurld.wire import Displayed, Screenshot, Task, Unchanged, Unfurl, Unfurled
from unfurld.workers.browser.page_load import RENDERED_TYPE, BrowserParts, NotAPage, PageLoad
from unfurld.workers.browser.tab_pool import TabPool
from unfurld.workers.extract.data_types import Document
from unfurld.workers.fetch.download import Download
from unfurld.workers.fetch.redirects import RedirectChain
from unfurld.workers.offload import calls
from unfurld.workers.pipeline.job_context import JobContext
from unfurld.workers.pipeline.pipeline import Pipeline, UrlCheck
from unfurld.workers.pipeline.source_cache import Source, SourceCache
from unfurld.workers.queueing.fair_semaphore import FairSemaphore

_MAX_SCREENSHOT_HEIGHT = 16_000  # Chromium cannot draw a taller picture, and WebP cannot hold one.
_INCOMPLETE_SECONDS = 300  # A screenshot of a page that lost its content is kept only this long.
_STAYED_EMPTY = "The page stayed empty"


class _RenderedChain(RedirectChain):
    """Its reply is the page as the browser drew it, which is then parsed like any other."""

    def __init__(
        self,
        parts: BrowserParts,
        job: JobContext,
        task: Unfurl,
        headers: dict[str, str],
        check_url: UrlCheck | None,
    ) -> None:
        super().__init__(parts.client, job.ticket, task.url, headers, None, check_url)
        # Script and the fragment decide where the page leads, so the record is this URL's alone.
        self.shareable = False
        self._parts, self._job, self._task = parts, job, task

    async def open(self) -> Download:
        task = self._task
        load = PageLoad(self._parts, self._job, self, self._check_url, task.depth)
        fragment = (self.hops and split_target(self.hops[-1]).fragment) or task.fragment
        with suppress(NotAPage):
            async with load.open(fragment, task.lang):
                if load.is_blank or not load.document:
                    raise Failure(Cause.NEEDS_BROWSER, _STAYED_EMPTY)
                self._download = self._as_download(load.document)
                return self._download
        return await super().open()  # The page leads on to a file, which needs no browser.

    def _as_download(self, document: Document) -> Download:
        # The bytes are in memory already, so they are not charged to the memory limit.
        memory, headers = FairSemaphore(1, 1), {"content-type": RENDERED_TYPE}
        download = Download.from_bytes(document.url, headers, document.body, memory, self._ticket)
        download.redirected_from = self._earlier_urls
        return download


class BrowserPipeline(Pipeline):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.tabs = TabPool(settings)
        self._parts = BrowserParts(settings, self.tabs, self._client, self._reader)
        self._screenshots = SourceCache(settings)

    async def run(self, task: Task, job: JobContext) -> Unfurled | Unchanged | Displayed:
        try:
            if isinstance(task, Screenshot):
                return await self._screenshot(job, task)
            return await super().run(task, job)
        except Failure as failure:
            if failure.cause is not Cause.NEEDS_BROWSER:
                raise
            # If a request failed, another try may well succeed, so this is cached only briefly.
            cause = Cause.ORIGIN if job.missing else failure.cause
            raise Failure(cause, _STAYED_EMPTY, hops=failure.hops) from None

    async def close(self) -> None:
        await self.tabs.close()
        await super().close()

    def _new_chain(
        self, job: JobContext, task: Unfurl, headers: dict[str, str], check: UrlCheck | None
    ) -> RedirectChain:
        return _RenderedChain(self._parts, job, task, headers, check)

    async def _screenshot(self, job: JobContext, task: Screenshot) -> Displayed:
        key = task.url, task.fragment, task.viewport
        source = await self._screenshots.get(job, key, partial(self._capture, job, task))
        if task.transform == Transform():
            return source.displayed_as(Picture(content_type="image/png", data=source.data))
        arguments = source.data, task.transform, self._limits.max_pixels
        return source.displayed_as(await self.pool.run(job.ticket, calls.transform, *arguments))

    async def _capture(self, job: JobContext, task: Screenshot) -> Source:
        began, limits, viewport = time.monotonic(), self._limits, task.viewport
        chain = RedirectChain(self._client, job.ticket, task.url, {})
        check = self._robots.check if limits.obey_robots else None
        max_height = min(_MAX_SCREENSHOT_HEIGHT, limits.max_pixels // viewport.width)
        async with PageLoad(self._parts, job, chain, check, viewport).open(task.fragment) as tab:
            data = await tab.screenshot(viewport, max_height)
        STAGE_TIME.record(job.timings["render"], "render")
        if len(data) > limits.max_file_bytes:
            raise Failure(Cause.TOO_LARGE, f"The screenshot is over {limits.max_file_bytes} bytes")
        max_age = _INCOMPLETE_SECONDS if job.missing else None
        return Source(data, split_target(chain.url).url, chain.hops, max_age, began, job.force)
