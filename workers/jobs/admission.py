"""Admission control: a job queues fairly for a slot, or is refused before it costs anything."""

from unfurld.settings import Settings
from unfurld.urls import host_of
from unfurld.wire import Display, Task
from unfurld.workers.offload.loop_budget import JOB_MICROSECONDS, LoopBudget
from unfurld.workers.offload.process_pool import ProcessPool
from unfurld.workers.queueing import resources
from unfurld.workers.queueing.fair_semaphore import Permit
from unfurld.workers.queueing.ticket import Ticket, overloaded

# A job queues for a slot and then for the event loop, and both estimates may be too low. Each gets
# this share of the job's wait, so that a job which is admitted is seldom dropped later.
_WAIT_SHARE = 1 / 3


class Admission:
    def __init__(self, settings: Settings, pool: ProcessPool, loop_budget: LoopBudget) -> None:
        self._max_queued = settings.farm.max_queued_jobs
        self._slots = resources.job_slots(settings.farm)
        self._pool, self._loop_budget = pool, loop_budget
        self.release = self._slots.release

    def check(self, task: Task, ticket: Ticket) -> None:
        """Refuse a job whose caller is too far behind in any queue that the job would join."""
        if self._slots.waiters and self._slots.would_wait(ticket, host := host_of(task.url)):
            # A caller may fill only half of the places that the others leave in the queue.
            if self._slots.waiting_for(ticket) >= self._max_queued - self._slots.waiters:
                raise overloaded()
            self._slots.refuse_if_behind(ticket, host, _WAIT_SHARE)
        self._loop_budget.refuse_if_behind(ticket, _WAIT_SHARE)
        if isinstance(task, Display) or task.depth == "article":
            self._pool.refuse_if_behind(ticket)

    async def admit(self, task: Task, ticket: Ticket) -> Permit:
        permit = await self._slots.acquire(ticket, host_of(task.url))
        if not self._loop_budget.try_spend(ticket, JOB_MICROSECONDS):
            try:
                await self._loop_budget.spend(ticket, JOB_MICROSECONDS, starting=True)
            except BaseException:
                self.release(permit)
                raise
        return permit
