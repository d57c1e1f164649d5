"""Runs a load, and measures the CPU and memory that the service and the load generator use."""

import time
from collections.abc import Coroutine
from typing import Any, NamedTuple

import uvloop

from unfurld.errors import OperatorError
from unfurld.ops.load.driver import LoadStats, closed_loop
from unfurld.ops.load.origin import Origin
from unfurld.ops.load.traffic import Traffic
from unfurld.ops.local_servers.processes import Service


class Measurement(NamedTuple):
    stats: LoadStats
    service_cores: float
    generator_cores: float  # The generator is the driver and the origin together.
    megabytes: float

    @property
    def cpu_ms_per_url(self) -> float:
        return self.service_cores * 1000 / self.stats.rate() if self.stats.urls else float("nan")


def measure(service: Service, origin: Origin, load: Coroutine[Any, Any, LoadStats]) -> Measurement:
    def generator_seconds() -> float:
        return Service(origin.pid).cpu_seconds() + time.process_time()

    service_before, generator_before = service.cpu_seconds(), generator_seconds()
    stats = uvloop.run(load)
    service_cores = (service.cpu_seconds() - service_before) / stats.seconds
    generator_cores = (generator_seconds() - generator_before) / stats.seconds
    return Measurement(stats, service_cores, generator_cores, service.megabytes())


def warm_cache(port: int, traffic: Traffic) -> None:
    if faults := uvloop.run(closed_loop(port, iter(traffic.hot))).faults:
        raise OperatorError(
            f"the farm did not answer for the loopback origin ({faults[0].outcome}: "
            f"{faults[0].detail}). It must run with --allow-network 127.0.0.0/8 and no keys"
        )
