"""A frontend's sockets to the workers of its box, which it finds in the run folder."""

import asyncio
import math
import os
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from zlib import crc32

import zmq

from unfurld import wire
from unfurld.mail import Inbox, Outbox
from unfurld.rundir import RunDir

_TURNS_PER_BACKLOG = 64


@dataclass(slots=True, eq=False)
class Link:
    pid: int
    socket: "zmq.Socket[bytes]"
    jobs: Outbox[wire.Job]
    heard_at: float = -math.inf
    full: bool = False
    draining: bool = False

    @property
    def connected(self) -> bool:
        return not self.socket.closed and bool(self.socket.poll(0, zmq.POLLOUT))


class Links:
    def __init__(
        self,
        rundir: RunDir,
        on_result: Callable[[wire.Result], None],
        on_unsent: Callable[[wire.Job], None],
    ) -> None:
        self.topic = b"%d:" % os.getpid()
        self.by_pid: dict[int, Link] = {}
        self._rundir, self._on_result, self._on_unsent = rundir, on_result, on_unsent
        self._arrived: deque[wire.Result] = deque()
        self._context = zmq.Context()
        self._results = self._context.socket(zmq.SUB)
        self._results.subscribe(self.topic)
        self._inbox = Inbox(self._results, self._on_news)

    def ranked(self, url: str) -> list[Link]:
        """Rendezvous hashing: every frontend puts the workers in the same order for a URL."""
        seed = crc32(url.encode())
        return sorted(self.by_pid.values(), key=lambda link: hash((link.pid, seed, link.pid)))

    def refresh(self) -> None:
        """Follow workers that come and go, and read all that they have said so far."""
        with suppress(OSError):  # Without a listing, the workers that we know still serve.
            present = self._rundir.members("worker", "results")
            for pid in self.by_pid.keys() - present:
                if not self.by_pid[pid].connected:
                    self._results.disconnect(self._rundir.address("worker", pid, "results"))
                    self.by_pid.pop(pid).socket.close(0)
            for pid in present - self.by_pid.keys():
                self._connect(pid)
        self._inbox.drain()

    def close(self) -> None:
        self._inbox.close()
        self._context.destroy(0)

    def _connect(self, pid: int) -> None:
        socket = self._context.socket(zmq.PUSH)
        socket.immediate = True  # Or jobs would queue up for a worker that is not there.
        socket.sndhwm = 0  # The dispatcher bounds the jobs, so "cannot send" means "gone".
        socket.connect(self._rundir.address("worker", pid, "jobs"))
        self._results.connect(self._rundir.address("worker", pid, "results"))
        self.by_pid[pid] = Link(
            pid, socket, Outbox(socket, on_dropped=partial(self._on_dropped, pid))
        )

    def _on_dropped(self, pid: int, jobs: list[wire.Job]) -> None:
        if link := self.by_pid.get(pid):
            link.heard_at = -math.inf
        for job in jobs:
            self._on_unsent(job)

    def _on_news(self, message: bytes) -> None:
        for news in wire.decode_news(memoryview(message)[len(self.topic) :]):
            if link := self.by_pid.get(news.worker):
                link.heard_at = time.monotonic()
            if isinstance(news, wire.Result):
                if not self._arrived:
                    asyncio.get_running_loop().call_soon(self._hand_over)
                self._arrived.append(news)
            elif link:
                link.full, link.draining = news.full, news.draining

    def _hand_over(self) -> None:
        """A few results in each turn of the loop, so that hits do not wait behind a whole batch."""
        for _ in range(1 + len(self._arrived) // _TURNS_PER_BACKLOG):
            self._on_result(self._arrived.popleft())
        if self._arrived:
            asyncio.get_running_loop().call_soon(self._hand_over)
