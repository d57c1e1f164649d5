"""Spawns one child process, checks its health, and stops it.

The two talk over a socket pair, which needs no file. So a child that does not answer is really
stuck, whatever has happened to the run folder.
"""

import asyncio
import logging
import os
import signal
import socket
import sys
import time
from collections.abc import Callable
from contextlib import closing, suppress
from typing import Any, Protocol

from msgspec import json

from unfurld.errors import OperatorError
from unfurld.runtime import control
from unfurld.runtime.rundir import RoleName, RunDir
from unfurld.runtime.timers import wait_ignoring_stalls
from unfurld.settings import Settings
from unfurld.wire import MAX_WAIT_SECONDS

log = logging.getLogger(__name__)

_START_TIMEOUT_SECONDS = 120  # Dozens of processes may be starting at once on a few cores.
_DRAIN_MARGIN_SECONDS = 5
_CHECK_INTERVAL_SECONDS = 0.5
_APPLY_TIMEOUT_SECONDS = 5


class ParentProcess(Protocol):
    """What a child needs from the supervisor."""

    rundir: RunDir
    settings: Settings
    listeners: list[socket.socket]

    async def wait_for_start_order(self, child: SupervisedChild) -> None:
        """Return when a child that has imported its code may start its role."""

    async def wait_until_connected(self, child: SupervisedChild) -> None:
        """Return when a child that has started its role can take over another child's work."""


class SupervisedChild:
    def __init__(self, role: RoleName, parent: ParentProcess) -> None:
        self.role, self._parent = role, parent
        self.pid = 0
        self.started_at = time.monotonic()
        self.loaded = self.ready = self.stopping = False
        self.outdated = False  # An outdated child serves until its replacement is ready.
        self.status: dict[str, Any] = {}
        self._sent_settings: Settings | None = None
        self._settings_lock = asyncio.Lock()

    def __str__(self) -> str:
        return f"{self.role} {self.pid}"

    async def run(self, on_check: Callable[[], None]) -> int:
        """Run the process, and return its exit code. Call `on_check` after each health check."""
        parent_end, child_end = socket.socketpair()
        reader, writer = await asyncio.open_connection(
            sock=parent_end, limit=control.MAX_LINE_BYTES
        )
        with closing(writer):
            with child_end:
                process = await self._spawn(child_end)
            self.pid = process.pid
            monitor = asyncio.create_task(self._monitor(reader, writer, on_check))
            try:
                return await process.wait()
            finally:
                monitor.cancel()
                self._kill_group()  # A worker's offload processes are in its process group.
                self._parent.rundir.remove_files(self.role, self.pid)

    async def _spawn(self, channel: socket.socket) -> asyncio.subprocess.Process:
        listeners = self._parent.listeners if self.role == "frontend" else []
        descriptors = [listener.fileno() for listener in listeners]
        return await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "unfurld.ops.supervisor", self.role),
            *map(str, descriptors),
            stdin=channel.fileno(),
            pass_fds=descriptors,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            process_group=0,  # Ctrl-C then reaches only the supervisor, which drains in order.
        )

    async def _monitor(
        self,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
        on_check: Callable[[], None],
    ) -> None:
        try:
            await wait_ignoring_stalls(self._handshake(reader, writer), _START_TIMEOUT_SECONDS)
            self.ready = True
            while not self.stopping:
                on_check()
                await asyncio.sleep(_CHECK_INTERVAL_SECONDS)
                timeout = self._parent.settings.farm.hung_seconds
                await wait_ignoring_stalls(self._check_health(), timeout)
        except TimeoutError:
            if not self.stopping:
                log.error("The %s does not answer, and is killed", self)
                self._kill_group()
        except ConnectionError:
            pass  # The process died while starting, and `run` is about to return its exit code.

    async def _handshake(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        await reader.readline()
        self.loaded = True
        if self.stopping:
            self._kill_group()
        await self._parent.wait_for_start_order(self)
        self._sent_settings = self._parent.settings
        writer.write(json.encode(self._sent_settings) + b"\n")
        self._connection = control.Connection(f"The {self}", reader, writer)
        await self._check_health()
        await self._parent.wait_until_connected(self)

    async def _check_health(self) -> None:
        while True:
            try:
                self.status = await self.ask("status", wait_seconds=None)
                break
            except OperatorError:  # The child is exiting, or its status command has failed.
                await asyncio.sleep(_CHECK_INTERVAL_SECONDS)
        with suppress(OperatorError):
            await self.send_settings()

    async def send_settings(self) -> None:
        """Send the current settings, unless the process has them or will start with them."""
        async with self._settings_lock:
            settings = self._parent.settings
            if self._sent_settings and self._sent_settings is not settings:
                await self.ask("apply", wait_seconds=_APPLY_TIMEOUT_SECONDS, settings=settings)
                self._sent_settings = settings

    async def ask(self, command: str, **arguments: Any) -> Any:
        return await self._connection.ask(command, **arguments)

    async def stop(self, run_task: asyncio.Task[None]) -> None:
        """Ask the process to drain and exit, and kill it if that takes too long."""
        if self.pid:
            with suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGTERM)
                os.kill(self.pid, signal.SIGCONT)
        longest_job = MAX_WAIT_SECONDS + self._parent.settings.fetch.deadline_seconds
        timeout = longest_job + _DRAIN_MARGIN_SECONDS
        try:
            await wait_ignoring_stalls(asyncio.shield(run_task), timeout)
        except TimeoutError:
            log.error("The %s did not drain within %g s, and is killed", self, timeout)
            self._kill_group()

    def _kill_group(self) -> None:
        if self.pid:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.pid, signal.SIGKILL)
