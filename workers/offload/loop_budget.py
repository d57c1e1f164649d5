"""Limits the work that starts in each turn of the event loop, and shares it fairly.

Short turns let every caller's job advance, and keep heartbeats going out. A job that has queued
gets a time slice, in which it need not queue again. Otherwise an overloaded worker would hold
hundreds of half-read pages, which no longer fit in the CPU's caches.
"""

import asyncio
import math
import time
from collections.abc import Callable

from cachetools import TTLCache

from unfurld import admission_policy as policy
from unfurld.workers.queueing.fair_semaphore import FairSemaphore, Permit
from unfurld.workers.queueing.ticket import Ticket


class LoopBudget:
    def __init__(self) -> None:
        # It is released at every turn of the loop, so nothing needs to be kept back.
        self._time = FairSemaphore(policy.TURN_MICROSECONDS, math.inf)
        self._time.urgent_flow = "parse"  # A page that waits holds memory, and a new job does not.
        self._blockers: TTLCache[str, bool] = TTLCache(1000, policy.BLOCKER_SECONDS)
        self._permits: list[Permit] = []
        self._spent = 0
        self._slice_holder: Ticket | None = None
        self._slice_ends_at = 0.0  # This is in CPU time, since other processes may share our core.
        self._skipped_queue: set[str] = set()
        self._latest_caller: str | None = None
        self._shared_until = 0.0

    def is_behind(self, ticket: Ticket) -> bool:
        share = policy.QUEUE_WAIT_SHARE
        return bool(self._time.waiters) and self._time.is_behind(ticket, "start", share)

    def may_parse(self, ticket: Ticket) -> bool:
        """Whether this job's page may be parsed on the event loop, and not in the process pool."""
        return time.monotonic() >= self._shared_until or ticket.callers[0] not in self._blockers

    def parse[*Arguments, T](
        self, ticket: Ticket, parser: Callable[[*Arguments], T], *arguments: *Arguments
    ) -> T:
        """A page's cost can only be estimated from its size, and hostile markup costs far more."""
        if time.monotonic() >= self._shared_until:  # Reading the CPU clock is a system call.
            return parser(*arguments)
        began = time.thread_time()
        result = parser(*arguments)
        if time.thread_time() - began > policy.BLOCKING_SECONDS:
            self._blockers[ticket.callers[0]] = True
        return result

    def try_spend(self, ticket: Ticket, microseconds: int) -> bool:
        """Take time from this turn without queueing. If that fails, await `spend`."""
        if ticket is self._slice_holder and time.thread_time() < self._slice_ends_at:
            return True
        now, caller = time.monotonic(), ticket.callers[0]
        if caller != self._latest_caller:
            if self._latest_caller is not None:
                self._shared_until = now + policy.SOLE_CALLER_AFTER_SECONDS
            self._latest_caller = caller
        if self._spent > policy.SOLE_CALLER_TURN_MICROSECONDS:
            return False
        if self._time.waiters and self._time.waiting_for(ticket):
            return False
        if now < self._shared_until:  # A caller with no backlog may skip the queue once a turn.
            if caller in self._skipped_queue:
                return False
            self._skipped_queue.add(caller)
        self._count(microseconds)
        return True

    async def spend(self, ticket: Ticket, microseconds: int, *, starting: bool = False) -> None:
        """Queue for a time slice. Only a job that is just starting can be dropped meanwhile."""
        charge = microseconds
        if time.monotonic() >= self._shared_until:
            # A sole caller is charged less, so that its longer turn fits the semaphore's capacity.
            charge = 1 + charge * policy.TURN_MICROSECONDS // policy.SOLE_CALLER_TURN_MICROSECONDS
        flow = "start" if starting else "parse"
        permit = await self._time.acquire(ticket, flow, charge, droppable=starting)
        self._permits.append(permit)
        self._count(charge)
        self._slice_holder, self._slice_ends_at = ticket, time.thread_time() + microseconds / 1e6

    def _count(self, microseconds: int) -> None:
        if not self._spent:
            asyncio.get_running_loop().call_soon(self._end_turn, 0)
        self._spent += microseconds

    def _end_turn(self, idle_iterations: int) -> None:
        """Queued work goes on only after the other callers' chains of callbacks have run out."""
        self._skipped_queue.clear()
        is_contended = self._time.waiters and time.monotonic() < self._shared_until
        if is_contended and idle_iterations < policy.ITERATIONS_BETWEEN_TURNS:
            asyncio.get_running_loop().call_soon(self._end_turn, idle_iterations + 1)
            return
        permits, self._permits, self._spent = self._permits, [], 0
        self._slice_holder = None
        if permits:
            self._time.release(*permits)
