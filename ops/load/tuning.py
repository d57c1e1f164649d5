"""Measures farms with different numbers of frontends and workers, and picks the best."""

from typing import NamedTuple

from unfurld.ops.load.driver import closed_loop
from unfurld.ops.load.measure import Measurement, measure, warm_cache
from unfurld.ops.load.origin import Origin
from unfurld.ops.load.traffic import Traffic
from unfurld.ops.local_servers.processes import running_farm
from unfurld.runtime.cores import usable_cores
from unfurld.settings.farm import FarmSettings

_TIE_RATIO = 0.95  # Repeated runs differ by about 5%, so rates this close count as equal.
_MIN_SUCCESS_RATIO = 0.99


class FarmLayout(NamedTuple):
    frontends: int
    workers: int

    def __str__(self) -> str:
        return f"{self.frontends}x{self.workers}"


def candidate_layouts(cores: int) -> list[FarmLayout]:
    def counts(*per_core: float) -> set[int]:
        return {min(max(round(cores * share), 1), 256) for share in per_core}

    return sorted(FarmLayout(f, w) for f in counts(0.25, 0.5, 0.75) for w in counts(0.5, 1, 1.5))


def measure_layout(
    layout: FarmLayout, origin: Origin, hit_ratio: float, delay_ms: float, seconds: float
) -> Measurement:
    # Most clients wait for the origin, so it takes many to fill the cores. Too many would be shed.
    wanted = usable_cores() * (32 + (delay_ms if hit_ratio < 1 else 0))
    clients = int(min(wanted, layout.workers * FarmSettings().max_jobs * 0.8, 4000))
    traffic = Traffic(origin)
    requests = iter(lambda: traffic.hit_or_miss(hit_ratio), None)
    with running_farm(frontends=layout.frontends, workers=layout.workers) as farm:
        warm_cache(farm.port, traffic)
        for duration in seconds / 5, seconds:  # The first run is a warm-up.
            load = closed_loop(farm.port, requests, clients=clients, seconds=duration)
            result = measure(farm, origin, load)
    return result


def best_layout(trials: dict[FarmLayout, Measurement]) -> FarmLayout | None:
    """Among the fastest reliable layouts, pick the smallest, because it needs the least memory."""
    rates = {
        layout: trial.stats.rate()
        for layout, trial in trials.items()
        if trial.stats.success_ratio >= _MIN_SUCCESS_RATIO
    }
    fastest = [layout for layout, rate in rates.items() if rate >= max(rates.values()) * _TIE_RATIO]
    return min(fastest, key=lambda layout: (sum(layout), -rates[layout]), default=None)
