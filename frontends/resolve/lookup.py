"""The argument and result types of a lookup, which endpoints pass to and from the resolver."""

from msgspec import Struct
from msgspec.structs import replace

from unfurld.errors import Cause, Failure
from unfurld.records import Depth, Picture, Record, Redirects


class LookupOptions(Struct, frozen=True, gc=False):
    depth: Depth = "card"
    lang: str = ""
    force: bool = False
    background: bool = False  # A watch's refresh, which yields to callers and obeys robots.txt.


class Resolved(Struct, frozen=True, gc=False):
    """A record, with where it came from and how long it may be used."""

    record: Record
    redirects: Redirects
    source: str  # The name of the tier that had it, or "origin".
    made_at: float
    fresh_until: float  # In the past when the entry is stale or nothing is cached.
    keys: tuple[str, ...]  # The cache keys that it was read from: its own, and an alias's.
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
    """Whether a reader could tell the two apart. Timings and validators are not content."""
    return replace(new, timings=old.timings, validators=old.validators) != old
