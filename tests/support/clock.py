"""A clock that a test advances by hand."""

import asyncio
import time
from types import SimpleNamespace


class ManualClock:
    """It starts at the real time, because the coffer reads the real clock."""

    def __init__(self):
        self.offset, self._timers = 0.0, []

    def now(self):
        return time.time() + self.offset

    def monotonic(self):
        return time.monotonic() + self.offset

    def call_later(self, seconds, callback, *arguments):
        timer = self.monotonic() + seconds, callback, arguments
        self._timers.append(timer)
        return SimpleNamespace(cancel=lambda: self._timers.remove(timer))

    def advance(self, seconds):
        self.offset += seconds
        for timer in [timer for timer in self._timers if timer[0] <= self.monotonic()]:
            self._timers.remove(timer)
            timer[1](*timer[2])


async def settle():
    """Let every task run until it has to wait for the test."""
    for _ in range(20):
        await asyncio.sleep(0)
