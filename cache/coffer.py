"""A multi-tier cache behind one interface. A tier that fails causes misses, never errors."""

import asyncio
import math
import time
from collections.abc import Sequence
from contextlib import suppress
from itertools import product
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from unfurld.cache.entries import MAX_VALUE_BYTES, Entry, StoredEntry
from unfurld.cache.keys import url_prefix
from unfurld.cache.resilience.resilient_tier import ResilientTier
from unfurld.cache.tiers import effective_tiers, scheme_name, tier_class
from unfurld.cache.tiers.memory import MemoryTier
from unfurld.cache.tiers.retention import Retention
from unfurld.cache.tombstones import Tombstone, Tombstones
from unfurld.metrics.names import TIER_FILL, TIER_HITS, TIER_MISSES
from unfurld.runtime.rundir import RunDir
from unfurld.runtime.tasks import BackgroundTasks
from unfurld.settings import Settings
from unfurld.settings.cache import EntryKind

_CONNECT_SECONDS = 1.0
_READ_ERROR_WINDOW_SECONDS = 15  # A fetch ends about this long after the read that missed.
_SHORT_FAILURE_TTL_SECONDS = 3
# Entries live longer if the clock is set back, so tombstones are kept this much longer.
_CLOCK_STEP_SECONDS = 86_400


class Hit(Struct, frozen=True, gc=False):
    entry: Entry
    tier: str
    expires_at: float  # No copy may outlive the entry in its tier, or purges would be delayed.
    tombstone_version: float  # While this is unchanged, the entry has not been invalidated.


class Coffer:
    def __init__(self, settings: Settings, rundir: RunDir) -> None:
        self._settings, self._state_dir = settings, rundir.state
        self._tombstones = Tombstones(rundir.state)
        self._memory: MemoryTier | None = None
        self._tiers: list[ResilientTier] = []  # Every tier but memory, fastest first.
        self._closing = BackgroundTasks()
        self._monitor_task: asyncio.Task[None] | None = None
        self.memory_tier: str | None = None
        self.tombstone = self._tombstones.get
        self.tombstone_version = self._tombstones.index.version

    async def start(self) -> None:
        await self.apply(self._settings)
        self._monitor_task = asyncio.create_task(self._monitor())
        with suppress(TimeoutError):  # A tier that is down now will be used once it is up.
            async with asyncio.timeout(_CONNECT_SECONDS):
                for tier in self._tiers:
                    await tier.connect_attempted.wait()

    async def apply(self, settings: Settings) -> None:
        """Take new settings. A tier whose URL is unchanged keeps its connections and entries."""
        for tier in effective_tiers(settings):
            await asyncio.to_thread(tier_class, tier.url)
        self._settings = settings
        self._configure_tiers()

    async def close(self) -> None:
        if self._monitor_task:
            self._monitor_task.cancel()
        tiers, self._tiers = self._tiers, []
        await asyncio.gather(*self._closing, *(tier.close() for tier in tiers))
        self._tombstones.close()

    async def get_many(self, keys: Sequence[str]) -> list[Hit | None]:
        """For each key, return the fastest tier's fresh entry, or else the best stale one."""
        now = time.time()
        hits = [self._read_memory(key, now) for key in keys]
        missing = [key for key, hit in zip(keys, hits, strict=True) if not _is_fresh(hit, now)]
        if not missing or not self._tiers:
            return hits
        best = dict(zip(keys, hits, strict=True))
        await self._read_tiers(missing, best)
        # A key may have been invalidated while the tiers were being read.
        return [self._if_valid(key, best[key]) for key in keys]

    def is_in_memory(self, key: str) -> bool:
        """Whether a read is likely to need no I/O. This does not count as a read."""
        return bool(self.memory_tier and self._memory and self._memory.get(key))

    def put(
        self, key: str, entry: Entry, target_kind: EntryKind | None = None, began: float = math.inf
    ) -> None:
        """Store an entry in the background. A failure never replaces a valid entry.

        For an alias, pass the kind of its target, so that durable tiers keep both equally long.
        `began` is the monotonic time of the fetch, which is dropped if it was purged since.
        """
        generation, not_before = self.tombstone(key)
        if began < not_before or len(entry.value) > MAX_VALUE_BYTES:
            return
        max_expiry = math.inf
        if entry.kind == "failure" and self._recent_read_failed():
            # The failure may be hiding a good entry in the tier that could not be read.
            max_expiry = time.time() + _SHORT_FAILURE_TTL_SECONDS
        if generation:
            entry = replace(entry, generation=generation)
        self._store(key, entry, target_kind or entry.kind, max_expiry, self._tiers)

    async def delete(self, keys: Sequence[str]) -> None:
        """Free the entries' space. Only `invalidate` affects the memory of other processes."""
        for tier, key in product(self._every_tier(), keys):
            tier.delete(key)
        await asyncio.gather(*(tier.flush() for tier in self._tiers))

    def invalidate(self, key: str, made_at: float, began: float) -> None:
        """Hide every entry for this key's URL, in any variant and on every box.

        The two times are those of the fetch that replaces them, on the wall and monotonic clocks.
        """
        if began == self.tombstone(key).not_before:  # Another frontend had this same result.
            return
        generation = self._tombstones.next_generation(key, made_at)
        self._tombstones.advance(key, Tombstone(generation, began), self._tombstone_seconds)
        for tier in self._tiers:
            tier.invalidate(key, generation)

    def adopt_generation(self, key: str, generation: float) -> None:
        """Apply on this box an invalidation that was made elsewhere."""
        if generation > self.tombstone(key).generation:
            tombstone = Tombstone(generation, time.monotonic())
            self._tombstones.advance(key, tombstone, self._tombstone_seconds)

    async def exchange(self, key: str, value: bytes, seconds: float) -> set[bytes]:
        """Put a value in each tier that boxes share, and return the values that it replaces.

        Memory and local tiers are bypassed, because this is how boxes learn about each other.
        """
        replaced, now = set(), time.time()
        expiry = now + seconds
        for tier in self._tiers:
            if tier.retention.shared and tier.readable:
                old = (await tier.get([key])).get(key)
                if old and old.expires_at > now:
                    replaced.add(old.entry.value)
                if tier.retention.tier.write:
                    entry = Entry("alias", value, now, expiry, expiry)
                    tier.put(key, StoredEntry(entry, now, expiry), now)
        return replaced

    def status(self) -> list[dict[str, Any]]:
        return [tier.status() for tier in self._every_tier()]

    def _configure_tiers(self) -> None:
        listed = effective_tiers(self._settings)
        tombstones_shared, down = self._configured_for = self._ttl_conditions()
        # A shared tier that is down cannot deliver purges, so it must not shorten local TTLs.
        up = [settings for settings in listed if settings.url not in down]
        memory, tiers, unused = None, [], self._tiers.copy()
        for settings in listed:
            retention = Retention(settings, up, self._settings.cache, tombstones_shared)
            url = settings.url
            if scheme_name(url) == "memory":
                memory = self._memory or MemoryTier(retention)
                memory.apply(retention)
            elif tier := next((old for old in unused if old.retention.tier.url == url), None):
                unused.remove(tier)
                tier.apply(retention)
                tiers.append(tier)
            else:
                tiers.append(ResilientTier(tier_class(url)(settings, self._state_dir), retention))
        self._memory, self._tiers = memory, tiers
        max_ttl = max((tier.retention.max_ttl for tier in self._every_tier()), default=0)
        self._tombstone_seconds = max_ttl + _CLOCK_STEP_SECONDS
        self.memory_tier = None
        if memory and memory.retention.tier.read:
            self.memory_tier = memory.retention.tier.name
        for tier in unused:
            self._closing.start(tier.close())

    async def _monitor(self) -> None:
        while True:
            if self._memory:
                TIER_FILL.set(self._memory.fill, self._memory.retention.tier.name)
            await asyncio.sleep(1)
            self._tombstones.reopen_files()
            if self._ttl_conditions() != self._configured_for:
                self._configure_tiers()

    def _ttl_conditions(self) -> tuple[bool, set[str]]:
        """TTLs also depend on whether tombstones are shared and on which tiers are down."""
        down = {tier.retention.tier.url for tier in self._tiers if tier.health.reads.open}
        return self._tombstones.index.shared, down

    def _every_tier(self) -> list[MemoryTier | ResilientTier]:
        return [tier for tier in (self._memory, *self._tiers) if tier]

    def _read_memory(self, key: str, now: float) -> Hit | None:
        memory = self._memory if self.memory_tier else None
        return self._hit(key, memory.get(key), memory, now) if memory else None

    def _hit(
        self, key: str, stored: StoredEntry | None, tier: MemoryTier | ResilientTier, now: float
    ) -> Hit | None:
        name = tier.retention.tier.name
        if stored:
            version = self.tombstone_version(key)
            if not version or self._is_valid(key, stored.entry):
                if (expires_at := tier.retention.expiry(stored)) > now:
                    TIER_HITS.add(name)
                    return Hit(stored.entry, name, expires_at, version)
            elif stored.entry.rank > now:  # It was made before the clock was set back.
                tier.delete(key)  # Otherwise no new entry could replace it.
        TIER_MISSES.add(name)
        return None

    async def _read_tiers(self, keys: list[str], best: dict[str, Hit | None]) -> None:
        """Update `best` from each tier in turn, and copy what is found into the faster tiers."""
        tiers = self._tiers
        for depth, tier in enumerate(tiers):
            if not keys or not tier.readable:
                continue
            found = await tier.get(keys)
            now = time.time()
            for key in keys:
                for stored in filter(None, (found.get(url_prefix(key)), found.get(key))):
                    self.adopt_generation(key, stored.entry.generation)
                previous = best[key] = self._if_valid(key, best[key])
                hit = self._hit(key, found.get(key), tier, now)
                if hit and (not previous or _is_better(hit.entry, previous.entry)):
                    self._store(key, hit.entry, hit.entry.kind, hit.expires_at, tiers[:depth])
                    best[key] = hit
            keys = [key for key in keys if not _is_fresh(best[key], now)]

    def _store(
        self, key: str, entry: Entry, kind: EntryKind, max_expiry: float, tiers: list[ResilientTier]
    ) -> None:
        # A generation is about the time of its purge, so this lets a failure replace what that hid.
        now, replaces_up_to = time.time(), max(entry.rank, entry.generation)
        for tier in (self._memory, *tiers):
            if tier and (stored := tier.retention.admit(entry, kind, now, max_expiry)):
                tier.put(key, stored, replaces_up_to)

    def _is_valid(self, key: str, entry: Entry) -> bool:
        return entry.generation >= self.tombstone(key).generation

    def _if_valid(self, key: str, hit: Hit | None) -> Hit | None:
        return hit if hit and self._is_valid(key, hit.entry) else None

    def _recent_read_failed(self) -> bool:
        since = time.monotonic() - _READ_ERROR_WINDOW_SECONDS
        return any(tier.health.reads.failed_at > since for tier in self._tiers)


def _is_fresh(hit: Hit | None, now: float) -> bool:
    return hit is not None and hit.entry.fresh_until > now


def _is_better(entry: Entry, other: Entry) -> bool:
    return (entry.rank, entry.fresh_until) > (other.rank, other.fresh_until)
