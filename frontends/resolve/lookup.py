"""The argument and result types of a lookup, which endpoints pass to and from the resolver."""

from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from unfurld.errors import Cause, Failure
from unfurld.records import Depth, Picture, Record, Redirects


class LookupOptions(Struct, frozen=True, gc=False):
    depth: Depth = "card"
    lang: str = ""
    force: bool = False
    background: bool = False  # A watch's refresh, which fetches even if the record is fresh.
    obey_robots: bool = False
    # True asks for a browser, and False forbids one. With None, only a shell goes to a browser.
    render: bool | None = None
    # The resolver sets these two itself, when it looks up the page as a browser renders it.
    in_browser: bool = False
    fragment: str = ""


class Caller(Struct, frozen=True):
    """The origin of a request. Workers share their capacity fairly between callers' names."""

    name: str
    wait: float | None = None  # How long it is willing to queue, if not `farm.wait_seconds`.
    # This registers a function to call if the client hangs up before it has its answer.
    on_hang_up: Callable[[Callable[[], None]], None] | None = None


class Resolved(Struct, frozen=True, gc=False):
    """A record, with where it came from and how long it may be used."""

    record: Record
    redirects: Redirects
    source: str  # The name of the tier that had it, or "origin".
    made_at: float
    fresh_until: float  # In the past when the entry is stale or nothing is cached.
    # The cache keys that it was read from, each with the version of its tombstone at that time.
    keys: tuple[tuple[str, float], ...] = ()
    reuse_until: float = 0  # Until then, a rendering of it may be sent without a new lookup.
    forced: bool = False  # A fetch with `force=true` stored it.


class ResolvedPicture(Struct, frozen=True, gc=False):
    picture: Picture
    source: str
    fresh_until: float


class FetchEvent(Struct, frozen=True):
    """What the origin said about a URL, even if callers were served a stale record instead."""

    url: str
    options: LookupOptions
    outcome: Resolved | Failure
    made_at: float
    policy: str  # The fingerprint of the fetch policy that it was fetched under.

    @property
    def is_conclusive(self) -> bool:
        """Whether it settles what the URL is now. Most failures leave that open."""
        found = self.outcome
        return isinstance(found, Resolved) or found.cause.is_gone or found.cause is Cause.REFUSED


def differs(new: Record, old: Record) -> bool:
    """Whether a reader could tell the two apart. How they were fetched is not content."""
    same_fetch = {n: getattr(old, n) for n in ("timings", "validators", "missing", "max_age")}
    return replace(new, **same_fetch) != old
