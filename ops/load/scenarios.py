"""The locust scenarios, at the size of Embedly's traffic in 2012."""

import random
from collections.abc import Callable
from typing import NamedTuple

from unfurld.ops.load.traffic import Ask, Traffic

AVERAGE_URLS, AVERAGE_UUPS = 1200, 125
PEAK_URLS, PEAK_UUPS = 4600, 800


class Scenario(NamedTuple):
    users: int  # Each has one turn a second.
    # What to ask on a turn, given how much of the run has passed. None lets the turn go by.
    turn: Callable[[Traffic, float], Ask | None]


def _spike(traffic: Traffic, passed: float) -> Ask | None:
    """Calm for a fifth of the run, a climb, the peak for two fifths, a fall, and calm again."""
    height = min(max((0.3 - abs(passed - 0.5)) * 10, 0), 1)
    urls = AVERAGE_URLS + (PEAK_URLS - AVERAGE_URLS) * height
    uncached = AVERAGE_UUPS + (PEAK_UUPS - AVERAGE_UUPS) * height
    return traffic.blend(1 - uncached / urls) if random.random() < urls / PEAK_URLS else None


SCENARIOS = {
    "hot": Scenario(AVERAGE_URLS, lambda traffic, _: traffic.hit()),
    "uncached": Scenario(PEAK_UUPS, lambda traffic, _: traffic.uncached()),
    "mix": Scenario(950, lambda traffic, _: traffic.realistic()),  # Batches make it 1,200 URLs/s.
    "spike": Scenario(PEAK_URLS, _spike),
}


class Plan(NamedTuple):
    """What `unfurld loadtest` tells the locustfile."""

    scenario: str
    users: int
    seconds: int
    origin_port: int
    origin_hosts: int
    most_failed_percent: float
    least_pace_percent: float
    most_p95_ms: dict[str, float]  # By the label of the request.
