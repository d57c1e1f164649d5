"""How one store is doing, as told to the log, the metrics and `unfurld status`."""

import logging
import math
from typing import Any

from unfurld.cache.guarded.circuit_breaker import Breaker
from unfurld.cache.tiers import without_secrets
from unfurld.cache.tiers.base import Tier, Usage
from unfurld.metrics.names import TIER_BREAKER, TIER_ERRORS, TIER_FILL

log = logging.getLogger(__name__)

HIGH_WATER = 0.6
_SHORTEST_SHARE = 0.05


class Health:
    """Reads and writes have a breaker each, since a full store can still be read."""

    def __init__(self, tier: Tier) -> None:
        self._tier = tier
        self.reads, self.writes = Breaker(self._report), Breaker(self._report)
        self.size_bytes: float | None = None
        self.fill: float | None = None
        self.life_share = 1.0  # Of its usual stay, what a new entry gets.
        self._missing = ""
        self._reported = "ok"

    def failed(self, breaker: Breaker, error: Exception) -> None:
        TIER_ERRORS.add(self._tier.settings.name)
        reason = f"{type(error).__name__}: {error}" if str(error) else type(error).__name__
        breaker.failed(without_secrets(reason, self._tier.settings.url))

    def measured(self, usage: Usage | None) -> None:
        if usage:
            settings = self._tier.settings
            sizes = filter(None, (usage.size_bytes, settings.size_bytes))
            self.size_bytes, self._missing = min(sizes, default=None), usage.missing
            self.fill = usage.used_bytes / (self.size_bytes or math.inf)
            evicts = usage.evicts and self.size_bytes == usage.size_bytes
            high_water = settings.high_water or (None if evicts else HIGH_WATER)
            self.life_share = _life_share(self.fill, high_water) if high_water else 1.0
            TIER_FILL.set(self.fill, settings.name)
        self._report()

    def status(self) -> dict[str, Any]:
        state, note = self._state()
        return {
            "breaker": "open" if state == "sick" else "closed",
            "state": state,
            "note": note,
            "fill": self.fill and round(self.fill, 4),
            "size_bytes": self.size_bytes and round(self.size_bytes),
        }

    def _state(self) -> tuple[str, str]:
        if self.reads.open:
            return "sick", f"skipped until it answers again ({self.reads.reason})"
        if not self.life_share:
            return "full", f"{self.fill:.0%} used, so writes have stopped"
        if self.writes.open:
            return "sick", f"writes are dropped until they work again ({self.writes.reason})"
        if self._missing:
            return "partial", f"keys on {self._missing} are misses until it answers again"
        if self.life_share < 1:
            return "filling", f"{self.fill:.0%} used, so new TTLs are cut to {self.life_share:.0%}"
        return "ok", ""

    def _report(self) -> None:
        name, (state, note) = self._tier.settings.name, self._state()
        TIER_BREAKER.set(state == "sick", name)
        if state != self._reported:
            self._reported = state
            if note:
                log.warning("Tier %s is %s: %s", name, state, note)
            else:
                log.info("Tier %s is well again", name)


def _life_share(fill: float, high_water: float) -> float:
    stop = (1 + high_water) / 2
    if fill >= stop:
        return 0.0
    return min(1.0, max(_SHORTEST_SHARE, (stop - fill) / (stop - high_water)))
