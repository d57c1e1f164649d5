"""A job's identity and time budgets in the worker's queues.

Time in our own queues is counted apart from the fetch deadline, so that a site is never blamed
for our backlog.
"""

import asyncio
import math
import time
from collections.abc import Awaitable
from typing import Any

from msgspec import Struct

from unfurld.errors import Cause, Failure

_TICK_SECONDS = 0.05
# A tick that comes later than this was delayed by a stall of our own, which does not count.
_MAX_TICK_SECONDS = 0.1
# HTTP cannot tell a client that hung up from one that closed its sending side and still listens.
# The second kind gets its answer unless the job really has to queue.
_ABANDONED_WAIT_SECONDS = 0.25


def overloaded() -> Failure:
    return Failure(Cause.OVERLOADED, "Too much work is waiting; try again soon, or add wait=", 1)


class _Limit(Struct, frozen=True, gc=False):
    active_seconds: float  # It expires when the ticket has been active for this long.
    reserve: float  # It expires at the latest this long before the job's own deadline.


class Ticket:
    """A job is either queued or active. It has `wait` seconds to queue, and `deadline` to work."""

    def __init__(self, caller: str, wait: float, deadline: float, patient: bool = False) -> None:
        self.callers = [caller]  # Several callers may share one job.
        self.patient = patient  # The caller chose `wait`, so no estimate may refuse it sooner.
        self.queued_seconds = self.active_seconds = 0.0
        self.offloaded_calls = 0
        self._wait, self._deadline = wait, deadline
        self._drop_at = math.inf
        self._waiters: dict[asyncio.Future[Any], bool] = {}
        self._timeouts: dict[asyncio.Timeout, _Limit] = {}
        self._expired: dict[asyncio.Timeout, Failure] = {}

    @property
    def wait_left(self) -> float:
        return self._wait - self.queued_seconds

    def join(self, caller: str, wait: float, patient: bool) -> None:
        """Let another request share this job, without inheriting the first caller's backlog."""
        self._wait = max(self._wait, self.queued_seconds + wait)
        self.patient |= patient
        self._drop_at = math.inf
        if caller not in self.callers:
            self.callers.append(caller)
            for waiter in self._waiters:
                if not waiter.done():
                    waiter.set_result(None)  # It queues again, now under the better placed caller.

    def abandon(self) -> None:
        """Nobody waits for the result. It is still worth caching, but not worth queueing for."""
        self._drop_at = self.queued_seconds + _ABANDONED_WAIT_SECONDS

    async def queue[T](self, waiter: asyncio.Future[T], droppable: bool) -> T:
        """Wait in a queue. Once `wait` is used up, only a wait that is not droppable goes on."""
        self._waiters[waiter] = droppable
        try:
            return await waiter
        finally:
            del self._waiters[waiter]

    async def run[T](self, step: Awaitable[T], seconds: float = math.inf, reserve: float = 0) -> T:
        """Give a step up to `seconds` of active time, ending `reserve` before the deadline."""
        timeout = asyncio.timeout(None)
        limit = min(self.active_seconds + seconds, self._deadline - reserve)
        self._timeouts[timeout] = _Limit(limit, reserve)
        try:
            async with timeout:
                return await step
        except TimeoutError:
            raise self._expired.pop(timeout) from None
        finally:
            self._timeouts.pop(timeout, None)

    def tick(self, seconds: float) -> None:
        if self._waiters:
            self.queued_seconds += seconds
        else:
            self.active_seconds += seconds
        if self.wait_left <= 0:
            for waiter, droppable in self._waiters.items():
                if droppable and not waiter.done():
                    waiter.set_exception(overloaded())
        time_left = self.wait_left + self._deadline - self.active_seconds
        for timeout, limit in list(self._timeouts.items()):
            is_spent = self.active_seconds >= limit.active_seconds
            if is_spent and not self.offloaded_calls:
                failure = Failure(Cause.TIMEOUT, f"Timed out after {self._deadline:g} seconds")
            elif is_spent or time_left <= limit.reserve or self.queued_seconds >= self._drop_at:
                failure = overloaded()
            else:
                continue
            del self._timeouts[timeout]
            self._expired[timeout] = failure
            timeout.reschedule(0)


class Ticker:
    """Advances the time of every running job with one timer, which costs less than one each."""

    def __init__(self) -> None:
        self._tickets: set[Ticket] = set()
        self._timer: asyncio.TimerHandle | None = None

    async def run[T](self, ticket: Ticket, job: Awaitable[T]) -> T:
        """Run a whole job under its ticket's limits."""
        self._tickets.add(ticket)
        if self._timer is None:
            self._schedule()
        try:
            return await ticket.run(job)
        finally:
            self._tickets.remove(ticket)

    def _schedule(self) -> None:
        loop = asyncio.get_running_loop()
        self._timer = loop.call_later(_TICK_SECONDS, self._tick, time.monotonic())

    def _tick(self, since: float) -> None:
        self._timer = None
        seconds = min(time.monotonic() - since, _MAX_TICK_SECONDS)
        if self._tickets:
            self._schedule()
        for ticket in self._tickets:
            ticket.tick(seconds)
