"""The rows that have a target, most of them beside a peer."""

import itertools
import math
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec

from unfurld.ops.bench import peers
from unfurld.ops.bench.harness import Lane, Row, Track, compare, compare_rates
from unfurld.ops.load.origin import Origin
from unfurld.ops.load.traffic import OEMBED, RESIZE, Traffic
from unfurld.ops.local_servers.processes import running_farm

_KEY = "bench-key"


def _unfurl_js(track: Track, origin: Origin) -> Lane | None:
    start = partial(peers.unfurl_js, core=track.core)
    return track.peer(track.peers, start, lambda _: track.unseen(origin, peers.UNFURL_JS))


def uncached(track: Track) -> Iterator[Row]:
    origin = track.origin()
    start = partial(peers.iframely, core=track.core, cache=False)
    ours, unfurl_js, iframely = track.race(
        origin,
        (track.farm("--no-cache"), track.unseen(origin)),
        _unfurl_js(track, origin),
        track.peer(track.peers, start, lambda _: track.unseen(origin, peers.IFRAMELY)),
    )
    yield compare_rates("oembed uncached", ours, "unfurl.js", unfurl_js, 5)
    yield compare_rates("oembed uncached", ours, "Iframely", iframely, 20)
    mine, other = ([each.megabytes for each in side] for side in (ours, iframely))
    yield compare("memory under that load", "MB", mine, "Iframely", other, most=0.5)


def _beside_unfurl_js(track: Track, origin: Origin, work: str, least: float, clients: int) -> Row:
    lane = track.farm("--no-cache"), track.unseen(origin)
    ours, theirs = track.race(origin, lane, _unfurl_js(track, origin), clients=clients)
    return compare_rates(work, ours, "unfurl.js", theirs, least)


def connections(track: Track) -> Iterator[Row]:
    origin = track.origin(keep_alive=False)
    yield _beside_unfurl_js(track, origin, "uncached, new connections", 2.5, 32)


def distant(track: Track) -> Iterator[Row]:
    yield _beside_unfurl_js(track, track.origin(200), "uncached, 200 ms, 256 clients", 4, 256)


def cached(track: Track) -> Iterator[Row]:
    origin, farm = track.origin(), track.farm()
    guarded = track.farm(config=f'[[api.keys]]\nname = "bench"\nkey = "{_KEY}"')
    hot = itertools.cycle(track.warm(farm, origin))
    batches = [
        track.ask(origin, "/1/oembed?urls={}", *itertools.islice(hot, 20)) for _ in range(50)
    ]
    start = partial(peers.iframely, core=track.core, cache=True)
    plain, iframely, batched, keyed = track.race(
        origin,
        (farm, track.hits(farm, origin)),
        track.peer(track.peers, start, lambda peer: track.hits(peer, origin, peers.IFRAMELY)),
        (farm, itertools.cycle(batches)),
        (guarded, track.hits(guarded, origin, f"{OEMBED}&key={_KEY}&maxwidth=500")),
    )
    yield compare_rates("oembed cached", plain, "Iframely", iframely, 2.7)
    yield compare_rates("cached, with key and maxwidth", keyed, "our plain rate", plain, 0.8)
    yield compare_rates("cached batches of 20", batched, "Iframely", iframely, 25)


def extract(track: Track) -> Iterator[Row]:
    """In each round all sides read the very same pages."""
    origin, count = track.origin(), math.ceil(track.seconds * 30)
    farms = [
        track.farm("--no-cache", config=f"[embeds]\nanalyse_images = {analyse}")
        for analyse in ("false", "true")
    ]
    off: list[float] = []
    on: list[float] = []
    theirs: list[float] = []
    for start in range(0, count * (track.rounds + 1), count):
        numbers = range(start, start + count)
        for farm, costs in zip(farms, (off, on), strict=True):
            asks = (track.ask(origin, "/1/extract?url={}", number) for number in numbers)
            costs.append(track.run(origin, (farm, asks), 8, math.inf).cpu_ms_per_url)
        if find_spec("trafilatura"):
            theirs.append(peers.trafilatura_cpu_ms(map(track.pages.html, numbers)))
    # The first round was the warm-up.
    yield compare("extract uncached", "CPU ms", off[1:], "trafilatura", theirs[1:], most=0.5)
    yield compare("extract, analysing images", "CPU ms", on[1:], "trafilatura", theirs[1:])


def resize(track: Track) -> Iterator[Row]:
    origin = track.origin()
    traffic = Traffic(origin)
    ours, theirs = track.race(
        origin,
        (track.farm("--no-cache"), iter(lambda: traffic.uncached("photo", RESIZE), None)),
        track.peer(
            track.thumbor,
            partial(peers.thumbor, core=track.core, scratch=track.scratch),
            lambda _: iter(lambda: traffic.uncached("photo", peers.THUMBOR), None),
        ),
        clients=4,
    )
    yield compare_rates("resize, 12 Mpx JPEG to 400 px", ours, "thumbor", theirs, 2)


def metrics(track: Track) -> Iterator[Row]:
    origin, sending = track.origin(), track.farm()
    silent = track.stack.enter_context(running_farm(core=track.core))
    on, off = track.race(origin, *((farm, track.hits(farm, origin)) for farm in (sending, silent)))
    yield compare_rates("cached, with statsd", on, "without", off, 0.97)
