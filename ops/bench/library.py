"""Benchmarks the Python library against trafilatura, and a bulk run against a farm."""

import math
import os
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from importlib.util import find_spec

import uvloop

import unfurld
from unfurld.errors import OperatorError
from unfurld.ops.bench import peers
from unfurld.ops.bench.harness import Harness, Row, compare
from unfurld.ops.bench.pages import Corpus
from unfurld.ops.load.driver import closed_loop
from unfurld.ops.load.origin import Origin
from unfurld.ops.load.traffic import EXTRACT, OEMBED
from unfurld.ops.local_servers.processes import UNFURLD, clean_environment, running_farm
from unfurld.ops.supervisor.sizing import default_counts

_UNUSED_ORIGIN = Origin(port=80, hosts=1)  # It only gives generated pages their addresses.
_FARM_CLIENTS = 256
# Each workload has the farm's path, the command's flags, and its URLs for each second of a run.
_BULK_WORKLOADS = {"cards": (OEMBED, (), 2000), "articles": (EXTRACT, ("--extract",), 300)}


def _cpu_seconds() -> float:
    """This includes the processes that the library has started and ended."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def _cpu_ms(read: Callable[[str, bytes], object], pages: Sequence[tuple[str, bytes]]) -> float:
    start = _cpu_seconds()
    for url, html in pages:
        read(url, html)
    return (_cpu_seconds() - start) * 1000 / len(pages)


def _with_unfurld(url: str, html: bytes) -> None:
    with suppress(unfurld.Error):  # A corpus has a few login pages and bot challenges.
        unfurld.extract(url, html=html)


def _with_trafilatura(url: str, html: bytes) -> None:
    import trafilatura

    trafilatura.extract(html, url=url, with_metadata=True)


def library(bench: Harness) -> Iterator[Row]:
    """The rounds divide the pages between them, and every side reads the same pages in each."""
    pages, rounds = bench.pages, bench.rounds
    total = len(pages.saved) if isinstance(pages, Corpus) else math.ceil(bench.seconds * 20)
    samples = [range(first, max(total, rounds), rounds) for first in range(rounds)]
    ours, default, bare = [], [], []
    for numbers in [range(5), *samples]:  # The first round is a warm-up.
        sample = [(pages.url(_UNUSED_ORIGIN, number), pages.html(number)) for number in numbers]
        ours.append(_cpu_ms(_with_unfurld, sample))
        if find_spec("trafilatura"):
            default.append(_cpu_ms(_with_trafilatura, sample))
            bare.append(peers.trafilatura_cpu_ms(html for _, html in sample))
    yield compare("extract(html=)", "CPU ms", ours[1:], "trafilatura", default[1:])
    if bare:
        note = "without its decoding and its output"
        yield compare("extract(html=)", "CPU ms", ours[1:], "bare_extraction", bare[1:], note)


def _bulk_rate(urls: Sequence[str], flags: Sequence[str]) -> float:
    """Return the good answers per second, counting the time that the command takes to start."""
    start = time.monotonic()
    done = subprocess.run(
        [*UNFURLD, "get", "--from", "-", "--allow-network", "127.0.0.0/8", *flags],
        input="\n".join(urls).encode(),
        env=clean_environment(),
        capture_output=True,
    )
    seconds, lines = time.monotonic() - start, done.stdout.splitlines()
    if done.returncode or len(lines) != len(urls):
        raise OperatorError(f"`unfurld get --from` failed: {done.stderr.decode()}")
    return sum(not line.startswith(b'{"type":"error"') for line in lines) / seconds


def bulk(bench: Harness) -> Iterator[Row]:
    """Both sides use every core, which they share with the origin. The farm is already running."""
    os.sched_setaffinity(0, bench.cores)
    origin = bench.origin()
    frontends, workers = default_counts(len(bench.cores))
    farm = running_farm("--no-cache", frontends=frontends, workers=workers)
    port = bench.stack.enter_context(farm).port
    for name, (template, flags, urls_per_second) in _BULK_WORKLOADS.items():
        numbers = range(math.ceil(bench.seconds * urls_per_second))
        urls = [bench.pages.url(origin, number) for number in numbers]
        requests = [bench.request(origin, f"{template}&wait=60", number) for number in numbers]
        uvloop.run(closed_loop(port, iter(requests[:64])))  # This starts the farm's process pools.
        ours, theirs = [], []
        for _ in range(bench.rounds):
            ours.append(_bulk_rate(urls, flags))
            load = closed_loop(port, iter(requests), clients=_FARM_CLIENTS)
            theirs.append(uvloop.run(load).rate())
        note = f"{len(urls):,} URLs on {len(bench.cores)} cores"
        yield compare(f"bulk run of {name}", "URLs/s", ours, "a farm", theirs, note)
