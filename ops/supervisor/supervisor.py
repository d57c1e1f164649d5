"""The supervisor's role: it holds the port and the settings, and decides what its pools do."""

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
from unfurld.ops.process.sockets import address_of
from unfurld.ops.supervisor.child import Child
from unfurld.ops.supervisor.pool import Pool
from unfurld.ops.supervisor.sizing import Autoscaler, default_counts, resident_bytes
from unfurld.runtime.cores import usable_cores
from unfurld.runtime.rundir import RunDir
from unfurld.settings import Settings

log = logging.getLogger(__name__)

_ROUND_SECONDS = 1
_YOUNG_SECONDS = 3  # A limit below a new worker's size must not make a tight loop.
_INTRODUCTION_SECONDS = 5


class Supervisor:
    def __init__(self, settings: Settings, rundir: RunDir, listeners: list[socket.socket]) -> None:
        self.rundir, self.listeners = rundir, listeners
        self.address = address_of(listeners[0])
        self.settings = settings  # What children get: with the counts that are really wanted.
        self.commands = {"scale": self._scale, "restart": self._restart}
        self._configured = settings
        self._frontends, self._workers = Pool("frontend", self), Pool("worker", self)
        self._schedulers, self._watches = Pool("scheduler", self), SQLiteWatchStore(rundir.state)
        self._opened = self._closing = False

    @property
    def _pools(self) -> list[Pool]:
        always = [self._frontends, self._workers]
        return [self._schedulers, *always] if self._schedulers.wanted else always

    async def start(self) -> None:
        self._resize(*self._counts(self.settings))

    async def open(self) -> None:
        """Wait for the first processes. If one cannot start, nor can the farm."""
        await asyncio.gather(*(pool.settle() for pool in self._pools))
        self._opened = True
        log.info(
            "Serving on %s (frontends=%d workers=%d)",
            *(self.address, self._frontends.wanted, self._workers.wanted),
        )

    async def watch(self) -> None:
        """Look after the scheduler, and the workers' size and number, for ever."""
        autoscaler = Autoscaler()
        while True:
            await self._provide_scheduler()
            await asyncio.sleep(_ROUND_SECONDS)
            self._weigh_workers()
            farm, workers = self.settings.farm, self._workers.serving
            if farm.max_workers and len(workers) == self._workers.wanted:
                self._resize(self._frontends.wanted, autoscaler.advise(workers, farm))

    async def drain(self) -> None:
        log.info("Draining")
        self._closing = True
        for listener in self.listeners:
            listener.close()
        await asyncio.gather(self._schedulers.close(), self._frontends.close())
        await self._workers.close()
        await self._watches.close()
        log.info("Stopped")

    async def apply(self, settings: Settings) -> None:
        # A count from `unfurld scale` stands until the configured count itself is edited.
        before, self._configured = self._configured, settings
        frontends, workers = self._counts(settings)
        self.settings = settings
        self._resize(
            self._frontends.wanted if settings.frontends == before.frontends else frontends,
            self._workers.wanted if settings.workers == before.workers else workers,
        )
        await self._update_children()

    def status(self) -> dict[str, Any]:
        return {
            "address": self.address,
            "wanted": {f"{pool.role}s": pool.wanted for pool in self._pools},
            "restarts": {f"{pool.role}s": pool.restarts for pool in self._pools},
        }

    async def wait_for_turn(self, child: Child) -> None:
        """The first frontends begin together and last, so the first answer finds the farm whole."""
        while (
            child.role == "frontend"
            and not self._opened
            and not (
                len(self._workers.serving) >= self._workers.wanted
                and all(frontend.loaded for frontend in self._frontends.children)
            )
        ):
            await asyncio.sleep(0.01)

    async def wait_until_known(self, child: Child) -> None:
        """Wait, but not for ever, until frontends and a newcomer have heard from each other."""
        if child.role == "scheduler":
            return
        with suppress(TimeoutError):
            async with asyncio.timeout(_INTRODUCTION_SECONDS):
                for frontend in [child] if child.role == "frontend" else self._frontends.serving:
                    with suppress(OperatorError):
                        while not await self._sees(frontend, child):
                            await asyncio.sleep(0.02)

    async def _sees(self, frontend: Child, newcomer: Child) -> bool:
        seen = (await frontend.ask("status"))["workers_seen"]
        return newcomer.pid in seen if newcomer.role == "worker" else bool(seen)

    async def _scale(self, frontends: int | None = None, workers: int | None = None) -> None:
        farm = self.settings.farm
        if workers and farm.max_workers and not farm.min_workers <= workers <= farm.max_workers:
            raise OperatorError(
                f"workers: must be from farm.min_workers ({farm.min_workers}) "
                f"to farm.max_workers ({farm.max_workers})"
            )
        self._refuse_if_closing()
        self._resize(frontends or self._frontends.wanted, workers or self._workers.wanted)
        await self._update_children()
        await asyncio.gather(*(pool.settle() for pool in self._pools))
        self._refuse_if_closing()

    async def _restart(self) -> None:
        log.info("Replacing every process")
        for pool in reversed(self._pools):
            self._refuse_if_closing()
            pool.replace(*pool.children)
            try:
                await pool.settle()
            finally:
                for child in pool.children:  # If new ones cannot start, the old ones stay.
                    child.outdated = False

    def _refuse_if_closing(self) -> None:
        if self._closing:
            raise OperatorError("The farm is stopping")

    @staticmethod
    def _counts(settings: Settings) -> tuple[int, int]:
        frontends, workers = default_counts(usable_cores())
        return settings.frontends or frontends, settings.workers or workers

    def _resize(self, frontends: int, workers: int) -> None:
        farm = self.settings.farm
        if farm.max_workers:
            workers = max(farm.min_workers, min(workers, farm.max_workers))
        if (frontends, workers) != (self.settings.frontends, self.settings.workers):
            self.settings = replace(self.settings, frontends=frontends, workers=workers)
        if self._opened and (frontends, workers) != (self._frontends.wanted, self._workers.wanted):
            log.info("Scaling to frontends=%d workers=%d", frontends, workers)
        self._workers.resize(workers)
        self._frontends.resize(frontends)

    async def _update_children(self) -> None:
        async def update(child: Child) -> None:
            try:
                await child.update()
            except OperatorError as error:
                log.warning("The %s will get the settings later: %s", child, error)

        children = [child for pool in self._pools for child in pool.children if child.status]
        await asyncio.gather(*map(update, children))

    async def _provide_scheduler(self) -> None:
        """A box on its own runs one only while something is watched."""
        with suppress(StoreDown):  # Frontends report it to whoever tries to watch.
            needed = mongodb_url(self.settings) or await self._watches.has_pages()
            self._schedulers.resize(1 if needed else 0)

    def _weigh_workers(self) -> None:
        """Report the memory of their side processes, and replace those that have too much."""
        groups, side_bytes = resident_bytes({worker.pid for worker in self._workers.serving}), 0
        for worker in self._workers.serving:
            size = sum(groups[worker.pid].values())
            side_bytes += size - groups[worker.pid].get(worker.pid, 0)
            grown = time.monotonic() - worker.born > _YOUNG_SECONDS
            if grown and size > self.settings.farm.max_worker_bytes and not worker.outdated:
                log.warning(
                    "The %s holds %d MB, past farm.max_worker_bytes, and is replaced",
                    *(worker, size // 1_000_000),
                )
                self._workers.replace(worker)
        MEMORY.set(side_bytes, "side")
