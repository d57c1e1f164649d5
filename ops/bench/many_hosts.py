"""Checks that the CPU time of a card does not grow with the number of hosts that a worker sees.

The origin closes every connection, so that a few hosts gain nothing from reusing them. Only the
many hosts need a DNS lookup for each card, so the ratio is a little over 1 even without growth.
"""

import itertools
import math
from collections.abc import Iterator
from contextlib import closing

from unfurld.ops.bench.harness import Harness, Requests, Row, compare, describe_cost
from unfurld.ops.load.content import marker
from unfurld.ops.load.origin import Origin
from unfurld.ops.load.traffic import OEMBED, LoadRequest, path_for
from unfurld.ops.local_servers.dns import DnsServer

_FEW_HOSTS = 64
_MANY_HOSTS = 20_000
_TRIAL_HOSTS = 200  # A run of less than a second only shows that the benchmark works.


def _cards(origin: Origin, host_count: int) -> Requests:
    for number in itertools.count():
        url = f"http://host{number % host_count}.test:{origin.port}/page/{number}"
        yield LoadRequest(path_for(OEMBED, url), (marker(number),), "uncached")


def hosts(bench: Harness) -> Iterator[Row]:
    origin = bench.origin(keep_alive=False)
    dns = bench.stack.enter_context(closing(DnsServer(ttl_seconds=60)))
    config = f'[fetch]\nnameservers = ["127.0.0.1:{dns.server_address[1]}"]'
    farm, other_farm = (bench.farm("--no-cache", config=config) for _ in range(2))
    count = _MANY_HOSTS if bench.seconds >= 1 else _TRIAL_HOSTS
    cards = _cards(origin, count)
    # Visit every host once before the rounds, to fill whatever grows with their number.
    tenths = [
        bench.run(origin, (farm, itertools.islice(cards, count // 10)), share=math.inf)
        for _ in range(10)
    ]
    sides = bench.alternate(origin, (farm, cards), (other_farm, _cards(origin, _FEW_HOSTS)))
    many, few = ([each.cpu_ms_per_url for each in side] for side in sides)
    note = f"first tenth of them {describe_cost(tenths[:1])}, last {describe_cost(tenths[-1:])}"
    yield compare(f"uncached, {count:,} hosts", "CPU ms", many, f"{_FEW_HOSTS} hosts", few, note)
