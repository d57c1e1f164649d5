"""What every process has around its role: signals, logs, metrics and a control socket."""

import asyncio
import gc
import logging
import os
import resource
import signal
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, Protocol

import msgspec
from msgspec.structs import replace

from unfurld.errors import OperatorError
from unfurld.metrics.reporter import Reporter
from unfurld.ops.process.reload import checked, differences, with_tier_switched
from unfurld.runtime import control, logs
from unfurld.runtime.rundir import RoleName, RunDir
from unfurld.settings import Settings
from unfurld.settings.load import Sources

log = logging.getLogger(__name__)

_OPEN_FILES = 65_536


class Role(Protocol):
    @property
    def commands(self) -> control.Commands:
        """Extra control commands, called with JSON keyword arguments."""

    async def start(self) -> None: ...

    async def drain(self) -> None:
        """Finish what is in hand, then close everything."""

    async def apply(self, settings: Settings) -> None:
        """Take on settings that have been checked."""

    def status(self) -> dict[str, Any]:
        """This process's part of `unfurld status --json`."""


class Runner:
    """Runs one role. With `sources` it owns its settings; without, the supervisor sends them."""

    def __init__(self, name: RoleName, settings: Settings, sources: Sources | None = None) -> None:
        logs.configure(settings.log, name)
        allow_many_open_files()
        self.rundir = RunDir(settings.state_dir)
        self._name, self._sources = name, sources
        self._settings = self._loaded = settings  # They differ after `unfurld tier`.
        self._started_at = time.monotonic()
        self._changing = asyncio.Lock()
        self._stopping = asyncio.Event()

    async def run(self, role: Role, until: Callable[[], Awaitable[object]] | None = None) -> None:
        """Serve until a signal arrives or `until` ends, then drain."""
        self._role, self._reporter = role, Reporter(self._settings, self._name)
        self._handle_signals()
        try:
            await self._reporter.start()
            await role.start()
            path = self.rundir.path(self._name, os.getpid(), "control")
            server = await control.serve(path, self._commands())
            _tune_garbage_collection()
            try:
                await self._wait(until)
            finally:
                self._stopping.set()
                await role.drain()
                await self._reporter.stop()
                server.close()
        finally:
            self.rundir.remove_files(self._name, os.getpid())

    async def _wait(self, until: Callable[[], Awaitable[object]] | None) -> None:
        waits = [asyncio.ensure_future(end()) for end in (self._stopping.wait, until) if end]
        done, pending = await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
        for wait in pending:
            wait.cancel()
        for wait in done:
            wait.result()

    def _handle_signals(self) -> None:
        loop = asyncio.get_running_loop()
        for number in (signal.SIGTERM, signal.SIGINT):
            loop.add_signal_handler(number, self._stopping.set)
        # In a terminal, SIGHUP means that the window has closed.
        reloads = self._sources and not os.isatty(2)
        loop.add_signal_handler(
            signal.SIGHUP, self._reload_unasked if reloads else self._stopping.set
        )

    def _commands(self) -> control.Commands:
        commands = {"status": self._status, "metrics": self._metrics, **self._role.commands}
        if self._sources:
            return commands | {"reload": self._reload, "tier": self._switch_tier}
        return commands | {"apply": self._accept}

    async def _status(self) -> dict[str, Any]:
        return {
            "pid": os.getpid(),
            "state": "draining" if self._stopping.is_set() else "serving",
            "supervised": self._sources is None,
            "uptime_seconds": round(time.monotonic() - self._started_at, 1),
            **self._role.status(),
        }

    async def _metrics(self) -> dict[str, Any]:
        return self._reporter.snapshot()

    async def _accept(self, settings: dict[str, Any]) -> None:
        async with self._changing:
            await self._apply(msgspec.convert(settings, Settings))

    async def _reload(self) -> list[str]:
        """Apply what was edited since the last load. Other live changes stay as they are."""
        assert self._sources
        async with self._changing:
            try:
                loaded = self._sources.load()
                changed = differences(self._loaded, loaded)
                edits = {name: getattr(loaded, name) for name in changed}
                await self._apply(checked(replace(self._settings, **edits)))
            except OperatorError as error:
                log.warning("The reload was refused: %s", error)
                raise OperatorError(f"{error}\nThe old settings stay in force.") from None
            self._loaded = loaded
        log.info("Reloaded; changed: %s", ", ".join(changed) or "nothing")
        return changed

    def _reload_unasked(self) -> None:
        async def reload() -> None:
            with suppress(OperatorError):  # It has been logged.
                await self._reload()

        self._reloading = asyncio.create_task(reload())

    async def _switch_tier(self, name: str, switches: dict[str, bool]) -> None:
        async with self._changing:
            await self._apply(with_tier_switched(self._settings, name, switches))
        log.info("Tier %s switched: %s", name, switches)

    async def _apply(self, settings: Settings) -> None:
        if self._stopping.is_set():
            return
        await self._role.apply(settings)
        self._reporter.apply(settings)
        logs.configure(settings.log, self._name)
        self._settings = settings


def allow_many_open_files() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _OPEN_FILES)
    if 0 <= soft < wanted:
        with suppress(ValueError, OSError):  # macOS has a ceiling below its stated limit.
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def _tune_garbage_collection() -> None:
    """What start-up made lives for ever, and requests make few cycles: look less, and at less."""
    gc.collect()
    gc.freeze()
    gc.set_threshold(10_000, 10, 10)
