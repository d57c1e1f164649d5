"""What the HTTP layer asks of the resolver, and what it gets back."""

from msgspec import Struct

from unfurld.errors import Failure
from unfurld.records import Depth, Picture, Record, Route


class Want(Struct, frozen=True, gc=False):
    depth: Depth = "card"
    lang: str = ""
    force: bool = False
    background: bool = False  # A watch's refresh: it yields to callers and obeys robots.txt.


class Answer(Struct, frozen=True, gc=False):
    record: Record
    route: Route
    source: str  # The name of the tier that had it, or "origin".
    made_at: float
    fresh_until: float  # In the past when the entry is stale or nothing is cached.
    keys: tuple[str, ...]  # The coffer keys that it rests on: its own, and an alias's.
    reuse_until: float = 0  # How long a rendering may stand in for asking again.
    forced: bool = False  # A forced fetch stored it.


class Fetched(Struct, frozen=True):
    """What a worker has just found out about a URL."""

    url: str
    want: Want
    outcome: Answer | Failure
    made_at: float
    policy: str


class PictureAnswer(Struct, frozen=True, gc=False):
    picture: Picture
    source: str
    fresh_until: float
