"""The Redis and Valkey tier, for a single server with or without TLS."""

import time
from collections.abc import Sequence
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

from redis.asyncio import Redis as Client
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from unfurld.cache.keys import url_prefix
from unfurld.cache.tiers.base import Item, Tier, Usage
from unfurld.cache.tiers.rank_header import CLOCK_SLACK_SECONDS, with_rank, without_ranks

Command = tuple[str, Sequence[Any]]  # The cache key selects the shard for the arguments.

# A rank is a time, so one beyond ARGV[4], which is in the future, is corrupt and is ignored.
_PUT_UNLESS_OUTRANKED = """
local old = redis.pcall('GETRANGE', KEYS[1], 0, 7)
local rank = type(old) == 'string' and #old == 8 and struct.unpack('>d', old) or 0
if not (rank > tonumber(ARGV[3]) and rank < tonumber(ARGV[4])) then
  redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
end"""


def redis_key(key: str) -> str:
    """The braces are a hash tag, which keeps a URL's entries and tombstone on one master."""
    prefix = url_prefix(key)
    return f"unfurld:{{{prefix}}}{key.removeprefix(prefix)}"


def client_options() -> dict[str, Any]:
    """The coffer applies the timeouts. One retry replaces a connection that died while idle."""
    retry = Retry(NoBackoff(), 1)
    return {"socket_timeout": None, "retry": retry, "protocol": 2, "socket_keepalive": True}


def single_server_url(url: str, address: str = "") -> str:
    """Convert a tier's URL to one that redis-py accepts. `address` replaces its hosts."""
    parts = urlsplit(url)
    credentials, at, hosts = parts.netloc.rpartition("@")
    scheme = "rediss" if parts.scheme.partition("+")[0] in ("rediss", "valkeys") else "redis"
    return parts._replace(scheme=scheme, netloc=credentials + at + (address or hosts)).geturl()


def addresses_in(url: str) -> list[str]:
    return urlsplit(url).netloc.rpartition("@")[2].split(",")


def connect(url: str, address: str = "") -> Client:
    client: Client = Client.from_url(single_server_url(url, address), **client_options())
    return client


async def memory_usage(client: Client) -> Usage:
    memory = await client.info("memory")
    limit = memory.get("maxmemory")
    evicts = bool(limit) and memory.get("maxmemory_policy") != "noeviction"
    return Usage(memory["used_memory"], limit or memory.get("total_system_memory"), evicts)


async def pipelined(client: Client, commands: Sequence[Command]) -> list[Any]:
    pipeline = client.pipeline(transaction=False)
    for _, arguments in commands:
        pipeline.execute_command(*arguments)
    return await pipeline.execute(raise_on_error=False)


class Redis(Tier):
    _scheme_is_checked = False

    async def get(self, keys: Sequence[str]) -> list[bytes | None]:
        await self._check_scheme()
        return without_ranks(await self._client.mget([redis_key(key) for key in keys]))

    async def put(self, items: Sequence[Item]) -> None:
        await self.run([(item.key, _put_command(item)) for item in items])

    async def delete(self, keys: Sequence[str]) -> None:
        await self.run([(key, ("UNLINK", redis_key(key))) for key in keys])

    async def tally(self, name: str, amount: int, expires_at: float) -> int:
        counter = redis_key(name)
        create = "SET", counter, 0, "NX", "PX", _ttl_ms(expires_at)
        _, total = await self.run([(name, create), (name, ("INCRBY", counter, amount))])
        return int(total)

    async def usage(self) -> Usage:
        await self._check_scheme()
        return await memory_usage(self._client)

    async def close(self) -> None:
        await self._client.aclose()

    async def run(self, commands: Sequence[Command]) -> list[Any]:
        """Run the commands in one pipeline, and raise if any of them fails."""
        await self._check_scheme()
        results = await pipelined(self._client, commands)
        for result in results:
            if isinstance(result, Exception):
                raise result
        return results

    async def _check_scheme(self) -> None:
        """Name the right URL scheme for a cluster or a sentinel, whose own errors would not."""
        if not self._scheme_is_checked:
            server = await self._client.info("server")
            mode = server.get("redis_mode") or server.get("server_mode")
            scheme = urlsplit(self.settings.url).scheme
            advice = {
                "cluster": f"this is a cluster: change {scheme}:// to {scheme}+cluster://",
                "sentinel": f"this is a sentinel: write {scheme}+sentinel://HOST:PORT/SERVICE",
            }
            if mode in advice:
                raise ValueError(advice[mode])
            self._scheme_is_checked = True

    @cached_property
    def _client(self) -> Client:
        return connect(self.settings.url)


def _put_command(item: Item) -> Sequence[Any]:
    value, future = with_rank(item), time.time() + CLOCK_SLACK_SECONDS
    arguments = value, _ttl_ms(item.expires_at), item.beats, future
    return "EVAL", _PUT_UNLESS_OUTRANKED, 1, redis_key(item.key), *arguments


def _ttl_ms(expires_at: float) -> int:
    return max(1, round((expires_at - time.time()) * 1000))
