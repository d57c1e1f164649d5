"""Light reading is done on the worker's loop, but never so much at once that it falls silent."""

import asyncio
import time
from collections.abc import Callable
from typing import TypeVar

from unfurld.workers.sideline import Arguments

T = TypeVar("T")

_SECONDS_PER_TURN = 0.05
_CALLS_REMEMBERED = 32


class Pacer:
    def __init__(self) -> None:
        self._spent = 0.0  # In this turn of the loop.
        self._waiting = 0
        self._usual_seconds = 0.0

    @property
    def backlog_seconds(self) -> float:
        return self._waiting * self._usual_seconds

    async def run(self, function: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
        self._waiting += 1
        try:
            while self._spent > _SECONDS_PER_TURN:
                await asyncio.sleep(0)
        finally:
            self._waiting -= 1
        if not self._spent:
            asyncio.get_running_loop().call_soon(self._begin_turn)
        began = time.perf_counter()
        try:
            return function(*arguments)
        finally:
            seconds = time.perf_counter() - began
            self._spent += seconds
            self._usual_seconds += (seconds - self._usual_seconds) / _CALLS_REMEMBERED

    def _begin_turn(self) -> None:
        self._spent = 0.0
