"""The worker role: jobs come in by PULL, and results and heartbeats go out by PUB."""

import asyncio
import os
import time
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

import zmq

from unfurld import wire
from unfurld.metrics.names import JOBS
from unfurld.runtime.rundir import RunDir
from unfurld.runtime.transport import BatchSender, Receiver
from unfurld.settings import Settings
from unfurld.workers.jobs.runner import JobRunner
from unfurld.workers.jobs.suspects import Suspects
from unfurld.workers.pipeline.pipeline import Pipeline

_LINGER_MS = 1000


class Worker:
    commands: Mapping[str, Callable[..., Awaitable[Any]]] = {}

    def __init__(self, settings: Settings, rundir: RunDir) -> None:
        self._settings, self._rundir = settings, rundir
        self._pid = os.getpid()
        self._suspects = Suspects(rundir.path("worker", self._pid, "suspects"))
        # A topic for each frontend, so that a stalled one holds up no other.
        self._frontends: dict[bytes, BatchSender[wire.JobReply | wire.Heartbeat]] = {}
        self._retiring: dict[JobRunner, asyncio.Task[None]] = {}
        self._draining = False

    async def start(self) -> None:
        self._desk = self._new_desk()
        self._context = zmq.Context()
        jobs = self._context.socket(zmq.PULL)
        self._results = self._context.socket(zmq.XPUB)
        self._results.sndhwm = 8 * self._settings.farm.max_jobs
        for socket, purpose in (jobs, "jobs"), (self._results, "results"):
            socket.bind(self._rundir.address("worker", self._pid, purpose))
        self._jobs = Receiver(jobs, self._on_jobs)
        self._subscriptions = Receiver(self._results, self._on_subscription)
        self._beat()

    async def drain(self) -> None:
        self._draining = True
        self._announce()
        await asyncio.sleep(wire.HEARTBEAT_SECONDS / 2)  # Jobs may already be on their way.
        await asyncio.gather(_retire(self._desk), *self._retiring.values())
        self._timer.cancel()
        self._announce()  # The last results leave with it.
        self._jobs.close()
        self._subscriptions.close(_LINGER_MS)
        self._context.term()

    async def apply(self, settings: Settings) -> None:
        changed = _own_part(settings) != _own_part(self._settings)
        self._settings = settings
        if changed:  # Open connections were judged by the old rules, so they go too.
            old, self._desk = self._desk, self._new_desk()
            self._retiring[old] = asyncio.create_task(_retire(old))
            self._retiring[old].add_done_callback(lambda _: self._retiring.pop(old))

    def status(self) -> dict[str, Any]:
        return {"jobs": self._job_count(), "max_jobs": self._settings.farm.max_jobs}

    def _new_desk(self) -> JobRunner:
        return JobRunner(Pipeline(self._settings), self._suspects, self._answer)

    def _job_count(self) -> int:
        return sum(len(desk.running) for desk in (self._desk, *self._retiring))

    def _on_jobs(self, message: bytes) -> None:
        for job in wire.decode_jobs(message):
            self._desk.take(job)

    def _on_subscription(self, message: bytes) -> None:
        topic = message[1:]
        if message[0]:
            self._frontends[topic] = BatchSender(self._results, topic)
            self._announce()
        else:
            self._frontends.pop(topic, None)

    def _answer(self, job: wire.Job, work: wire.JobResult | None) -> None:
        if frontend := self._frontends.get(job.topic):
            frontend.put(wire.JobReply(self._pid, job.id, work))

    def _beat(self) -> None:
        """This runs on the loop that does the work, so a stuck worker falls silent."""
        self._timer = asyncio.get_running_loop().call_later(wire.HEARTBEAT_SECONDS, self._beat)
        JOBS.set(self._job_count())
        self._announce()
        self._subscriptions.drain()

    def _announce(self) -> None:
        heartbeat = wire.Heartbeat(self._pid, self._desk.full, self._draining)
        for frontend in self._frontends.values():
            frontend.put(heartbeat)
            frontend.flush()


def _own_part(settings: Settings) -> object:
    cache = settings.cache
    keeping = cache.ttl_seconds, cache.failure_seconds, cache.force_interval_seconds
    fetching = settings.allow_network, settings.fetch, settings.embeds, settings.farm
    return fetching, keeping, settings.no_cache


async def _retire(desk: JobRunner) -> None:
    limit = time.monotonic() + desk.unfurler.settings.fetch.deadline_seconds + 1
    while desk.running and (left := limit - time.monotonic()) > 0:
        await asyncio.wait(desk.running, timeout=left)
    await desk.unfurler.close()
