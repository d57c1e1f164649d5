"""Which numbers of frontends and workers serve this box best."""

from typing import NamedTuple

from unfurld.ops.load.driver import closed_loop
from unfurld.ops.load.measure import Measure, measure, warm
from unfurld.ops.load.origin import Origin
from unfurld.ops.load.traffic import Traffic
from unfurld.ops.local_servers.processes import running_farm
from unfurld.runtime.cores import usable_cores
from unfurld.settings.farm import FarmSettings

_AS_GOOD = 0.95  # Runs differ by about this much, and fewer processes need less memory.
_LEAST_GOOD_SHARE = 0.99


class Layout(NamedTuple):
    frontends: int
    workers: int

    def __str__(self) -> str:
        return f"{self.frontends}x{self.workers}"


def layouts_for(cores: int) -> list[Layout]:
    def shares(*parts: float) -> set[int]:
        return {min(max(round(cores * part), 1), 256) for part in parts}

    return sorted(Layout(f, w) for f in shares(0.25, 0.5, 0.75) for w in shares(0.5, 1, 1.5))


def try_layout(
    layout: Layout, origin: Origin, *, hit_ratio: float, delay_ms: float, seconds: float
) -> Measure:
    # Enough clients to keep every core busy while most wait for the origin, yet shed nothing.
    wanted = usable_cores() * (32 + (delay_ms if hit_ratio < 1 else 0))
    clients = int(min(wanted, layout.workers * FarmSettings().max_jobs * 0.8, 4000))
    traffic = Traffic(origin)
    asks = iter(lambda: traffic.blend(hit_ratio), None)
    with running_farm(frontends=layout.frontends, workers=layout.workers) as farm:
        warm(farm.port, traffic)
        measure(farm, origin, closed_loop(farm.port, asks, clients=clients, seconds=seconds / 5))
        return measure(farm, origin, closed_loop(farm.port, asks, clients=clients, seconds=seconds))


def best(trials: dict[Layout, Measure]) -> Layout | None:
    """The smallest layout among the fastest that failed next to nothing."""
    rates = {
        layout: trial.tally.rate()
        for layout, trial in trials.items()
        if trial.tally.good_share >= _LEAST_GOOD_SHARE
    }
    fastest = [layout for layout, rate in rates.items() if rate >= max(rates.values()) * _AS_GOOD]
    return min(fastest, key=lambda layout: (sum(layout), -rates[layout]), default=None)
