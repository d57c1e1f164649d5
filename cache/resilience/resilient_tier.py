"""Wraps one tier with batched reads, a write queue and health checks, to contain its faults."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from unfurld.cache.entries import Entry, StoredEntry, decode
from unfurld.cache.keys import make_key, url_prefix
from unfurld.cache.resilience.batch_reader import BatchReader
from unfurld.cache.resilience.health import TierHealth
from unfurld.cache.resilience.write_queue import WriteQueue
from unfurld.cache.tiers.base import Tier
from unfurld.cache.tiers.retention import Retention

_PROBE_SECONDS = 0.25
_PROBE_KEYS = [make_key(f"probe {n}", "") for n in range(32)]  # Many keys reach every shard.
_CLOSE_STEP_SECONDS = 1.0


class ResilientTier:
    def __init__(self, tier: Tier, retention: Retention) -> None:
        self._tier = tier
        self.health = TierHealth(tier)
        self._reader = BatchReader(tier, self.health)
        self._writes = WriteQueue(tier, self.health)
        self.apply(retention)
        self.connect_attempted = asyncio.Event()
        self._monitor_task = asyncio.create_task(self._monitor())

    def apply(self, retention: Retention) -> None:
        self.retention = retention
        self._tier.settings = retention.tier
        self._usage_due_at = 0.0

    @property
    def readable(self) -> bool:
        return self._tier.settings.read and not self.health.reads.open

    async def get(self, keys: Sequence[str]) -> dict[str, StoredEntry]:
        """Return the keys' entries, queued or stored. A shared tier adds their tombstones."""
        if self.retention.shared:
            keys = [*keys, *map(url_prefix, keys)]
        encoded = await self._reader.read(keys)
        found = {}
        for key in keys:
            stored = decode(key, data) if (data := encoded.get(key)) else None
            queued = self._writes.pending(key)
            if queued and (not stored or queued.entry.rank >= stored.entry.rank):
                stored = queued
            if stored:
                found[key] = stored
        return found

    def put(self, key: str, stored: StoredEntry, replaces_up_to: float) -> None:
        self._writes.put(key, stored, replaces_up_to)

    def invalidate(self, key: str, generation: float) -> None:
        """Store a tombstone for other boxes. It is an empty entry that outlives those it hides."""
        if self.retention.shared:
            now = time.time()
            expiry = now + self.retention.max_ttl
            # Its `made_at` is its rank, so a lower generation never replaces it.
            tombstone = Entry("alias", b"", generation, expiry, expiry, generation)
            self._writes.remove(url_prefix(key), StoredEntry(tombstone, now, expiry))

    def delete(self, key: str) -> None:
        self._writes.remove(key)

    async def flush(self) -> None:
        await self._writes.flush(self._tier.settings.deadline_ms / 1000)

    def status(self) -> dict[str, Any]:
        sizes = {"entry_bytes": self._writes.mean_record_bytes}
        return self.retention.status() | self.health.status() | sizes

    async def close(self) -> None:
        self._monitor_task.cancel()
        await self._writes.flush(_CLOSE_STEP_SECONDS)
        self._writes.stop()
        await self._reader.wait_until_idle(_CLOSE_STEP_SECONDS)
        with suppress(Exception):
            async with asyncio.timeout(_CLOSE_STEP_SECONDS):
                await self._tier.close()

    async def _monitor(self) -> None:
        """Probe a failing tier in the background, so that no request has to test its recovery."""
        reads, writes = self.health.reads, self.health.writes
        while True:
            if self._tier.settings.read or self._tier.settings.write:
                if time.monotonic() >= self._usage_due_at:
                    await self._poll_usage()
                if reads.consecutive_failures:
                    await self._reader.read(_PROBE_KEYS)
                if writes.consecutive_failures and not reads.consecutive_failures:
                    await self._writes.probe(_PROBE_KEYS[0])
                self._writes.retry_removals()
            self.connect_attempted.set()
            failing = reads.consecutive_failures or writes.consecutive_failures
            await asyncio.sleep(_PROBE_SECONDS if failing else 1)

    async def _poll_usage(self) -> None:
        try:
            async with asyncio.timeout(self._tier.patience_seconds):
                self.health.record_usage(await self._tier.usage())
        except Exception as error:
            self.health.record_failure(self.health.reads, error)
        self._usage_due_at = time.monotonic() + self._tier.survey_seconds - _PROBE_SECONDS
