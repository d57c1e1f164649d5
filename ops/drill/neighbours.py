"""What one caller's slow host or heavy page costs the others."""

import asyncio
import itertools
from collections.abc import Awaitable, Callable
from functools import partial

import uvloop

from unfurld.ops.drill.mix import EXTRACT, Mix
from unfurld.ops.drill.report import Report, unmet
from unfurld.ops.load.driver import Tally, closed_loop, open_loop
from unfurld.ops.load.origin import running_origin
from unfurld.ops.load.traffic import OEMBED, Ask
from unfurld.ops.local_servers.processes import running_farm

_SECONDS = 6
_RATE = 40
_LABELS = "uncached", "article"
_SLOW_RATE = 120  # The host answers 16 a second, so it soon holds all the jobs that it may.
# A busy neighbour takes its share of the cores. Waiting behind it would cost far more.
_MOST_TIMES, _MOST_MS = 3, 20


def drill() -> Report:
    heads = "card p50 ms", "card p95 ms", "article p50 ms", "article p95 ms"
    report = Report(("beside", "failed", *heads))
    with running_origin() as origin, running_farm() as farm:
        mix = Mix(origin)
        makers = itertools.cycle([mix.uncached] * 4 + [mix.article])
        asks = (ask for make in makers if "127.0.0.1%3A" not in (ask := make()).path)
        on_the_slow_host = itertools.count(0, origin.hosts)

        def heavy(make: Callable[[], Ask]) -> Awaitable[Tally]:
            return closed_loop(farm.port, iter(make, None), clients=1, seconds=_SECONDS)

        def slow(template: str) -> Awaitable[Tally]:
            theirs = (mix.ask("slow", number, template) for number in on_the_slow_host)
            return open_loop(farm.port, theirs, rate=_SLOW_RATE, seconds=_SECONDS)

        neighbours: dict[str, Callable[[], Awaitable[object]]] = {
            "nobody": lambda: asyncio.sleep(0),
            "2 MB cards": lambda: heavy(partial(mix.uncached, "large-page")),
            "2 MB articles": lambda: heavy(partial(mix.article, "large-page")),
            "12 Mpx images": lambda: heavy(partial(mix.picture, "photo")),
            "a slow host's cards": lambda: slow(OEMBED),
            "a slow host's articles": lambda: slow(EXTRACT),
        }

        async def beside(neighbour: Callable[[], Awaitable[object]]) -> Tally:
            ours = open_loop(farm.port, asks, rate=_RATE, seconds=_SECONDS)
            return (await asyncio.gather(ours, neighbour()))[0]

        uvloop.run(closed_loop(farm.port, iter(mix.article, None), clients=6, seconds=2))
        tallies = {name: uvloop.run(beside(neighbour)) for name, neighbour in neighbours.items()}
    for name, tally in tallies.items():
        times = [tally.percentile(percent, label) for label in _LABELS for percent in (50, 95)]
        report.add(name, len(tally.faults), *times, broken=_harm_done(tally, tallies["nobody"]))
    return report


def _harm_done(tally: Tally, alone: Tally) -> list[str]:
    promises = {f"other callers failed, such as {tally.faults[:1]}": not tally.faults}
    for label in _LABELS:
        most = alone.percentile(50, label) * _MOST_TIMES + _MOST_MS
        promises[f"{label} requests were delayed"] = tally.percentile(50, label) <= most
    return unmet(promises)
