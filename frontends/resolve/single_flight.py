"""Single-flight: one caller's identical requests share a fetch, until they have all hung up.

Different callers get a job each, so that none waits in another's queue. Workers merge those jobs.
A flight runs on callbacks, because a task for each would be a large part of an uncached URL's cost.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Hashable
from typing import Any

from unfurld import wire
from unfurld.errors import Failure
from unfurld.frontends.resolve.dispatcher import Dispatcher, PendingJob
from unfurld.frontends.resolve.lookup import Caller
from unfurld.runtime.tasks import BackgroundTasks

log = logging.getLogger(__name__)

# It is given a job's result, and must end the flight or submit another job. If it has to wait
# before it can do so, it returns the rest of its work.
OnResult = Callable[[wire.JobResult], Awaitable[None] | None]


class Flight[T]:
    def __init__(self, group: SingleFlight, key: Hashable, caller: Caller) -> None:
        self.requests = 0  # This many requests still wait for it.
        self.observers = 0  # This many of them came through `Resolver.observe`.
        self.job: PendingJob | None = None  # It is None only in a new flight.
        self._group, self._key, self._caller = group, key, caller
        self._waiters: list[asyncio.Future[T]] = []
        self._on_result: OnResult | None = None

    def submit(self, task: wire.Task, force: bool, not_before: float, on_result: OnResult) -> None:
        self._on_result = on_result
        dispatcher = self._group.dispatcher
        self.job = dispatcher.submit(task, self._caller, self._receive, force, not_before)
        if not self.requests:
            dispatcher.abandon(self.job)

    def wait(self) -> asyncio.Future[T]:
        """Each waiter has its own future, so that one who is cancelled affects no other."""
        waiter = asyncio.get_running_loop().create_future()
        self._waiters.append(waiter)
        return waiter

    def leave(self) -> None:
        self.requests -= 1
        if self.job and not self.requests:
            self._group.dispatcher.abandon(self.job)

    def end(self, outcome: T) -> None:
        for waiter in self._close():
            waiter.set_result(outcome)

    def _close(self) -> list[asyncio.Future[T]]:
        flights = self._group.flights
        if flights.get(self._key) is self:
            del flights[self._key]
        self.job = self._on_result = None  # These refer back to us, and would keep us in memory.
        waiters, self._waiters = self._waiters, []
        return [waiter for waiter in waiters if not waiter.done()]

    def _receive(self, result: wire.JobResult) -> None:
        try:
            if self._on_result and (rest := self._on_result(result)):
                self._group.tasks.start(self._continue(rest))
        except Exception as error:
            self._fail(error)

    async def _continue(self, rest: Awaitable[None]) -> None:
        try:
            await rest
        except Exception as error:
            self._fail(error)

    def _fail(self, error: Exception) -> None:
        waiters = self._close()
        for waiter in waiters:
            waiter.set_exception(error)
        if not waiters:
            log.error("A background refresh failed unexpectedly", exc_info=error)


class SingleFlight:
    def __init__(self, dispatcher: Dispatcher) -> None:
        self.dispatcher = dispatcher
        self.flights: dict[Hashable, Flight[Any]] = {}
        self.tasks = BackgroundTasks()

    def join(self, key: Hashable, task: wire.Task, caller: Caller) -> Flight[Any] | Failure:
        """If the flight has no job yet, the caller must submit `task`.

        No flight begins for a task that its worker would refuse, so that a flood costs little.
        """
        key = key, caller.name, caller.wait
        flight = self.flights.get(key)
        if flight is None or not flight.requests:
            if refusal := self.dispatcher.recent_refusal(task, caller):
                return refusal
            flight = self.flights[key] = Flight(self, key, caller)
        flight.requests += 1
        if caller.on_hang_up:
            caller.on_hang_up(flight.leave)
        return flight
