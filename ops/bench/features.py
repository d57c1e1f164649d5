"""Every other feature, timed once through the interface that users call."""

import asyncio
import itertools
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from statistics import median

from unfurld.errors import OperatorError
from unfurld.metrics.interval import by_label
from unfurld.metrics.names import TIER_HITS, URLS
from unfurld.ops.bench.harness import Lane, Row, Track, cost
from unfurld.ops.load.content import mark
from unfurld.ops.load.origin import Kind, Origin
from unfurld.ops.load.traffic import OEMBED, RESIZE, Ask, Traffic
from unfurld.ops.local_servers.processes import (
    UNFURLD,
    Service,
    clean_environment,
    free_port,
    running_farm,
)
from unfurld.ops.local_servers.stores import StoreServer, start_memcached, start_redis
from unfurld.runtime import control
from unfurld.runtime.rundir import RunDir

_EXTRACT = "/1/extract?url={}"
_ENDPOINTS = {
    "oembed": OEMBED,
    "oembed, XML": f"{OEMBED}&format=xml",
    "oembed, JSONP": f"{OEMBED}&callback=show",
    "extract": _EXTRACT,
    "preview": "/1/preview?url={}",
    "objectify": "/2/objectify?url={}",
    "resize": RESIZE,
}
_INPUTS: dict[str, tuple[Kind, str]] = {
    "oembed, usual page": ("page", OEMBED),
    "oembed, 2 MB page": ("large-page", OEMBED),
    "extract, usual page": ("page", _EXTRACT),
    "extract, 2 MB page": ("large-page", _EXTRACT),
    "oembed, provider": ("video", OEMBED),
    "extract, feed of 20": ("feed", _EXTRACT),
    "extract, feed of 2,000": ("large-feed", _EXTRACT),
    "oembed, 50 kB PDF": ("pdf", OEMBED),
    "oembed, 5 MB PDF": ("large-pdf", OEMBED),
    "resize, 0.8 Mpx": ("image", RESIZE),
    "crop, 0.8 Mpx": ("image", "/1/display/crop?width=300&height=300&url={}"),
    "fill, 0.8 Mpx": ("image", "/1/display/fill?width=300&height=300&color=fff&url={}"),
}


def _start_mongod(folder: Path) -> StoreServer:
    port = free_port()
    command = f"mongod --bind_ip 127.0.0.1 --port {port} --dbpath . --nounixsocket".split()
    return StoreServer(command, port, folder, f"mongodb://127.0.0.1:{port}")


# The server's program, the module that its tier needs, and how to start it.
_STORES: tuple[tuple[str, str, Callable[[Path], StoreServer]], ...] = (
    ("redis-server", "redis", start_redis),
    ("memcached", "emcache", start_memcached),
    ("mongod", "pymongo", _start_mongod),
)


def _timed(track: Track, origin: Origin, work: str, lane: Lane, clients: int = 32) -> Row:
    track.run(origin, lane, clients, share=0.1)
    run = track.run(origin, lane, clients, share=0.3)
    return Row(work, "URLs/s", run.tally.rate(), note=cost([run]))


def endpoints(track: Track) -> Iterator[Row]:
    origin, farm = track.origin(), track.farm(config="[api]\ncors = true")
    traffic = Traffic(origin)
    for name, template in _ENDPOINTS.items():
        kind: Kind = "image" if template == RESIZE else "page"
        asks = [traffic.ask(kind, number, template)._replace(is_json=False) for number in range(16)]
        track.run(origin, (farm, iter(asks)))
        yield _timed(track, origin, f"cached {name}", (farm, itertools.cycle(asks)))
    services = Ask("/1/services", ("youtube",), is_json=False)
    yield _timed(track, origin, "services", (farm, itertools.repeat(services)))


def inputs(track: Track) -> Iterator[Row]:
    origin = track.origin()
    traffic = Traffic(origin)
    videos = [origin.url("video", n).rpartition("/")[0] + "/*" for n in range(origin.hosts)]
    provider = (
        f'[[embeds.providers]]\nname = "Loopback"\nschemes = {videos}\n'
        f'endpoint = "http://127.0.0.1:{origin.port}/oembed"'
    )
    farm = track.farm("--no-cache", config=provider)
    for name, (kind, template) in _INPUTS.items():
        asks = iter(partial(traffic.uncached, kind, template), None)
        yield _timed(track, origin, f"uncached {name}", (farm, asks), clients=4)


def _hit_share(farm: Service) -> float:
    """A tier that is too slow for its deadline is skipped, and its row would not show it."""
    rundir = RunDir(farm.state_dir)
    frontend = rundir.path("frontend", rundir.pids("frontend")[0], "control")
    counters = asyncio.run(control.ask(frontend, "metrics"))["counters"]
    return float(sum(by_label(counters, TIER_HITS).values()) / counters[URLS.name])


def tiers(track: Track) -> Iterator[Row]:
    """Hits with that tier alone. A store's server runs on the load's core, if it is installed."""
    origin = track.origin()
    urls = ["memory://", f"sqlite://{track.scratch}/tier.sqlite"]
    for program, module, start in _STORES:
        if shutil.which(program) and find_spec(module):
            server = start(track.scratch / program)
            track.stack.callback(server.kill)
            urls.append(server.url)
    for url in urls:
        with running_farm(*track.statsd(), "--tier", url, core=track.core) as farm:
            work = f"cached in {url.partition(':')[0]} alone"
            row = _timed(track, origin, work, (farm, track.hits(farm, origin)))
            yield row._replace(note=f"{row.note}, {_hit_share(farm):.0%} hits")


def commands(track: Track) -> Iterator[Row]:
    origin = track.origin()

    def start_up() -> float:
        start = time.monotonic()
        with running_farm(core=track.core):
            return (time.monotonic() - start) * 1000

    def get(kind: Kind) -> float:
        start = time.monotonic()
        done = subprocess.run(
            [*UNFURLD, "get", "--allow-network", "127.0.0.0/8", origin.url(kind, 1)],
            env=clean_environment() | {"UNFURLD_STATE_DIR": str(track.scratch)},
            capture_output=True,
            text=True,
        )
        if mark(1) not in done.stdout:
            raise OperatorError(f"`unfurld get` gave no title: {done.stderr}")
        return (time.monotonic() - start) * 1000

    for work, once in (
        ("start-up, until healthy", start_up),
        ("unfurld get, usual page", partial(get, "page")),
        ("unfurld get, 2 MB page", partial(get, "large-page")),
    ):
        yield Row(work, "ms", median(once() for _ in range(track.rounds)))
