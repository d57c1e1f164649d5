"""Spreads a bulk run's calls over worker processes, one for each core.

A private farm would do the same, but it is slower to start and adds HTTP to every URL. It would
also need a port, and protection from the operator's settings for keys and stores.
"""

import asyncio
import itertools
import math
import os
import secrets
import shutil
import socket
import sys
from contextlib import suppress
from tempfile import gettempdir

from msgspec import json
from msgspec.structs import replace

from unfurld.errors import OperatorError
from unfurld.ops.bulk.channel import Channel, decode_replies
from unfurld.ops.library.backend import Call
from unfurld.settings import Settings
from unfurld.wire import MAX_WAIT_SECONDS, Failed

# A job may need two connections to one host, such as for a page and its oEmbed provider.
_MIN_FETCHES_PER_HOST = 2
# A few URLs take less time than a further process needs to start.
_CALLS_BEFORE_NEXT_PROCESS = 8
_MAX_ATTEMPTS = 3
_EXIT_SECONDS = 2


class ProcessBackend:
    def __init__(self, settings: Settings, cores: int) -> None:
        """The processes divide `fetch.max_per_host`, so it holds for the run as a whole."""
        per_host = settings.fetch.max_per_host
        self.size = max(1, min(cores, per_host // _MIN_FETCHES_PER_HOST))
        fetch = replace(settings.fetch, max_per_host=per_host // self.size)
        # A worker creates this folder only to count calls to a site's API, so most runs have
        # nothing to leave behind if they are killed.
        state_dir = os.path.join(gettempdir(), f"unfurld-{secrets.token_hex(8)}")
        self._settings = replace(settings, fetch=fetch, state_dir=state_dir)
        self._cores = math.ceil(cores / self.size)
        self._workers: list[_Worker] = []

    async def send(self, call: Call) -> bytes:
        for _ in range(_MAX_ATTEMPTS):
            reply = await self._least_busy().send(call)
            if isinstance(reply, bytes):
                return reply
            if reply:
                raise reply.failure()
            # The process died. Any of its pages may be the cause, so each is parsed in the pool.
            call = replace(call, isolated=True)
        raise OperatorError("The worker processes keep dying; the machine may be short of memory")

    async def aclose(self) -> None:
        await asyncio.gather(*(worker.stop() for worker in self._workers))
        shutil.rmtree(self._settings.state_dir, ignore_errors=True)

    def _least_busy(self) -> _Worker:
        self._workers = workers = [worker for worker in self._workers if worker.is_alive]
        best = min(workers, key=lambda worker: len(worker.pending), default=None)
        if best and (len(best.pending) < _CALLS_BEFORE_NEXT_PROCESS or len(workers) == self.size):
            return best
        workers.append(_Worker(self._settings, self._cores))
        return workers[-1]


class _Worker:
    def __init__(self, settings: Settings, cores: int) -> None:
        self.is_alive = True
        self.pending: dict[int, tuple[Call, asyncio.Future[bytes | Failed | None]]] = {}
        self._numbers = itertools.count()
        self._channel: Channel | None = None
        self._is_stopping, self._silent_seconds = False, 0
        self._task = asyncio.create_task(self._run(settings, cores))

    def send(self, call: Call) -> asyncio.Future[bytes | Failed | None]:
        """The result is None if the process dies or hangs."""
        number, reply = next(self._numbers), self._task.get_loop().create_future()
        self.pending[number] = call, reply
        if self._channel:
            self._channel.send((number, call))
        return reply

    async def stop(self) -> None:
        """The process ends its own pool and exits when its socket closes."""
        self._is_stopping = True
        if self._channel:
            self._channel.close()
        await self._task

    async def _run(self, settings: Settings, cores: int) -> None:
        try:
            ours, theirs = socket.socketpair()
            with theirs:
                # In a session of its own, it does not receive the terminal's Ctrl-C.
                process = await asyncio.create_subprocess_exec(
                    *(sys.executable, "-P", "-m", "unfurld.ops.bulk.worker", str(cores)),
                    stdin=theirs.fileno(),
                    stdout=asyncio.subprocess.DEVNULL,
                    start_new_session=True,
                )
            self._channel = channel = await Channel.open(ours)
            watchdog = asyncio.create_task(self._close_if_silent(channel, settings))
            await self._exchange(channel, settings)
            watchdog.cancel()
            self.is_alive = False
            channel.close()
            with suppress(TimeoutError):
                await asyncio.wait_for(process.wait(), _EXIT_SECONDS)
            if process.returncode is None:
                process.kill()
        finally:
            self.is_alive = False
            for _, reply in self.pending.values():
                if not reply.done():
                    reply.set_result(None)

    async def _exchange(self, channel: Channel, settings: Settings) -> None:
        channel.send_frame(json.encode(settings))
        for number, (call, _) in self.pending.items():  # These came while the process started.
            channel.send((number, call))
        while not self._is_stopping and (frame := await channel.receive_frame()):
            self._silent_seconds = 0
            for number, result in decode_replies(frame):
                _, reply = self.pending.pop(number)
                if not reply.done():
                    reply.set_result(result)

    async def _close_if_silent(self, channel: Channel, settings: Settings) -> None:
        """Every job ends within the limit, so a process that is silent for longer is idle or hung.

        Seconds are counted one by one, so that a pause of ours, as on a full pipe, adds only one.
        """
        while self._silent_seconds < MAX_WAIT_SECONDS + 2 * settings.fetch.deadline_seconds:
            await asyncio.sleep(1)
            self._silent_seconds += 1
        channel.close()
