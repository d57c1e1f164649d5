"""The Redis Cluster tier, which uses a plain client for each master.

redis-py's cluster client fails a whole batch when one master is down, and reloads the slot map
while the caller waits. Here a failed master loses only its own keys, and `usage`, which runs
every second, follows failovers and moved slots.
"""

import asyncio
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from redis.asyncio import Redis as Client
from redis.crc import key_slot
from redis.exceptions import AskError, ClusterDownError, ResponseError, TryAgainError

from unfurld.cache.tiers.base import PartialFailure, Usage
from unfurld.cache.tiers.rank_header import without_ranks
from unfurld.cache.tiers.redis import Command, Redis, connect, memory_usage, pipelined, redis_key
from unfurld.settings.cache import TierSettings

_NODE_TIMEOUT = 0.8
_ROUTING_ERRORS = AskError, ClusterDownError, TryAgainError  # MOVED is an AskError.


class RedisCluster(Redis):
    def __init__(self, settings: TierSettings, state: Path) -> None:
        super().__init__(settings, state)
        self._seeds = urlsplit(settings.url).netloc.rpartition("@")[2].split(",")
        self._clients: dict[str, Client] = {}
        self._first_slots: list[int] = []
        self._masters: list[str] = []  # Each owns the range that starts at its `_first_slots`.
        self._healthy: set[str] = set()

    async def get(self, keys: Sequence[str]) -> list[bytes | None]:
        return without_ranks(await self._route([(key, ("GET", redis_key(key))) for key in keys]))

    async def usage(self) -> Usage:
        """Report the fill of the fullest master, because keys cannot move to an emptier one."""
        await self._refresh_slots()
        masters = sorted(set(self._masters))
        calls = (asyncio.wait_for(memory_usage(self._node(m)), _NODE_TIMEOUT) for m in masters)
        results = zip(masters, await asyncio.gather(*calls, return_exceptions=True), strict=True)
        usages = {master: usage for master, usage in results if isinstance(usage, Usage)}
        self._healthy = set(usages)
        if not usages:
            raise ConnectionError("no master of the cluster answers")
        fullest = max(usages.values(), key=lambda usage: usage.used_bytes / (usage.size_bytes or 1))
        missing = ", ".join(master for master in masters if master not in usages)
        size = fullest.size_bytes and fullest.size_bytes * len(masters)
        return Usage(fullest.used_bytes * len(masters), size, fullest.evicts, missing)

    async def close(self) -> None:
        await asyncio.gather(*(client.aclose() for client in self._clients.values()))

    async def run(self, commands: Sequence[Command]) -> list[Any]:
        results = await self._route(commands)
        for result in results:
            if isinstance(result, ResponseError) and not isinstance(result, _ROUTING_ERRORS):
                raise result
        pairs = zip(commands, results, strict=True)
        if missed := [key for (key, _), result in pairs if isinstance(result, Exception)]:
            raise PartialFailure(missed)
        return results

    async def _route(self, commands: Sequence[Command]) -> list[Any]:
        """The result of a command that failed, or whose master is down, is an exception."""
        if not self._healthy:
            raise ConnectionError("no master of the cluster answers")
        results: list[Any] = [ConnectionError()] * len(commands)
        by_master = defaultdict(list)
        for position, (key, _) in enumerate(commands):
            slot = key_slot(redis_key(key).encode())
            by_master[self._masters[bisect_right(self._first_slots, slot) - 1]].append(position)

        async def ask(master: str) -> None:
            replies = await pipelined(
                self._node(master), [commands[at] for at in by_master[master]]
            )
            for position, reply in zip(by_master[master], replies, strict=True):
                results[position] = reply

        await asyncio.gather(*map(ask, self._healthy & by_master.keys()), return_exceptions=True)
        return results

    async def _refresh_slots(self) -> None:
        """Ask a healthy master, or else every known node."""
        nodes = sorted(self._healthy)[:1] or list({*self._seeds, *self._clients})
        calls = (asyncio.wait_for(self._slots_from(node), _NODE_TIMEOUT) for node in nodes)
        answers = await asyncio.gather(*calls, return_exceptions=True)
        if ranges := next((found for found in answers if isinstance(found, list) and found), None):
            self._first_slots = [first for first, _ in ranges]
            self._masters = [master for _, master in ranges]
        elif not self._healthy and isinstance(answers[0], BaseException):
            raise answers[0]

    async def _slots_from(self, node: str) -> list[tuple[int, str]]:
        client: Any = self._node(node)
        ranges = []
        for first, _, (host, port, *_), *_ in await client.execute_command("CLUSTER", "SLOTS"):
            name = host.decode() if host else urlsplit(f"//{node}").hostname or ""
            ranges.append((first, f"[{name}]:{port}" if ":" in name else f"{name}:{port}"))
        return sorted(ranges)

    def _node(self, address: str) -> Client:
        if address not in self._clients:
            url = urlsplit(self.settings.url.replace("+cluster", "", 1))
            credentials, at, _ = url.netloc.rpartition("@")
            self._clients[address] = connect(
                url._replace(netloc=credentials + at + address).geturl()
            )
        return self._clients[address]
