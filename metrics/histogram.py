"""A log-scale histogram of timings. Unlike percentiles, histograms can be added together."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Mapping, Sequence

# The edges are in milliseconds, from 0.01 to about three hours, and each is 9% above the last.
BUCKETS_PER_DOUBLING = 8
EDGES = [0.01 * 2 ** (step / BUCKETS_PER_DOUBLING) for step in range(240)]


def count_into(buckets: Counter[int], ordered: Sequence[float]) -> None:
    start = 0
    while start < len(ordered):
        bucket = bisect_left(EDGES, ordered[start], hi=len(EDGES) - 1)
        end = bisect_right(ordered, EDGES[bucket], lo=start + 1)
        buckets[bucket] += end - start
        start = end


def percentile(buckets: Mapping[int, int], percent: float) -> float | None:
    """Return the upper edge of the percentile's bucket, or None if there are no timings."""
    remaining = sum(buckets.values()) * percent / 100
    for bucket in sorted(buckets):
        remaining -= buckets[bucket]
        if buckets[bucket] and remaining <= 0:
            return EDGES[bucket]
    return None
