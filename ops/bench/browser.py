"""Compares browser workers with a plain Playwright script, on small React and Vue apps."""

import itertools
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import click
import uvloop

from unfurld.errors import OperatorError
from unfurld.ops.bench.browser_apps import OWN_PAGES_CONFIG, TITLES, app_files
from unfurld.ops.bench.harness import Harness, Row, compare, compare_rates
from unfurld.ops.load.driver import closed_loop
from unfurld.ops.load.origin import running_origin
from unfurld.ops.load.traffic import OEMBED, LoadRequest, path_for
from unfurld.ops.local_servers.processes import Service, free_port, running_service
from unfurld.settings.browser import BrowserSettings
from unfurld.workers.browser.requirements import find_chromium

_NODE_MODULES = Path(os.environ.get("TEST_TOOLS", ".tools"), "frameworks", "node_modules")
_SECONDS_PER_PAGE = 0.7  # The script takes about this long, and both sides get as many pages.
_EXIT_SECONDS = 0.2  # A renderer's CPU time is counted for its parent only once it has exited.
# The last shows the floor: what a context of its own costs, however little the page does.
_APPS = {"react": "a React app", "vue": "a Vue app", "minimal": "a one-line script"}
_PEER = "Playwright script"


class _Cost(NamedTuple):
    milliseconds: float
    cpu_milliseconds: float


def _measure(service: Service, requests: list[LoadRequest]) -> _Cost:
    cpu, began = service.cpu_seconds(), time.monotonic()
    stats = uvloop.run(closed_loop(service.port, iter(requests), clients=1))
    seconds = time.monotonic() - began
    if stats.faults:
        raise OperatorError(f"a page was not rendered: {stats.faults[0]}")
    time.sleep(_EXIT_SECONDS)
    return _Cost(*(1000 * each / len(requests) for each in (seconds, service.cpu_seconds() - cpu)))


def _serve_apps(bench: Harness) -> str:
    folder = bench.scratch / "apps"
    for path, (_, body) in app_files(_NODE_MODULES).items():
        file = folder / path.lstrip("/")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(body)
    module = "unfurld.ops.bench.file_server", str(folder)
    return f"http://127.0.0.1:{bench.stack.enter_context(running_origin(module=module)).port}"


def _start_peer(bench: Harness, chromium: str) -> Service:
    port = free_port()
    command = [sys.executable, "-m", "unfurld.ops.bench.playwright_peer", str(port), chromium]
    return bench.stack.enter_context(running_service(command, port, core=bench.core))


def _find_chromium() -> str | None:
    """The whole benchmark runs by default, so a missing optional part is no error."""
    try:
        if not _NODE_MODULES.exists():
            raise OperatorError("React and Vue are missing; run .ci/install-frameworks")
        return find_chromium(BrowserSettings(sandbox=False))
    except OperatorError as error:
        click.echo(f"skipped ({error}) ", nl=False, err=True)
        return None


def browser(bench: Harness) -> Iterator[Row]:
    if not (chromium := _find_chromium()):
        return
    origin = bench.origin()
    base, numbers = _serve_apps(bench), itertools.count()
    ours = bench.farm("--no-cache", "--browsers", "1", config=OWN_PAGES_CONFIG)
    peer, plain = _start_peer(bench, chromium), bench.farm("--no-cache")

    def pages(url: str, count: int) -> list[LoadRequest]:
        urls = (url.format(number) for number in itertools.islice(numbers, count))
        return [LoadRequest(path_for(OEMBED, each), (TITLES["owls"],)) for each in urls]

    count = max(1, round(bench.seconds / _SECONDS_PER_PAGE))
    for path, name in _APPS.items():
        url = f"{base}/{path}?{{}}#/owls"
        costs: dict[Service, list[_Cost]] = {ours: [], peer: []}
        for service in costs:
            _measure(service, pages(url, 1))  # A browser's first page costs more.
        for _, service in itertools.product(range(bench.rounds), costs):
            costs[service].append(_measure(service, pages(url, count)))
        for index, unit in enumerate(("ms", "CPU ms")):
            mine, theirs = ([cost[index] for cost in side] for side in costs.values())
            yield compare(f"card of {name}", unit, mine, _PEER, theirs)
    memory = ours.megabytes() - plain.megabytes()
    yield Row("browser worker with one Chromium", "MB", memory, note="idle; PSS")
    sides = bench.alternate(origin, bench.connected(ours, origin), bench.connected(plain, origin))
    yield compare_rates("ordinary card, with --browsers 1", sides[0], "--browsers 0", sides[1])
