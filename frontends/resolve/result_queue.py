"""Hands out the results of jobs round-robin between callers, a few in each turn of the loop.

Storing and rendering a result takes time. In order of arrival, one caller's thousands of results
would delay another caller's one, and every cache hit too. A turn also hands out one result for each
job that has just arrived, or a flood would be read faster than it is answered (receive livelock).
"""

import asyncio
from collections import deque
from collections.abc import Callable

from unfurld.wire import JobResult

Receive = Callable[[JobResult], None]

_RESULTS_PER_TURN = 2


class ResultQueue:
    def __init__(self) -> None:
        self._queues: dict[str, deque[tuple[Receive, JobResult]]] = {}
        self._arrivals = 0

    def __bool__(self) -> bool:
        return bool(self._queues)

    def count_arrival(self) -> None:
        self._arrivals += 1

    def put(self, caller: str, receive: Receive, result: JobResult) -> None:
        if not self._queues:
            asyncio.get_running_loop().call_soon(self.deliver)
        if caller not in self._queues:
            self._queues[caller] = deque()
        self._queues[caller].append((receive, result))

    def deliver(self) -> None:
        queues, arrivals, self._arrivals = self._queues, self._arrivals, 0
        for _ in range(_RESULTS_PER_TURN + arrivals):
            if not queues:
                return
            caller = next(iter(queues))
            queue = queues.pop(caller)
            receive, result = queue.popleft()
            if queue:
                queues[caller] = queue  # This puts the caller last.
            receive(result)
        if queues:
            asyncio.get_running_loop().call_soon(self.deliver)
