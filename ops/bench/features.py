"""The benchmarks without a baseline. Each times one feature through its public interface."""

import asyncio
import subprocess
import time
from collections.abc import Iterator
from functools import partial
from statistics import median

from unfurld.errors import OperatorError
from unfurld.metrics.interval import by_label
from unfurld.metrics.names import TIER_HITS, URLS
from unfurld.ops.bench.harness import Harness, Row, Workload, answered_correctly, describe_cost
from unfurld.ops.bench.wrk import Replay
from unfurld.ops.load.content import marker
from unfurld.ops.load.origin import Origin, UrlKind
from unfurld.ops.load.traffic import EXTRACT, OEMBED, RESIZE, LoadRequest, Traffic
from unfurld.ops.local_servers.processes import UNFURLD, Service, clean_environment, running_farm
from unfurld.ops.local_servers.stores import STORE_KINDS
from unfurld.runtime import control
from unfurld.runtime.rundir import RunDir

_MARKDOWN = f"{EXTRACT}&content_format=markdown"
_ENDPOINTS = {
    "oembed": OEMBED,
    "oembed, XML": f"{OEMBED}&format=xml",
    "oembed, JSONP": f"{OEMBED}&callback=show",
    "oembed, with a card": f"{OEMBED}&card=true",
    "card page": "/1/card?url={}",
    "iframely": "/iframely?url={}",
    "summaly": "/summaly?url={}",
    "editorjs": "/editorjs?url={}",
    "extract": EXTRACT,
    "extract, Markdown": _MARKDOWN,
    "preview": "/1/preview?url={}",
    "objectify": "/2/objectify?url={}",
    "resize": RESIZE,
}
_INPUTS: dict[str, tuple[UrlKind, str]] = {
    "oembed, usual page": ("page", OEMBED),
    "oembed, 2 MB page": ("large-page", OEMBED),
    "extract, usual page": ("page", EXTRACT),
    "extract, 2 MB page": ("large-page", EXTRACT),
    "Markdown, usual page": ("page", _MARKDOWN),
    "Markdown, 2 MB page": ("large-page", _MARKDOWN),
    "oembed with a card, usual page": ("page", f"{OEMBED}&card=true"),
    "oembed, provider": ("video", OEMBED),
    "extract, feed of 20": ("feed", EXTRACT),
    "extract, feed of 2,000": ("large-feed", EXTRACT),
    "oembed, 50 kB PDF": ("pdf", OEMBED),
    "oembed, 5 MB PDF": ("large-pdf", OEMBED),
    "resize, 0.8 Mpx": ("image", RESIZE),
    "resize to AVIF, 0.8 Mpx": ("image", f"{RESIZE}&format=avif"),
    "crop, 0.8 Mpx": ("image", "/1/display/crop?width=300&height=300&url={}"),
    "fill, 0.8 Mpx": ("image", "/1/display/fill?width=300&height=300&color=fff&url={}"),
}


def _measure_rate(
    bench: Harness, origin: Origin, work: str, workload: Workload, clients: int = 32
) -> Row:
    bench.run(origin, workload, clients, share=0.1)
    result = bench.run(origin, workload, clients, share=0.3)
    return Row(work, "URLs/s", result.stats.rate(), note=describe_cost([result]))


def endpoints(bench: Harness) -> Iterator[Row]:
    origin, farm = bench.origin(), bench.farm(config="[api]\ncors = true")
    traffic = Traffic(origin)
    for name, template in _ENDPOINTS.items():
        kind: UrlKind = "image" if template == RESIZE else "page"
        requests = [traffic.request(kind, n, template)._replace(is_json=False) for n in range(16)]
        hits = Replay(answered_correctly(farm, requests))
        yield _measure_rate(bench, origin, f"cached {name}", (farm, hits))
    services = LoadRequest("/1/services", ("youtube",), is_json=False)
    hits = Replay(answered_correctly(farm, [services]))
    yield _measure_rate(bench, origin, "services", (farm, hits))


def inputs(bench: Harness) -> Iterator[Row]:
    origin = bench.origin()
    traffic = Traffic(origin)
    videos = [origin.url("video", n).rpartition("/")[0] + "/*" for n in range(origin.hosts)]
    provider = (
        f'[[embeds.providers]]\nname = "Loopback"\nschemes = {videos}\n'
        f'endpoint = "http://127.0.0.1:{origin.port}/oembed"'
    )
    farm = bench.farm("--no-cache", config=provider)
    for name, (kind, template) in _INPUTS.items():
        requests = iter(partial(traffic.uncached, kind, template), None)
        yield _measure_rate(bench, origin, f"uncached {name}", (farm, requests), clients=4)


def _hit_ratio(farm: Service) -> float:
    """A tier that misses its deadline is skipped, which the rate alone would not reveal."""
    rundir = RunDir(farm.state_dir)
    frontend = rundir.path("frontend", rundir.pids("frontend")[0], "control")
    counters = asyncio.run(control.ask(frontend, "metrics"))["counters"]
    return float(sum(by_label(counters, TIER_HITS).values()) / counters[URLS.name])


def tiers(bench: Harness) -> Iterator[Row]:
    """Time hits from each installed tier alone. Its server shares the load generator's core."""
    origin = bench.origin()
    urls = ["memory://", f"sqlite://{bench.scratch}/tier.sqlite"]
    for kind in STORE_KINDS:
        if kind.is_installed():
            server = kind.start(bench.scratch / kind.program)
            bench.stack.callback(server.kill)
            urls.append(server.url)
    for url in urls:
        with running_farm(*bench.statsd_flags(), "--tier", url, core=bench.core) as farm:
            work = f"cached in {url.partition(':')[0]} alone"
            row = _measure_rate(bench, origin, work, (farm, bench.hits(farm, origin)))
            row.note += f", {_hit_ratio(farm):.0%} hits"
            yield row


def commands(bench: Harness) -> Iterator[Row]:
    origin = bench.origin()

    def start_up() -> float:
        start = time.monotonic()
        with running_farm(core=bench.core):
            return (time.monotonic() - start) * 1000

    def get(kind: UrlKind) -> float:
        start = time.monotonic()
        done = subprocess.run(
            [*UNFURLD, "get", "--allow-network", "127.0.0.0/8", origin.url(kind, 1)],
            env=clean_environment() | {"UNFURLD_STATE_DIR": str(bench.scratch)},
            capture_output=True,
            text=True,
        )
        if marker(1) not in done.stdout:
            raise OperatorError(f"`unfurld get` gave no title: {done.stderr}")
        return (time.monotonic() - start) * 1000

    for work, run_once in (
        ("start-up, until healthy", start_up),
        ("unfurld get, usual page", partial(get, "page")),
        ("unfurld get, 2 MB page", partial(get, "large-page")),
    ):
        yield Row(work, "ms", median(run_once() for _ in range(bench.rounds)))
