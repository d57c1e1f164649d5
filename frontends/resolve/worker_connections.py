"""A frontend's ZeroMQ sockets to the workers of its box, which it discovers in the run folder."""

import math
import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from zlib import crc32

import zmq

from unfurld import wire
from unfurld.runtime.rundir import RoleName, RunDir
from unfurld.runtime.transport import BatchSender, Receiver


@dataclass(slots=True, eq=False)
class WorkerConnection:
    pid: int
    socket: zmq.Socket[bytes]
    jobs: BatchSender[wire.Job | wire.Abandon]
    heard_at: float = -math.inf
    draining: bool = False

    @property
    def connected(self) -> bool:
        return not self.socket.closed and bool(self.socket.poll(0, zmq.POLLOUT))


class WorkerConnections:
    """Each worker has a PUSH socket of its own. All of their replies arrive on one SUB socket."""

    def __init__(self, rundir: RunDir, role: RoleName = "worker") -> None:
        self.topic = b"%d:" % os.getpid()
        self.by_pid: dict[int, WorkerConnection] = {}
        self._rundir, self._role = rundir, role

    def open(
        self, on_reply: Callable[[wire.JobReply], None], on_unsent: Callable[[wire.Job], None]
    ) -> None:
        self._on_reply, self._on_unsent = on_reply, on_unsent
        self._context = zmq.Context()
        self._results = self._context.socket(zmq.SUB)
        self._results.subscribe(self.topic)
        self._receiver = Receiver(self._results, self._on_messages)

    def close(self) -> None:
        self._receiver.close()
        self._context.destroy(0)

    def ranked(self, url: str) -> list[WorkerConnection]:
        """Rendezvous hashing: every frontend puts the workers in the same order for a URL."""
        if len(self.by_pid) == 1:
            return [*self.by_pid.values()]
        seed = crc32(url.encode())
        return sorted(self.by_pid.values(), key=lambda each: hash((each.pid, seed, each.pid)))

    def refresh(self) -> None:
        """Follow workers that come and go, and read all that they have sent so far."""
        with suppress(OSError):  # Without a listing, the workers that we know still serve.
            present = self._rundir.pids(self._role, "results")
            for pid in self.by_pid.keys() - present:
                if not self.by_pid[pid].connected:
                    self._results.disconnect(self._rundir.address(self._role, pid, "results"))
                    self.by_pid.pop(pid).socket.close(0)
            for pid in present - self.by_pid.keys():
                self._connect(pid)
        self._receiver.drain()

    def _connect(self, pid: int) -> None:
        socket = self._context.socket(zmq.PUSH)
        socket.immediate = True  # Otherwise jobs would queue up for a worker that is not there.
        socket.sndhwm = 0  # The dispatcher bounds the jobs, so a failed send means a dead worker.
        socket.connect(self._rundir.address(self._role, pid, "jobs"))
        self._results.connect(self._rundir.address(self._role, pid, "results"))
        jobs = BatchSender(socket, on_dropped=partial(self._on_dropped, pid))
        self.by_pid[pid] = WorkerConnection(pid, socket, jobs)

    def _on_dropped(self, pid: int, jobs: list[wire.Job | wire.Abandon]) -> None:
        if worker := self.by_pid.get(pid):
            worker.heard_at = -math.inf
        for job in jobs:
            if isinstance(job, wire.Job):
                self._on_unsent(job)

    def _on_messages(self, data: bytes) -> None:
        for message in wire.decode_worker_messages(memoryview(data)[len(self.topic) :]):
            if worker := self.by_pid.get(message.worker):
                worker.heard_at = time.monotonic()
            if isinstance(message, wire.JobReply):
                self._on_reply(message)
            elif worker:
                worker.draining = message.draining
