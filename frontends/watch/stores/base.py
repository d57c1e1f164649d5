"""The interface of a watch store. Its times are Unix seconds, because boxes compare them.

A URL has one *page* in the schedule, however many *subscriptions* it has. A watch is a
subscription that never expires, and live streams hold subscriptions that they must renew. While
a URL has a live stream it also has a *snapshot*, through which every box learns of each fetch.
In storage, subscriptions are called `wishes` and snapshots are called `states`.
"""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from typing import Protocol

from msgspec import Struct

from unfurld.cache.keys import make_key
from unfurld.errors import Cause, Failure

# Many scheduler counts divide it evenly, and MongoDB merges up to 200 index scans without sorting.
SLOTS = 120


class Watch(Struct, frozen=True):
    url: str
    interval: int


class RefreshStatus(Struct, frozen=True):
    due_at: float
    refreshed_at: float | None
    failures: int  # Only consecutive failures count.
    error: str | None  # The cause of the latest failure.


class Claim(Struct, frozen=True):
    url: str
    interval: int  # The shortest interval among the page's subscriptions.
    failures: int
    holder: str


class RefreshResult(Struct, frozen=True):
    """The page is next due after `interval_factor` intervals, but never before `not_before`."""

    claim: Claim
    interval_factor: float
    not_before: float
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

    async def claim(self, slots: Sequence[int], limit: int, until: float) -> list[Claim]:
        """Lease the most overdue pages of these slots. Pages with no subscription are deleted."""

    async def release(self, results: Sequence[RefreshResult]) -> None:
        """End leases and reschedule their pages. A lease that has changed hands is left alone."""

    async def clean_up(self) -> None:
        """Delete what has expired, and complete writes that a crash interrupted."""

    async def subscribe(self, watches: Sequence[Watch], until: float, due_at: float | None) -> None:
        """Start or renew live subscriptions. Each is due by `due_at`, or within its interval."""

    async def subscribed(self, urls: Sequence[str]) -> list[Snapshot]:
        """Return the snapshots with a live subscription whose URL or final URL is one of these."""

    async def publish(self, snapshots: Sequence[Snapshot]) -> None:
        """Replace older snapshots of the same URLs. A URL without a snapshot is skipped."""

    async def changed_since(self, times: Mapping[str, float]) -> list[Snapshot]:
        """Return the snapshots of these URLs that were made after the given times."""

    def tail(self, batch_size: int) -> AbstractAsyncContextManager[AsyncIterator[str] | None]:
        """Stream the `page_id` of each snapshot published from now on, or give None if unable to.

        The stream ends or raises when it loses its position.
        """

    async def close(self) -> None: ...


def page_id(url: str) -> str:
    return make_key(url, "watch")[-32:]


def slot_of(page: str) -> int:
    return int(page[-8:], 16) % SLOTS


def assigned_slots(index: int, total: int) -> range:
    """The slots that one of `total` schedulers is responsible for."""
    return range(index, SLOTS, total)


def watch_subscriber(owner: str) -> str:
    return f"key:{owner}"


def live_subscriber(interval: int) -> str:
    return f"live:{interval}"


def over_quota(quota: int) -> Failure:
    return Failure(Cause.FORBIDDEN, f"This key has its quota of {quota} watches; delete one first")


class StoreDown(Failure):
    """`reason` is only for the log, because callers must not see paths or addresses."""

    def __init__(self, reason: str) -> None:
        super().__init__(Cause.UNAVAILABLE, "The watch store cannot be used just now", 1)
        self.reason = reason
