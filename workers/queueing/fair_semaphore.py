"""A weighted semaphore with max-min fairness between callers, and round-robin within each.

Work cannot be interrupted once it has started, so a fair order alone would still leave a new
caller waiting behind a busy one. A caller may therefore hold only a multiple of what is still
free (the "dynamic threshold" of network switches), which keeps some capacity for the others.
"""

import asyncio
import time
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field

from msgspec import Struct

from unfurld.workers.queueing.ticket import Ticket, overloaded

_MIN_SAMPLES = 8  # The speed of a queue is unknown until this many permits have been released.


@dataclass(slots=True, eq=False)
class _Account:
    """One caller's use of a semaphore. It ends when the caller is idle, so no estimate gets old."""

    caller: str
    service: float  # Amount times seconds. It weighs work by its cost when callers hold the same.
    held: float = 0
    waiting: int = 0
    backlogged_at: float = 0
    releases: int = 0  # These are counted from `backlogged_at`.
    held_by_flow: dict[str, float] = field(default_factory=dict)
    queues: dict[str, OrderedDict[asyncio.Future[Permit | None], int]] = field(default_factory=dict)


class Permit(Struct, frozen=True):
    account: _Account
    flow: str
    amount: int
    granted_at: float


class FairSemaphore:
    """A flow is a part of one caller's work, such as its jobs for one host.

    A caller may hold `threshold` times what is free. With `isolate_flows`, a flow's holding counts
    twice towards that, which also keeps capacity for the caller's other flows.
    """

    def __init__(self, capacity: int, threshold: float, isolate_flows: bool = False) -> None:
        self.waiters = 0
        self.urgent_flow: str | None = None  # It goes before its caller's other flows.
        self.on_idle: Callable[[], object] | None = None
        self._free, self._threshold, self._isolate_flows = capacity, threshold, isolate_flows
        self._accounts: dict[str, _Account] = {}
        self._backlogged: set[_Account] = set()
        self._latest_service = 0.0  # A new account starts here, so that idling earns no credit.

    def waiting_for(self, ticket: Ticket) -> float:
        account = self._best_account(ticket)
        return account.waiting if account else 0

    def would_wait(self, ticket: Ticket, flow: str = "") -> bool:
        account = self._best_account(ticket)
        if account is None:
            return self._free <= 0
        return flow in account.queues or not self._has_room(account, flow)

    def is_behind(self, ticket: Ticket, flow: str = "", share: float = 1) -> bool:
        """Whether the caller's queue would take more than that share of the ticket's wait."""
        account = self._best_account(ticket)
        if ticket.patient or not (account and account.waiting and self.would_wait(ticket, flow)):
            return False
        if account.releases < _MIN_SAMPLES:
            return False
        ahead = account.waiting
        if self._isolate_flows:  # Each turn of this flow comes after one turn of every other.
            ahead = min(ahead, (len(account.queues.get(flow, ())) + 1) * len(account.queues))
        seconds = ahead * (time.monotonic() - account.backlogged_at) / account.releases
        return seconds > ticket.wait_left * share

    def try_acquire(self, ticket: Ticket, flow: str = "", amount: int = 1) -> Permit | None:
        if self.would_wait(ticket, flow):
            return None
        return self._grant(self._account_for(ticket), flow, amount)

    async def acquire(
        self, ticket: Ticket, flow: str = "", amount: int = 1, *, droppable: bool = True
    ) -> Permit:
        """The last permit may overdraw the capacity, so that small amounts starve no large one.

        A wait that is not `droppable` may outlast the ticket's `wait`, up to the job's deadline.
        That suits work whose download would otherwise be wasted.
        """
        while not (permit := self.try_acquire(ticket, flow, amount)):
            if droppable and self.is_behind(ticket, flow):
                raise overloaded()
            if permit := await self._queue(ticket, flow, amount, droppable):
                break
        return permit

    def release(self, *permits: Permit) -> None:
        now = time.monotonic()
        for permit in permits:
            account, flow, amount = permit.account, permit.flow, permit.amount
            self._free += amount
            account.held -= amount
            account.held_by_flow[flow] -= amount
            if not account.held_by_flow[flow]:
                del account.held_by_flow[flow]
            account.service += amount * (now - permit.granted_at)
            account.releases += flow != self.urgent_flow
            self._close_if_idle(account)
        while self._backlogged and self._free > 0 and self._wake_next():
            pass

    def _best_account(self, ticket: Ticket) -> _Account | None:
        """A job that several callers share is charged to the one who asks least of us."""
        if len(ticket.callers) == 1:
            return self._accounts.get(ticket.callers[0])
        return self._accounts.get(min(ticket.callers, key=self._demand))

    def _demand(self, caller: str) -> float:
        account = self._accounts.get(caller)
        return account.held + account.waiting if account else 0

    def _account_for(self, ticket: Ticket) -> _Account:
        if (account := self._best_account(ticket)) is None:
            caller = next(name for name in ticket.callers if name not in self._accounts)
            account = self._accounts[caller] = _Account(caller, self._latest_service)
        return account

    def _close_if_idle(self, account: _Account) -> None:
        if not (account.held or account.waiting):
            del self._accounts[account.caller]
            if self.on_idle and not self._accounts:
                self.on_idle()

    def _has_room(self, account: _Account, flow: str) -> bool:
        held = account.held + (account.held_by_flow.get(flow, 0) if self._isolate_flows else 0)
        return self._free > 0 and held < self._threshold * self._free

    def _grant(self, account: _Account, flow: str, amount: int) -> Permit:
        self._free -= amount
        account.held += amount
        account.held_by_flow[flow] = account.held_by_flow.get(flow, 0) + amount
        return Permit(account, flow, amount, time.monotonic())

    async def _queue(
        self, ticket: Ticket, flow: str, amount: int, droppable: bool
    ) -> Permit | None:
        """Return None if another caller joined the job, whose queue may be shorter."""
        account = self._account_for(ticket)
        waiter: asyncio.Future[Permit | None] = asyncio.get_running_loop().create_future()
        if not account.queues:
            account.backlogged_at, account.releases = time.monotonic(), 0
        account.queues.setdefault(flow, OrderedDict())[waiter] = amount
        account.waiting += 1
        self.waiters += 1
        self._backlogged.add(account)
        try:
            return await ticket.queue(waiter, droppable)
        except asyncio.CancelledError:
            if waiter.done() and not waiter.cancelled() and not waiter.exception():
                self.release(*filter(None, [waiter.result()]))
            raise
        finally:
            if waiter in account.queues.get(flow, ()):
                self._dequeue(account, flow, waiter)
                self._close_if_idle(account)

    def _dequeue(self, account: _Account, flow: str, waiter: asyncio.Future[Permit | None]) -> int:
        amount = account.queues[flow].pop(waiter)
        account.waiting -= 1
        self.waiters -= 1
        if not account.queues[flow]:
            del account.queues[flow]
        if not account.queues:
            self._backlogged.remove(account)
        return amount

    def _wake_next(self) -> bool:
        """Serve the caller who holds least. Return False if every caller is at its threshold."""
        account = min(self._backlogged, key=lambda each: (each.held, each.service))
        urgent = self.urgent_flow
        flows = [urgent] if urgent and urgent in account.queues else account.queues
        flow = next((each for each in flows if self._has_room(account, each)), None)
        if flow is None:
            return False
        queue = account.queues[flow] = account.queues.pop(flow)  # The flow goes to the back.
        waiter = next(iter(queue))
        amount = self._dequeue(account, flow, waiter)
        if waiter.done():  # It has given up, but its task has not yet run.
            self._close_if_idle(account)
        else:
            self._latest_service = account.service
            waiter.set_result(self._grant(account, flow, amount))
        return True
