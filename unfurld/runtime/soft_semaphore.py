"""A semaphore that frees a slot early if its holder is slow, so that others need not wait."""

import asyncio
from collections.abc import Awaitable, Callable


class SoftSemaphore:
    def __init__(self, slots: int, max_hold_seconds: float) -> None:
        self._semaphore = asyncio.Semaphore(slots)
        self._max_hold_seconds = max_hold_seconds

    async def run[*Arguments, T](
        self, step: Callable[[*Arguments], Awaitable[T]], *arguments: *Arguments
    ) -> T:
        """Run a step in a slot. The slot is freed when the step ends or has held it too long."""
        await self._semaphore.acquire()
        held = True

        def release() -> None:
            nonlocal held
            if held:
                held = False
                self._semaphore.release()

        timer = asyncio.get_running_loop().call_later(self._max_hold_seconds, release)
        try:
            return await step(*arguments)
        finally:
            timer.cancel()
            release()
