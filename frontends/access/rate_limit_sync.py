"""Shares rate limit usage between boxes through Redis, in the background so that no request waits.

Until an update arrives the boxes together can exceed a limit, which delays the key's next requests.
"""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import cast

from unfurld.cache.tiers import tier_class
from unfurld.cache.tiers.redis import Redis, redis_key
from unfurld.settings.cache import TierSettings

log = logging.getLogger(__name__)

_INTERVAL_SECONDS = 0.05
_TIMEOUT_SECONDS = 2
# The backlog is stored as the entry's TTL, so the boxes' clocks need not agree.
_ADD_BACKLOG = """
local backlog = math.max(redis.call('PTTL', KEYS[1]), 0) + tonumber(ARGV[1])
redis.call('SET', KEYS[1], 1, 'PX', string.format('%d', backlog))
return backlog"""


class RateLimitSync:
    """`on_update` is given a bucket's name and its backlog over all boxes, in seconds."""

    def __init__(
        self, settings: TierSettings, state: Path, on_update: Callable[[str, float], None]
    ) -> None:
        self._redis = cast(Redis, tier_class(settings.url)(settings, state))
        self._on_update = on_update
        self._unsent_ms: dict[str, float] = defaultdict(float)
        self._has_usage = asyncio.Event()
        self._task = asyncio.create_task(self._run())

    def report(self, name: str, seconds: float) -> None:
        self._unsent_ms[name] += seconds * 1000
        self._has_usage.set()

    async def close(self) -> None:
        self._task.cancel()
        await asyncio.wait([self._task])
        await self._redis.close()

    async def _run(self) -> None:
        healthy: bool | None = None
        while True:
            await self._has_usage.wait()
            self._has_usage.clear()
            try:
                async with asyncio.timeout(_TIMEOUT_SECONDS):
                    if not healthy:
                        await self._redis.usage()  # It makes a cluster client load its slot map.
                    await self._sync()
            except Exception as error:
                if healthy is not False:
                    log.warning("rate limits hold for this box only: %s", type(error).__name__)
                healthy = False
                self._unsent_ms.clear()  # If sent late, old usage would count as a burst.
            else:
                healthy = True
            await asyncio.sleep(_INTERVAL_SECONDS if healthy else 1)

    async def _sync(self) -> None:
        batch = {name: int(unsent) for name, unsent in self._unsent_ms.items() if unsent >= 1}
        commands = []
        for name, milliseconds in batch.items():
            self._unsent_ms[name] -= milliseconds
            key = f"rate-{name}"
            commands.append((key, ("EVAL", _ADD_BACKLOG, 1, redis_key(key), milliseconds)))
        for name, backlog in zip(batch, await self._redis.run(commands), strict=True):
            self._on_update(name, backlog / 1000)
