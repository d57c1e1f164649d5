"""Load balancing with retries: gets each job done although workers die, hang or fill up."""

import asyncio
import itertools
import logging
from dataclasses import dataclass

from cachetools import TTLCache

from unfurld import wire
from unfurld.errors import Cause
from unfurld.frontends.resolve.worker_connections import WorkerConnection, WorkerConnections
from unfurld.metrics.names import RETRIES, SHED
from unfurld.runtime.clock import Clock
from unfurld.settings import Settings
from unfurld.urls import host_of

log = logging.getLogger(__name__)

_TICK_SECONDS = 0.1
_GRACE_SECONDS = 0.5  # So that the worker's own report of a timeout arrives first.
_MAX_CRASHES = 4
_POISON_SECONDS = 300
_POISON = wire.Failed(
    Cause.POISON, "Reading this URL kills workers, so it is left alone for a while"
)


@dataclass(slots=True, eq=False)
class _Pending:
    job: wire.Job
    done: asyncio.Future[wire.JobResult]
    worker: WorkerConnection | None = None  # None while it waits for a worker to appear.
    declined_by: tuple[WorkerConnection, ...] = ()
    moved: bool = False  # It has already been taken from one silent worker.


class Dispatcher:
    def __init__(self, settings: Settings, connections: WorkerConnections, clock: Clock) -> None:
        self.settings, self._connections, self._clock = settings, connections, clock
        self._pending: dict[int, _Pending] = {}
        self._ids = itertools.count()
        self._poison_urls: TTLCache[str, bool] = TTLCache(1000, _POISON_SECONDS, clock.monotonic)

    def start(self) -> None:
        self._connections.open(self._on_reply, self._on_unsent)
        self._tick()

    def close(self) -> None:
        self._timer.cancel()
        for pending in list(self._pending.values()):
            self._fail(pending, wire.Failed(Cause.UNAVAILABLE, "The service is stopping", 1))
        self._connections.close()

    @property
    def waiting(self) -> int:
        return len(self._pending)

    def workers(self) -> list[int]:
        """The process ids of the workers that can be given a job now."""
        workers = self._connections.by_pid.values()
        return [worker.pid for worker in workers if self._is_live(worker) and worker.connected]

    def submit(
        self, task: wire.Task, *, force: bool = False, not_before: float = 0
    ) -> asyncio.Future[wire.JobResult]:
        """The future has a result by the deadline, even if that is our own failure."""
        now, connections = self._clock.monotonic(), self._connections
        deadline = now + self.settings.fetch.deadline_seconds
        job = wire.Job(next(self._ids), connections.topic, task, now, deadline, force, not_before)
        pending = _Pending(job, asyncio.get_running_loop().create_future())
        self._pending[job.id] = pending
        if task.url in self._poison_urls:
            self._fail(pending, _POISON)
        elif self.waiting > self.settings.farm.max_jobs * max(1, len(connections.by_pid)):
            self._shed(pending)
        else:
            self._send_or_shed(pending)
        return pending.done

    def _is_live(self, worker: WorkerConnection) -> bool:
        return not worker.draining and not self._is_silent(worker)

    def _is_silent(self, worker: WorkerConnection) -> bool:
        return self._clock.monotonic() - worker.heard_at > self.settings.farm.silence_seconds

    def _send(self, pending: _Pending) -> bool:
        for worker in self._connections.ranked(pending.job.task.url):
            if self._is_live(worker) and not worker.full and worker not in pending.declined_by:
                worker.jobs.put(pending.job)
                pending.worker = worker
                return True
        return False

    def _send_or_shed(self, pending: _Pending) -> None:
        """If there is no live worker at all, the job waits for the next tick."""
        pending.worker = None
        if self._send(pending):
            return
        workers = self._connections.by_pid.values()
        if pending.declined_by or any(each.full and self._is_live(each) for each in workers):
            self._shed(pending)

    def _shed(self, pending: _Pending) -> None:
        SHED.add()
        self._fail(
            pending, wire.Failed(Cause.OVERLOADED, "Every worker is busy; try again soon", 1)
        )

    def _fail(self, pending: _Pending, failed: wire.Failed) -> None:
        self._finish(pending, wire.JobResult(failed, self._clock.now()))

    def _finish(self, pending: _Pending, result: wire.JobResult) -> None:
        del self._pending[pending.job.id]
        if not pending.done.done():
            pending.done.set_result(result)

    def _on_unsent(self, job: wire.Job) -> None:
        if pending := self._pending.get(job.id):
            self._send_or_shed(pending)

    def _on_reply(self, reply: wire.JobReply) -> None:
        pending = self._pending.get(reply.job)
        if pending is None:  # Another worker answered first, or the deadline has passed.
            return
        if reply.result:
            self._finish(pending, reply.result)
        elif pending.worker and pending.worker.pid == reply.worker:
            pending.declined_by += (pending.worker,)
            self._send_or_shed(pending)

    def _tick(self) -> None:
        self._timer = self._clock.call_later(_TICK_SECONDS, self._tick)
        # Read heartbeats first, or a stall of our own would look like the workers' silence.
        self._connections.refresh()
        busy = {pending.worker for pending in self._pending.values() if pending.worker}
        dead = {each: self._connections.suspects_of(each) for each in busy if not each.connected}
        silent = set(filter(self._is_silent, busy))
        now = self._clock.monotonic()
        for pending in list(self._pending.values()):
            if now > pending.job.deadline + _GRACE_SECONDS:
                self._fail(pending, wire.Failed(Cause.UNAVAILABLE, "No worker answered in time", 1))
            elif pending.worker is None:
                self._send_or_shed(pending)
            elif pending.worker in dead:
                self._retry_after_crash(pending, dead[pending.worker])
            elif pending.worker in silent and not pending.moved and self._send(pending):
                pending.moved = True  # Only once, since this very job may be what hangs workers.
                RETRIES.add()

    def _retry_after_crash(self, pending: _Pending, suspects: list[str]) -> None:
        job = pending.job
        job.crash_count += 1
        if job.crash_count > 1 and suspects == [job.task.url]:
            log.warning("A URL at %s killed two workers and is set aside", host_of(job.task.url))
            self._poison_urls[job.task.url] = True
            self._fail(pending, _POISON)
        elif job.crash_count > _MAX_CRASHES:
            self._fail(pending, wire.Failed(Cause.UNAVAILABLE, "Workers keep dying", 1))
        else:
            RETRIES.add()
            self._send_or_shed(pending)
