"""Takes turns, so that no host sees more than its share of fetches at once."""

import asyncio

from unfurld.errors import Cause, Failure


class HostLimiter:
    def __init__(self, at_once: int, most_waiting: int) -> None:
        self._at_once = at_once
        self._most = at_once + most_waiting
        self._semaphores: dict[str, asyncio.Semaphore] = {}
        self._users: dict[str, int] = {}

    async def take(self, host: str) -> None:
        users = self._users.get(host, 0)
        if users >= self._most:  # Or one slow host would take every job that a worker can hold.
            raise Failure(Cause.OVERLOADED, f"Too many fetches are waiting for {host}", 1)
        if not users:
            self._semaphores[host] = asyncio.Semaphore(self._at_once)
        self._users[host] = users + 1
        try:
            await self._semaphores[host].acquire()
        except asyncio.CancelledError:
            self._leave(host)
            raise

    def give_back(self, host: str) -> None:
        self._semaphores[host].release()
        self._leave(host)

    def _leave(self, host: str) -> None:
        self._users[host] -= 1
        if not self._users[host]:
            del self._users[host], self._semaphores[host]
