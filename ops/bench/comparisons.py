"""The benchmarks that have a target, most of which compare unfurld with a peer."""

import itertools
import math
from collections.abc import Iterator
from importlib.util import find_spec

from unfurld.ops.bench import peers
from unfurld.ops.bench.harness import Harness, Row, Workload, compare, compare_rates
from unfurld.ops.load.origin import Origin
from unfurld.ops.load.traffic import BATCH, EXTRACT, OEMBED, RESIZE, Traffic
from unfurld.ops.local_servers.processes import running_farm

_KEY = "bench-key"


def _unfurl_js(bench: Harness, origin: Origin) -> Workload | None:
    peer = peers.start_unfurl_js(bench)
    return peer and (peer, bench.misses(origin, peers.UNFURL_JS))


def uncached(bench: Harness) -> Iterator[Row]:
    origin, peer = bench.origin(), peers.start_iframely(bench, cache=False)
    ours, unfurl_js, iframely = bench.alternate(
        origin,
        (bench.farm("--no-cache"), bench.misses(origin)),
        _unfurl_js(bench, origin),
        peer and (peer, bench.misses(origin, peers.IFRAMELY)),
    )
    yield compare_rates("oembed uncached", ours, "unfurl.js", unfurl_js, 5)
    yield compare_rates("oembed uncached", ours, "Iframely", iframely, 20)
    our_mb, their_mb = ([each.megabytes for each in side] for side in (ours, iframely))
    yield compare("memory under that load", "MB", our_mb, "Iframely", their_mb, max_ratio=0.5)


def _against_unfurl_js(
    bench: Harness, origin: Origin, work: str, ratio: float, clients: int
) -> Row:
    workload = bench.farm("--no-cache"), bench.misses(origin)
    ours, theirs = bench.alternate(origin, workload, _unfurl_js(bench, origin), clients=clients)
    return compare_rates(work, ours, "unfurl.js", theirs, ratio)


def connections(bench: Harness) -> Iterator[Row]:
    origin = bench.origin(keep_alive=False)
    yield _against_unfurl_js(bench, origin, "uncached, new connections", 2.5, 32)


def distant(bench: Harness) -> Iterator[Row]:
    yield _against_unfurl_js(bench, bench.origin(200), "uncached, 200 ms, 256 clients", 4, 256)


def cached(bench: Harness) -> Iterator[Row]:
    origin, farm = bench.origin(), bench.farm()
    keyed_farm = bench.farm(config=f'[[api.keys]]\nname = "bench"\nkey = "{_KEY}"')
    hot = itertools.cycle(bench.warm_cache(farm, origin))
    batches = [bench.request(origin, BATCH, *itertools.islice(hot, 20)) for _ in range(50)]
    peer = peers.start_iframely(bench, cache=True)
    plain, iframely, batched, keyed = bench.alternate(
        origin,
        (farm, bench.hits(farm, origin)),
        peer and (peer, bench.hits(peer, origin, peers.IFRAMELY)),
        (farm, itertools.cycle(batches)),
        (keyed_farm, bench.hits(keyed_farm, origin, f"{OEMBED}&key={_KEY}&maxwidth=500")),
    )
    yield compare_rates("oembed cached", plain, "Iframely", iframely, 2.7)
    yield compare_rates("cached, with key and maxwidth", keyed, "our plain rate", plain, 0.8)
    yield compare_rates("cached batches of 20", batched, "Iframely", iframely, 25)


def extract(bench: Harness) -> Iterator[Row]:
    """Pages differ greatly in cost, so in each round every side reads the same ones."""
    origin, count = bench.origin(), math.ceil(bench.seconds * 30)
    farms = [
        bench.farm("--no-cache", config=f"[embeds]\nanalyse_images = {analyse}")
        for analyse in ("false", "true")
    ]
    cpu_ms: tuple[list[float], ...] = [], [], []  # These are for the two farms and trafilatura.
    for start in range(0, count * (bench.rounds + 1), count):
        numbers = range(start, start + count)
        for farm, costs in zip(farms, cpu_ms, strict=False):
            requests = (bench.request(origin, EXTRACT, number) for number in numbers)
            costs.append(bench.run(origin, (farm, requests), 8, math.inf).cpu_ms_per_url)
        if find_spec("trafilatura"):
            cpu_ms[-1].append(peers.trafilatura_cpu_ms(map(bench.pages.html, numbers)))
    plain, analysing, theirs = (costs[1:] for costs in cpu_ms)  # The first round was a warm-up.
    yield compare("extract uncached", "CPU ms", plain, "trafilatura", theirs, max_ratio=0.5)
    yield compare("extract, analysing images", "CPU ms", analysing, "trafilatura", theirs)


def resize(bench: Harness) -> Iterator[Row]:
    origin, peer = bench.origin(), peers.start_thumbor(bench)
    traffic = Traffic(origin)
    ours, theirs = bench.alternate(
        origin,
        (bench.farm("--no-cache"), iter(lambda: traffic.uncached("photo", RESIZE), None)),
        peer and (peer, iter(lambda: traffic.uncached("photo", peers.THUMBOR), None)),
        clients=4,
    )
    yield compare_rates("resize, 12 Mpx JPEG to 400 px", ours, "thumbor", theirs, 2)


def metrics(bench: Harness) -> Iterator[Row]:
    origin = bench.origin()
    farms = bench.farm(), bench.stack.enter_context(running_farm(core=bench.core))
    on, off = bench.alternate(origin, *((farm, bench.hits(farm, origin)) for farm in farms))
    yield compare_rates("cached, with statsd", on, "without", off, 0.97)
