"""The worker process: it receives jobs by PULL, and sends results and heartbeats by PUB."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import zmq

from unfurld import wire
from unfurld.metrics.names import JOBS
from unfurld.runtime.allocator import reuse_freed_memory
from unfurld.runtime.clock import Clock
from unfurld.runtime.rundir import RoleName, RunDir
from unfurld.runtime.transport import BatchSender, Receiver
from unfurld.settings import Settings
from unfurld.workers.jobs.admission import Admission
from unfurld.workers.jobs.runner import JobRunner
from unfurld.workers.pipeline.pipeline import Pipeline

_LINGER_MS = 1000


class Worker:
    role: RoleName = "worker"
    commands: Mapping[str, Callable[..., Awaitable[Any]]] = {}

    def __init__(self, settings: Settings, rundir: RunDir) -> None:
        self._settings, self._rundir = settings, rundir
        self._pid = os.getpid()
        # Each frontend has a topic of its own, so that a stalled one holds up no other.
        self._frontends: dict[bytes, BatchSender[wire.JobReply | wire.Heartbeat]] = {}
        self._retiring: dict[JobRunner, asyncio.Task[None]] = {}
        self._draining = False

    async def start(self) -> None:
        reuse_freed_memory(64 << 20)  # Under overload, hundreds of pages come and go at once.
        self._runner = self._new_runner()
        await self._warm_up()
        self._context = zmq.Context()
        jobs = self._context.socket(zmq.PULL)
        self._results = self._context.socket(zmq.XPUB)
        self._results.sndhwm = 8 * self._settings.farm.max_jobs
        self._jobs = Receiver(jobs, self._on_jobs)
        self._subscriptions = Receiver(self._results, self._on_subscription)
        for socket, purpose in (jobs, "jobs"), (self._results, "results"):
            self._rundir.maintain(self._path(purpose), partial(self._bind, socket, purpose))
        self._tick()

    async def drain(self) -> None:
        self._draining = True
        self._send_heartbeat()
        await asyncio.sleep(wire.HEARTBEAT_SECONDS / 2)  # Jobs may already be on their way.
        await asyncio.gather(self._runner.close(), *self._retiring.values())
        self._timer.cancel()
        self._send_heartbeat()  # The last results leave with it.
        for purpose in "jobs", "results":
            self._rundir.forget(self._path(purpose))
        self._jobs.close()
        self._subscriptions.close(_LINGER_MS)
        self._context.term()

    async def apply(self, settings: Settings) -> None:
        changed = self._settings_used(settings) != self._settings_used(self._settings)
        self._settings = settings
        if changed:  # Open connections were allowed by the old rules, so they are replaced too.
            old, self._runner = self._runner, self._new_runner()
            self._retiring[old] = asyncio.create_task(old.close())
            self._retiring[old].add_done_callback(lambda _: self._retiring.pop(old))

    def status(self) -> dict[str, Any]:
        return {"jobs": self._job_count(), "max_jobs": self._settings.farm.max_jobs}

    def _path(self, purpose: str) -> Path:
        return self._rundir.path(self.role, self._pid, purpose)

    def _bind(self, socket: zmq.Socket[bytes], purpose: str) -> None:
        """An earlier bind is left in place, because unbinding would drop its connections."""
        socket.bind(self._rundir.address(self.role, self._pid, purpose))
        # Binding can consume a socket's read event, so both are read again.
        for receiver in self._jobs, self._subscriptions:
            asyncio.get_running_loop().call_soon(receiver.drain)

    async def _warm_up(self) -> None:
        """A browser worker starts its browser here, before frontends can find it."""

    def _settings_used(self, settings: Settings) -> object:
        cache = settings.cache
        caching = cache.ttl_seconds, cache.failure_seconds, cache.force_interval_seconds
        fetching = settings.allow_network, settings.fetch, settings.embeds, settings.farm
        return fetching, caching, settings.no_cache

    def _new_pipeline(self) -> Pipeline:
        return Pipeline(self._settings)

    def _new_runner(self) -> JobRunner:
        settings, pipeline = self._settings, self._new_pipeline()
        admission = Admission(settings, pipeline.pool, pipeline.loop_budget)
        return JobRunner(settings, pipeline, admission, Clock(), self._reply)

    def _runners(self) -> list[JobRunner]:
        return [self._runner, *self._retiring]

    def _job_count(self) -> int:
        return sum(len(runner.running) for runner in self._runners())

    def _on_jobs(self, message: bytes) -> None:
        for request in wire.decode_frontend_messages(message):
            if isinstance(request, wire.Job):
                self._runner.submit(request)
            else:
                for runner in self._runners():
                    runner.abandon(request.topic, request.job)

    def _on_subscription(self, message: bytes) -> None:
        topic = message[1:]
        if message[0]:
            self._frontends[topic] = BatchSender(self._results, topic)
            self._send_heartbeat()
        else:
            self._frontends.pop(topic, None)
            for runner in self._runners():
                runner.abandon_all(topic)

    def _reply(self, job: wire.Job, result: wire.JobResult) -> None:
        if frontend := self._frontends.get(job.topic):
            frontend.put(wire.JobReply(self._pid, job.id, result))

    def _tick(self) -> None:
        """This runs on the loop that does the work, so a stuck worker sends no heartbeats."""
        self._timer = asyncio.get_running_loop().call_later(wire.HEARTBEAT_SECONDS, self._tick)
        JOBS.set(self._job_count())
        self._send_heartbeat()
        self._subscriptions.drain()

    def _send_heartbeat(self) -> None:
        heartbeat = wire.Heartbeat(self._pid, self._draining)
        for frontend in self._frontends.values():
            frontend.put(heartbeat)
            frontend.flush()
