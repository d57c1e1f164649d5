"""Keeps the wanted number of processes of one role running, with backoff in a crash loop."""

import asyncio
import logging
import signal
import time

from unfurld.errors import OperatorError
from unfurld.metrics.names import RESTARTS
from unfurld.ops.supervisor.child import ParentProcess, SupervisedChild
from unfurld.runtime.rundir import RoleName
from unfurld.runtime.tasks import BackgroundTasks

log = logging.getLogger(__name__)

_STABLE_SECONDS = 10  # A process that ran for this long is not part of a crash loop.
_MAX_BACKOFF_SECONDS = 30
# A process that did start may have crashed on a caller's URL, so its replacement will likely work.
_MAX_BACKOFF_AFTER_READY_SECONDS = 2


class RolePool:
    def __init__(self, role: RoleName, parent: ParentProcess) -> None:
        self.role, self._parent = role, parent
        self.wanted = 0
        self.restarts = 0
        self._running: dict[SupervisedChild, asyncio.Task[None]] = {}
        self._tasks = BackgroundTasks()
        self._failed_starts = 0
        self._consecutive_crashes = 0
        self._last_crash_at = 0.0
        self._backoff: asyncio.TimerHandle | None = None

    @property
    def children(self) -> list[SupervisedChild]:
        """The children that are starting or serving, oldest first."""
        return [child for child in self._running if not child.stopping]

    @property
    def serving(self) -> list[SupervisedChild]:
        return [child for child in self.children if child.ready]

    @property
    def is_running(self) -> bool:
        """Whether it has any process, even one that is stopping."""
        return bool(self._running)

    def resize(self, wanted: int) -> None:
        self.wanted = wanted
        self._reconcile()

    def replace(self, *children: SupervisedChild) -> None:
        """Start a rolling replacement, in which each child stops once its successor is ready."""
        for child in children:
            child.outdated = True
        self._reconcile()

    async def wait_until_ready(self) -> None:
        """Wait until exactly the wanted number of processes run, and all of them serve."""
        if self._backoff:  # An operator who has fixed the fault should not wait for the backoff.
            self._backoff.cancel()
            self._end_backoff()
        failed_starts = self._failed_starts
        while len(self._running) != self.wanted or any(
            not child.ready or child.outdated or child.stopping for child in self._running
        ):
            if self._failed_starts > failed_starts:
                raise OperatorError(f"A {self.role} could not start: the farm's log says why")
            await asyncio.sleep(0.02)

    async def close(self) -> None:
        self.wanted = 0
        for child in self.children:
            self._stop(child)
        if self._running:
            await asyncio.wait(self._running.values())

    def _reconcile(self) -> None:
        """Take the next step towards the wanted state. This runs after every change of state."""
        for child in self.serving:
            if child.status["state"] == "draining":  # Someone else has signalled it to stop.
                child.outdated = True
                self._stop(child)
        stop_order = sorted(self.serving, key=lambda child: (not child.outdated, -child.started_at))
        for child in stop_order[: max(0, len(stop_order) - self.wanted)]:
            self._stop(child)
        if self._backoff:
            return
        surge = 1 if any(child.outdated for child in self.children) else 0
        for _ in range(self.wanted + surge - len(self.children)):
            child = SupervisedChild(self.role, self._parent)
            self._running[child] = self._tasks.start(self._run(child))

    def _stop(self, child: SupervisedChild) -> None:
        child.stopping = True
        if child.outdated:
            self._count_restart()
        self._tasks.start(child.stop(self._running[child]))

    async def _run(self, child: SupervisedChild) -> None:
        try:
            code = await child.run(on_check=self._reconcile)
            reason = f"exit code {code}" if code >= 0 else f"signal: {signal.strsignal(-code)}"
        except OSError as error:  # The box has run out of memory, processes or open files.
            code, reason = 1, str(error)
        del self._running[child]
        if not child.stopping:
            if not child.ready and -code not in (signal.SIGKILL, signal.SIGTERM):
                self._failed_starts += 1
            delay = self._back_off(child)
            log.warning("The %s ended (%s); another starts in %g s", child, reason, delay)
            self._count_restart()
        self._reconcile()

    def _back_off(self, child: SupervisedChild) -> float:
        """Delay the next start, exponentially from the third crash in a row. Return the delay."""
        now = time.monotonic()
        if child.ready and now - child.started_at > _STABLE_SECONDS:
            self._consecutive_crashes = 0
        if child.started_at >= self._last_crash_at:  # Children that die together count once.
            self._consecutive_crashes = min(self._consecutive_crashes + 1, 20)
            self._last_crash_at = now
        exponent = self._consecutive_crashes - 2
        limit = _MAX_BACKOFF_AFTER_READY_SECONDS if child.ready else _MAX_BACKOFF_SECONDS
        delay = min(0.125 * 2.0**exponent, limit) if exponent > 0 else 0
        if delay and not self._backoff:
            self._backoff = asyncio.get_running_loop().call_later(delay, self._end_backoff)
        return delay

    def _end_backoff(self) -> None:
        self._backoff = None
        self._reconcile()

    def _count_restart(self) -> None:
        self.restarts += 1
        RESTARTS.add(self.role)
