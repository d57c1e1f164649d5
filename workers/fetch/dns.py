"""A caching DNS resolver on c-ares. One dead name can block all of libcurl's resolver threads."""

import asyncio
import re
import socket

import aiodns
from cachetools import TTLCache

from unfurld.errors import Cause, Failure

_CACHE_SECONDS = 60
# URL parsing has already turned every other spelling of an address into one of these.
_LITERAL = re.compile(r"\d+(?:\.\d+){3}|\[.*]")


class DnsResolver:
    def __init__(self, nameservers: tuple[str, ...]) -> None:
        # After quick answers c-ares waits only 250 ms for a first try, and doubles that each time.
        self._resolver = aiodns.DNSResolver(nameservers, timeout=2, tries=6)
        self._lookups: TTLCache[str, asyncio.Task[list[str] | str]] = TTLCache(8192, _CACHE_SECONDS)

    async def addresses(self, host: str) -> list[str]:
        if _LITERAL.fullmatch(host):
            return [host.strip("[]")]
        try:
            lookup = self._lookups[host]
        except KeyError:
            lookup = self._lookups[host] = asyncio.create_task(self._look_up(host))
        found = lookup.result() if lookup.done() else await asyncio.shield(lookup)
        if isinstance(found, str):
            raise Failure(Cause.DNS, f"Could not resolve {host}: {found}")
        return found

    async def _look_up(self, host: str) -> list[str] | str:
        """Return the addresses, or the reason why there are none."""
        try:
            answer = await self._resolver.getaddrinfo(host, type=socket.SOCK_STREAM)
        except aiodns.error.DNSError as error:
            self._lookups.pop(host, None)
            return str(error.args[-1])
        return [node.addr[0].decode() for node in answer.nodes] or "it has no address"

    async def close(self) -> None:
        await self._resolver.close()
