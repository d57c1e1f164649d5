"""Fetches, caches and applies robots.txt, as RFC 9309 says."""

import asyncio
from contextlib import closing
from weakref import WeakValueDictionary

from cachetools import TTLCache
from protego import Protego

from unfurld.errors import Cause, Failure
from unfurld.urls import origin_of
from unfurld.workers.fetch.client import HttpClient
from unfurld.workers.fetch.redirects import RedirectChain
from unfurld.workers.offload.process_pool import ProcessPool
from unfurld.workers.queueing.ticket import Ticket

_AGENT = "unfurld"
_MAX_BYTES = 512_000
_MAX_INLINE_BYTES = 16_000


def allows(rules: bytes, url: str) -> bool:
    return bool(Protego.parse(rules.decode("utf-8-sig", "replace")).can_fetch(url, _AGENT))


class Robots:
    def __init__(self, client: HttpClient, pool: ProcessPool) -> None:
        self._client, self._pool = client, pool
        self._files: TTLCache[str, bytes] = TTLCache(
            8_000_000, 3600, getsizeof=lambda rules: len(rules) + 500
        )
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def check(self, ticket: Ticket, url: str) -> None:
        origin = origin_of(url)
        async with self._locks.setdefault(origin, asyncio.Lock()):
            if (rules := self._files.get(origin)) is None:
                rules = self._files[origin] = await self._fetch(ticket, origin)
        inline = len(rules) <= _MAX_INLINE_BYTES
        if not (allows(rules, url) if inline else await self._pool.run(ticket, allows, rules, url)):
            raise Failure(Cause.ROBOTS, "The site's robots.txt forbids fetching this URL")

    async def _fetch(self, ticket: Ticket, origin: str) -> bytes:
        chain = RedirectChain(self._client, ticket, f"{origin}/robots.txt", {})
        try:
            with closing(chain):
                return await (await chain.open()).read(_MAX_BYTES)
        except Failure as failure:
            # No file means no rules, but a site that is failing is left alone.
            if failure.cause is Cause.REDIRECTS or (
                400 <= chain.status < 500 and chain.status != 429
            ):
                return b""
            raise
