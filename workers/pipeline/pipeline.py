"""Does one task from start to end. It knows nothing of frontends or sockets."""

import asyncio
import time
from contextlib import closing

from unfurld.errors import Cause, Failure
from unfurld.fetch_policy import fingerprint
from unfurld.metrics.names import STAGE_TIME
from unfurld.records import Depth
from unfurld.settings import Settings
from unfurld.wire import Display, Displayed, Task, Unchanged, Unfurl, Unfurled
from unfurld.workers.fetch.client import HttpClient
from unfurld.workers.fetch.robots import Robots
from unfurld.workers.offload.loop_budget import LoopBudget
from unfurld.workers.offload.process_pool import ProcessPool
from unfurld.workers.pipeline.display import display
from unfurld.workers.pipeline.job import JobContext
from unfurld.workers.pipeline.record_builder import RecordBuilder
from unfurld.workers.pipeline.thumbnails import Imagery
from unfurld.workers.providers import Providers

_ACCEPT_PAGES = {"accept": "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"}


class Pipeline:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.policy = fingerprint(settings)
        self.sideline = ProcessPool(
            settings.farm.side_processes,
            settings.fetch.deadline_seconds,
            settings.farm.silence_seconds,
        )
        self.pacer = LoopBudget()
        self._client = HttpClient(settings)
        self._robots = Robots(self._client, self.sideline, settings.fetch)
        self._providers = Providers(settings.embeds)
        self._imagery = Imagery(remember=not settings.no_cache)

    async def unfurl(self, url: str, depth: Depth = "card", lang: str = "") -> Unfurled:
        deadline = time.monotonic() + self.settings.fetch.deadline_seconds
        outcome = await self.do(Unfurl(url, depth, lang), deadline)
        assert isinstance(outcome, Unfurled)
        return outcome

    async def do(
        self, task: Task, deadline: float, force: bool = False
    ) -> Unfurled | Unchanged | Displayed:
        errand = JobContext(self.settings, self._client, self.sideline, self.pacer, deadline, force)
        try:
            async with asyncio.timeout(deadline - time.monotonic()):
                if isinstance(task, Display):
                    return await display(errand, task)
                return await self._unfurl(errand, task)
        except TimeoutError:
            seconds = errand.limits.deadline_seconds
            raise Failure(Cause.TIMEOUT, f"Timed out after {seconds:g} seconds") from None
        finally:
            for stage, milliseconds in errand.timings.items():
                STAGE_TIME.record(milliseconds, stage)

    async def close(self) -> None:
        await self._client.close()
        await self.sideline.close()

    async def _unfurl(self, errand: JobContext, task: Unfurl) -> Unfurled | Unchanged:
        headers = _ACCEPT_PAGES | {"accept-language": task.lang} if task.lang else _ACCEPT_PAGES
        polite = task.background or errand.limits.obey_robots
        trail = errand.trail(
            task.url,
            headers,
            known=task.conditional,
            permit=self._robots.permit if polite else None,
        )
        with closing(trail):
            return await RecordBuilder(errand, trail, task, self._providers, self._imagery).run()
