"""Single-flight: one caller's identical requests share a fetch, until they have all hung up.

Different callers get a job each, so that none waits in another's queue. Workers merge those jobs.
"""

import asyncio
from collections.abc import Callable, Coroutine, Hashable
from functools import partial
from typing import Any, TypeVar

from unfurld import wire
from unfurld.frontends.resolve.dispatcher import Dispatcher, PendingJob
from unfurld.frontends.resolve.lookup import Caller
from unfurld.runtime.tasks import BackgroundTasks

T = TypeVar("T")


class Flight:
    task: asyncio.Task[Any]

    def __init__(self, dispatcher: Dispatcher, caller: Caller) -> None:
        self.requests = 0  # This many requests still wait for it.
        self._dispatcher, self._caller = dispatcher, caller
        self._pending: PendingJob | None = None

    def submit(
        self, task: wire.Task, force: bool, not_before: float
    ) -> asyncio.Future[wire.JobResult]:
        dispatcher = self._dispatcher
        self._pending = dispatcher.submit(task, self._caller, force=force, not_before=not_before)
        self.abandon_if_unwanted()
        return self._pending.result

    def abandon_if_unwanted(self) -> None:
        if self._pending and not self.requests:
            self._dispatcher.abandon(self._pending)


class SingleFlight:
    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher
        self._flights: dict[Hashable, Flight] = {}
        self._tasks = BackgroundTasks()

    def join(
        self, key: Hashable, caller: Caller, fetch: Callable[[Flight], Coroutine[Any, Any, T]]
    ) -> asyncio.Task[T]:
        key = key, caller.name, caller.wait
        flight = self._flights.get(key)
        if flight is None or not flight.requests:
            flight = self._flights[key] = Flight(self._dispatcher, caller)
            flight.task = self._tasks.start(self._run(key, flight, fetch))
        flight.requests += 1
        if caller.on_hang_up:
            caller.on_hang_up(partial(_leave, flight))
        return flight.task

    async def finish(self) -> None:
        await self._tasks.wait()

    async def _run(
        self, key: Hashable, flight: Flight, fetch: Callable[[Flight], Coroutine[Any, Any, T]]
    ) -> T:
        try:
            return await fetch(flight)
        finally:
            if self._flights.get(key) is flight:
                del self._flights[key]


def _leave(flight: Flight) -> None:
    flight.requests -= 1
    flight.abandon_if_unwanted()
