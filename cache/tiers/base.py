"""The interface that a store implements to be a cache tier. Other packages subclass it."""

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
    rank: float  # Of two items for one key, the one with the higher rank is the better.
    beats: float  # If the store can compare, it must keep a live item that ranks above this.


class Usage(Struct, frozen=True):
    used_bytes: float
    size_bytes: float | None
    evicts: bool
    missing: str = ""  # This names the shards that do not answer.


class PartialFailure(Exception):
    """A write or a delete succeeded except for these keys, whose shard is down."""

    def __init__(self, keys: Sequence[str]) -> None:
        self.keys = keys


class Tier(ABC):
    """A key-value store for the coffer. A method that fails may raise any exception.

    The coffer supplies deadlines, the breaker, batching and the write queue, and it checks
    the expiry and the checksum of what comes back. The constructor must not connect.
    """

    lanes: ClassVar[int] = 4  # This many reads may be in flight at once.
    survey_seconds: ClassVar[float] = 1.0  # This is the interval between calls to `usage`.
    has_pools: ClassVar[bool] = False  # If true, the tier itself enforces `budgets`.

    def __init__(self, settings: TierSettings, state: Path) -> None:
        self.settings = settings  # A reload replaces it, but never with another URL.
        self.state = state
        self._counters: dict[str, int] = {}

    @property
    def patience_seconds(self) -> float:
        """The timeout that cancels a call. Requests stop waiting earlier, at the deadline."""
        return 2 + self.settings.deadline_ms / 1000

    @abstractmethod
    async def get(self, keys: Sequence[str]) -> Sequence[bytes | None]:
        """Return one result for each key, in order, using one round trip."""

    @abstractmethod
    async def put(self, items: Sequence[Item]) -> None: ...

    @abstractmethod
    async def delete(self, keys: Sequence[str]) -> None: ...

    @abstractmethod
    async def close(self) -> None: ...

    async def usage(self) -> Usage | None:
        return None

    async def tally(self, name: str, amount: int, expires_at: float) -> int:
        """Increment a counter and return its total. The image quota uses this.

        Override it to count in the store, so that the quota covers all boxes and not one process.
        """
        self._counters = {name: self._counters.get(name, 0) + amount}
        return self._counters[name]


def pool_of(kind: EntryKind) -> Pool:
    return kind if kind == "failure" or kind == "image" else "record"


def budgets(settings: TierSettings) -> dict[Pool, float]:
    """Divide a tier's size between the pools, so that images and failures never evict records."""
    size = settings.size_bytes or 0
    rest = size * (1 - settings.image_share)
    return {
        "record": rest * (1 - _FAILURE_SHARE),
        "failure": rest * _FAILURE_SHARE,
        "image": size - rest,
    }
