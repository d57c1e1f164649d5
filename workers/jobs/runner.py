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
from unfurld.wire import Displayed, Failed, Job, JobResult, Outcome, Task, Unfurl
from unfurld.workers.jobs.admission import Admission
from unfurld.workers.pipeline.job_context import JobContext
from unfurld.workers.pipeline.offline import OfflinePipeline
from unfurld.workers.pipeline.pipeline import Pipeline
from unfurld.workers.queueing.ticket import Ticket, overloaded

log = logging.getLogger(__name__)

# A result is kept this long, until a frontend has stored it where the others will find it.
_KEEP_SECONDS = 1.0
_MAX_KEPT_PICTURE_BYTES = 500_000
_REFUSED = Failed.of(overloaded())
_Key = tuple[Task, bool]
_JobId = tuple[bytes, int]


@dataclass(slots=True, eq=False)
class _Flight:
    ticket: Ticket
    made_at: float
    began: float
    not_before: float  # Nothing in its result was fetched before this monotonic time.
    jobs: list[Job] = field(default_factory=list)
    interested: int = 0  # This many of the jobs still have a caller who waits.
    result: JobResult | None = None


def _is_supplied(job: Job) -> bool:
    return isinstance(job.task, Unfurl) and job.task.supplied is not None


class JobRunner:
    def __init__(
        self,
        settings: Settings,
        pipeline: Pipeline,
        admission: Admission,
        clock: Clock,
        reply: Callable[[Job, JobResult], None],
    ) -> None:
        self.running = BackgroundTasks()
        self._settings, self._pipeline, self._admission = settings, pipeline, admission
        self._clock, self._reply = clock, reply
        self._flights: dict[_Key, _Flight] = {}
        self._awaited: dict[_JobId, _Flight] = {}
        self._offline: OfflinePipeline | None = None  # It holds nothing that needs to be closed.

    def submit(self, job: Job) -> None:
        now, deadline = self._clock.monotonic(), self._settings.fetch.deadline_seconds
        delay = now - job.sent_at
        if delay > job.wait + deadline:  # It waited in the socket while this worker was frozen.
            return
        key = job.task, job.force
        flight = self._flights.get(key)
        if flight and flight.not_before >= job.not_before:
            flight.ticket.join(job.caller, job.wait - delay, job.patient)
        else:
            ticket = Ticket(job.caller, job.wait - delay, deadline, job.patient)
            # A picture may be made from a source that an earlier job downloaded.
            not_before = now if isinstance(job.task, Unfurl) else job.not_before
            flight = _Flight(ticket, self._clock.now(), now, not_before)
            backlogged = self._admission.is_backlogged(job.task, ticket)
            if backlogged or not self._admission.has_place(job.task, ticket):
                flight.result = self._result(flight, _REFUSED)
                flight.result.backlogged = backlogged
            else:
                self._flights[key] = flight
                self.running.start(self._run(key, flight, job))
        if flight.result:
            self._reply(job, flight.result)
        else:
            flight.jobs.append(job)
            flight.interested += 1
            self._awaited[job.topic, job.id] = flight

    def abandon(self, topic: bytes, job_id: int) -> None:
        """A job's callers have all hung up."""
        if flight := self._awaited.pop((topic, job_id), None):
            flight.interested -= 1
            if not flight.interested:
                flight.ticket.abandon()

    def abandon_all(self, topic: bytes) -> None:
        """A frontend has gone, and its callers with it."""
        for job_topic, job_id in list(self._awaited):
            if job_topic == topic:
                self.abandon(topic, job_id)

    async def close(self) -> None:
        """Let the running jobs finish, which their tickets ensure, and close the pipeline."""
        while self.running:
            await self.running.wait()
        await self._pipeline.close()

    async def _run(self, key: _Key, flight: _Flight, job: Job) -> None:
        outcome: Outcome
        try:
            outcome = await self._pipeline.ticker.run(flight.ticket, self._execute(flight, job))
        except Failure as failure:
            outcome = Failed.of(failure)
        except asyncio.CancelledError:
            raise
        except BaseException:  # A panic in a Rust library is not an Exception.
            log.exception("A job failed unexpectedly")
            outcome = Failed(Cause.INTERNAL, "Reading this URL failed unexpectedly; see the log")
        flight.result = self._result(flight, outcome)
        flight.not_before = flight.result.began
        for waiting in flight.jobs:
            self._awaited.pop((waiting.topic, waiting.id), None)
            self._reply(waiting, flight.result)
        if seconds := self._keep_seconds(job, outcome):
            self._clock.call_later(seconds, self._forget, key, flight)
        else:
            self._forget(key, flight)

    async def _execute(self, flight: _Flight, job: Job) -> Outcome:
        permit = await self._admission.admit(job.task, flight.ticket)
        try:
            STAGE_TIME.record((self._clock.monotonic() - job.sent_at) * 1000, "queue")
            UNCACHED.add()
            context = JobContext(
                flight.ticket,
                self._settings.fetch.extra_seconds,
                force=job.force,
                not_before=job.not_before,
                isolated=job.retries > 0,
            )
            pipeline = self._offline_pipeline() if _is_supplied(job) else self._pipeline
            return await pipeline.run(job.task, context)
        finally:
            self._admission.release(permit)

    def _offline_pipeline(self) -> OfflinePipeline:
        if self._offline is None:
            pool, loop_budget = self._pipeline.pool, self._pipeline.loop_budget
            self._offline = OfflinePipeline(self._settings, pool, loop_budget)
        return self._offline

    def _result(self, flight: _Flight, outcome: Outcome) -> JobResult:
        began = outcome.downloaded_at if isinstance(outcome, Displayed) else flight.began
        return JobResult(outcome, flight.made_at, began, self._pipeline.policy)

    def _keep_seconds(self, job: Job, outcome: Outcome) -> float:
        cache = self._settings.cache
        if self._settings.no_cache or (isinstance(outcome, Failed) and outcome.cause.is_ours):
            return 0
        if _is_supplied(job):  # No other job can use the result, and the page may be private.
            return 0
        if isinstance(outcome, Displayed) and len(outcome.picture.data) > _MAX_KEPT_PICTURE_BYTES:
            return 0
        if job.force:  # Repeats get this same result, which is what rate-limits `force`.
            return cache.force_interval_seconds
        if isinstance(job.task, Unfurl) and job.task.background:
            return 0
        if isinstance(outcome, Failed):
            return min(_KEEP_SECONDS, cache.transient_failure_seconds)
        return min(_KEEP_SECONDS, cache.ttl_seconds / 2)

    def _forget(self, key: _Key, flight: _Flight) -> None:
        if self._flights.get(key) is flight:
            del self._flights[key]
