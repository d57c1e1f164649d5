"""The in-process LRU tier. It holds entries unencoded, so a hit needs no I/O and no parsing."""

from typing import Any

from cachetools import LRUCache

from unfurld.cache.entries import StoredEntry
from unfurld.cache.tiers.base import Pool, budgets, pool_of
from unfurld.cache.tiers.retention import Retention

_OVERHEAD_BYTES = 520  # This covers the key, the wrapper objects and the LRU's bookkeeping.


def _size(stored: StoredEntry) -> int:
    return len(stored.entry.value) + _OVERHEAD_BYTES


class MemoryTier:
    def __init__(self, retention: Retention) -> None:
        self._pools: dict[Pool, LRUCache[str, StoredEntry]] = {}
        self.apply(retention)

    def apply(self, retention: Retention) -> None:
        self.retention = retention
        for name, size in budgets(retention.tier).items():
            old = self._pools.get(name)
            if old is None or old.maxsize != size:
                pool: LRUCache[str, StoredEntry] = LRUCache(size, _size)
                self._pools[name] = pool
                while old:
                    key, stored = old.popitem()  # The oldest comes first, so the order is kept.
                    if _size(stored) <= size:
                        pool[key] = stored

    def get(self, key: str) -> StoredEntry | None:
        for pool in self._pools.values():
            if key in pool:
                return pool[key]
        return None

    def put(self, key: str, stored: StoredEntry, replaces_up_to: float) -> None:
        if old := self.get(key):
            if old.entry.rank > replaces_up_to and self.retention.expiry(old) > stored.stored_at:
                return
            self.delete(key)
        pool = self._pools[pool_of(stored.entry.kind)]
        if _size(stored) <= pool.maxsize:
            pool[key] = stored

    def delete(self, key: str) -> None:
        for pool in self._pools.values():
            pool.pop(key, None)

    @property
    def fill(self) -> float:
        pools = self._pools.values()
        return sum(pool.currsize for pool in pools) / sum(pool.maxsize for pool in pools)

    def status(self) -> dict[str, Any]:
        records = self._pools["record"]
        return self.retention.status() | {
            "breaker": "closed",
            "state": "ok",
            "note": "",
            "fill": round(self.fill, 4),
            "size_bytes": self.retention.tier.size_bytes,
            "entry_bytes": round(records.currsize / len(records)) if records else None,
        }
