"""The life cycle that every process shares: signals, logs, metrics and a control socket."""

import asyncio
import gc
import logging
import os
import resource
import signal
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

import msgspec
from msgspec.structs import replace

from unfurld.errors import OperatorError
from unfurld.metrics.reporter import Reporter
from unfurld.ops.blocklists.updater import BlocklistUpdater
from unfurld.ops.process.reload import changed_names, validated, with_tier_switched
from unfurld.ops.process.roles import PartlyApplied, ProcessRole
from unfurld.runtime import control, logs
from unfurld.runtime.readiness import announce_stop
from unfurld.runtime.rundir import RoleName, RunDir
from unfurld.runtime.tasks import BackgroundTasks
from unfurld.settings import Settings
from unfurld.settings.sources import Sources

log = logging.getLogger(__name__)

_MAX_OPEN_FILES = 65_536
_RESTORE_INTERVAL_SECONDS = 0.25


class RoleRunner:
    """Runs one role. With `sources` it reloads its own settings; else the supervisor sends them."""

    def __init__(self, name: RoleName, settings: Settings, sources: Sources | None = None) -> None:
        logs.configure(settings.log, name)
        raise_open_file_limit()
        self.rundir = RunDir(settings.state_dir)
        self._name, self._sources = name, sources
        self._settings = self._last_loaded = settings  # These two differ after `unfurld tier`.
        self._started_at = time.monotonic()
        self._settings_lock = asyncio.Lock()
        self._stopping = asyncio.Event()
        self._drain_at_once = asyncio.Event()
        self._blocklists = BlocklistUpdater(self.rundir.state, compiles=sources is not None)
        self._tasks = BackgroundTasks()

    @property
    def is_stopping(self) -> bool:
        return self._stopping.is_set()

    async def run(
        self, role: ProcessRole, until: Callable[[], Awaitable[object]] | None = None
    ) -> None:
        """Serve until a signal arrives or `until` returns, then drain."""
        self._role, self._reporter = role, Reporter(self._settings, self._name)
        self._install_signal_handlers()
        try:
            await self._reporter.start()
            await self._blocklists.apply(self._settings)
            await role.start()
            path = self.rundir.path(self._name, os.getpid(), "control")
            server = control.Server(path, self._commands())
            self.rundir.maintain(path, server.bind)
            restoring = self._tasks.start(self._restore_files())
            tune_garbage_collection()
            try:
                await self._wait_for_stop(until)
                await self._delay_drain()
            finally:
                self._stopping.set()
                await role.drain()
                await self._reporter.stop()
                self._blocklists.close()
                restoring.cancel()
                server.close()
        finally:
            self.rundir.remove_files(self._name, os.getpid())

    async def answer_supervisor(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        """Return when the supervisor closes the connection."""
        # The shield keeps this process answering health checks while it drains.
        await asyncio.shield(self._tasks.start(control.answer(self._commands(), reader, writer)))

    async def _restore_files(self) -> None:
        while True:
            await asyncio.sleep(_RESTORE_INTERVAL_SECONDS)
            self.rundir.restore()

    async def _wait_for_stop(self, until: Callable[[], Awaitable[object]] | None) -> None:
        tasks = [asyncio.ensure_future(wait()) for wait in (self._stopping.wait, until) if wait]
        done, pending = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        for task in pending:
            task.cancel()
        for task in done:
            task.result()

    def _install_signal_handlers(self) -> None:
        loop = asyncio.get_running_loop()
        # In a terminal, SIGHUP means that the window has closed, so it stops the process.
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            loop.add_signal_handler(number, self._on_stop_signal, number)
        if self._sources and not os.isatty(2):
            loop.add_signal_handler(signal.SIGHUP, lambda: self._tasks.start(self._on_sighup()))

    def _on_stop_signal(self, number: int) -> None:
        if number != signal.SIGTERM:  # A person at a terminal has no load balancer to wait for.
            self._drain_at_once.set()
        self._stopping.set()

    async def _delay_drain(self) -> None:
        """Fail readiness but go on serving, until load balancers have stopped sending requests."""
        seconds = self._settings.farm.drain_delay_seconds
        if seconds and self._sources and self._stopping.is_set():
            log.info("Readiness fails from now on, and the drain begins in %g s", seconds)
            with suppress(OSError):
                announce_stop(self.rundir, self._name)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._drain_at_once.wait(), seconds)

    async def _on_sighup(self) -> None:
        with suppress(OperatorError):  # `_reload` has logged it, and there is no caller to tell.
            await self._reload()

    def _commands(self) -> control.Commands:
        commands = {"status": self._status, "metrics": self._metrics, **self._role.commands}
        if self._sources:
            return commands | {"reload": self._reload, "tier": self._switch_tier}
        return commands | {"apply": self._apply_from_supervisor}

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

    async def _apply_from_supervisor(self, settings: dict[str, Any]) -> None:
        async with self._settings_lock:
            await self._apply(msgspec.convert(settings, Settings))

    async def _reload(self) -> list[str]:
        """Apply only what was edited since the last load, so that other live changes survive."""
        assert self._sources
        async with self._settings_lock:
            try:
                loaded = self._sources.load()
                changed = changed_names(self._last_loaded, loaded)
                edits = {name: getattr(loaded, name) for name in changed}
                with self._sources.naming_origins():
                    await self._apply(validated(replace(self._settings, **edits)))
            except PartlyApplied:
                self._last_loaded = loaded
                raise
            except OperatorError as error:
                log.warning("The reload was refused: %s", error)
                raise OperatorError(f"{error}\nThe old settings stay in force.") from None
            self._last_loaded = loaded
        log.info("Reloaded; changed: %s", ", ".join(changed) or "nothing")
        return changed

    async def _switch_tier(self, name: str, switches: dict[str, bool]) -> None:
        async with self._settings_lock:
            await self._apply(with_tier_switched(self._settings, name, switches))
        log.info("Tier %s switched: %s", name, switches)

    async def _apply(self, settings: Settings) -> None:
        if self._stopping.is_set():
            return
        await self._blocklists.apply(settings)
        try:
            await self._role.apply(settings)
        except PartlyApplied as error:
            self._adopt(settings)
            log.warning("%s", error)
            raise
        self._adopt(settings)

    def _adopt(self, settings: Settings) -> None:
        self._reporter.apply(settings)
        logs.configure(settings.log, self._name)
        self._settings = settings


def raise_open_file_limit() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _MAX_OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _MAX_OPEN_FILES)
    if 0 <= soft < wanted:
        with suppress(ValueError, OSError):  # The real limit on macOS is below the reported one.
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def tune_garbage_collection() -> None:
    """Collect less: objects from start-up are never freed, and requests create few cycles."""
    gc.collect()
    gc.freeze()
    gc.set_threshold(10_000, 10, 10)
