"""The Redis Cluster tier, which uses a plain client for each master.

A failed master loses only its own keys. redis-py's cluster client does not manage that: it fails
a whole batch when one master is dead, and it cannot start at all while its default node is frozen.

Commands follow ASK and MOVED redirections. `usage`, which runs every second, reloads the slot map
and finds out which nodes are down.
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
from unfurld.cache.tiers.redis import (
    Command,
    Redis,
    addresses_in,
    connect,
    memory_usage,
    pipelined,
    redis_key,
)
from unfurld.settings.cache import TierSettings

_NODE_TIMEOUT = 0.8
_MAX_REDIRECTIONS = 2  # A slot that has just moved may already be migrating again.
_ROUTING_ERRORS = AskError, ClusterDownError, TryAgainError  # MOVED is an AskError.


class RedisCluster(Redis):
    def __init__(self, settings: TierSettings, state: Path) -> None:
        super().__init__(settings, state)
        self._seeds = addresses_in(settings.url)
        self._clients: dict[str, Client] = {}
        self._first_slots: list[int] = []
        self._masters: list[str] = []  # Each owns the range that starts at its `_first_slots`.
        self._healthy: set[str] = set()
        self._down: set[str] = set()
        # A new master is in no slot map until its first slot has finished migrating.
        self._redirected_to: set[str] = set()

    async def get(self, keys: Sequence[str]) -> list[bytes | None]:
        return without_ranks(await self._route([(key, ("GET", redis_key(key))) for key in keys]))

    async def usage(self) -> Usage:
        """Report the fill of the fullest master, because keys cannot move to an emptier one."""
        await self._refresh_slots()
        masters, self._redirected_to = sorted({*self._masters, *self._redirected_to}), set()
        calls = (asyncio.wait_for(memory_usage(self._node(m)), _NODE_TIMEOUT) for m in masters)
        results = zip(masters, await asyncio.gather(*calls, return_exceptions=True), strict=True)
        usages = {master: usage for master, usage in results if isinstance(usage, Usage)}
        self._healthy, self._down = set(usages), set(masters) - set(usages)
        if not usages:
            raise ConnectionError("no master of the cluster answers")
        fullest = max(usages.values(), key=lambda usage: usage.used_bytes / (usage.size_bytes or 1))
        missing = ", ".join(sorted(self._down))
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

        async def send(node: str, positions: list[int], redirections: int = 0) -> None:
            if node in self._down:
                return
            batch = [commands[position] for position in positions]
            replies = await _run_on(self._node(node), batch, asking=redirections > 0)
            redirected = defaultdict(list)
            for position, reply in zip(positions, replies, strict=True):
                results[position] = reply
                if isinstance(reply, AskError) and redirections < _MAX_REDIRECTIONS:
                    redirected[_address(reply.host, reply.port, node)].append(position)
            if redirected:
                self._redirected_to.update(redirected)
                calls = (send(*target, redirections + 1) for target in redirected.items())
                await asyncio.gather(*calls, return_exceptions=True)

        by_master = defaultdict(list)
        for position, (key, _) in enumerate(commands):
            slot = key_slot(redis_key(key).encode())
            by_master[self._masters[bisect_right(self._first_slots, slot) - 1]].append(position)
        await asyncio.gather(*(send(*each) for each in by_master.items()), return_exceptions=True)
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
            ranges.append((first, _address(host.decode() if host else "", port, node)))
        return sorted(ranges)

    def _node(self, address: str) -> Client:
        if address not in self._clients:
            self._clients[address] = connect(self.settings.url, address)
        return self._clients[address]


async def _run_on(client: Client, commands: Sequence[Command], asking: bool) -> list[Any]:
    """A master that is importing a slot accepts a command for it only right after ASKING."""
    if not asking:
        return await pipelined(client, commands)
    pairs = [each for command in commands for each in (("", ["ASKING"]), command)]
    return (await pipelined(client, pairs))[1::2]


def _address(host: str, port: int, named_by: str) -> str:
    """An empty host means the host of the node that gave the address."""
    host = host or urlsplit(f"//{named_by}").hostname or ""
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
