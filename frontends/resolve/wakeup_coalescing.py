"""Wake-up coalescing: a flooded frontend wakes once in each period, and not once for each request.

Every wake-up takes the core from a worker that shares it, and evicts the worker's data from the
CPU's caches. Network cards coalesce their interrupts for the same reason. A request waits in its
socket for at most one period, and a frontend that is busy for the whole period never sleeps.
"""

import asyncio

from unfurld.admission_policy import COALESCING_ITERATIONS, COALESCING_PERIOD_SECONDS
from unfurld.runtime.clock import Clock


class WakeupCoalescing:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._end: float | None = None

    def keep_on_for(self, seconds: float) -> None:
        is_on, self._end = self._end is not None, self._clock.monotonic() + seconds
        if not is_on:
            self._start_period()

    def _start_period(self) -> None:
        now = self._clock.monotonic()
        if self._end is None or now >= self._end:
            self._end = None
        else:
            self._iterate(COALESCING_ITERATIONS, now + COALESCING_PERIOD_SECONDS)

    def _iterate(self, remaining: int, period_end: float) -> None:
        if remaining:
            asyncio.get_running_loop().call_soon(self._iterate, remaining - 1, period_end)
            return
        # This blocks the event loop on purpose. A timer would let the next request wake it.
        self._clock.sleep(max(0, period_end - self._clock.monotonic()))
        self._start_period()
