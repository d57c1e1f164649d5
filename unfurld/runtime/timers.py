"""Timeouts that ignore stalls. A process that was busy or frozen must not blame its peer."""

import asyncio
import time
from collections.abc import Awaitable, Callable

_MIN_STEPS = 8
_MAX_STEP_SECONDS = 0.5
_SLACK_SECONDS = 0.002  # Event loop timers are this imprecise even when nothing stalls.


class StallTolerantTimer:
    """Counts down in steps. A step that ends late counts no more than one that ends on time."""

    def __init__(self, seconds: float, on_expiry: Callable[[], object]) -> None:
        self._left, self._on_expiry = seconds, on_expiry
        self._step = min(seconds / _MIN_STEPS, _MAX_STEP_SECONDS)
        self._start_step()

    def cancel(self) -> None:
        self._handle.cancel()

    def _start_step(self) -> None:
        self._began = time.monotonic()
        loop = asyncio.get_running_loop()
        self._handle = loop.call_later(min(self._step, self._left), self._end_step)

    def _end_step(self) -> None:
        self._left -= min(time.monotonic() - self._began, self._step + _SLACK_SECONDS)
        if self._left > _SLACK_SECONDS / 2:
            self._start_step()
        else:
            self._on_expiry()


async def wait_ignoring_stalls[T](work: Awaitable[T], seconds: float) -> T:
    """Like `asyncio.wait_for`, but time for which this process was stalled does not count."""
    async with asyncio.timeout(None) as timeout:
        timer = StallTolerantTimer(seconds, lambda: timeout.reschedule(0))
        try:
            return await work
        finally:
            timer.cancel()
