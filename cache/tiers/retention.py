"""A tier's TTL policy, which decides what kinds of entry it stores and for how long."""

from collections.abc import Sequence
from typing import Any

from unfurld.cache.entries import Entry, StoredEntry
from unfurld.cache.tiers import DURABLE_KINDS, redacted, scheme_of
from unfurld.settings.cache import CacheSettings, EntryKind, TierSettings

_DURABLE_TTL_SECONDS = 7 * 86_400
_LOCAL_TTL_SECONDS = 60  # This bounds how long a purge on another box takes to reach this one.
_NO_TOMBSTONES_TTL_SECONDS = 2  # Without shared tombstones, other processes' purges take this long.


class Retention:
    def __init__(
        self,
        tier: TierSettings,
        tiers: Sequence[TierSettings],
        cache: CacheSettings,
        tombstones_shared: bool,
    ) -> None:
        self.tier = tier
        self.shared = scheme_of(tier.url).shared
        lifetime = cache.ttl_seconds + cache.stale_seconds + cache.failure_seconds
        self.max_ttl = tier.ttl_seconds or (_DURABLE_TTL_SECONDS if tier.durable else lifetime)
        if not self.shared and not tombstones_shared:
            self.max_ttl = min(self.max_ttl, _NO_TOMBSTONES_TTL_SECONDS)
        self._ttls = dict.fromkeys(tier.kinds or (), self.max_ttl)
        if not self.shared and not tier.ttl_seconds and not tier.durable:
            for other in tiers:
                if other.read and scheme_of(other.url).shared:
                    for kind in self._ttls.keys() & (other.kinds or ()):
                        self._ttls[kind] = min(self.max_ttl, _LOCAL_TTL_SECONDS)

    def admit(
        self, entry: Entry, target_kind: EntryKind, now: float, max_expiry: float
    ) -> StoredEntry | None:
        """Give the entry its expiry in this tier, or return None if the tier does not take it."""
        if self.tier.durable and target_kind in DURABLE_KINDS and target_kind in self._ttls:
            expiry = min(max_expiry, entry.made_at + self._ttls[target_kind])
        else:
            expiry = min(max_expiry, entry.keep_until, now + self._ttls.get(entry.kind, 0))
        return StoredEntry(entry, now, expiry) if self.tier.write and expiry > now else None

    def expiry(self, stored: StoredEntry) -> float:
        """If a reload shortens a TTL, that also applies to entries that were stored earlier."""
        ttl = self._ttls.get(stored.entry.kind, self.max_ttl)
        return min(stored.expires_at, stored.stored_at + ttl)

    def status(self) -> dict[str, Any]:
        return {
            "name": self.tier.name,
            "url": redacted(self.tier.url),
            "read": self.tier.read,
            "write": self.tier.write,
            "ttl_seconds": self._ttls,
        }
