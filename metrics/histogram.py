"""Timings as counts in buckets. Unlike percentiles, these add up across processes and seconds."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Mapping, Sequence

# Milliseconds, from 0.01 to about three hours. Each edge is 9% above the last.
_EDGES = [0.01 * 2 ** (step / 8) for step in range(240)]


def count_into(buckets: Counter[int], ordered: Sequence[float]) -> None:
    start = 0
    while start < len(ordered):
        bucket = bisect_left(_EDGES, ordered[start], hi=len(_EDGES) - 1)
        end = bisect_right(ordered, _EDGES[bucket], lo=start + 1)
        buckets[bucket] += end - start
        start = end


def percentile(buckets: Mapping[int, int], percent: float) -> float | None:
    """The upper edge of the bucket that holds it, or None if nothing was timed."""
    left = sum(buckets.values()) * percent / 100
    for bucket in sorted(buckets):
        left -= buckets[bucket]
        if buckets[bucket] and left <= 0:
            return _EDGES[bucket]
    return None
