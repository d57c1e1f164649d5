"""A semaphore for each host, which limits the concurrent requests that a site gets from us."""

import asyncio

from unfurld.errors import Cause, Failure


class HostLimiter:
    def __init__(self, at_once: int, max_waiting: int) -> None:
        self._at_once = at_once
        self._max_users = at_once + max_waiting
        self._semaphores: dict[str, asyncio.Semaphore] = {}
        self._users: dict[str, int] = {}

    async def acquire(self, host: str) -> None:
        users = self._users.get(host, 0)
        if users >= self._max_users:
            raise Failure(Cause.OVERLOADED, f"Too many fetches are waiting for {host}", 1)
        if not users:
            self._semaphores[host] = asyncio.Semaphore(self._at_once)
        self._users[host] = users + 1
        try:
            await self._semaphores[host].acquire()
        except asyncio.CancelledError:
            self._leave(host)
            raise

    def release(self, host: str) -> None:
        self._semaphores[host].release()
        self._leave(host)

    def _leave(self, host: str) -> None:
        self._users[host] -= 1
        if not self._users[host]:
            del self._users[host], self._semaphores[host]
