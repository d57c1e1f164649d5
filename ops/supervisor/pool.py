"""The processes of one role, kept at the wanted number."""

import asyncio
import logging
import signal
import time
from collections.abc import Coroutine

from unfurld.errors import OperatorError
from unfurld.metrics.names import RESTARTS
from unfurld.ops.supervisor.child import Child, Parent
from unfurld.runtime.rundir import RoleName

log = logging.getLogger(__name__)

_STEADY_SECONDS = 10  # A process that lived this long is no part of a crash loop.
_LONGEST_PAUSE_SECONDS = 30


class Pool:
    def __init__(self, role: RoleName, parent: Parent) -> None:
        self.role, self._parent = role, parent
        self.wanted = 0
        self.restarts = 0
        self._lives: dict[Child, asyncio.Task[None]] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._failed_starts = 0
        self._crashes_in_a_row = 0
        self._last_crash_at = 0.0
        self._pause: asyncio.TimerHandle | None = None

    @property
    def children(self) -> list[Child]:
        """Those that are starting or serving, oldest first."""
        return [child for child in self._lives if not child.retiring]

    @property
    def serving(self) -> list[Child]:
        return [child for child in self.children if child.ready]

    def resize(self, wanted: int) -> None:
        self.wanted = wanted
        self._adjust()

    def replace(self, *children: Child) -> None:
        """One at a time, and each only once its successor is ready."""
        for child in children:
            child.outdated = True
        self._adjust()

    async def settle(self) -> None:
        """Wait until exactly the wanted processes are there, and all of them serve."""
        if self._pause:  # An operator who has mended the fault need not wait it out.
            self._pause.cancel()
            self._resume()
        failed_starts = self._failed_starts
        while len(self._lives) != self.wanted or any(
            not child.ready or child.outdated or child.retiring for child in self._lives
        ):
            if self._failed_starts > failed_starts:
                raise OperatorError(f"A {self.role} could not start: the farm's log says why")
            await asyncio.sleep(0.02)

    async def close(self) -> None:
        self.wanted = 0
        for child in self.children:
            self._retire(child)
        if self._lives:
            await asyncio.wait(self._lives.values())

    def _adjust(self) -> None:
        """Take the next step towards the wanted state. Every change of state leads here."""
        for child in self.serving:
            if child.status["state"] == "draining":  # Someone else has told it to stop.
                child.outdated = True
                self._retire(child)
        spare = sorted(self.serving, key=lambda child: (not child.outdated, -child.born))
        for child in spare[: max(0, len(spare) - self.wanted)]:
            self._retire(child)
        if self._pause:
            return
        successors = any(child.outdated for child in self.children)
        for _ in range(self.wanted + successors - len(self.children)):
            child = Child(self.role, self._parent)
            self._lives[child] = self._in_background(self._keep(child))

    def _retire(self, child: Child) -> None:
        child.retiring = True
        if child.outdated:
            self._count_restart()
        self._in_background(child.retire(self._lives[child]))

    async def _keep(self, child: Child) -> None:
        try:
            code = await child.live(on_change=self._adjust)
            ending = f"exit code {code}" if code >= 0 else f"signal: {signal.strsignal(-code)}"
        except OSError as error:  # No memory, processes or open files are left.
            code, ending = 1, str(error)
        del self._lives[child]
        if not child.retiring:
            self._failed_starts += not child.ready and -code not in (signal.SIGKILL, signal.SIGTERM)
            pause = self._back_off(child)
            log.warning("The %s ended (%s); another starts in %g s", child, ending, pause)
            self._count_restart()
        self._adjust()

    def _back_off(self, child: Child) -> float:
        """Replace at once, unless the replacements keep dying too."""
        now = time.monotonic()
        if child.ready and now - child.born > _STEADY_SECONDS:
            self._crashes_in_a_row = 0
        if child.born >= self._last_crash_at:  # Several that fall together are one crash.
            self._crashes_in_a_row = min(self._crashes_in_a_row + 1, 20)
            self._last_crash_at = now
        repeats = self._crashes_in_a_row - 2
        # One that served is worth having back soon: callers' URLs may be what kills it.
        longest = 2 if child.ready else _LONGEST_PAUSE_SECONDS
        pause = min(0.125 * 2.0**repeats, longest) if repeats > 0 else 0
        if pause and not self._pause:
            self._pause = asyncio.get_running_loop().call_later(pause, self._resume)
        return pause

    def _resume(self) -> None:
        self._pause = None
        self._adjust()

    def _count_restart(self) -> None:
        self.restarts += 1
        RESTARTS.add(self.role)

    def _in_background(self, work: Coroutine[None, None, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task
