"""A process pool for CPU-bound calls. A call that crashes or hangs there fails only its own job."""

import asyncio
import pickle
import signal
import sys
import time
from asyncio.subprocess import PIPE, Process
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from statistics import fmean
from typing import Any, TypeVar, cast

from unfurld.errors import Cause, Failure
from unfurld.runtime.cores import usable_cores
from unfurld.runtime.soft_semaphore import Arguments, SoftSemaphore
from unfurld.workers.offload import child

T = TypeVar("T")

_IDLE_SECONDS = 120
# Admission control cannot predict every call, so the pool also bounds its own backlog.
_MAX_BACKLOG_SHARE = 1 / 2
_TYPICAL_CALL_SECONDS = 0.1


class ProcessPool:
    """Processes start when they are needed, and end after a while with nothing to do."""

    def __init__(self, size: int, seconds_per_call: float, silence_seconds: float) -> None:
        self._seconds_per_call = seconds_per_call
        # Processes that share a core evict each other's CPU caches, so more processes than cores
        # run only while a call is slow.
        self._width = min(size, usable_cores())
        self._core_slots = SoftSemaphore(self._width, _TYPICAL_CALL_SECONDS)
        self._silence_seconds = silence_seconds
        self._callers = 0
        self._process_slots = asyncio.Semaphore(size)
        self._idle: dict[Process, asyncio.TimerHandle] = {}
        self._calls: set[asyncio.Task[Any]] = set()
        self._durations = deque([0.02] * 64, maxlen=64)

    def seconds_for(self, calls: int) -> float:
        """Estimate how long the waiting calls and this many more would take."""
        waiting = max(0, self._callers - len(self._calls))
        return (waiting + calls) * fmean(self._durations) / self._width

    async def run(self, function: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
        """`function` must be importable by its name."""
        if self.seconds_for(0) > self._seconds_per_call * _MAX_BACKLOG_SHARE:
            raise Failure(Cause.OVERLOADED, "Too much heavy work is waiting; try again soon", 1)
        self._callers += 1
        try:
            outcome = await self._core_slots.run(self._start_call, (function, arguments))
        finally:
            self._callers -= 1
        if isinstance(outcome, Exception):
            raise outcome
        return cast(T, outcome)

    async def close(self) -> None:
        for call in self._calls:
            call.cancel()
        idle = list(self._idle)
        for process in idle:
            self._stop_idle(process)
        await asyncio.gather(*self._calls, *(one.wait() for one in idle), return_exceptions=True)

    async def _start_call(self, request: object) -> object:
        await self._process_slots.acquire()
        call = asyncio.create_task(self._call(pickle.dumps(request)))
        self._calls.add(call)
        call.add_done_callback(self._end_call)
        # A caller that gives up leaves the call running: that is cheaper than a new process.
        return await asyncio.shield(call)

    def _end_call(self, call: asyncio.Task[Any]) -> None:
        self._calls.discard(call)
        self._process_slots.release()

    async def _call(self, request: bytes) -> object:
        # One crash may have another cause, which may have killed the idle processes too, so the
        # call is retried once in a new process.
        for obtain in self._take, self._spawn:
            process = await obtain()
            began = time.monotonic()
            try:
                outcome = await self._exchange(process, request)
            except (ConnectionError, asyncio.IncompleteReadError):
                if await process.wait() == -signal.SIGALRM:
                    return Failure(Cause.TIMEOUT, "Reading it takes too long")
                continue
            except BaseException:
                _kill(process)
                await process.wait()
                raise
            self._durations.append(time.monotonic() - began)
            loop = asyncio.get_running_loop()
            self._idle[process] = loop.call_later(_IDLE_SECONDS, self._stop_idle, process)
            return outcome
        return Failure(Cause.POISON, "Reading it crashes the process that tries")

    async def _take(self) -> Process:
        while self._idle:
            process, idle_timer = self._idle.popitem()
            idle_timer.cancel()
            if process.returncode is None:
                return process
        return await self._spawn()

    async def _spawn(self) -> Process:
        command = "-P", "-m", child.__name__, str(self._seconds_per_call)
        return await asyncio.create_subprocess_exec(
            sys.executable, *command, stdin=PIPE, stdout=PIPE, limit=1 << 20
        )

    async def _exchange(self, process: Process, request: bytes) -> object:
        assert process.stdin and process.stdout
        if process.stdin.is_closing():
            raise ConnectionResetError
        resuming = asyncio.create_task(self._resume_if_stopped(process))
        try:
            process.stdin.writelines((child.LENGTH.pack(len(request)), request))
            (length,) = child.LENGTH.unpack(await process.stdout.readexactly(child.LENGTH.size))
            return pickle.loads(await process.stdout.readexactly(length))
        finally:
            resuming.cancel()

    async def _resume_if_stopped(self, process: Process) -> None:
        """A stopped process ignores its alarm, and would hold its slot for ever."""
        with suppress(ProcessLookupError):
            while True:
                await asyncio.sleep(self._silence_seconds)
                process.send_signal(signal.SIGCONT)

    def _stop_idle(self, process: Process) -> None:
        self._idle.pop(process).cancel()
        _kill(process)


def _kill(process: Process) -> None:
    with suppress(ProcessLookupError):
        process.kill()
