"""Measures farms with different numbers of frontends and workers, and picks the best."""

from statistics import median
from typing import NamedTuple

from unfurld.ops.load.driver import closed_loop
from unfurld.ops.load.measure import Measurement, measure, warm_cache
from unfurld.ops.load.origin import Origin
from unfurld.ops.load.traffic import Traffic
from unfurld.ops.local_servers.processes import running_farm
from unfurld.runtime.cores import usable_cores
from unfurld.settings.farm import FarmSettings

_RUNS = 3  # These follow a warm-up.
_MIN_NOISE = 0.05  # Runs on a quiet box differ by about this much.
_MIN_SUCCESS_RATIO = 0.99


class FarmLayout(NamedTuple):
    frontends: int
    workers: int

    def __str__(self) -> str:
        return f"{self.frontends}x{self.workers}"


class Trial(NamedTuple):
    median: Measurement
    noise: float  # The slowest run fell short of the fastest by this share.


def candidate_layouts(cores: int) -> list[FarmLayout]:
    def counts(*per_core: float) -> set[int]:
        return {min(max(round(cores * share), 1), 256) for share in per_core}

    return sorted(FarmLayout(f, w) for f in counts(0.25, 0.5, 0.75) for w in counts(0.5, 1, 1.5))


def measure_layout(
    layout: FarmLayout, origin: Origin, hit_ratio: float, delay_ms: float, seconds: float
) -> Trial:
    # Most clients wait for the origin, so it takes many to fill the cores. Too many would be shed.
    wanted = usable_cores() * (32 + (delay_ms if hit_ratio < 1 else 0))
    clients = int(min(wanted, layout.workers * FarmSettings().max_jobs * 0.8, 4000))
    traffic = Traffic(origin)
    requests = iter(lambda: traffic.hit_or_miss(hit_ratio), None)
    with running_farm(frontends=layout.frontends, workers=layout.workers) as farm:
        warm_cache(farm.port, traffic)
        runs = [
            measure(farm, origin, closed_loop(farm.port, requests, clients=clients, seconds=each))
            for each in (seconds / 5, *[seconds / _RUNS] * _RUNS)
        ]
    slowest, *_, fastest = ranked = sorted(runs[1:], key=lambda run: run.stats.rate())
    noise = 1 - slowest.stats.rate() / (fastest.stats.rate() or 1)
    return Trial(ranked[_RUNS // 2], noise)


def noise_level(trials: dict[FarmLayout, Trial]) -> float:
    """Rates that differ by less than this share cannot be told apart."""
    return max(_MIN_NOISE, median(trial.noise for trial in trials.values()))


def fastest_layouts(trials: dict[FarmLayout, Trial]) -> list[FarmLayout]:
    """List the reliable layouts that tie for the best rate. The smallest comes first."""
    rates = {
        layout: trial.median.stats.rate()
        for layout, trial in trials.items()
        if trial.median.stats.success_ratio >= _MIN_SUCCESS_RATIO
    }
    least = max(rates.values(), default=0) * (1 - noise_level(trials))
    tied = [layout for layout, rate in rates.items() if rate >= least]
    return sorted(tied, key=lambda layout: (sum(layout), -rates[layout]))
