"""The benchmarks of cards and articles that have a baseline, which for most of them is a peer."""

import itertools
import math
from collections.abc import Iterator
from importlib.util import find_spec

from unfurld.ops.bench import peers
from unfurld.ops.bench.harness import (
    Harness,
    Row,
    Workload,
    answered_correctly,
    compare,
    compare_rates,
)
from unfurld.ops.bench.wrk import Replay
from unfurld.ops.load.origin import Origin
from unfurld.ops.load.traffic import BATCH, EXTRACT, OEMBED
from unfurld.ops.local_servers.processes import running_farm

_KEY = "bench-key"
UNCACHED_ROWS = "kept", "iframely", "memory", "unverified"
CACHED_ROWS = "keyed", "batches", "maxwidth"
EXTRACT_ROWS = {"plain": "extract uncached", "analysis": "extract, analysing images"}


def _unfurl_js(bench: Harness, origin: Origin) -> Workload | None:
    peer = peers.start_unfurl_js(bench)
    return peer and bench.connected(peer, origin, peers.UNFURL_JS)


def uncached(bench: Harness) -> Iterator[Row]:
    origin, rows = bench.origin(), set(bench.rows)
    unfurl_js = _unfurl_js(bench, origin) if rows & {"kept", "unverified"} else None
    if rows - {"unverified"}:
        peer = peers.start_iframely(bench, cache=False) if rows & {"iframely", "memory"} else None
        ours, theirs, iframely = bench.alternate(
            origin,
            bench.connected(bench.farm("--no-cache"), origin),
            unfurl_js if "kept" in rows else None,
            peer and (peer, bench.misses(origin, peers.IFRAMELY)),
        )
        if "kept" in rows:
            yield compare_rates("oembed uncached", ours, "unfurl.js", theirs)
        if "iframely" in rows:
            yield compare_rates("oembed uncached", ours, "Iframely", iframely)
        if "memory" in rows:
            our_mb, their_mb = ([each.megabytes for each in side] for side in (ours, iframely))
            yield compare("memory under uncached load", "MB", our_mb, "Iframely", their_mb)
    if "unverified" in rows:
        # This farm starts last. It shares libraries with the first, and would lower that one's PSS.
        farm = bench.farm("--no-cache", config="[embeds]\nverify_images = false")
        ours, theirs = bench.alternate(origin, bench.connected(farm, origin), unfurl_js)
        yield compare_rates("uncached, verify_images = false", ours, "unfurl.js", theirs)


def _against_unfurl_js(bench: Harness, origin: Origin, work: str, clients: int) -> Row:
    workload = bench.connected(bench.farm("--no-cache"), origin)
    ours, theirs = bench.alternate(origin, workload, _unfurl_js(bench, origin), clients=clients)
    return compare_rates(work, ours, "unfurl.js", theirs)


def connections(bench: Harness) -> Iterator[Row]:
    origin = bench.origin(keep_alive=False)
    yield _against_unfurl_js(bench, origin, "uncached, new connections", 32)


def distant(bench: Harness) -> Iterator[Row]:
    yield _against_unfurl_js(bench, bench.origin(200), "uncached, 200 ms, 256 clients", 256)


def cached(bench: Harness) -> Iterator[Row]:
    origin, rows, key = bench.origin(), set(bench.rows), f"&key={_KEY}"
    farm = bench.farm(config=f'[[api.keys]]\nname = "bench"\nkey = "{_KEY}"')
    hot = itertools.cycle(bench.warm_cache(farm, origin, OEMBED + key))
    batches = [bench.request(origin, BATCH + key, *itertools.islice(hot, 20)) for _ in range(50)]
    peer = peers.start_iframely(bench, cache=True) if rows - {"maxwidth"} else None
    keyed, iframely, batched, narrowed = bench.alternate(
        origin,
        (farm, bench.hits(farm, origin, OEMBED + key)) if rows - {"batches"} else None,
        peer and (peer, bench.hits(peer, origin, peers.IFRAMELY)),
        (farm, Replay(answered_correctly(farm, batches))) if "batches" in rows else None,
        (farm, bench.hits(farm, origin, f"{OEMBED}{key}&maxwidth=500"))
        if "maxwidth" in rows
        else None,
    )
    if "keyed" in rows:
        yield compare_rates("oembed cached, with a key", keyed, "Iframely", iframely)
    if "batches" in rows:
        yield compare_rates("cached batches of 20", batched, "Iframely", iframely)
    if "maxwidth" in rows:
        yield compare_rates("cached, with maxwidth", narrowed, "without", keyed)


def extract(bench: Harness) -> Iterator[Row]:
    """Pages differ greatly in cost, so in each round every side reads the same ones."""
    origin, count = bench.origin(), math.ceil(bench.seconds * 30)
    configs = {"plain": "[embeds]\nanalyse_images = false", "analysis": ""}
    farms = {row: bench.farm("--no-cache", config=configs[row]) for row in bench.rows}
    ours: dict[str, list[float]] = {row: [] for row in farms}
    theirs = []
    for start in range(0, count * (bench.rounds + 1), count):
        numbers = range(start, start + count)
        for row, farm in farms.items():
            requests = (bench.request(origin, EXTRACT, number) for number in numbers)
            ours[row].append(bench.run(origin, (farm, requests), 8, math.inf).cpu_ms_per_url)
        if find_spec("trafilatura"):
            theirs.append(peers.trafilatura_cpu_ms(map(bench.pages.html, numbers)))
    for row, costs in ours.items():  # The first round was a warm-up.
        yield compare(EXTRACT_ROWS[row], "CPU ms", costs[1:], "trafilatura", theirs[1:])


def metrics(bench: Harness) -> Iterator[Row]:
    origin = bench.origin()
    farms = bench.farm(), bench.stack.enter_context(running_farm(core=bench.core))
    on, off = bench.alternate(origin, *((farm, bench.hits(farm, origin)) for farm in farms))
    yield compare_rates("cached, with statsd", on, "without", off)
