"""One Redis server, with or without TLS."""

import time
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from redis.asyncio import Redis as Client
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from unfurld.cache.keys import family_of
from unfurld.cache.tiers.base import Item, Tier, Usage
from unfurld.cache.tiers.ranks import with_rank, without_ranks
from unfurld.cache.tombstones import CLOCK_SLACK_SECONDS

Command = tuple[str, Sequence[Any]]  # The key that it touches, and its words.

# A rank beyond ARGV[4], which is in the future, can only be junk.
_PUT_UNLESS_OUTRANKED = """
local old = redis.pcall('GETRANGE', KEYS[1], 0, 7)
local rank = type(old) == 'string' and #old == 8 and struct.unpack('>d', old) or 0
if not (rank > tonumber(ARGV[3]) and rank < tonumber(ARGV[4])) then
  redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
end"""


def redis_key(key: str) -> str:
    """The braces keep a family and its purge mark on one master of a cluster."""
    family = family_of(key)
    return f"unfurld:{{{family}}}{key.removeprefix(family)}"


def connect(url: str) -> Client:
    """The coffer sets the time limits. One retry gets past a connection that died while idle."""
    client: Client = Client.from_url(
        url, socket_timeout=None, retry=Retry(NoBackoff(), 1), protocol=2, socket_keepalive=True
    )
    return client


async def memory_usage(client: Client) -> Usage:
    memory = await client.info("memory")
    limit = memory.get("maxmemory")
    evicts = bool(limit) and memory.get("maxmemory_policy") != "noeviction"
    return Usage(memory["used_memory"], limit or memory.get("total_system_memory"), evicts)


async def pipelined(client: Client, commands: Sequence[Command]) -> list[Any]:
    pipeline = client.pipeline(transaction=False)
    for _, words in commands:
        pipeline.execute_command(*words)
    return await pipeline.execute(raise_on_error=False)


class Redis(Tier):
    async def get(self, keys: Sequence[str]) -> list[bytes | None]:
        return without_ranks(await self._client.mget([redis_key(key) for key in keys]))

    async def put(self, items: Sequence[Item]) -> None:
        await self.run([(item.key, _putting(item)) for item in items])

    async def delete(self, keys: Sequence[str]) -> None:
        await self.run([(key, ("UNLINK", redis_key(key))) for key in keys])

    async def tally(self, name: str, amount: int, expires_at: float) -> int:
        stored = redis_key(name)
        start = "SET", stored, 0, "NX", "PX", _milliseconds_to(expires_at)
        _, total = await self.run([(name, start), (name, ("INCRBY", stored, amount))])
        return int(total)

    async def usage(self) -> Usage:
        return await memory_usage(self._client)

    async def close(self) -> None:
        await self._client.aclose()

    async def run(self, commands: Sequence[Command]) -> list[Any]:
        """Raise unless every command works."""
        results = await pipelined(self._client, commands)
        for result in results:
            if isinstance(result, Exception):
                raise result
        return results

    @cached_property
    def _client(self) -> Client:
        return connect(self.settings.url)


def _putting(item: Item) -> Sequence[Any]:
    value, future = with_rank(item), time.time() + CLOCK_SLACK_SECONDS
    arguments = value, _milliseconds_to(item.expires_at), item.beats, future
    return "EVAL", _PUT_UNLESS_OUTRANKED, 1, redis_key(item.key), *arguments


def _milliseconds_to(moment: float) -> int:
    return max(1, round((moment - time.time()) * 1000))
