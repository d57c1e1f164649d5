"""One supervised process, from its start to its end."""

import asyncio
import logging
import os
import signal
import socket
import sys
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, Protocol, TypeVar

from msgspec import json

from unfurld.errors import OperatorError
from unfurld.runtime import control
from unfurld.runtime.rundir import RoleName, RunDir
from unfurld.settings import Settings

log = logging.getLogger(__name__)

T = TypeVar("T")

_START_SECONDS = 120  # Dozens of processes may be starting at once on a few cores.
_DRAIN_MARGIN_SECONDS = 5
_TICK_SECONDS = 0.5


class Parent(Protocol):
    rundir: RunDir
    settings: Settings
    listeners: list[socket.socket]

    async def wait_for_turn(self, child: "Child") -> None:
        """Return when a child that has loaded its code may begin."""

    async def wait_until_known(self, child: "Child") -> None:
        """Return when a child that has begun can take over from another."""


class Child:
    def __init__(self, role: RoleName, parent: Parent) -> None:
        self.role, self._parent = role, parent
        self.pid = 0
        self.born = time.monotonic()
        self.loaded = self.ready = self.retiring = False
        self.outdated = False  # It serves until a replacement is ready.
        self.status: dict[str, Any] = {}
        self._settings: Settings | None = None
        self._updating = asyncio.Lock()

    def __str__(self) -> str:
        return f"{self.role} {self.pid}"

    async def live(self, on_change: Callable[[], None]) -> int:
        """Run the process, and return its exit code. `on_change` follows each check-up."""
        ours, theirs = socket.socketpair()
        with ours:
            with theirs:
                process = await self._spawn(theirs)
            self.pid = process.pid
            ours.setblocking(False)
            minding = asyncio.create_task(self._mind(ours, on_change))
            try:
                return await process.wait()
            finally:
                minding.cancel()
                self._kill()  # Its side processes are in its group.
                self._parent.rundir.remove_files(self.role, self.pid)

    async def _spawn(self, lifeline: socket.socket) -> asyncio.subprocess.Process:
        listeners = self._parent.listeners if self.role == "frontend" else []
        descriptors = [listener.fileno() for listener in listeners]
        return await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "unfurld.ops.supervisor", self.role),
            *map(str, descriptors),
            stdin=lifeline.fileno(),
            pass_fds=descriptors,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            process_group=0,  # Ctrl-C then reaches only the supervisor, which stops us in order.
        )

    async def _mind(self, lifeline: socket.socket, on_change: Callable[[], None]) -> None:
        try:
            await _patiently(self._bring_up(lifeline), _START_SECONDS)
            self.ready = True
            while not self.retiring:
                on_change()
                await asyncio.sleep(_TICK_SECONDS)
                await _patiently(self._check_up(), self._parent.settings.farm.hung_seconds)
        except TimeoutError:
            if not self.retiring:
                log.error("The %s does not answer, and is killed", self)
                self._kill()
        except ConnectionError:
            pass  # It died while starting, which `live` is about to see.

    async def _bring_up(self, lifeline: socket.socket) -> None:
        loop = asyncio.get_running_loop()
        await loop.sock_recv(lifeline, 64)
        self.loaded = True
        if self.retiring:
            self._kill()
        await self._parent.wait_for_turn(self)
        self._settings = self._parent.settings
        await loop.sock_sendall(lifeline, json.encode(self._settings) + b"\n")
        await self._check_up()
        await self._parent.wait_until_known(self)

    async def _check_up(self) -> None:
        while True:
            try:
                self.status = await self.ask("status", wait_seconds=None)
                break
            except control.Unreachable:
                await asyncio.sleep(0.02)
            except OperatorError:  # Its status is faulty, and it has logged why.
                await asyncio.sleep(_TICK_SECONDS)
        with suppress(OperatorError):
            await self.update()

    async def update(self) -> None:
        """Send the current settings, unless the process has them."""
        async with self._updating:
            if self._settings is not (settings := self._parent.settings):
                await self.ask("apply", settings=settings)
                self._settings = settings

    async def ask(self, command: str, **arguments: Any) -> Any:
        path = self._parent.rundir.path(self.role, self.pid, "control")
        return await control.ask(path, command, **arguments)

    async def retire(self, life: "asyncio.Task[None]") -> None:
        """Ask the process to finish its work and end; kill it if it will not."""
        if self.pid:
            with suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGTERM)
                os.kill(self.pid, signal.SIGCONT)
        seconds = self._parent.settings.fetch.deadline_seconds + _DRAIN_MARGIN_SECONDS
        try:
            await _patiently(asyncio.shield(life), seconds)
        except TimeoutError:
            log.error("The %s did not drain within %g s, and is killed", self, seconds)
            self._kill()

    def _kill(self) -> None:
        if self.pid:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.pid, signal.SIGKILL)


async def _patiently(work: Awaitable[T], seconds: float) -> T:
    """Like `wait_for`, but time for which this process was itself frozen does not count."""
    task = asyncio.ensure_future(work)
    try:
        for _ in range(round(seconds / _TICK_SECONDS)):
            await asyncio.wait([task], timeout=_TICK_SECONDS)
            if task.done():
                return task.result()
        raise TimeoutError
    finally:
        task.cancel()
