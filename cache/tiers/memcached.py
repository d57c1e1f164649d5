"""The memcached tier, for one server or for several that share the keys between them."""

import asyncio
import logging
import math
import time
from collections.abc import AsyncIterator, Awaitable, Iterable, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import emcache

from unfurld.cache.tiers.base import Item, Tier, Usage
from unfurld.cache.tiers.rank_header import outranks, with_rank, without_ranks
from unfurld.settings.cache import TierSettings

_MAX_ITEM_BYTES = 1_000_000
_MAX_TTL_SECONDS = 30 * 86_400  # memcached would read a larger number as a Unix time.

logging.getLogger("emcache").setLevel(logging.ERROR)  # It warns on every connection attempt.


class Memcached(Tier):
    def __init__(self, settings: TierSettings, state: Path) -> None:
        super().__init__(settings, state)
        hosts = [urlsplit(f"//{host}") for host in urlsplit(settings.url).netloc.split(",")]
        self._servers = [
            emcache.MemcachedHostAddress(host.hostname or "", host.port or 11211) for host in hosts
        ]
        self._client: emcache.Client | None = None

    async def get(self, keys: Sequence[str]) -> list[bytes | None]:
        return without_ranks(await self._get_values(keys))

    async def put(self, items: Sequence[Item]) -> None:
        """Ranks are compared on the client, so either of two simultaneous writes may win."""
        old_values = await self._get_values([item.key for item in items])
        values = [_escaped(with_rank(item)) for item in items]
        async with self._connected() as client:
            await _run_all(
                client.set(_key(item.key), value, exptime=_ttl(item.expires_at))
                for item, value, old in zip(items, values, old_values, strict=True)
                if len(value) <= _MAX_ITEM_BYTES and not (old and outranks(old, item))
            )

    async def delete(self, keys: Sequence[str]) -> None:
        async with self._connected() as client:
            await _run_all(client.delete(_key(key)) for key in keys)

    async def tally(self, name: str, amount: int, expires_at: float) -> int:
        async with self._connected() as client:
            await _run_all([client.add(_key(name), b"0", exptime=_ttl(expires_at))])
            return await client.increment(_key(name), amount) or 0

    async def usage(self) -> Usage:
        async with self._connected() as client:
            stats = [await client.stats(server) for server in self._servers]
            options = await client.stats(self._servers[0], "settings")
        used, size = (sum(int(s[name]) for s in stats) for name in ("bytes", "limit_maxbytes"))
        return Usage(used, size, evicts=options.get("evictions") != "off")

    async def close(self) -> None:
        client, self._client = self._client, None
        if client:
            await client.close()

    async def _get_values(self, keys: Sequence[str]) -> list[bytes | None]:
        server_keys = [_key(key) for key in keys]
        async with self._connected() as client:
            found = await client.get_many(server_keys)
        return [_unescaped(found[name].value) if name in found else None for name in server_keys]

    @asynccontextmanager
    async def _connected(self) -> AsyncIterator[emcache.Client]:
        """Replace a client that fails, because its own reconnect backoff grows to a minute."""
        client = self._client = self._client or await emcache.create_client(
            self._servers,
            timeout=None,
            max_connections=self.lanes + 2,
            purge_unused_connections_after=None,  # Its timer would outlive a closed client.
        )
        try:
            yield client
        except BaseException:
            if self._client is client:
                await self.close()
            raise


async def _run_all(commands: Iterable[Awaitable[None]]) -> None:
    async def run(command: Awaitable[None]) -> None:
        with suppress(emcache.NotStoredStorageCommandError, emcache.NotFoundCommandError):
            await command

    await asyncio.gather(*map(run, commands))


def _escaped(value: bytes) -> bytes:
    """emcache mistakes any packet that ends in END and a line break for the end of the reply."""
    return value.replace(b"\r", b"\r\0") + b"\0"


def _unescaped(value: bytes) -> bytes:
    return value[:-1].replace(b"\r\0", b"\r")


def _key(key: str) -> bytes:
    return b"unfurld:" + key.encode()


def _ttl(expires_at: float) -> int:
    """Add one second, because the server's clock ticks in whole seconds."""
    return min(_MAX_TTL_SECONDS, max(0, math.ceil(expires_at - time.time())) + 1)
