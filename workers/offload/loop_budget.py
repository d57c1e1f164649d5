"""Limits the parsing time in each turn of the event loop, so that heartbeats keep going out."""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from unfurld.runtime.soft_semaphore import Arguments

T = TypeVar("T")

_SECONDS_PER_TURN = 0.05
_CALLS_AVERAGED = 32


class LoopBudget:
    def __init__(self) -> None:
        self._spent = 0.0  # Seconds used in this turn of the loop.
        self._queue: deque[tuple[Callable[[], Any], asyncio.Future[Any]]] = deque()
        self._mean_seconds = 0.0

    @property
    def backlog_seconds(self) -> float:
        return len(self._queue) * self._mean_seconds

    async def run(self, function: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
        call = partial(function, *arguments)
        if self._spent < _SECONDS_PER_TURN:  # Then nothing is queued either.
            return self._timed(call)
        outcome: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._queue.append((call, outcome))
        return await outcome

    def _timed(self, call: Callable[[], T]) -> T:
        if not self._spent:
            asyncio.get_running_loop().call_soon(self._begin_turn)
        began = time.perf_counter()
        try:
            return call()
        finally:
            seconds = time.perf_counter() - began
            self._spent += seconds
            self._mean_seconds += (seconds - self._mean_seconds) / _CALLS_AVERAGED

    def _begin_turn(self) -> None:
        self._spent = 0.0
        while self._queue and self._spent < _SECONDS_PER_TURN:
            call, outcome = self._queue.popleft()
            if not outcome.cancelled():
                try:
                    outcome.set_result(self._timed(call))
                except BaseException as error:
                    outcome.set_exception(error)
