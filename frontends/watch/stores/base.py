"""What a watch store promises. Times are wall-clock seconds (see docs/watching.md).

A URL has one *page* in the schedule however many *wishes* there are for it: a key's watch is a
wish that never lapses, and subscribers renew one that does. While anyone listens, the URL also
has a *state*, through which whoever fetches it tells every box.
"""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from typing import Protocol

from msgspec import Struct

from unfurld.cache.keys import make_key
from unfurld.errors import Cause, Failure

# Many totals divide it evenly, and MongoDB merges up to 200 index scans without sorting.
SLOTS = 120


class Watch(Struct, frozen=True):
    url: str
    interval: int


class Progress(Struct, frozen=True):
    """How the refreshes of a watched URL are going."""

    due_at: float
    refreshed_at: float | None
    failures: int  # In a row.
    error: str | None  # The cause of the last of them.


class Claim(Struct, frozen=True):
    url: str
    interval: int  # The shortest that anyone wishes for.
    failures: int
    holder: str


class Report(Struct, frozen=True, kw_only=True):
    """The page is next due in `intervals` times its interval, but never before `not_before`."""

    claim: Claim
    intervals: float
    not_before: float
    tried: bool = True  # If not, its progress stays as it was.
    error: str | None = None


class State(Struct, frozen=True):
    url: str
    home: str  # Where the URL redirects to, or the URL itself.
    made_at: float
    policy: str
    data: bytes  # Empty until something is published.


class WatchStore(Protocol):
    """Every call may be repeated. One that the store cannot serve raises `StoreDown`."""

    @property
    def exists(self) -> bool:
        """False only if nobody has ever watched or listened. It never waits."""

    async def put(self, owner: str, watch: Watch, quota: int | None) -> None:
        """Durable on return. Raises `Failure` if a new watch would exceed the quota."""

    async def delete(self, owner: str, url: str) -> None: ...

    async def get(self, owner: str, url: str) -> tuple[Watch, Progress] | None: ...

    async def list_watches(self, owner: str, after: str, most: int) -> list[Watch]:
        """In the order of `page_id`, from after the given one."""

    async def attend(self, name: str, until: float) -> list[str]:
        """Count this scheduler in until then, and return the names of all, in order."""

    async def claim(self, slots: Sequence[int], most: int, until: float) -> list[Claim]:
        """Lease the pages of these slots that are longest due. Unwanted ones are dropped."""

    async def finish(self, reports: Sequence[Report]) -> None:
        """End leases. A report on a lease that has passed to another is ignored."""

    async def tidy(self) -> None:
        """Forget what has lapsed, and complete changes that a crash cut short."""

    async def listen(self, watches: Sequence[Watch], until: float, due_at: float | None) -> None:
        """Wish for refreshes until then: the next within its interval, or by `due_at`."""

    async def listened(self, urls: Sequence[str]) -> list[State]:
        """The states that someone listens to, and whose URL or home is one of these."""

    async def publish(self, states: Sequence[State]) -> None:
        """Each replaces an older state of its URL, if there is one."""

    async def newer(self, known: Mapping[str, float]) -> list[State]:
        """The states of these URLs that were made after the given times."""

    def tail(self, batch: int) -> AbstractAsyncContextManager[AsyncIterator[str] | None]:
        """The `page_id` of each state published from now on. None if the store cannot tell.

        It ends or raises when it loses its place.
        """

    async def close(self) -> None: ...


def page_id(url: str) -> str:
    return make_key(url, "watch")[-32:]


def slot_of(page: str) -> int:
    return int(page[-8:], 16) % SLOTS


def assigned_slots(index: int, total: int) -> range:
    """The slots of one scheduler among several."""
    return range(index, SLOTS, total)


def watch_subscriber(owner: str) -> str:
    return f"key:{owner}"


def listener(interval: int) -> str:
    return f"live:{interval}"


def over_quota(quota: int) -> Failure:
    return Failure(Cause.FORBIDDEN, f"This key has its quota of {quota} watches; delete one first")


class StoreDown(Failure):
    """`reason` is for the log, and the message for callers."""

    def __init__(self, reason: str) -> None:
        super().__init__(Cause.UNAVAILABLE, "The watch store cannot be used just now", 1)
        self.reason = reason
