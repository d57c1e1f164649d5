"""Shares what keys spend with other boxes, through Redis and off the way of any request."""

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

_PAUSE_SECONDS = 0.05
_PATIENCE_SECONDS = 2
# The debt is the entry's own time to live, so the boxes' clocks need not agree.
_ADD_DEBT = """
local debt = math.max(redis.call('PTTL', KEYS[1]), 0) + tonumber(ARGV[1])
redis.call('SET', KEYS[1], 1, 'PX', string.format('%d', debt))
return debt"""


class RateLimitSync:
    """Boxes overshoot for the moment that news takes to travel, and pay that back as debt."""

    def __init__(
        self, settings: TierSettings, state: Path, owe: Callable[[str, float], None]
    ) -> None:
        self._redis = cast(Redis, tier_class(settings.url)(settings, state))
        self._owe = owe
        self._spent_ms: dict[str, float] = defaultdict(float)
        self._news = asyncio.Event()
        self._task = asyncio.create_task(self._run())

    def report(self, name: str, seconds: float) -> None:
        self._spent_ms[name] += seconds * 1000
        self._news.set()

    async def close(self) -> None:
        self._task.cancel()
        await asyncio.wait([self._task])
        await self._redis.close()

    async def _run(self) -> None:
        well: bool | None = None
        while True:
            await self._news.wait()
            self._news.clear()
            try:
                async with asyncio.timeout(_PATIENCE_SECONDS):
                    if not well:
                        await self._redis.usage()  # This is how a cluster learns its slots.
                    await self._exchange()
            except Exception as error:
                if well is not False:
                    log.warning("rate limits hold for this box only: %s", type(error).__name__)
                well = False
                self._spent_ms.clear()  # Reported late, it would be charged as if spent at once.
            else:
                well = True
            await asyncio.sleep(_PAUSE_SECONDS if well else 1)

    async def _exchange(self) -> None:
        whole = {name: int(spent) for name, spent in self._spent_ms.items() if spent >= 1}
        commands = []
        for name, milliseconds in whole.items():
            self._spent_ms[name] -= milliseconds
            key = f"rate-{name}"
            commands.append((key, ("EVAL", _ADD_DEBT, 1, redis_key(key), milliseconds)))
        for name, debt in zip(whole, await self._redis.run(commands), strict=True):
            self._owe(name, debt / 1000)
