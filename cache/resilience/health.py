"""Tracks one tier's breakers and fill, and reports them to the log, metrics and status."""

import logging
import math
from typing import Any

from unfurld.cache.resilience.circuit_breaker import CircuitBreaker
from unfurld.cache.tiers import without_secrets
from unfurld.cache.tiers.base import Tier, Usage
from unfurld.metrics.names import TIER_BREAKER, TIER_ERRORS, TIER_FILL

log = logging.getLogger(__name__)

HIGH_WATER = 0.6
_MIN_TTL_FACTOR = 0.05


class TierHealth:
    """Reads and writes have separate breakers, because a full store can still be read."""

    def __init__(self, tier: Tier) -> None:
        self._tier = tier
        self.reads, self.writes = CircuitBreaker(self._report), CircuitBreaker(self._report)
        self.size_bytes: float | None = None
        self.fill: float | None = None
        self.ttl_factor = 1.0  # New entries' TTLs are multiplied by this, and 0 stops writes.
        self._missing_shards = ""
        self._logged_state = "ok"

    def record_failure(self, breaker: CircuitBreaker, error: Exception) -> None:
        TIER_ERRORS.add(self._tier.settings.name)
        reason = f"{type(error).__name__}: {error}" if str(error) else type(error).__name__
        breaker.record_failure(without_secrets(reason, self._tier.settings.url))

    def record_usage(self, usage: Usage | None) -> None:
        if usage:
            settings = self._tier.settings
            sizes = filter(None, (usage.size_bytes, settings.size_bytes))
            self.size_bytes, self._missing_shards = min(sizes, default=None), usage.missing
            self.fill = usage.used_bytes / (self.size_bytes or math.inf)
            evicts = usage.evicts and self.size_bytes == usage.size_bytes
            high_water = settings.high_water or (None if evicts else HIGH_WATER)
            self.ttl_factor = _ttl_factor(self.fill, high_water) if high_water else 1.0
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
        if not self.ttl_factor:
            return "full", f"{self.fill:.0%} used, so writes have stopped"
        if self.writes.open:
            return "sick", f"writes are dropped until they work again ({self.writes.reason})"
        if self._missing_shards:
            return "partial", f"keys on {self._missing_shards} are misses until it answers again"
        if self.ttl_factor < 1:
            return "filling", f"{self.fill:.0%} used, so new TTLs are cut to {self.ttl_factor:.0%}"
        return "ok", ""

    def _report(self) -> None:
        name, (state, note) = self._tier.settings.name, self._state()
        TIER_BREAKER.set(state == "sick", name)
        if state != self._logged_state:
            self._logged_state = state
            if note:
                log.warning("Tier %s is %s: %s", name, state, note)
            else:
                log.info("Tier %s is well again", name)


def _ttl_factor(fill: float, high_water: float) -> float:
    """TTLs shrink from the high-water mark on, and writes stop halfway from there to full."""
    stop = (1 + high_water) / 2
    factor = (stop - fill) / (stop - high_water)
    return min(1.0, max(_MIN_TTL_FACTOR, factor)) if fill < stop else 0.0
