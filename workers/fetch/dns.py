"""A caching DNS resolver on c-ares. One dead name can block all of libcurl's resolver threads."""

import asyncio
import socket
import time
from collections import OrderedDict
from typing import Protocol

from unfurld.errors import Cause, Failure
from unfurld.metrics.names import STAGE_TIME
from unfurld.workers.fetch.ssrf_guard import SsrfGuard, literal_address

_CACHE_SECONDS = 60
_CACHE_SIZE = 4096


class DnsBackend(Protocol):
    async def query(self, host: str) -> list[str] | str:
        """Return the addresses, or the reason why there are none."""

    async def close(self) -> None: ...


class AresBackend:
    def __init__(self, nameservers: tuple[str, ...]) -> None:
        import aiodns  # It is slow to import, and the library seldom needs it.

        # After quick answers c-ares waits only 250 ms for a first try, and doubles that each time.
        self._resolver = aiodns.DNSResolver(nameservers, timeout=2, tries=6)

    async def query(self, host: str) -> list[str] | str:
        from aiodns.error import DNSError

        try:
            answer = await self._resolver.getaddrinfo(host, type=socket.SOCK_STREAM)
        except DNSError as error:
            return str(error.args[-1])
        return [node.addr[0].decode() for node in answer.nodes] or "it has no address"

    async def close(self) -> None:
        await self._resolver.close()


class DnsResolver:
    """It gives only the addresses that the guard permits, as a list in libcurl's syntax."""

    def __init__(self, backend: DnsBackend, guard: SsrfGuard) -> None:
        self._backend, self._guard = backend, guard
        self._cache: OrderedDict[str, tuple[str, float]] = OrderedDict()
        self._lookups: dict[str, asyncio.Task[list[str] | str]] = {}

    def cached(self, host: str) -> str | None:
        addresses, expires_at = self._cache.get(host, (None, 0))
        return addresses if expires_at > time.monotonic() else None

    async def look_up(self, host: str) -> str:
        began = time.monotonic()
        if literal := literal_address(host):
            found: list[str] | str = [literal]
        else:
            if host not in self._lookups:
                self._lookups[host] = asyncio.create_task(self._query(host))
            found = await asyncio.shield(self._lookups[host])
            STAGE_TIME.record((time.monotonic() - began) * 1000, "dns")
        if isinstance(found, str):
            raise Failure(Cause.DNS, f"Could not resolve {host}: {found}")
        permitted = self._guard.permitted(host, found)
        addresses = ",".join(f"[{each}]" if ":" in each else each for each in permitted)
        self._cache[host] = addresses, began + _CACHE_SECONDS
        self._cache.move_to_end(host)
        if len(self._cache) > _CACHE_SIZE:
            self._cache.popitem(last=False)
        return addresses

    async def close(self) -> None:
        await self._backend.close()

    async def _query(self, host: str) -> list[str] | str:
        try:
            return await self._backend.query(host)
        finally:
            del self._lookups[host]
