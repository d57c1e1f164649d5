"""The locust scenarios, at the size of Embedly's traffic in 2012."""

import random
from collections.abc import Callable
from typing import NamedTuple

from unfurld.ops.load.origin import Origin
from unfurld.ops.load.traffic import LoadRequest, Traffic

AVERAGE_URLS, AVERAGE_UUPS = 1200, 125
PEAK_URLS, PEAK_UUPS = 4600, 800


class Scenario(NamedTuple):
    users: int
    # Each user calls this once a second, with the run's progress from 0 to 1. None sends nothing.
    next_request: Callable[[Traffic, float], LoadRequest | None]


def _spike(traffic: Traffic, progress: float) -> LoadRequest | None:
    """The load is average in the first and last fifth, and at its peak in the middle two fifths."""
    height = min(max((0.3 - abs(progress - 0.5)) * 10, 0), 1)
    urls = AVERAGE_URLS + (PEAK_URLS - AVERAGE_URLS) * height
    uncached = AVERAGE_UUPS + (PEAK_UUPS - AVERAGE_UUPS) * height
    return traffic.hit_or_miss(1 - uncached / urls) if random.random() < urls / PEAK_URLS else None


SCENARIOS = {
    "hot": Scenario(AVERAGE_URLS, lambda traffic, _: traffic.hit()),
    "uncached": Scenario(PEAK_UUPS, lambda traffic, _: traffic.uncached()),
    "mix": Scenario(950, lambda traffic, _: traffic.realistic()),  # Batches make it 1,200 URLs/s.
    "spike": Scenario(PEAK_URLS, _spike),
}


class LoadPlan(NamedTuple):
    """The parameters that `unfurld loadtest` passes to the locustfile."""

    scenario: str
    users: int
    seconds: int
    origin: Origin
    max_failed_percent: float
    min_pace_percent: float
    max_p95_ms: dict[str, float]  # The keys are request labels.
