"""Gets each job done by some worker, through deaths, silences and overload."""

import asyncio
import itertools
import logging
import time
from dataclasses import dataclass

from cachetools import TTLCache

from unfurld import wire
from unfurld.errors import Cause, Failure
from unfurld.frontends.links import Link, Links
from unfurld.metrics.names import RETRIES, SHED
from unfurld.rundir import RunDir
from unfurld.settings import Settings
from unfurld.urls import host_of

log = logging.getLogger(__name__)

_TICK_SECONDS = 0.1
_GRACE_SECONDS = 0.5  # So that a worker's own word on a timeout arrives first.
_MOST_DEATHS = 4
_POISON_SECONDS = 300
_POISON = "Reading this URL kills workers, so it is left alone for a while"


@dataclass(slots=True, eq=False)
class _Pending:
    job: wire.Job
    done: asyncio.Future[wire.Work]
    link: Link | None = None  # None while it waits for a worker to appear.
    declined_by: tuple[Link, ...] = ()
    moved: bool = False


class Dispatcher:
    def __init__(self, settings: Settings, rundir: RunDir) -> None:
        self.settings, self._rundir = settings, rundir
        self._pending: dict[int, _Pending] = {}
        self._ids = itertools.count()
        self._poisons: TTLCache[str, bool] = TTLCache(1000, _POISON_SECONDS)
        self._links = Links(rundir, self._on_result, self._on_unsent)
        self._tick()

    @property
    def waiting(self) -> int:
        return len(self._pending)

    def workers(self) -> list[int]:
        """Those that can be given a job now."""
        links = self._links.by_pid.values()
        return [link.pid for link in links if self._is_awake(link) and link.connected]

    def submit(
        self, task: wire.Task, *, force: bool = False, not_before: float = 0
    ) -> asyncio.Future[wire.Work]:
        """The future ends by the deadline, with a worker's work or with a `Failure`."""
        now = time.monotonic()
        deadline = now + self.settings.fetch.deadline_seconds
        job = wire.Job(next(self._ids), self._links.topic, task, now, deadline, force, not_before)
        pending = _Pending(job, asyncio.get_running_loop().create_future())
        self._pending[job.id] = pending
        if task.url in self._poisons:
            self._fail(pending, Failure(Cause.POISON, _POISON))
        elif self.waiting > self.settings.farm.max_jobs * max(1, len(self._links.by_pid)):
            self._shed(pending)
        else:
            self._place(pending)
        return pending.done

    def close(self) -> None:
        self._timer.cancel()
        for pending in list(self._pending.values()):
            self._fail(pending, Failure(Cause.UNAVAILABLE, "The service is stopping", 1))
        self._links.close()

    def _is_awake(self, link: Link) -> bool:
        return not link.draining and not self._is_silent(link)

    def _is_silent(self, link: Link) -> bool:
        return time.monotonic() - link.heard_at > self.settings.farm.silence_seconds

    def _send(self, pending: _Pending) -> bool:
        for link in self._links.ranked(pending.job.task.url):
            if self._is_awake(link) and not link.full and link not in pending.declined_by:
                link.jobs.put(pending.job)
                pending.link = link
                return True
        return False

    def _place(self, pending: _Pending) -> None:
        pending.link = None
        if self._send(pending):
            return
        links = self._links.by_pid.values()
        if pending.declined_by or any(link.full and self._is_awake(link) for link in links):
            self._shed(pending)

    def _shed(self, pending: _Pending) -> None:
        SHED.add()
        self._fail(pending, Failure(Cause.OVERLOADED, "Every worker is busy; try again soon", 1))

    def _fail(self, pending: _Pending, failure: Failure) -> None:
        del self._pending[pending.job.id]
        if not pending.done.done():
            pending.done.set_exception(failure)

    def _on_unsent(self, job: wire.Job) -> None:
        if pending := self._pending.get(job.id):
            self._place(pending)

    def _on_result(self, result: wire.Result) -> None:
        pending = self._pending.get(result.job)
        if pending is None:  # The first result has won, or the deadline has passed.
            return
        if result.work:
            del self._pending[result.job]
            if not pending.done.done():
                pending.done.set_result(result.work)
        elif pending.link and pending.link.pid == result.worker:
            pending.declined_by += (pending.link,)
            self._place(pending)

    def _tick(self) -> None:
        self._timer = asyncio.get_running_loop().call_later(_TICK_SECONDS, self._tick)
        self._links.refresh()  # First, or a stall of our own would look like the workers' silence.
        busy = {pending.link for pending in self._pending.values() if pending.link}
        dead = {link: self._suspects_of(link) for link in busy if not link.connected}
        silent = set(filter(self._is_silent, busy))
        now = time.monotonic()
        for pending in list(self._pending.values()):
            if now > pending.job.deadline + _GRACE_SECONDS:
                self._fail(pending, Failure(Cause.UNAVAILABLE, "No worker answered in time", 1))
            elif pending.link is None:
                self._place(pending)
            elif pending.link in dead:
                self._bereave(pending, dead[pending.link])
            elif pending.link in silent and not pending.moved and self._send(pending):
                pending.moved = True  # Only once: it may be this very job that stops workers.
                RETRIES.add()

    def _suspects_of(self, link: Link) -> list[str]:
        try:
            return self._rundir.path("worker", link.pid, "suspects").read_text().split()
        except OSError:
            return []

    def _bereave(self, pending: _Pending, suspects: list[str]) -> None:
        job = pending.job
        job.deaths += 1
        if job.deaths > 1 and suspects == [job.task.url]:
            log.warning("A URL at %s killed two workers and is set aside", host_of(job.task.url))
            self._poisons[job.task.url] = True
            self._fail(pending, Failure(Cause.POISON, _POISON))
        elif job.deaths > _MOST_DEATHS:
            self._fail(pending, Failure(Cause.UNAVAILABLE, "Workers keep dying", 1))
        else:
            RETRIES.add()
            self._place(pending)
