"""Runs a worker's jobs. Identical jobs share one execution (single-flight)."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import dataclass, field

from unfurld.errors import Cause, Failure
from unfurld.metrics.names import STAGE_TIME, UNCACHED
from unfurld.runtime.clock import Clock
from unfurld.runtime.tasks import BackgroundTasks
from unfurld.settings import Settings
from unfurld.wire import Display, Displayed, Failed, Job, JobResult, Outcome, Task
from unfurld.workers.jobs.admission import Admission, expected_calls
from unfurld.workers.jobs.suspects import Suspects
from unfurld.workers.pipeline.pipeline import Pipeline
from unfurld.workers.pipeline.thumbnails import SIZE_CACHE_SECONDS

log = logging.getLogger(__name__)

# A result is kept this long, until a frontend has stored it where the others will find it.
_KEEP_SECONDS = 1.0
_MAX_KEPT_PICTURE_BYTES = 500_000
# A job that has waited this long for its host no longer counts towards the process pool's
# backlog. Otherwise one slow host would get every article declined.
_EXPECT_CALLS_SECONDS = 1.0
_Key = tuple[Task, bool]


@dataclass(slots=True, eq=False)
class _Flight:
    made_at: float
    jobs: list[Job] = field(default_factory=list)
    result: JobResult | None = None


class JobRunner:
    def __init__(
        self,
        settings: Settings,
        pipeline: Pipeline,
        admission: Admission,
        suspects: Suspects,
        clock: Clock,
        reply: Callable[[Job, JobResult | None], None],
    ) -> None:
        self.running = BackgroundTasks()
        self._settings, self._pipeline, self._admission = settings, pipeline, admission
        self._suspects, self._clock, self._reply = suspects, clock, reply
        self._flights: dict[_Key, _Flight] = {}
        self._calls_to_come: dict[_Flight, int] = {}

    @property
    def full(self) -> bool:
        return self._admission.is_full(len(self.running))

    def submit(self, job: Job) -> None:
        now = self._clock.monotonic()
        if job.deadline <= now:  # It waited in the socket while this worker was frozen.
            return
        STAGE_TIME.record((now - job.sent_at) * 1000, "queue")
        key = job.task, job.force
        flight = self._flights.get(key)
        if flight is None or flight.made_at < job.not_before:
            calls_to_come = sum(self._calls_to_come.values())
            if not self._admission.admits(job.task, len(self.running), calls_to_come):
                self._reply(job, None)
                return
            flight = self._flights[key] = _Flight(self._clock.now())
            if calls := expected_calls(job.task):
                self._calls_to_come[flight] = calls
                self._clock.call_later(_EXPECT_CALLS_SECONDS, self._calls_to_come.pop, flight, None)
            self.running.start(self._run(key, flight, job))
        if flight.result:
            self._reply(job, flight.result)
        else:
            flight.jobs.append(job)

    async def close(self) -> None:
        """Let the running jobs finish, and then close the pipeline."""
        limit = self._clock.monotonic() + self._settings.fetch.deadline_seconds + 1
        while self.running and (left := limit - self._clock.monotonic()) > 0:
            await self.running.wait(left)
        await self._pipeline.close()

    async def _run(self, key: _Key, flight: _Flight, job: Job) -> None:
        if job.crash_count:
            async with self._suspects.record(job.task.url, alone=job.crash_count > 1):
                outcome = await self._execute(job)
        else:
            outcome = await self._execute(job)
        self._calls_to_come.pop(flight, None)
        flight.result = JobResult(outcome, flight.made_at, self._pipeline.policy)
        for waiting in flight.jobs:
            self._reply(waiting, flight.result)
        if seconds := self._keep_seconds(job, outcome):
            self._clock.call_later(seconds, self._forget, key, flight)
        else:
            self._forget(key, flight)

    async def _execute(self, job: Job) -> Outcome:
        UNCACHED.add()
        # After a purge, image sizes that were cached before it must be probed again.
        just_purged = job.not_before > self._clock.now() - SIZE_CACHE_SECONDS
        try:
            return await self._pipeline.run(job.task, job.deadline, job.force or just_purged)
        except Failure as failure:
            return Failed.of(failure)
        except asyncio.CancelledError:
            raise
        except BaseException:  # A panic in a Rust library is not an Exception.
            log.exception("A job failed unexpectedly")
            return Failed(Cause.INTERNAL, "Reading this URL failed unexpectedly; see the log")

    def _keep_seconds(self, job: Job, outcome: Outcome) -> float:
        cache = self._settings.cache
        if self._settings.no_cache:
            return 0
        if isinstance(outcome, Displayed) and len(outcome.picture.data) > _MAX_KEPT_PICTURE_BYTES:
            return 0
        if job.force:  # Repeats get this same result, which is what rate-limits `force`.
            return cache.force_interval_seconds
        if not isinstance(job.task, Display) and job.task.background:
            return 0
        if isinstance(outcome, Failed):
            return min(_KEEP_SECONDS, cache.transient_failure_seconds)
        return min(_KEEP_SECONDS, cache.ttl_seconds / 2)

    def _forget(self, key: _Key, flight: _Flight) -> None:
        if self._flights.get(key) is flight:
            del self._flights[key]
