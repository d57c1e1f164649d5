"""Reads a page that the caller supplied, by the usual pipeline but with no network.

Such a page may be private. A request for one of its images would tell a third party about it, and
would leave the image's size in a cache that other callers share.
"""

from collections.abc import Mapping
from weakref import WeakKeyDictionary

from msgspec.structs import replace

from unfurld.admission_policy import BYTE_THRESHOLD
from unfurld.errors import Cause, Failure
from unfurld.settings import Settings
from unfurld.wire import Displayed, SuppliedPage, Task, Unchanged, Unfurl, Unfurled
from unfurld.workers.fetch.client import HttpClient
from unfurld.workers.fetch.download import Download
from unfurld.workers.offload.loop_budget import LoopBudget
from unfurld.workers.offload.process_pool import ProcessPool
from unfurld.workers.pipeline.job_context import JobContext
from unfurld.workers.pipeline.pipeline import Pipeline
from unfurld.workers.providers import Providers
from unfurld.workers.queueing.fair_semaphore import FairSemaphore
from unfurld.workers.queueing.ticket import Ticket


class OfflinePipeline(Pipeline):
    """It runs only tasks that have a supplied page."""

    def __init__(
        self,
        settings: Settings,
        pool: ProcessPool,
        loop_budget: LoopBudget,
        providers: Providers | None = None,
    ) -> None:
        settings = replace(
            settings,
            embeds=replace(settings.embeds, verify_images=False, analyse_images=False),
            fetch=replace(settings.fetch, obey_robots=False),
        )
        self._offline_client = _OfflineClient(settings, loop_budget)
        super().__init__(settings, self._offline_client, pool, providers)

    async def run(self, task: Task, job: JobContext) -> Unfurled | Unchanged | Displayed:
        assert isinstance(task, Unfurl) and task.supplied
        if not task.supplied.body:
            raise Failure(Cause.BAD_REQUEST, "The supplied page is empty")
        if task.supplied.content_type.lower().startswith("multipart/"):
            raise Failure(Cause.BAD_REQUEST, "Send the page itself as the body, not in a form")
        self._offline_client.tasks[job.ticket] = task
        try:
            return await super().run(task, job)
        except Failure as failure:
            if failure.cause is not Cause.ORIGIN or not task.supplied.content_encoding:
                raise
            # No site was asked, so the fault is the caller's, and trying again would not help.
            message = "The supplied page cannot be decompressed as its Content-Encoding says"
            raise Failure(Cause.BAD_REQUEST, message) from None


class _OfflineClient(HttpClient):
    """It answers a job's request for its own URL with the supplied page, and refuses all others."""

    is_offline = True

    def __init__(self, settings: Settings, loop_budget: LoopBudget) -> None:
        super().__init__(settings, loop_budget)
        self._memory = FairSemaphore(settings.fetch.max_held_bytes, BYTE_THRESHOLD)
        self.tasks: WeakKeyDictionary[Ticket, Unfurl] = WeakKeyDictionary()

    async def open(
        self, ticket: Ticket, url: str, headers: Mapping[str, str], large: bool = False, **_: object
    ) -> Download:
        task = self.tasks.get(ticket)
        if not (task and task.supplied and url == task.url):
            raise Failure(Cause.REFUSED, f"The supplied page leads to {url}, which is not fetched")
        del self.tasks[ticket]  # A page that leads back to itself is not read a second time.
        page = task.supplied
        download = Download.from_bytes(url, _headers_of(page), page.body, self._memory, ticket)
        download.loop_budget = self.loop_budget
        return download

    async def close(self) -> None:
        pass


def _headers_of(page: SuppliedPage) -> dict[str, str]:
    """HTTP clients give a body a default type of their own, which says nothing about the page."""
    media_type, _, parameters = page.content_type.partition(";")
    if not any(word in media_type.lower() for word in ("html", "xml", "json")):
        media_type = "text/html"
    headers = {"content-type": f"{media_type};{parameters}" if parameters else media_type}
    if page.content_encoding:
        return headers | {"content-encoding": page.content_encoding}
    return headers | {"content-length": str(len(page.body))}
