"""Admission control: a worker declines a job that it could not finish within the deadline."""

from unfurld.settings import Settings
from unfurld.wire import Display, Task
from unfurld.workers.offload.loop_budget import LoopBudget
from unfurld.workers.offload.process_pool import ProcessPool

# The longest backlog behind which work is accepted, as a share of the fetch deadline.
_LOOP_BACKLOG_SHARE = 1 / 5
_POOL_BACKLOG_SHARE = 1 / 3
_BACKGROUND_POOL_BACKLOG_SHARE = 1 / 8
# Watches' refreshes may take only this share of the job slots, since no caller waits for them.
_BACKGROUND_SLOT_SHARE = 1 / 4
# One host's queue may hold only this share of the job slots, or a slow host would take them all.
HOST_SLOT_SHARE = 3 / 4


class Admission:
    def __init__(self, settings: Settings, pool: ProcessPool, loop_budget: LoopBudget) -> None:
        self._max_jobs, self._deadline = settings.farm.max_jobs, settings.fetch.deadline_seconds
        self._pool, self._loop_budget = pool, loop_budget

    def is_full(self, running: int) -> bool:
        backlog = self._loop_budget.backlog_seconds
        return running >= self._max_jobs or backlog > self._deadline * _LOOP_BACKLOG_SHARE

    def admits(self, task: Task, running: int, calls_to_come: int) -> bool:
        """`calls_to_come` counts the offloaded calls that running jobs will soon make."""
        if not isinstance(task, Display) and task.background:
            has_slot = running < self._max_jobs * _BACKGROUND_SLOT_SHARE
            return has_slot and self._pool_has_time(calls_to_come, _BACKGROUND_POOL_BACKLOG_SHARE)
        return not self.is_full(running) and (
            not expected_calls(task) or self._pool_has_time(calls_to_come, _POOL_BACKLOG_SHARE)
        )

    def _pool_has_time(self, calls_to_come: int, share: float) -> bool:
        return self._pool.seconds_for(calls_to_come) <= self._deadline * share


def expected_calls(task: Task) -> int:
    """How many calls a task makes to the process pool. An article's are its text and images."""
    if isinstance(task, Display):
        return 1
    return 2 if task.depth == "article" else 0
