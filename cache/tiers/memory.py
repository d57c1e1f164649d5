"""The tier inside the process. It holds entries as they are and answers without waiting."""

from typing import Any

from cachetools import LRUCache

from unfurld.cache.entries import StoredEntry
from unfurld.cache.retention import Retention
from unfurld.cache.tiers.base import Pool, budgets, pool_of

_OVERHEAD_BYTES = 520  # The key, the objects around the value, and the LRU's own books.


def _weight(held: StoredEntry) -> int:
    return len(held.entry.value) + _OVERHEAD_BYTES


class Memory:
    def __init__(self, policy: Retention) -> None:
        self._pools: dict[Pool, LRUCache[str, StoredEntry]] = {}
        self.apply(policy)

    def apply(self, policy: Retention) -> None:
        self.policy = policy
        for name, size in budgets(policy.tier).items():
            old = self._pools.get(name)
            if old is None or old.maxsize != size:
                pool: LRUCache[str, StoredEntry] = LRUCache(size, _weight)
                self._pools[name] = pool
                while old:
                    key, held = old.popitem()  # Least recently used first, which keeps the order.
                    if _weight(held) <= size:
                        pool[key] = held

    def get(self, key: str) -> StoredEntry | None:
        for pool in self._pools.values():
            if key in pool:
                return pool[key]
        return None

    def put(self, key: str, held: StoredEntry, beats: float) -> None:
        if old := self.get(key):
            if old.entry.rank > beats and self.policy.end_of(old) > held.since:
                return
            self.delete(key)
        pool = self._pools[pool_of(held.entry.kind)]
        if _weight(held) <= pool.maxsize:
            pool[key] = held

    def delete(self, key: str) -> None:
        for pool in self._pools.values():
            pool.pop(key, None)

    @property
    def fill(self) -> float:
        pools = self._pools.values()
        return sum(pool.currsize for pool in pools) / sum(pool.maxsize for pool in pools)

    def status(self) -> dict[str, Any]:
        records = self._pools["record"]
        return self.policy.status() | {
            "breaker": "closed",
            "state": "ok",
            "note": "",
            "fill": round(self.fill, 4),
            "size_bytes": self.policy.tier.size_bytes,
            "entry_bytes": round(records.currsize / len(records)) if records else None,
        }
