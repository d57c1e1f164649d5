"""The benchmark harness. A service gets one core, and the load generator gets another.

Services that are compared run in alternating rounds, so that noise on the box affects them alike.
"""

import itertools
import math
import os
import socket
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import uvloop
from msgspec import Struct

from unfurld.errors import OperatorError
from unfurld.ops.bench.pages import Corpus, GeneratedPages
from unfurld.ops.bench.wrk import Replay, can_use_wrk, run_wrk
from unfurld.ops.load.driver import closed_loop
from unfurld.ops.load.measure import Measurement, measure
from unfurld.ops.load.origin import Origin, running_origin
from unfurld.ops.load.traffic import OEMBED, LoadRequest, path_for
from unfurld.ops.local_servers.processes import Service, running_farm

_HOT_PAGES = 200
_CA_BUNDLE_VARIABLES = ("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS")

Requests = Iterator[LoadRequest]
Workload = tuple[Service, Requests | Replay]
Rounds = list[Measurement]


class Row(Struct):
    """One result. `unfurld bench --json` writes these fields, so their names are fixed."""

    work: str
    unit: str
    ours: float
    against: str = ""
    theirs: float | None = None
    ratio: float | None = None  # This is the median of the rounds' ratios of ours to theirs.
    note: str = ""


def compare(
    work: str,
    unit: str,
    ours: Sequence[float],
    against: str,
    theirs: Sequence[float],
    note: str = "",
) -> Row:
    row = Row(work, unit, median(ours), against, note=note)
    if theirs:  # It is empty if the peer is not installed.
        ratios = [mine / other for mine, other in zip(ours, theirs, strict=True) if other]
        row.theirs, row.ratio = median(theirs), median(ratios) if ratios else None
    return row


def describe_cost(rounds: Rounds) -> str:
    """Give the CPU time per URL, which other work on the box affects less than it does a rate."""
    failed = 1 - median(each.stats.success_ratio for each in rounds)
    cpu = f"{median(each.cpu_ms_per_url for each in rounds):.3g} CPU ms"
    return f"{cpu} ({failed:.0%} failed)" if failed > 0.01 else cpu


def compare_rates(work: str, ours: Rounds, against: str, theirs: Rounds) -> Row:
    our_rates, their_rates = ([each.stats.rate() for each in side] for side in (ours, theirs))
    note = " against ".join(describe_cost(side) for side in (ours, theirs) if side)
    return compare(work, "URLs/s", our_rates, against, their_rates, note)


def answered_correctly(service: Service, requests: list[LoadRequest]) -> list[LoadRequest]:
    """Send each request once, which also fills the cache, and leave out those that fail."""
    faults = uvloop.run(closed_loop(service.port, iter(requests), clients=8)).faults
    if len(faults) > len(requests) / 2:
        raise OperatorError(f"most requests got no answer, such as: {faults[0]}")
    failed = {fault.request for fault in faults}
    return [request for request in requests if request not in failed]


@dataclass
class Harness:
    """Starts and measures the services of one benchmark group. Closing `stack` stops them."""

    stack: ExitStack
    pages: GeneratedPages | Corpus
    peers: Path | None
    thumbor: Path | None
    scratch: Path
    cores: list[int]
    seconds: float
    rounds: int
    rows: Sequence[str]  # These name the group's rows that were asked for.

    @property
    def core(self) -> int:
        return self.cores[0]

    def origin(self, delay_ms: float = 0, *, keep_alive: bool = True) -> Origin:
        """Call this before starting any service, so that the service trusts the corpus's CA."""
        module = ["unfurld.ops.load.origin"]
        if isinstance(self.pages, Corpus):
            os.environ.update(dict.fromkeys(_CA_BUNDLE_VARIABLES, str(self.scratch / "ca.pem")))
            module = ["unfurld.ops.bench.corpus_server", str(self.pages.folder), str(self.scratch)]
        origin = running_origin(delay_ms, keep_alive=keep_alive, module=module)
        return self.stack.enter_context(origin)

    def statsd_flags(self) -> tuple[str, str]:
        """Return flags that make a farm send its metrics to a socket that nobody reads."""
        sink = self.stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        sink.bind(("127.0.0.1", 0))
        return "--statsd", f"127.0.0.1:{sink.getsockname()[1]}"

    def farm(self, *flags: str, config: str = "") -> Service:
        farm = running_farm(*self.statsd_flags(), *flags, config=config, core=self.core)
        return self.stack.enter_context(farm)

    def request(
        self, origin: Origin, template: str, *pages: int, label: str = "hit"
    ) -> LoadRequest:
        path = path_for(template, *(self.pages.url(origin, number) for number in pages))
        return LoadRequest(path, tuple(map(self.pages.marker, pages)), label)

    def misses(self, origin: Origin, template: str = OEMBED) -> Requests:
        numbers = itertools.count(_HOT_PAGES)
        return (self.request(origin, template, number, label="uncached") for number in numbers)

    def connected(self, service: Service, origin: Origin, template: str = OEMBED) -> Workload:
        """Return misses, after one pass over a corpus has opened a connection to every host."""
        misses = self.misses(origin, template)
        if isinstance(self.pages, Corpus):
            one_pass = itertools.islice(misses, len(self.pages.saved))
            uvloop.run(closed_loop(service.port, one_pass))
        return service, misses

    def warm_cache(self, service: Service, origin: Origin, template: str = OEMBED) -> list[int]:
        """Fill the cache, and return the numbers of the pages that were answered correctly."""
        count = min(_HOT_PAGES, math.ceil(self.seconds * 100))
        requests = {self.request(origin, template, number): number for number in range(count)}
        return [requests[request] for request in answered_correctly(service, list(requests))]

    def hits(self, service: Service, origin: Origin, template: str = OEMBED) -> Replay:
        numbers = self.warm_cache(service, origin, template)
        return Replay([self.request(origin, template, number) for number in numbers])

    def run(
        self, origin: Origin, work: Workload, clients: int = 32, share: float = 1
    ) -> Measurement:
        """Measure a workload for the given share of a round's time."""
        (service, requests), seconds = work, self.seconds * share
        if isinstance(requests, Replay):
            if can_use_wrk(self.seconds):
                return measure(service, origin, run_wrk(service.port, requests, clients, seconds))
            requests = itertools.cycle(requests.requests)
        load = closed_loop(service.port, requests, clients=clients, seconds=seconds)
        return measure(service, origin, load)

    def alternate(self, origin: Origin, *works: Workload | None, clients: int = 32) -> list[Rounds]:
        """Measure each workload once per round. None stands for a peer that is not installed."""
        results: list[Rounds] = [[] for _ in works]
        for number in range(self.rounds):
            for work, rounds in zip(works, results, strict=True):
                if work:
                    # The first warm-up is longer, because Node compiles its hot code then.
                    self.run(origin, work, clients, share=0.2 if number else 1)
                    rounds.append(self.run(origin, work, clients))
        return results
