"""Admission control: a job queues fairly for a slot, or is refused before it costs anything."""

from unfurld import admission_policy as policy
from unfurld.settings import Settings
from unfurld.urls import host_of
from unfurld.wire import Task, needs_pool
from unfurld.workers.offload.loop_budget import LoopBudget
from unfurld.workers.offload.process_pool import ProcessPool
from unfurld.workers.queueing.fair_semaphore import FairSemaphore, Permit
from unfurld.workers.queueing.ticket import Ticket


class Admission:
    def __init__(self, settings: Settings, pool: ProcessPool, loop_budget: LoopBudget) -> None:
        self._max_queued = settings.farm.max_queued_jobs
        self._slots = FairSemaphore(
            settings.farm.max_jobs, policy.JOB_THRESHOLD, isolate_flows=True
        )
        self._pool, self._loop_budget = pool, loop_budget
        self.release = self._slots.release

    def is_backlogged(self, task: Task, ticket: Ticket) -> bool:
        """Whether the caller is too far behind in a queue for the CPU that the job would join."""
        return self._loop_budget.is_behind(ticket) or (
            needs_pool(task) and self._pool.is_behind(ticket)
        )

    def has_place(self, task: Task, ticket: Ticket) -> bool:
        """Whether the job can have a slot, or a place in the queue for one."""
        if self._slots.waiters and self._slots.would_wait(ticket, host := host_of(task.url)):
            own, queued = self._slots.waiting_for(ticket), self._slots.waiters
            if not policy.has_place_in_queue(own, queued, self._max_queued):
                return False
            return not self._slots.is_behind(ticket, host, policy.QUEUE_WAIT_SHARE)
        return True

    async def admit(self, task: Task, ticket: Ticket) -> Permit:
        permit = await self._slots.acquire(ticket, host_of(task.url))
        if not self._loop_budget.try_spend(ticket, policy.JOB_MICROSECONDS):
            try:
                await self._loop_budget.spend(ticket, policy.JOB_MICROSECONDS, starting=True)
            except BaseException:
                self.release(permit)
                raise
        return permit
