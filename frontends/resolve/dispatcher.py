"""Load balancing with retries: gets each job done although workers die or hang."""

import itertools
import math
from dataclasses import dataclass

from unfurld import admission_policy as policy
from unfurld import wire
from unfurld.errors import Cause, Failure
from unfurld.frontends.resolve.lookup import Caller
from unfurld.frontends.resolve.result_queue import Receive, ResultQueue
from unfurld.frontends.resolve.worker_connections import WorkerConnection, WorkerConnections
from unfurld.metrics.names import RETRIES, SHED
from unfurld.runtime.clock import Clock
from unfurld.settings import Settings

_TICK_SECONDS = 0.1
_GRACE_SECONDS = 0.5  # So that the worker's own report of a timeout arrives first.
_MAX_CRASHES = 3


@dataclass(slots=True, eq=False)
class PendingJob:
    job: wire.Job
    receive: Receive  # It is called once, in a later turn of the loop, and must not raise.
    worker: WorkerConnection | None = None  # None while it waits for a worker to appear.
    moved: bool = False  # It has already been taken from one silent worker.
    abandoned: bool = False


class Dispatcher:
    def __init__(self, settings: Settings, connections: WorkerConnections, clock: Clock) -> None:
        self.settings, self._connections, self._clock = settings, connections, clock
        self._pending: dict[int, PendingJob] = {}
        self._pending_by_caller: dict[str, int] = {}
        self._refusals: dict[tuple[int, str, bool], wire.Failed] = {}
        self._results = ResultQueue()
        self._ids = itertools.count()
        # With these two, a tick need not look at thousands of jobs while nothing is wrong.
        self._busy: set[WorkerConnection] = set()  # These workers may hold pending jobs.
        self._check_at = math.inf  # No job can need attention sooner, if those workers are well.

    def start(self) -> None:
        self._connections.open(self._on_reply, self._on_unsent)
        self._tick()

    def close(self) -> None:
        self._timer.cancel()
        while self._pending or self._results:  # A result may lead to one more job.
            for pending in list(self._pending.values()):
                self._fail(pending, Cause.UNAVAILABLE, "The service is stopping")
            self._results.deliver()
        self._connections.close()
        self._connections.by_pid.clear()  # A job that is submitted now finds no worker.

    @property
    def waiting(self) -> int:
        return len(self._pending)

    @property
    def knows_workers(self) -> bool:
        return bool(self._connections.by_pid)

    def workers(self) -> list[int]:
        """The process ids of the workers that can be given a job now."""
        workers = self._connections.by_pid.values()
        return [worker.pid for worker in workers if self._is_live(worker) and worker.connected]

    def submit(
        self,
        task: wire.Task,
        caller: Caller,
        receive: Receive,
        force: bool = False,
        not_before: float = 0,
    ) -> PendingJob:
        """The job gets a result in time, even if that is our own failure."""
        farm, connections = self.settings.farm, self._connections
        job = wire.Job(
            next(self._ids),
            connections.topic,
            task,
            caller.name,
            sent_at=self._clock.monotonic(),
            wait=farm.wait_seconds if caller.wait is None else caller.wait,
            patient=caller.wait is not None,
            force=force,
            not_before=not_before,
        )
        capacity = policy.max_pending_jobs(farm, len(connections.by_pid))
        held = self._pending_by_caller.get(caller.name, 0)
        has_room = policy.has_place_in_queue(held, len(self._pending), capacity)
        pending = self._pending[job.id] = PendingJob(job, receive)
        self._pending_by_caller[caller.name] = held + 1
        self._check_at = min(self._check_at, self._deadline(job))
        self._results.count_arrival()
        if has_room:
            self._place(pending)
        else:
            self._fail(pending, Cause.OVERLOADED, "Every worker is busy; try again soon")
        return pending

    def abandon(self, pending: PendingJob) -> None:
        """Nobody waits for the job. Its worker drops it if it is queued, and else finishes it."""
        pending.abandoned = True
        if pending.worker and pending.job.id in self._pending:
            pending.worker.jobs.put(wire.Abandon(pending.job.topic, pending.job.id))

    def recent_refusal(self, task: wire.Task, caller: Caller) -> Failure | None:
        """Check this before `submit`. Asking a worker that has just said no would cost CPU time."""
        if not self._refusals or caller.wait is not None or not (worker := self._worker_for(task)):
            return None
        if refusal := self._refusals.get((worker.pid, caller.name, wire.needs_pool(task))):
            SHED.add()
            return refusal.failure()
        return None

    def _worker_for(self, task: wire.Task) -> WorkerConnection | None:
        return next(filter(self._is_live, self._connections.ranked(task.url)), None)

    def _is_live(self, worker: WorkerConnection) -> bool:
        return not worker.draining and not self._is_silent(worker)

    def _is_silent(self, worker: WorkerConnection) -> bool:
        return self._clock.monotonic() - worker.heard_at > self.settings.farm.silence_seconds

    def _deadline(self, job: wire.Job) -> float:
        return job.sent_at + job.wait + self.settings.fetch.deadline_seconds + _GRACE_SECONDS

    def _place(self, pending: PendingJob) -> None:
        """Send a job that has no worker. If none is live, the job waits for the next tick."""
        self._send(pending)

    def _send(self, pending: PendingJob) -> bool:
        if worker := self._worker_for(pending.job.task):
            worker.jobs.put(pending.job)
            pending.worker = worker
            self._busy.add(worker)
            return True
        self._check_at = -math.inf
        return False

    def _fail(self, pending: PendingJob, cause: Cause, message: str) -> None:
        failed = wire.Failed(cause, message, retry_after=1)
        self._finish(pending, wire.JobResult(failed, self._clock.now(), self._clock.monotonic()))

    def _finish(self, pending: PendingJob, result: wire.JobResult) -> None:
        job, counts = pending.job, self._pending_by_caller
        del self._pending[job.id]
        counts[job.caller] -= 1
        if not counts[job.caller]:
            del counts[job.caller]
        if isinstance(result.outcome, wire.Failed) and result.outcome.cause is Cause.OVERLOADED:
            SHED.add()
        self._results.put(job.caller, pending.receive, result)

    def _on_unsent(self, job: wire.Job) -> None:
        if pending := self._pending.get(job.id):
            pending.worker = None
            self._send(pending)

    def _on_reply(self, reply: wire.JobReply) -> None:
        # The job is not pending if another worker answered first, or if its time has run out.
        if pending := self._pending.get(reply.job):
            if reply.result.backlogged and isinstance(reply.result.outcome, wire.Failed):
                key = reply.worker, pending.job.caller, wire.needs_pool(pending.job.task)
                if key not in self._refusals:
                    self._refusals[key] = reply.result.outcome
                    self._clock.call_later(policy.REFUSAL_SECONDS, self._refusals.pop, key)
            self._finish(pending, reply.result)

    def _tick(self) -> None:
        self._timer = self._clock.call_later(_TICK_SECONDS, self._tick)
        # Read heartbeats first, or a stall of our own would look like the workers' silence.
        self._connections.refresh()
        dead = {worker for worker in self._busy if not worker.connected}
        silent = set(filter(self._is_silent, self._busy))
        if dead or silent or self._clock.monotonic() > self._check_at:
            self._check_jobs(dead, silent)

    def _check_jobs(self, dead: set[WorkerConnection], silent: set[WorkerConnection]) -> None:
        now, jobs = self._clock.monotonic(), list(self._pending.values())
        self._busy = {pending.worker for pending in jobs if pending.worker}
        self._check_at = min((self._deadline(pending.job) for pending in jobs), default=math.inf)
        for pending in jobs:
            job, worker = pending.job, pending.worker
            if now > self._deadline(job):
                self._fail(pending, Cause.UNAVAILABLE, "No worker answered in time")
            elif pending.abandoned and (worker is None or worker in dead or worker in silent):
                self._fail(pending, Cause.UNAVAILABLE, "No worker is running")
            elif worker is None:
                self._place(pending)
            elif worker in dead:
                self._retry_after_crash(pending)
            elif worker in silent and not pending.moved and self._send(pending):
                pending.moved = True  # Only once, since this very job may be what hangs workers.
                self._restart(job)

    def _retry_after_crash(self, pending: PendingJob) -> None:
        """A crash is no evidence against any one job, so none is blamed here."""
        if pending.job.retries >= _MAX_CRASHES:
            self._fail(pending, Cause.UNAVAILABLE, "Workers keep dying")
        else:
            self._restart(pending.job)
            pending.worker = None
            self._send(pending)

    def _restart(self, job: wire.Job) -> None:
        RETRIES.add()
        job.retries += 1
        # A retry gets all of its time again. It also queues for longer, because one worker now
        # has the jobs of two.
        job.sent_at, job.patient = self._clock.monotonic(), True
        job.wait = max(job.wait, min(self.settings.fetch.deadline_seconds, wire.MAX_WAIT_SECONDS))


class BrowserDispatcher(Dispatcher):
    """A box may have no browser workers at all, so a job does not wait for one to appear."""

    def _place(self, pending: PendingJob) -> None:
        if not self._send(pending):
            message = "No browser worker is running (see --browsers N)"
            self._fail(pending, Cause.UNAVAILABLE, message)
