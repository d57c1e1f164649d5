"""Taking turns with things that are cheaper one after another, without waiting on a slow one."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar, TypeVarTuple

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")


class SoftSemaphore:
    def __init__(self, width: int, patience_seconds: float) -> None:
        self._room = asyncio.Semaphore(width)
        self._patience_seconds = patience_seconds

    async def run(self, step: Callable[[*Arguments], Awaitable[T]], *arguments: *Arguments) -> T:
        """The next may start when this one ends, or when it has outlasted the patience."""
        await self._room.acquire()
        held = True

        def make_way() -> None:
            nonlocal held
            if held:
                held = False
                self._room.release()

        timer = asyncio.get_running_loop().call_later(self._patience_seconds, make_way)
        try:
            return await step(*arguments)
        finally:
            timer.cancel()
            make_way()
