"""The supervisor. It owns the port and the settings, and sizes a process pool for each role."""

import asyncio
import logging
import socket
import time
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from unfurld.errors import OperatorError
from unfurld.frontends.watch.stores import mongodb_url
from unfurld.frontends.watch.stores.base import StoreDown
from unfurld.frontends.watch.stores.sqlite import SQLiteWatchStore
from unfurld.metrics.names import MEMORY
from unfurld.ops.process.roles import PartlyApplied
from unfurld.ops.process.sockets import address_of
from unfurld.ops.supervisor.child import SupervisedChild
from unfurld.ops.supervisor.pool import RolePool
from unfurld.ops.supervisor.sizing import Autoscaler, default_counts, rss_by_process_group
from unfurld.runtime import control
from unfurld.runtime.cores import usable_cores
from unfurld.runtime.rundir import RunDir
from unfurld.settings import Settings
from unfurld.workers.browser.requirements import find_chromium

log = logging.getLogger(__name__)

_MONITOR_INTERVAL_SECONDS = 1
# A memory limit below the size of a new worker would otherwise restart workers in a tight loop.
_MIN_WORKER_AGE_SECONDS = 3
_CONNECT_TIMEOUT_SECONDS = 5


class Supervisor:
    def __init__(self, settings: Settings, rundir: RunDir, listeners: list[socket.socket]) -> None:
        _check_browsers(settings, settings.browsers)
        self.rundir, self.listeners = rundir, listeners
        self.address = address_of(listeners[0])
        self.settings = settings  # Children get these, with the current process counts filled in.
        self.commands = {"scale": self._scale, "restart": self._restart}
        self._configured = settings
        self._frontends, self._workers = RolePool("frontend", self), RolePool("worker", self)
        self._schedulers, self._browsers = RolePool("scheduler", self), RolePool("browser", self)
        self._watches = SQLiteWatchStore(rundir.state)
        self._ready = self._draining = False

    @property
    def _pools(self) -> list[RolePool]:
        pools = self._schedulers, self._frontends, self._workers, self._browsers
        return [pool for pool in pools if pool.wanted or pool.is_running]

    async def start(self) -> None:
        self.rundir.recreate_if_deleted(self.rundir.folder / "farm.lock", self.rundir.lock_farm)
        self._resize(*self._configured_counts(self.settings))
        self._resize_browsers(self.settings.browsers)

    async def wait_until_ready(self) -> None:
        """Wait for the first processes. If one of them cannot start, the farm fails to start."""
        await asyncio.gather(*(pool.wait_until_ready() for pool in self._pools))
        self._ready = True
        counts = f"frontends={self._frontends.wanted} workers={self._workers.wanted}"
        counts += f" browsers={self._browsers.wanted}" if self._browsers.wanted else ""
        log.info("Serving on %s (%s)", self.address, counts)

    async def monitor(self) -> None:
        """Until cancelled, scale the scheduler and the workers, and check the workers' memory."""
        autoscaler = Autoscaler()
        while True:
            await self._scale_scheduler()
            await asyncio.sleep(_MONITOR_INTERVAL_SECONDS)
            self._check_worker_memory()
            farm, workers = self.settings.farm, self._workers.serving
            if farm.max_workers and len(workers) == self._workers.wanted:
                self._resize(self._frontends.wanted, autoscaler.wanted_count(workers, farm))

    async def drain(self) -> None:
        log.info("Draining")
        self._draining = True
        for listener in self.listeners:
            listener.close()
        await asyncio.gather(self._schedulers.close(), self._frontends.close())
        await asyncio.gather(self._workers.close(), self._browsers.close())
        await self._watches.close()
        log.info("Stopped")

    async def apply(self, settings: Settings) -> None:
        # A count from `unfurld scale` stays in force until the configured count itself is edited.
        before = self._configured
        browsers = (
            self._browsers.wanted if settings.browsers == before.browsers else settings.browsers
        )
        _check_browsers(settings, browsers)
        self._configured = settings
        frontends, workers = self._configured_counts(settings)
        self.settings = settings
        self._resize(
            self._frontends.wanted if settings.frontends == before.frontends else frontends,
            self._workers.wanted if settings.workers == before.workers else workers,
        )
        self._resize_browsers(browsers)
        await self._send_settings()

    def status(self) -> dict[str, Any]:
        return {
            "address": self.address,
            "wanted": {f"{pool.role}s": pool.wanted for pool in self._pools},
            "restarts": {f"{pool.role}s": pool.restarts for pool in self._pools},
        }

    async def wait_for_start_order(self, child: SupervisedChild) -> None:
        """Start the first frontends last, so that the farm is complete by its first reply."""
        while (
            child.role == "frontend"
            and not self._ready
            and not (
                all(len(pool.serving) >= pool.wanted for pool in (self._workers, self._browsers))
                and all(frontend.loaded for frontend in self._frontends.children)
            )
        ):
            await asyncio.sleep(0.01)

    async def wait_until_connected(self, child: SupervisedChild) -> None:
        """Wait briefly until all frontends see a new worker, or a new frontend sees a worker."""
        if child.role == "scheduler":
            return
        with suppress(TimeoutError):
            async with asyncio.timeout(_CONNECT_TIMEOUT_SECONDS):
                for frontend in [child] if child.role == "frontend" else self._frontends.serving:
                    with suppress(OperatorError):
                        while not await self._is_connected(frontend, child):
                            await asyncio.sleep(0.02)

    async def _is_connected(self, frontend: SupervisedChild, child: SupervisedChild) -> bool:
        status = await frontend.ask("status")
        if child.role == "frontend":
            sees_browser = status["browsers_seen"] or not self._browsers.serving
            return bool(status["workers_seen"] and sees_browser)
        return child.pid in status[f"{child.role}s_seen"]

    async def _scale(
        self, frontends: int | None = None, workers: int | None = None, browsers: int | None = None
    ) -> None:
        farm = self.settings.farm
        if workers and farm.max_workers and not farm.min_workers <= workers <= farm.max_workers:
            raise OperatorError(
                f"workers: must be from farm.min_workers ({farm.min_workers}) "
                f"to farm.max_workers ({farm.max_workers})"
            )
        self._refuse_if_draining()
        if browsers is not None:
            _check_browsers(self.settings, browsers)
            self._resize_browsers(browsers)
        self._resize(frontends or self._frontends.wanted, workers or self._workers.wanted)
        with suppress(PartlyApplied):  # A frozen process must not stop the farm from scaling.
            await self._send_settings()
        await asyncio.gather(*(pool.wait_until_ready() for pool in self._pools))
        self._refuse_if_draining()

    async def _restart(self) -> None:
        log.info("Replacing every process")
        for pool in reversed(self._pools):
            self._refuse_if_draining()
            pool.replace(*pool.children)
            try:
                await pool.wait_until_ready()
            finally:
                for child in pool.children:  # If new ones cannot start, the old ones stay.
                    child.outdated = False

    def _refuse_if_draining(self) -> None:
        if self._draining:
            raise OperatorError("The farm is stopping")

    @staticmethod
    def _configured_counts(settings: Settings) -> tuple[int, int]:
        frontends, workers = default_counts(usable_cores())
        return settings.frontends or frontends, settings.workers or workers

    def _resize(self, frontends: int, workers: int) -> None:
        farm = self.settings.farm
        if farm.max_workers:
            workers = max(farm.min_workers, min(workers, farm.max_workers))
        if (frontends, workers) != (self.settings.frontends, self.settings.workers):
            self.settings = replace(self.settings, frontends=frontends, workers=workers)
        if self._ready and (frontends, workers) != (self._frontends.wanted, self._workers.wanted):
            log.info("Scaling to frontends=%d workers=%d", frontends, workers)
        self._workers.resize(workers)
        self._frontends.resize(frontends)

    def _resize_browsers(self, browsers: int) -> None:
        if browsers != self.settings.browsers:
            self.settings = replace(self.settings, browsers=browsers)
        if self._ready and browsers != self._browsers.wanted:
            log.info("Scaling to browsers=%d", browsers)
        self._browsers.resize(browsers)

    async def _send_settings(self) -> None:
        """A child that is missed gets the settings at its next health check, or is replaced."""
        missed = []

        async def send(child: SupervisedChild) -> None:
            try:
                await child.send_settings()
            except control.Unresponsive:
                missed.append(f"the {child} does not answer")
            except control.Unreachable:
                pass  # It has ended, and its replacement starts with the new settings.
            except OperatorError as error:
                missed.append(f"the {child} refused them ({error})")

        await asyncio.gather(*(send(child) for pool in self._pools for child in pool.children))
        if missed:
            raise PartlyApplied(
                f"The new settings have not reached every process: {', '.join(missed)}. "
                "The others have them, and the supervisor keeps trying."
            )

    async def _scale_scheduler(self) -> None:
        """Run a scheduler if the watch store is shared, or else only while there is a watch."""
        with suppress(StoreDown):  # Frontends already report this to callers who try to watch.
            needed = mongodb_url(self.settings) or await self._watches.has_pages()
            self._schedulers.resize(1 if needed else 0)

    def _check_worker_memory(self) -> None:
        """Replace workers that use too much memory, counting their offload processes too."""
        # Chromium has a process group and a memory limit of its own, so it is not counted here.
        pools = {
            worker: pool for pool in (self._workers, self._browsers) for worker in pool.serving
        }
        groups = rss_by_process_group({worker.pid for worker in pools})
        offload_bytes = 0
        for worker, pool in pools.items():
            size = sum(groups[worker.pid].values())
            offload_bytes += size - groups[worker.pid].get(worker.pid, 0)
            old_enough = time.monotonic() - worker.started_at > _MIN_WORKER_AGE_SECONDS
            if old_enough and size > self.settings.farm.max_worker_bytes and not worker.outdated:
                message = "The %s holds %d MB, past farm.max_worker_bytes, and is replaced"
                log.warning(message, worker, size // 1_000_000)
                pool.replace(worker)
        MEMORY.set(offload_bytes, "side")


def _check_browsers(settings: Settings, count: int) -> None:
    """Raise now if a browser cannot run, so that the error is not hidden in a child's log."""
    if count:
        find_chromium(settings.browser)
