"""Runs one task from start to end. It knows nothing of frontends or sockets."""

from collections.abc import Awaitable, Callable
from functools import cached_property

from unfurld.errors import Failure
from unfurld.fetch_policy import check_urls, fingerprint
from unfurld.metrics.names import STAGE_TIME
from unfurld.settings import Settings
from unfurld.wire import Display, Displayed, Task, Unchanged, Unfurl, Unfurled
from unfurld.workers.fetch.client import HttpClient
from unfurld.workers.fetch.curl_client import CurlClient
from unfurld.workers.fetch.redirects import RedirectChain
from unfurld.workers.fetch.robots import Robots
from unfurld.workers.offload.process_pool import ProcessPool
from unfurld.workers.pipeline.article_images import ArticleImages
from unfurld.workers.pipeline.display import ImageTransformer
from unfurld.workers.pipeline.document import DocumentReader
from unfurld.workers.pipeline.image_probe import ImageProber
from unfurld.workers.pipeline.job_context import JobContext
from unfurld.workers.pipeline.provider_client import ProviderClient
from unfurld.workers.pipeline.record_builder import RecordBuilder
from unfurld.workers.pipeline.sites.routing import SiteRouter
from unfurld.workers.pipeline.thumbnails import ImagePicker
from unfurld.workers.providers import Providers
from unfurld.workers.providers.quotas import Quotas
from unfurld.workers.queueing.ticket import Ticker, Ticket

UrlCheck = Callable[[Ticket, str], Awaitable[None]]


class Pipeline:
    def __init__(
        self,
        settings: Settings,
        client: HttpClient | None = None,
        pool: ProcessPool | None = None,
        providers: Providers | None = None,
    ) -> None:
        """A worker uses the default parts. The library and supplied pages bring their own."""
        self._settings, self._limits = settings, (limits := settings.fetch)
        farm = settings.farm
        self.pool = pool or ProcessPool(
            farm.side_processes, limits.deadline_seconds, farm.silence_seconds
        )
        self._client = client or CurlClient(settings)
        self.loop_budget, self.ticker = self._client.loop_budget, Ticker()
        self._robots = Robots(self._client, self.pool)
        self._reader = DocumentReader(limits, self.pool, self.loop_budget)
        providers = providers or Providers(settings.embeds, Quotas(settings.state_dir))
        self._providers = ProviderClient(self._client, providers)
        self._prober = ImageProber(settings, self._client)
        self._article_images = ArticleImages(settings, self._client, self.pool)
        self._transformer = ImageTransformer(settings, self._client, self.pool)

    @cached_property
    def policy(self) -> str:
        """The hash is slow on purpose, and the library, which has no cache, never needs it."""
        return fingerprint(self._settings)

    async def run(self, task: Task, job: JobContext) -> Unfurled | Unchanged | Displayed:
        """It must run under `ticker`, which enforces the job's time limits."""
        try:
            if isinstance(task, Display):
                return await self._transformer.transform(job, task)
            assert isinstance(task, Unfurl)  # Screenshots are sent only to browser workers.
            return await self._unfurl(job, task)
        finally:
            for stage, milliseconds in job.timings.items():
                STAGE_TIME.record(milliseconds, stage)

    async def close(self) -> None:
        await self._client.close()
        await self.pool.close()

    def _new_chain(
        self, job: JobContext, task: Unfurl, headers: dict[str, str], check: UrlCheck | None
    ) -> RedirectChain:
        """A browser worker overrides this, so that the same steps read a rendered page."""
        return RedirectChain(self._client, job.ticket, task.url, headers, task.conditional, check)

    async def _unfurl(self, job: JobContext, task: Unfurl) -> Unfurled | Unchanged:
        robots = self._robots.check if task.obey_robots or self._limits.obey_robots else None
        router = SiteRouter(
            self._settings, self._providers.listed, task.lang, robots, self._client.is_offline
        )
        chain = self._new_chain(job, task, router.headers, router.check)
        will_analyse = task.depth == "article" and self._settings.embeds.analyse_images
        images = ImagePicker(self._settings, self._prober, job, keep_files=will_analyse)
        try:
            outcome = await RecordBuilder(
                job,
                task,
                chain,
                router,
                self._reader,
                self._providers,
                images,
                self._article_images,
            ).run()
            if self._limits.has_blocklists and isinstance(outcome, Unfurled):
                # A provider's reply must not stand in for a page that a blocklist has.
                check_urls([task.url, *chain.hops], self._limits)
                outcome.record.safety = "safe"
            return outcome
        except Failure as failure:
            raise Failure(
                failure.cause, failure.message, failure.retry_after, tuple(chain.hops)
            ) from None
        finally:
            chain.close()
            images.close()
