"""A process pool for CPU-bound calls. A call that crashes or hangs there fails only its own job."""

import asyncio
import os
import pickle
import signal
import sys
from asyncio.subprocess import PIPE, Process
from collections.abc import Callable, Mapping
from contextlib import suppress
from types import SimpleNamespace
from typing import cast
from weakref import WeakValueDictionary

from cachetools import TTLCache

from unfurld import admission_policy as policy
from unfurld.errors import Cause, Failure
from unfurld.runtime.cores import usable_cores
from unfurld.runtime.soft_semaphore import SoftSemaphore
from unfurld.runtime.tasks import BackgroundTasks
from unfurld.workers.offload.framing import read_frame
from unfurld.workers.queueing.fair_semaphore import FairSemaphore, Permit
from unfurld.workers.queueing.ticket import Ticket

_IDLE_SECONDS = 120
_TYPICAL_CALL_SECONDS = 0.1
# A call may use this share of the fetch deadline as CPU time. CPU time is evidence against the
# page, while wall-clock time may only show that the box is busy.
_CPU_SHARE = 0.8


class ProcessPool:
    """Processes start when they are needed, and end after a while with nothing to do."""

    def __init__(
        self,
        size: int,
        deadline_seconds: float,
        silence_seconds: float,
        cores: int | None = None,
        variables: Mapping[str, str] | None = None,
    ) -> None:
        """`cores` defaults to all of them. `variables` are added to each process's environment."""
        self._size, self._silence_seconds, self._variables = size, silence_seconds, variables
        self._cpu_seconds = deadline_seconds * _CPU_SHARE
        self._slots = FairSemaphore(size, policy.pool_threshold(size))
        # Processes that share a core evict each other's CPU caches, so a caller gets more
        # processes than there are cores only while one of its calls is slow.
        self._cores = cores or usable_cores()
        self._core_slots: WeakValueDictionary[str, SoftSemaphore] = WeakValueDictionary()
        self._idle: dict[Process, asyncio.TimerHandle] = {}
        self._busy = 0
        self._recent_callers: TTLCache[str, bool] = TTLCache(2, policy.SOLE_CALLER_AFTER_SECONDS)
        self._tasks = BackgroundTasks()

    def is_behind(self, ticket: Ticket) -> bool:
        return self._slots.is_behind(ticket, share=policy.POOL_WAIT_SHARE)

    async def run[*Arguments, T](
        self, ticket: Ticket, function: Callable[[*Arguments], T], *arguments: *Arguments
    ) -> T:
        """`function` must be importable by its name."""
        permit = await self._slots.acquire(ticket, function.__name__, droppable=False)
        self._recent_callers[ticket.callers[0]] = True
        # A caller with a backlog leaves the CPU to the others, but not to unrelated programs.
        low_priority = len(self._recent_callers) > 1 and self._slots.waiting_for(ticket) > 1
        request = function, arguments, low_priority
        call = self._tasks.start(self._call_and_release(permit, request))
        ticket.offloaded_calls += 1
        try:
            # A job that gives up leaves the call running, which is cheaper than a new process.
            outcome = await asyncio.shield(call)
        finally:
            ticket.offloaded_calls -= 1
        if isinstance(outcome, Exception):
            raise outcome
        return cast(T, outcome)

    async def close(self) -> None:
        self._tasks.cancel()
        await self._tasks.wait()
        idle = list(self._idle)
        for process in idle:
            self._stop_idle(process)
        await asyncio.gather(*(process.wait() for process in idle))

    async def _call_and_release(self, permit: Permit, request: object) -> object:
        cores = SoftSemaphore(self._cores, _TYPICAL_CALL_SECONDS)
        try:
            cores = self._core_slots.setdefault(permit.account.caller, cores)
            return await cores.run(self._call, request)
        finally:
            self._slots.release(permit)

    async def _call(self, request: object) -> object:
        # One crash may have another cause, which may have killed the idle processes too, so the
        # call is retried once in a new process.
        self._busy += 1
        try:
            for obtain in self._take, self._spawn:
                process = await obtain()
                try:
                    outcome = await self._exchange(process, request)
                except ConnectionError, asyncio.IncompleteReadError:
                    if await process.wait() in (-signal.SIGPROF, -signal.SIGALRM):
                        break
                except BaseException:
                    _kill(process)
                    await process.wait()
                    raise
                else:
                    self._add_idle(process)
                    return outcome
        finally:
            self._busy -= 1
        return _failure_after(process.returncode)

    async def _take(self) -> Process:
        # A process takes a moment to start. Once the pool is busy, a spare one is started early,
        # so that the next caller does not wait for it.
        if len(self._idle) <= 1 and 1 < self._busy < self._size:
            self._tasks.start(self._start_spare())
        while self._idle:
            process, idle_timer = self._idle.popitem()
            idle_timer.cancel()
            if process.returncode is None:
                return process
        return await self._spawn()

    async def _start_spare(self) -> None:
        self._add_idle(await self._spawn())

    async def _spawn(self) -> Process:
        command = "-P", "-m", "unfurld.workers.offload.child", str(self._cpu_seconds)
        env = {**os.environ, **self._variables} if self._variables else None
        return await asyncio.create_subprocess_exec(
            sys.executable, *command, stdin=PIPE, stdout=PIPE, env=env, limit=1 << 20
        )

    async def _exchange(self, process: Process, request: object) -> object:
        assert process.stdin and process.stdout
        if process.stdin.is_closing():
            raise ConnectionResetError
        # Pickle hands a large image to `write` as it is, where `dumps` would copy it.
        pieces: list[bytes] = []
        pickle.dump(request, SimpleNamespace(write=pieces.append))
        resuming = asyncio.create_task(self._resume_if_stopped(process))
        try:
            process.stdin.writelines(pieces)
            return pickle.loads(await read_frame(process.stdout))
        finally:
            resuming.cancel()

    async def _resume_if_stopped(self, process: Process) -> None:
        """A stopped process ignores its timers, and would hold its slot for ever."""
        with suppress(ProcessLookupError):
            while True:
                await asyncio.sleep(self._silence_seconds)
                process.send_signal(signal.SIGCONT)

    def _add_idle(self, process: Process) -> None:
        if len(self._idle) + self._busy > self._size:  # A spare was started that is not needed.
            _kill(process)
            return
        loop = asyncio.get_running_loop()
        self._idle[process] = loop.call_later(_IDLE_SECONDS, self._stop_idle, process)

    def _stop_idle(self, process: Process) -> None:
        self._idle.pop(process).cancel()
        _kill(process)


def _failure_after(returncode: int | None) -> Failure:
    """Blame the URL only for an end that the call itself brought about."""
    if returncode == -signal.SIGPROF:
        return Failure(Cause.TIMEOUT, "Reading it takes too long")
    if returncode in (-signal.SIGKILL, -signal.SIGALRM):
        return Failure(Cause.UNAVAILABLE, "The process that was reading it was stopped", 1)
    return Failure(Cause.POISON, "Reading it crashes the process that tries")


def _kill(process: Process) -> None:
    with suppress(ProcessLookupError):
        process.kill()
