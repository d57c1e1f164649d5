"""Pages that draw themselves, which give the drill's browser workers something to do."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import uvloop

from unfurld.ops.drill.farm import PROCESSES_PER_ROLE, DrillFarm
from unfurld.ops.load.driver import closed_loop
from unfurld.ops.load.origin import running_origin
from unfurld.ops.load.traffic import OEMBED, LoadRequest, path_for
from unfurld.ops.local_servers.processes import wait_until

# The drawn title contains the plain one, so a request for the plain title accepts either answer.
_PLAIN_TITLE, _DRAWN_TITLE = "Tide tables", "Tide tables for today"
# It takes a while to draw, so that a fault always finds a job in progress.
_PAGE = f"""<title>{_PLAIN_TITLE}</title><div id="root"></div><script>setTimeout(() => {{
  document.title = "{_DRAWN_TITLE}";
  root.innerHTML = "<h1>{_DRAWN_TITLE}</h1><p>High water is at noon, and low water is at six.</p>";
}}, 300)</script>"""
_REQUESTS_PER_SHELL = 50


class Shells:
    def __init__(self, port: int) -> None:
        self._urls = (f"http://127.0.0.1:{port}/shell?{number}" for number in itertools.count())
        self._probes = (f"http://127.0.0.1:{port}/shell?p{number}" for number in itertools.count())

    def mixed_into(self, requests: Iterator[LoadRequest]) -> Iterator[LoadRequest]:
        while True:
            yield LoadRequest(path_for(OEMBED, next(self._urls)), (_PLAIN_TITLE,), "shell")
            yield from itertools.islice(requests, _REQUESTS_PER_SHELL)

    def wait_for_render(self, farm: DrillFarm) -> None:
        def renders() -> bool:
            request = LoadRequest(path_for(OEMBED, next(self._probes)), (_DRAWN_TITLE,))
            return not uvloop.run(closed_loop(farm.service.port, iter([request]))).faults

        def is_whole() -> bool:
            return len(farm.statuses("browser")) == PROCESSES_PER_ROLE

        wait_until(lambda: is_whole() and renders(), "the browser workers to render again")


@contextmanager
def running_shells(folder: Path) -> Iterator[Shells]:
    folder.mkdir()
    (folder / "shell").write_text(_PAGE)
    with running_origin(module=("unfurld.ops.bench.file_server", str(folder))) as origin:
        yield Shells(origin.port)
