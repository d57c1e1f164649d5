"""Prefixes each value with its rank, for stores that have no separate field to put it in."""

import time
from collections.abc import Sequence
from struct import Struct

from unfurld.cache.tiers.base import Item

CLOCK_SLACK_SECONDS = 60
_RANK = Struct(">d")


def with_rank(item: Item) -> bytes:
    return _RANK.pack(item.rank) + item.data


def without_ranks(values: Sequence[object]) -> list[bytes | None]:
    return [value[_RANK.size :] if isinstance(value, bytes) else None for value in values]


def outranks(value: bytes, item: Item) -> bool:
    """A rank is a time, so one in the future is corrupt and is ignored."""
    rank: float = _RANK.unpack_from(value)[0] if len(value) >= _RANK.size else 0
    return item.beats < rank < time.time() + CLOCK_SLACK_SECONDS
