"""Hands out the results of jobs round-robin between callers, a few in each turn of the loop.

Storing and rendering a result takes time. In order of arrival, one caller's thousands of results
would delay another caller's one, and every cache hit too.
"""

import asyncio
from collections import deque
from collections.abc import Callable

from unfurld.wire import JobResult

Receive = Callable[[JobResult], None]

_RESULTS_PER_TURN = 2
# With more results waiting than this, a turn also hands out one for each job that has just arrived.
# Otherwise a flood would be read faster than it is answered, which is called receive livelock.
_LONG_QUEUE = 100


class ResultQueue:
    def __init__(self) -> None:
        self._queues: dict[str, deque[tuple[Receive, JobResult]]] = {}
        self._length = self._arrivals = 0

    def __bool__(self) -> bool:
        return bool(self._queues)

    def count_arrival(self) -> None:
        if self._length > _LONG_QUEUE:
            self._arrivals += 1

    def put(self, caller: str, receive: Receive, result: JobResult) -> None:
        if not self._queues:
            asyncio.get_running_loop().call_soon(self.deliver)
        if caller not in self._queues:
            self._queues[caller] = deque()
        self._queues[caller].append((receive, result))
        self._length += 1

    def deliver(self) -> None:
        queues, arrivals, self._arrivals = self._queues, self._arrivals, 0
        for _ in range(_RESULTS_PER_TURN + arrivals):
            if not queues:
                return
            caller = next(iter(queues))
            queue = queues.pop(caller)
            receive, result = queue.popleft()
            self._length -= 1
            if queue:
                queues[caller] = queue  # This puts the caller last.
            receive(result)
        if queues:
            asyncio.get_running_loop().call_soon(self.deliver)
