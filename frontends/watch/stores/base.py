"""The interface of a watch store. Its times are Unix seconds, because boxes compare them.

A URL has one *page* in the schedule, however many *subscriptions* it has. A watch is a
subscription that never expires, and live streams hold subscriptions that they must renew. While
a URL has a live stream it also has a *snapshot*, through which every box learns of each fetch.
In storage, subscriptions are called `wishes` and snapshots are called `states`.
"""

import time
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from typing import Protocol

from msgspec import Struct

from unfurld.cache.keys import make_key
from unfurld.errors import Cause, Failure

# Many scheduler counts divide it evenly, and MongoDB merges up to 200 index scans without sorting.
SLOTS = 120
# Clocks may differ by this much. A time that is further ahead was written before a clock step.
MAX_CLOCK_SKEW_SECONDS = 2


class Watch(Struct, frozen=True):
    url: str
    interval: int


class RefreshStatus(Struct, frozen=True):
    due_at: float
    refreshed_at: float | None
    failures: int  # Only consecutive failures count.
    error: str | None  # The cause of the latest failure.


class DuePage(Struct, frozen=True, gc=False):
    url: str
    due_at: float
    owners: list[str]  # The names of the keys that have a subscription to it.


class Claim(Struct, frozen=True):
    url: str
    interval: int  # The shortest interval among the page's subscriptions.
    failures: int
    holder: str
    feed: bool = False  # A caller's request has shown that the URL is a feed.
    refreshed: bool = False  # At least one refresh has succeeded.


class RefreshResult(Struct, frozen=True):
    """The page is next due after `interval_factor` intervals, and `min_delay` seconds at least."""

    claim: Claim
    interval_factor: float
    min_delay: float
    attempted: bool = True  # Without an attempt, the page's `RefreshStatus` keeps its history.
    error: str | None = None


class Snapshot(Struct, frozen=True):
    url: str
    final_url: str  # Where the URL redirects to, or the URL itself.
    made_at: float
    policy: str
    data: bytes  # It is empty until something is published.


class WatchStore(Protocol):
    """Every call is safe to repeat, and raises `StoreDown` if the store cannot serve it."""

    @property
    def exists(self) -> bool:
        """False only if there has never been a subscription. It does not block."""

    async def put(self, owner: str, watch: Watch, quota: int | None) -> None:
        """The watch is durable on return. Raise `Failure` if a new one would exceed the quota."""

    async def delete(self, owner: str, url: str) -> None: ...

    async def get(self, owner: str, url: str) -> tuple[Watch, RefreshStatus] | None: ...

    async def list_watches(self, owner: str, after: str, limit: int) -> list[Watch]:
        """Return watches in the order of their `page_id`, starting after the given id."""

    async def heartbeat(self, name: str, until: float) -> list[str]:
        """Register a scheduler until the given time, and return the sorted names of all."""

    async def due(self, slots: Sequence[int], limit: int, newest: bool = False) -> list[DuePage]:
        """Return the most overdue pages of these slots, or with `newest`, the least overdue.

        Pages on a shard that does not answer are left out.
        """

    async def claim(self, urls: Sequence[str], until: float) -> list[Claim]:
        """Lease those of the pages that are still due. Pages with no subscription are deleted."""

    async def renew(self, claims: Sequence[Claim], until: float) -> None:
        """Extend leases. A lease that has ended or changed hands is left alone."""

    async def release(self, results: Sequence[RefreshResult]) -> None:
        """End leases and reschedule their pages. A lease that has changed hands is left alone."""

    async def mark_feeds(self, urls: Sequence[str], feed: bool) -> None:
        """Record whether these pages are feeds. A feed that robots.txt held back is due at once."""

    async def errors(self, urls: Sequence[str]) -> dict[str, str]:
        """Return the cause for each of these URLs whose latest refresh failed."""

    async def correct_future_times(self, max_until: float) -> None:
        """Repair the schedule after the clock has stepped back.

        A page that was scheduled in the future starts its wait or its lease again from now.
        Live subscriptions and the registrations of schedulers expire by `max_until`.
        """

    async def clean_up(self) -> None:
        """Delete what has expired, and complete writes that a crash interrupted."""

    async def subscribe(
        self, watches: Sequence[Watch], until: float, due_at: float | None, owner: str = ""
    ) -> None:
        """Start or renew live subscriptions. Each is due by `due_at`, or within its interval."""

    async def subscribed(self, urls: Sequence[str]) -> list[Snapshot]:
        """Return the snapshots with a live subscription whose URL or final URL is one of these."""

    async def publish(self, snapshots: Sequence[Snapshot]) -> None:
        """Replace the snapshots that these supersede. A URL without a snapshot is skipped."""

    async def changed_since(self, times: Mapping[str, float]) -> list[Snapshot]:
        """Return the snapshots of these URLs whose times supersede the given ones."""

    def tail(self, batch_size: int) -> AbstractAsyncContextManager[AsyncIterator[str] | None]:
        """Stream the `page_id` of each snapshot or refresh error that changes from now on.

        It gives None if the store cannot. The stream ends or raises when it loses its position.
        """

    async def close(self) -> None: ...


def page_id(url: str) -> str:
    return make_key(url, "watch")[-32:]


def slot_of(page: str) -> int:
    return int(page[-8:], 16) % SLOTS


def assigned_slots(index: int, total: int) -> range:
    """The slots that one of `total` schedulers is responsible for."""
    return range(index, SLOTS, total)


def is_future(made_at: float) -> bool:
    return made_at > time.time() + MAX_CLOCK_SKEW_SECONDS


def supersedes(new: float, old: float) -> bool:
    """Compare two snapshots' times. One from the future must not block all that follow it."""
    return new > old or (is_future(old) and 0 < new < old)


def watch_subscriber(owner: str) -> str:
    return f"key:{owner}"


def live_subscriber(interval: int, owner: str) -> str:
    return f"live:{interval}:{owner}" if owner else f"live:{interval}"


def owner_of(subscriber: str) -> str:
    kind, _, rest = subscriber.partition(":")
    return rest if kind == "key" else rest.partition(":")[2]


def over_quota(quota: int) -> Failure:
    return Failure(Cause.FORBIDDEN, f"This key has its quota of {quota} watches; delete one first")


class StoreDown(Failure):
    """`reason` is only for the log, because callers must not see paths or addresses."""

    def __init__(self, reason: str) -> None:
        super().__init__(Cause.UNAVAILABLE, "The watch store cannot be used just now", 1)
        self.reason = reason
