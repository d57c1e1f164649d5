"""A bounded write-behind queue for one tier, so that no reply waits for a write."""

import asyncio
import time
from collections.abc import Awaitable
from itertools import islice

from msgspec.structs import replace

from unfurld.cache.entries import Entry, StoredEntry, encode
from unfurld.cache.resilience.health import TierHealth
from unfurld.cache.resilience.image_quota import apply_image_quota
from unfurld.cache.tiers.base import Item, PartialFailure, Tier, pool_of
from unfurld.metrics.names import TIER_DROPPED

_MAX_QUEUE_BYTES = 16_000_000
_ENTRY_OVERHEAD_BYTES = 1000
_MAX_QUEUED_REMOVALS = 20_000
_MAX_BATCH_ITEMS = 200
_MAX_BATCH_BYTES = 1_000_000
_BATCH_DELAY_SECONDS = 0.005
_ENCODE_IN_THREAD_BYTES = 200_000

_Writes = dict[str, tuple[StoredEntry, float]]  # The number is the highest rank it may replace.
_Removals = dict[str, StoredEntry | None]  # A tombstone is stored, and None deletes the key.


def _size(stored: StoredEntry) -> int:
    return len(stored.entry.value) + _ENTRY_OVERHEAD_BYTES


def _to_items(writes: _Writes) -> list[Item]:
    return [
        Item(key, encode(key, new), new.expires_at, pool_of(new.entry.kind), new.entry.rank, up_to)
        for key, (new, up_to) in writes.items()
    ]


class WriteQueue:
    """A failed write is dropped. A failed removal is retried, or a purge would be lost."""

    def __init__(self, tier: Tier, health: TierHealth) -> None:
        self._tier, self._health = tier, health
        self._writes: _Writes = {}
        self._in_flight: _Writes = {}
        self._queued_bytes = 0
        self._removals: _Removals = {}
        self._failed_removals: _Removals = {}
        self._task: asyncio.Task[None] | None = None
        self._record_count = self._record_bytes = 0

    @property
    def mean_record_bytes(self) -> int | None:
        return round(self._record_bytes / self._record_count) if self._record_count else None

    def pending(self, key: str) -> StoredEntry | None:
        write = self._writes.get(key) or self._in_flight.get(key)
        return write[0] if write else None

    def put(self, key: str, stored: StoredEntry, replaces_up_to: float) -> None:
        if (queued := self.pending(key)) and queued.entry.rank > replaces_up_to:
            return
        self._dequeue(key)
        health = self._health
        limit = _MAX_QUEUE_BYTES / 2 if stored.entry.kind == "image" else _MAX_QUEUE_BYTES
        breaker_open = health.reads.open or health.writes.open
        if breaker_open or not health.ttl_factor or self._queued_bytes > limit:
            TIER_DROPPED.add(self._tier.settings.name)
            return
        if health.ttl_factor < 1:
            ttl = (stored.expires_at - stored.stored_at) * health.ttl_factor
            stored = replace(stored, expires_at=stored.stored_at + ttl)
        self._writes[key] = stored, replaces_up_to
        self._queued_bytes += _size(stored)
        self._start_draining()

    def remove(self, key: str, tombstone: StoredEntry | None = None) -> None:
        self._dequeue(key)
        self._in_flight.pop(key, None)
        queued = self._removals.pop(key, None) or self._failed_removals.pop(key, None)
        if tombstone and queued and queued.entry.rank > tombstone.entry.rank:
            tombstone = queued
        if len(self._removals) + len(self._failed_removals) >= _MAX_QUEUED_REMOVALS:
            TIER_DROPPED.add(self._tier.settings.name)
            return
        self._removals[key] = tombstone
        self._start_draining()

    def retry_removals(self) -> None:
        self._removals, self._failed_removals = self._failed_removals | self._removals, {}
        self._start_draining()

    async def flush(self, seconds: float) -> None:
        if self._task:
            await asyncio.wait([self._task], timeout=seconds)

    def stop(self) -> None:
        if self._task:
            self._task.cancel()

    async def probe(self, key: str) -> None:
        if self._tier.settings.write:
            now = time.time()
            stored = StoredEntry(Entry("failure", b"", now, now, now), now, now + 1)
            await self._write({key: (stored, now)})
        else:  # Writes are switched off, so their breaker has no reason to stay open.
            self._health.writes.record_success()

    def _start_draining(self) -> None:
        if self._task is None and (self._writes or self._can_send_removals()):
            self._task = asyncio.create_task(self._drain())

    def _can_send_removals(self) -> bool:
        enabled = self._tier.settings.read or self._tier.settings.write
        return bool(self._removals) and enabled and not self._health.reads.open

    def _dequeue(self, key: str) -> None:
        if write := self._writes.pop(key, None):
            self._queued_bytes -= _size(write[0])

    async def _drain(self) -> None:
        try:
            while self._writes or self._can_send_removals():
                if len(self._writes) < _MAX_BATCH_ITEMS:
                    await asyncio.sleep(_BATCH_DELAY_SECONDS)
                if self._can_send_removals():
                    await self._send_removals()
                if self._writes:
                    await self._send_writes()
        finally:
            self._task = None

    async def _send_removals(self) -> None:
        keys = list(islice(self._removals, _MAX_BATCH_ITEMS))
        batch = {key: self._removals.pop(key) for key in keys}
        tombstones = {key: (stored, stored.entry.rank) for key, stored in batch.items() if stored}
        failed = await self._write(tombstones)
        if deletions := [key for key in keys if key not in tombstones]:
            failed += await self._attempt(self._tier.delete(deletions), deletions)
        self._failed_removals |= {key: batch[key] for key in failed if key in batch}

    async def _send_writes(self) -> None:
        batch: _Writes = {}
        bytes_to_leave = self._queued_bytes - _MAX_BATCH_BYTES
        for key in list(islice(self._writes, _MAX_BATCH_ITEMS)):
            if self._queued_bytes > bytes_to_leave:
                batch[key] = self._writes[key]
                self._dequeue(key)
        self._in_flight = batch.copy()
        if failed := await self._write(batch) if self._tier.settings.write else list(batch):
            TIER_DROPPED.add(self._tier.settings.name, len(failed))
        self._in_flight = {}

    async def _write(self, writes: _Writes) -> list[str]:
        return await self._attempt(self._encode_and_put(writes), list(writes)) if writes else []

    async def _attempt(self, call: Awaitable[None], keys: list[str]) -> list[str]:
        """Return the keys for which the call failed."""
        failed: list[str] = []
        try:
            async with asyncio.timeout(self._tier.patience_seconds):
                await call
        except PartialFailure as error:
            failed = list(error.keys)
        except Exception as error:
            self._health.record_failure(self._health.writes, error)
            return keys
        self._health.writes.record_success()
        return failed

    async def _encode_and_put(self, writes: _Writes) -> None:
        large = sum(_size(stored) for stored, _ in writes.values()) > _ENCODE_IN_THREAD_BYTES
        items = await asyncio.to_thread(_to_items, writes) if large else _to_items(writes)
        for item in items:
            if item.pool == "record" and writes[item.key][0].entry.kind != "alias":
                self._record_count += 1
                self._record_bytes += len(item.key) + len(item.data)
        if items := await apply_image_quota(self._tier, items, self._health.size_bytes):
            await self._tier.put(items)
