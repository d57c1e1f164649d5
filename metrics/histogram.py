"""A log-scale histogram of timings. Unlike percentiles, histograms can be added together."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Mapping, Sequence

# The edges are in milliseconds, from 0.01 to about three hours, and each is 9% above the last.
_EDGES = [0.01 * 2 ** (step / 8) for step in range(240)]


def count_into(buckets: Counter[int], ordered: Sequence[float]) -> None:
    start = 0
    while start < len(ordered):
        bucket = bisect_left(_EDGES, ordered[start], hi=len(_EDGES) - 1)
        end = bisect_right(ordered, _EDGES[bucket], lo=start + 1)
        buckets[bucket] += end - start
        start = end


def percentile(buckets: Mapping[int, int], percent: float) -> float | None:
    """Return the upper edge of the percentile's bucket, or None if there are no timings."""
    remaining = sum(buckets.values()) * percent / 100
    for bucket in sorted(buckets):
        remaining -= buckets[bucket]
        if buckets[bucket] and remaining <= 0:
            return _EDGES[bucket]
    return None
