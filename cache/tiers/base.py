"""What a store must do to be a tier."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar, Literal

from msgspec import Struct

from unfurld.settings.cache import EntryKind, TierSettings

Pool = Literal["record", "failure", "image"]

_FAILURE_SHARE = 0.05


class Item(Struct, frozen=True, gc=False):
    key: str
    data: bytes
    expires_at: float
    pool: Pool
    rank: float
    beats: float  # Leave alone a live item of a rank above this, if the store can tell.


class Usage(Struct, frozen=True):
    used_bytes: float
    size_bytes: float | None
    evicts: bool
    missing: str = ""  # The shards that do not answer.


class Unreached(Exception):
    """A write or a delete worked, except for these keys, whose shard is down."""

    def __init__(self, keys: Sequence[str]) -> None:
        self.keys = keys


class Tier(ABC):
    """One place where the coffer keeps bytes. When it cannot, it raises anything it likes.

    The coffer supplies deadlines, the breaker, batching and the write queue, and it checks
    the expiry and the checksum of what comes back. The constructor must not connect.
    """

    lanes: ClassVar[int] = 4  # Reads that may be in flight at once.
    survey_seconds: ClassVar[float] = 1.0  # How often to ask for `usage`.
    has_pools: ClassVar[bool] = False  # It holds each pool to its `budgets` by itself.

    def __init__(self, settings: TierSettings, state: Path) -> None:
        self.settings = settings  # A reload replaces it, but never with another URL.
        self.state = state
        self._tallies: dict[str, int] = {}

    @property
    def patience_seconds(self) -> float:
        """When a call is cancelled. Requests stop waiting for it sooner, at the deadline."""
        return 2 + self.settings.deadline_ms / 1000

    @abstractmethod
    async def get(self, keys: Sequence[str]) -> Sequence[bytes | None]:
        """One result for each key, in one round trip."""

    @abstractmethod
    async def put(self, items: Sequence[Item]) -> None: ...

    @abstractmethod
    async def delete(self, keys: Sequence[str]) -> None: ...

    @abstractmethod
    async def close(self) -> None: ...

    async def usage(self) -> Usage | None:
        return None

    async def tally(self, name: str, amount: int, expires_at: float) -> int:
        """Add to a counter and return its total. It rations images.

        Counting in the store makes the ration hold for the whole fleet, not for each process.
        """
        self._tallies = {name: self._tallies.get(name, 0) + amount}
        return self._tallies[name]


def pool_of(kind: EntryKind) -> Pool:
    return kind if kind == "failure" or kind == "image" else "record"


def budgets(settings: TierSettings) -> dict[Pool, float]:
    """How a tier that evicts divides its size, so that nothing but a record evicts a record."""
    size = settings.size_bytes or 0
    rest = size * (1 - settings.image_share)
    return {
        "record": rest * (1 - _FAILURE_SHARE),
        "failure": rest * _FAILURE_SHARE,
        "image": size - rest,
    }
