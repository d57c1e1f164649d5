"""What the steps of one job share: its tools, its deadline, and the time that each stage took."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, TypeVar

from unfurld.errors import Cause, Failure
from unfurld.runtime.soft_semaphore import Arguments
from unfurld.settings import Settings
from unfurld.workers.fetch.client import HttpClient
from unfurld.workers.fetch.redirects import RedirectChain
from unfurld.workers.offload.loop_budget import LoopBudget
from unfurld.workers.offload.process_pool import ProcessPool

T = TypeVar("T")
log = logging.getLogger(__name__)

# Time kept back from extras, so that the job can still answer without them.
_SPARE_SECONDS = 0.2
_PASSING = frozenset((Cause.TIMEOUT, Cause.CONNECT, Cause.ORIGIN, Cause.OVERLOADED))


class JobContext:
    def __init__(
        self,
        settings: Settings,
        client: HttpClient,
        sideline: ProcessPool,
        pacer: LoopBudget,
        deadline: float,
        force: bool,
    ) -> None:
        self.settings, self.limits = settings, settings.fetch
        self.sideline, self.force = sideline, force
        self.timings: dict[str, float] = {}
        self.incomplete = False  # An extra was lost to something that may soon pass.
        self._client, self._pacer, self._deadline = client, pacer, deadline

    def trail(self, url: str, headers: Mapping[str, str], **options: Any) -> RedirectChain:
        return RedirectChain(self._client, url, headers, self.limits.max_redirects, **options)

    def spent(self, stage: str, since: float) -> None:
        self.timings[stage] = self.timings.get(stage, 0) + (time.monotonic() - since) * 1000

    def lost(self, failure: Failure) -> None:
        self.incomplete |= failure.cause in _PASSING

    async def within(self, step: Awaitable[T], seconds: float | None = None) -> T:
        """Give a step the time for an extra, and never so much that the job cannot answer."""
        left = self._deadline - time.monotonic() - _SPARE_SECONDS
        try:
            async with asyncio.timeout(min(left, seconds or self.limits.extra_seconds)):
                return await step
        except TimeoutError:
            raise Failure(Cause.TIMEOUT, "Timed out") from None

    async def extra(self, step: Awaitable[T], seconds: float | None = None) -> T | None:
        """Run a step whose failure or slowness costs only its own result."""
        try:
            return await self.within(step, seconds)
        except Failure as failure:
            self.lost(failure)
        except Exception:
            log.exception("An optional step failed")
        return None

    async def parse(
        self, heavy: bool, read: Callable[[*Arguments], T], *arguments: *Arguments
    ) -> T:
        began = time.monotonic()
        found = await (self.sideline if heavy else self._pacer).run(read, *arguments)
        self.spent("parse", began)
        return found
