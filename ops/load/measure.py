"""A run of load, with what it cost the service and the generator."""

import time
from collections.abc import Coroutine
from typing import Any, NamedTuple

import uvloop

from unfurld.errors import OperatorError
from unfurld.ops.load.driver import Tally, closed_loop
from unfurld.ops.load.origin import Origin
from unfurld.ops.load.traffic import Traffic
from unfurld.ops.local_servers.processes import Service


class Measure(NamedTuple):
    tally: Tally
    service_cores: float
    generator_cores: float  # The driver and the origin.
    megabytes: float

    @property
    def cpu_ms_per_url(self) -> float:
        return self.service_cores * 1000 / self.tally.rate() if self.tally.urls else float("nan")


def measure(service: Service, origin: Origin, load: Coroutine[Any, Any, Tally]) -> Measure:
    def spent() -> tuple[float, float]:
        return service.cpu_seconds(), Service(origin.pid).cpu_seconds() + time.process_time()

    before = spent()
    tally = uvloop.run(load)
    served, generated = (
        (now - then) / tally.seconds for now, then in zip(spent(), before, strict=True)
    )
    return Measure(tally, served, generated, service.megabytes())


def warm(port: int, traffic: Traffic) -> None:
    """Put the hot pages in a farm's cache."""
    tally = uvloop.run(closed_loop(port, traffic.warming()))
    if tally.faults:
        fault = tally.faults[0]
        raise OperatorError(
            f"the farm did not answer for the loopback origin ({fault.outcome}: {fault.detail}). "
            "It must run with --allow-network 127.0.0.0/8 and no keys"
        )
