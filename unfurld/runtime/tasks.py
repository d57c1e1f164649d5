"""A set of background tasks. asyncio keeps only weak references, so someone must hold them."""

import asyncio
from collections.abc import Coroutine
from typing import Any


class BackgroundTasks(set[asyncio.Task[Any]]):
    """Holds each task from its start until it ends."""

    def start[T](self, coroutine: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(coroutine)
        self.add(task)
        task.add_done_callback(self.discard)
        return task

    async def wait(self, seconds: float | None = None) -> None:
        """Wait for the tasks that are running now. Any that outlast `seconds` keep running."""
        if self:
            await asyncio.wait(self, timeout=seconds)

    def cancel(self) -> None:
        for task in self:
            task.cancel()
