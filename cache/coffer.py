"""The cache as its users see it: one store that is never down, only emptier."""

import asyncio
import math
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from msgspec import Struct

from unfurld.cache.entries import LARGEST_VALUE, Entry, StoredEntry
from unfurld.cache.guarded.guarded_tier import GuardedTier
from unfurld.cache.keys import family_of
from unfurld.cache.retention import Retention
from unfurld.cache.tiers import effective_tiers, scheme_name, tier_class
from unfurld.cache.tiers.memory import Memory
from unfurld.cache.tombstones import Tombstones
from unfurld.metrics.names import TIER_FILL, TIER_HITS, TIER_MISSES
from unfurld.runtime.rundir import RunDir
from unfurld.settings import Settings
from unfurld.settings.cache import EntryKind

_CONNECT_SECONDS = 1.0
_UNSURE_SECONDS = 15  # About as long as a fetch can take after the read that led to it.
_UNSURE_FAILURE_SECONDS = 3


class Hit(Struct, frozen=True, gc=False):
    entry: Entry
    tier: str
    expires_at: float  # When it expires from that tier.


class Coffer:
    def __init__(self, settings: Settings, rundir: RunDir) -> None:
        self._settings, self._state = settings, rundir.state
        self._marks = Tombstones(rundir.state / "outdated.marks")
        self._memory: Memory | None = None
        self._shelves: list[GuardedTier] = []
        self._closing: set[asyncio.Task[None]] = set()
        self._upkeep: asyncio.Task[None] | None = None
        self.memory_tier: str | None = None
        self.invalidated_at = self._marks.get
        self.invalidate_on_this_box = self._marks.advance

    async def start(self) -> None:
        await self.apply(self._settings)
        self._upkeep = asyncio.create_task(self._keep_up())
        with suppress(TimeoutError):  # A store that is down is used once it is up.
            async with asyncio.timeout(_CONNECT_SECONDS):
                for shelf in self._shelves:
                    await shelf.tried.wait()

    async def apply(self, settings: Settings) -> None:
        """Take new settings. A tier whose URL is unchanged keeps its connections and entries."""
        for tier in effective_tiers(settings):
            await asyncio.to_thread(tier_class, tier.url)
        self._settings = settings
        self._arrange()

    async def close(self) -> None:
        if self._upkeep:
            self._upkeep.cancel()
        shelves, self._shelves = self._shelves, []
        await asyncio.gather(*self._closing, *(shelf.close() for shelf in shelves))
        self._marks.close()

    async def get_many(self, keys: Sequence[str]) -> list[Hit | None]:
        """The first fresh entry on the way down the tiers, or else the best stale one."""
        now = time.time()
        hits = [self._recall(key, now) for key in keys]
        unsettled = [key for key, hit in zip(keys, hits, strict=True) if not _fresh(hit, now)]
        if not unsettled or not self._shelves:
            return hits
        best = dict(zip(keys, hits, strict=True))
        await self._look_further(unsettled, best)
        # A mark may have been set while we waited.
        return [self._unless_outdated(key, best[key]) for key in keys]

    def put(self, key: str, entry: Entry, leads_to: EntryKind | None = None) -> None:
        """Store behind the caller's back. A failure never replaces an entry that still counts.

        An alias that `leads_to` a kind which durable tiers keep for days is kept as long.
        """
        self._marks.clamp_future(key)
        latest = math.inf
        if entry.kind == "failure" and self._lately_unreadable():
            latest = time.time() + _UNSURE_FAILURE_SECONDS  # It may hide a good entry there.
        if len(entry.value) <= LARGEST_VALUE:
            self._store(key, entry, leads_to or entry.kind, latest, self._shelves)

    async def delete(self, keys: Sequence[str]) -> None:
        """Free the entries' room. Only `outdate` reaches the memory of other processes."""
        if self._memory:
            for key in keys:
                self._memory.delete(key)
        await asyncio.gather(*(shelf.delete(keys) for shelf in self._shelves))

    def invalidate(self, key: str, before: float) -> None:
        """From now on, return no entry of this key's family that was made before that time."""
        self._marks.advance(key, before)
        for shelf in self._shelves:
            shelf.invalidate(key, before)

    def status(self) -> list[dict[str, Any]]:
        memory = [self._memory.status()] if self._memory else []
        return memory + [shelf.status() for shelf in self._shelves]

    def _arrange(self) -> None:
        tiers = effective_tiers(self._settings)
        marks_shared, down = self._arranged_for = self._conditions()
        # While a shared tier is down no purge can come from it, and local tiers are all we have.
        up = [tier for tier in tiers if tier.url not in down]
        memory, shelves, unused = None, [], self._shelves.copy()
        for tier in tiers:
            policy = Retention(tier, up, self._settings.cache, marks_shared)
            if scheme_name(tier.url) == "memory":
                memory = self._memory or Memory(policy)
                memory.apply(policy)
            elif shelf := next((old for old in unused if old.policy.tier.url == tier.url), None):
                unused.remove(shelf)
                shelf.apply(policy)
                shelves.append(shelf)
            else:
                shelves.append(GuardedTier(tier_class(tier.url)(tier, self._state), policy))
        self._memory, self._shelves = memory, shelves
        self.memory_tier = memory.policy.tier.name if memory and memory.policy.tier.read else None
        for shelf in unused:
            closing = asyncio.create_task(shelf.close())
            self._closing.add(closing)
            closing.add_done_callback(self._closing.discard)

    async def _keep_up(self) -> None:
        while True:
            if self._memory:
                TIER_FILL.set(self._memory.fill, self._memory.policy.tier.name)
            await asyncio.sleep(1)
            if not self._marks.shared:
                self._marks.share()
            if self._conditions() != self._arranged_for:
                self._arrange()

    def _conditions(self) -> tuple[bool, set[str]]:
        """What TTLs depend on, beside settings: if marks are shared, and which tiers are down."""
        down = {shelf.policy.tier.url for shelf in self._shelves if shelf.health.reads.open}
        return self._marks.shared, down

    def _recall(self, key: str, now: float) -> Hit | None:
        memory = self._memory if self.memory_tier else None
        return self._hit(key, memory.get(key), memory.policy, now) if memory else None

    def _hit(self, key: str, held: StoredEntry | None, policy: Retention, now: float) -> Hit | None:
        name = policy.tier.name
        if held and held.entry.made_at >= self.invalidated_at(key):
            until = policy.end_of(held)
            if until > now:
                TIER_HITS.add(name)
                return Hit(held.entry, name, until)
        TIER_MISSES.add(name)
        return None

    async def _look_further(self, keys: list[str], best: dict[str, Hit | None]) -> None:
        shelves = self._shelves
        for depth, shelf in enumerate(shelves):
            if not keys or not shelf.readable:
                continue
            found = await shelf.get(keys)
            now = time.time()
            for key in keys:
                if mark := found.get(family_of(key)):  # Some box has forced or purged it.
                    self._marks.advance(key, mark.entry.made_at)
                rival = best[key] = self._unless_outdated(key, best[key])
                hit = self._hit(key, found.get(key), shelf.policy, now)
                if hit and (not rival or _better(hit.entry, rival.entry)):
                    self._store(key, hit.entry, hit.entry.kind, hit.expires_at, shelves[:depth])
                    best[key] = hit
            keys = [key for key in keys if not _fresh(best[key], now)]

    def _store(
        self, key: str, entry: Entry, like: EntryKind, latest: float, shelves: Sequence[GuardedTier]
    ) -> None:
        outdated_before = self.invalidated_at(key)
        if entry.made_at < outdated_before:
            return
        now, beats = time.time(), max(entry.rank, outdated_before)
        tiers: Sequence[Memory | GuardedTier] = (
            (self._memory, *shelves) if self._memory else shelves
        )
        for tier in tiers:
            if held := tier.policy.admit(entry, like, now, latest):
                tier.put(key, held, beats)

    def _unless_outdated(self, key: str, hit: Hit | None) -> Hit | None:
        return hit if hit and hit.entry.made_at >= self.invalidated_at(key) else None

    def _lately_unreadable(self) -> bool:
        since = time.monotonic() - _UNSURE_SECONDS
        return any(shelf.health.reads.failed_at > since for shelf in self._shelves)


def _fresh(hit: Hit | None, now: float) -> bool:
    return hit is not None and hit.entry.fresh_until > now


def _better(entry: Entry, rival: Entry) -> bool:
    return (entry.rank, entry.fresh_until) > (rival.rank, rival.fresh_until)
