"""Limits the work that starts in each turn of the event loop, and shares it fairly.

Short turns let every caller's job advance, and keep heartbeats going out.
"""

import asyncio

from unfurld.workers.queueing import resources
from unfurld.workers.queueing.fair_semaphore import Permit
from unfurld.workers.queueing.ticket import Ticket

# A new job will cost about this much on the loop. Charging it at the start keeps a burst of jobs
# from opening more transfers than the loop can serve.
_JOB_MICROSECONDS = 500


class LoopBudget:
    def __init__(self) -> None:
        self._time = resources.loop_time()
        self._permits: list[Permit] = []

    def refuse_if_behind(self, ticket: Ticket) -> None:
        self._time.refuse_if_behind(ticket, "start")

    async def before_job(self, ticket: Ticket) -> None:
        self._keep_for_this_turn(await self._time.acquire(ticket, "start", _JOB_MICROSECONDS))

    async def before_parsing(self, ticket: Ticket, microseconds: int) -> None:
        permit = await self._time.acquire(ticket, "parse", microseconds, droppable=False)
        self._keep_for_this_turn(permit)

    def _keep_for_this_turn(self, permit: Permit) -> None:
        if not self._permits:
            asyncio.get_running_loop().call_soon(self._begin_turn)
        self._permits.append(permit)

    def _begin_turn(self) -> None:
        permits, self._permits = self._permits, []
        self._time.release(*permits)
