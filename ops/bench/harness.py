"""Where services race: one core for them, another for the load, and turns that alternate."""

import itertools
import math
import os
import socket
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import NamedTuple

import uvloop

from unfurld.errors import OperatorError
from unfurld.ops.bench.pages import Pages
from unfurld.ops.load.driver import closed_loop
from unfurld.ops.load.measure import Measure, measure
from unfurld.ops.load.origin import Origin, running_origin
from unfurld.ops.load.traffic import OEMBED, Ask, path_for
from unfurld.ops.local_servers.processes import Service, running_farm

_HOT_PAGES = 200
_TRUST = ("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS")


class Row(NamedTuple):
    work: str
    unit: str
    ours: float
    against: str = ""
    theirs: float | None = None
    ratio: float | None = None  # Ours over theirs: the median of the rounds' own ratios.
    least: float | None = None
    most: float | None = None
    note: str = ""

    @property
    def of_target(self) -> float | None:
        """1 or more if the target is met."""
        if self.ratio is None or not math.isfinite(self.ratio):
            return None
        if self.most:
            return self.most / self.ratio
        return self.ratio / self.least if self.least else None


def compare(
    work: str,
    unit: str,
    ours: Sequence[float],
    against: str,
    theirs: Sequence[float],
    *,
    least: float | None = None,
    most: float | None = None,
    note: str = "",
) -> Row:
    """`theirs` is empty if the peer is not installed."""
    if not theirs:
        return Row(work, unit, median(ours), against, least=least, most=most, note=note)
    ratios = [mine / other for mine, other in zip(ours, theirs, strict=True) if other]
    ratio = median(ratios) if ratios else None
    return Row(work, unit, median(ours), against, median(theirs), ratio, least, most, note)


def cost(measures: Sequence[Measure]) -> str:
    """CPU per URL, which other work on the box sways less than a rate, and any failures."""
    failed = 1 - median(each.tally.good_share for each in measures)
    cpu = f"{median(each.cpu_ms_per_url for each in measures):.3g} CPU ms"
    return f"{cpu} ({failed:.0%} failed)" if failed > 0.01 else cpu


def compare_rates(
    work: str, ours: Sequence[Measure], against: str, theirs: Sequence[Measure], least: float
) -> Row:
    mine, other = ([each.tally.rate() for each in side] for side in (ours, theirs))
    note = " against ".join(cost(side) for side in (ours, theirs) if side)
    return compare(work, "URLs/s", mine, against, other, least=least, note=note)


Lane = tuple[Service, Iterator[Ask]]


@dataclass
class Track:
    """One group of rows. What it starts is stopped with `stack`."""

    stack: ExitStack
    pages: Pages
    corpus: Path | None
    peers: Path | None
    thumbor: Path | None
    scratch: Path
    cores: list[int]
    seconds: float
    rounds: int

    @property
    def core(self) -> int:
        return self.cores[0]

    def origin(self, delay_ms: float = 0, *, keep_alive: bool = True) -> Origin:
        """Start this before any service, which must be told whom to trust."""
        if not self.corpus:
            return self.stack.enter_context(running_origin(delay_ms, keep_alive=keep_alive))
        bundle = str(self.scratch / "authorities.pem")
        os.environ.update(dict.fromkeys(_TRUST, bundle))
        saved_web = running_origin(
            delay_ms,
            keep_alive=keep_alive,
            module="unfurld.ops.bench.saved_web",
            arguments=(str(self.corpus), bundle),
        )
        return self.stack.enter_context(saved_web)

    def statsd(self) -> tuple[str, str]:
        """Flags that make a farm send its metrics, to a socket that nobody reads."""
        sink = self.stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        sink.bind(("127.0.0.1", 0))
        return "--statsd", f"127.0.0.1:{sink.getsockname()[1]}"

    def farm(self, *flags: str, config: str = "") -> Service:
        farm = running_farm(*self.statsd(), *flags, config=config, core=self.core)
        return self.stack.enter_context(farm)

    def peer(
        self,
        home: Path | None,
        start: Callable[[Path], AbstractContextManager[Service]],
        asks: Callable[[Service], Iterator[Ask]],
    ) -> Lane | None:
        if not home:
            return None
        service = self.stack.enter_context(start(home))
        return service, asks(service)

    def ask(self, origin: Origin, template: str, *numbers: int, label: str = "hit") -> Ask:
        path = path_for(template, *(self.pages.url(origin, number) for number in numbers))
        return Ask(path, tuple(map(self.pages.mark, numbers)), label)

    def unseen(self, origin: Origin, template: str = OEMBED) -> Iterator[Ask]:
        return (
            self.ask(origin, template, n, label="uncached") for n in itertools.count(_HOT_PAGES)
        )

    def warm(self, service: Service, origin: Origin, template: str = OEMBED) -> list[int]:
        """Fill the cache, and return the numbers of the pages that were answered well."""
        count = min(_HOT_PAGES, math.ceil(self.seconds * 100))
        asks = {self.ask(origin, template, number): number for number in range(count)}
        faults = uvloop.run(closed_loop(service.port, iter(asks), clients=8)).faults
        if len(faults) > count / 2:
            raise OperatorError(f"most pages got no answer, such as: {faults[0]}")
        failed = {fault.ask for fault in faults}
        return [number for ask, number in asks.items() if ask not in failed]

    def hits(self, service: Service, origin: Origin, template: str = OEMBED) -> Iterator[Ask]:
        numbers = self.warm(service, origin, template)
        return itertools.cycle([self.ask(origin, template, number) for number in numbers])

    def run(self, origin: Origin, lane: Lane, clients: int = 32, share: float = 1) -> Measure:
        service, asks = lane
        load = closed_loop(service.port, asks, clients=clients, seconds=self.seconds * share)
        return measure(service, origin, load)

    def race(self, origin: Origin, *lanes: Lane | None, clients: int = 32) -> list[list[Measure]]:
        """Each lane's rounds. A lane that is None has none."""
        results: list[list[Measure]] = [[] for _ in lanes]
        for _ in range(self.rounds):
            for lane, measures in zip(lanes, results, strict=True):
                if lane:
                    # Before every turn, since Node closes its idle connections during the others'.
                    self.run(origin, lane, clients, share=0.8)
                    measures.append(self.run(origin, lane, clients))
        return results
