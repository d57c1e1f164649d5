"""An origin for load, in a process of its own, on many loopback addresses.

with running_origin(delay_ms=200) as origin:
    origin.url("page", 7)  # The title of every answer for it holds content.mark(7).
"""

import asyncio
import os
import re
import subprocess
import sys
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Literal
from urllib.parse import unquote

import uvloop

from unfurld.errors import OperatorError
from unfurld.ops.load import content
from unfurld.ops.load.http_server import (
    GZIPPED,
    NOT_FOUND,
    Answerer,
    OriginConnection,
    OriginRequest,
    OriginResponse,
)

Kind = Literal[
    "page", "large-page", "bare", "slow", "dead", "missing", "image", "photo",
    "feed", "large-feed", "pdf", "large-pdf", "video",
]  # fmt: skip
Listen = Callable[[Answerer], Callable[[], OriginConnection]]

SLOW_SECONDS = 2
_HOSTS = 64  # Workers limit their fetches to each host.
_ROUTE = re.compile(r"/(large-)?([a-z]+)/([0-9]{1,12})")
_RANGE = re.compile(r"bytes=([0-9]+)-([0-9]+)")


@dataclass(frozen=True)
class Origin:
    port: int
    hosts: int
    pid: int = 0

    def url(self, kind: Kind, number: int) -> str:
        return f"http://127.0.0.{1 + number % self.hosts}:{self.port}/{kind}/{number}"


def image(
    request: OriginRequest, width: int = 1200, height: int = 630, form: str = "JPEG"
) -> OriginResponse:
    body, content_type = content.picture(width, height, form), f"image/{form.lower()}"
    if wanted := _RANGE.fullmatch(request.range):
        first, last = int(wanted[1]), min(int(wanted[2]), len(body) - 1)
        extent = f"Content-Range: bytes {first}-{last}/{len(body)}\r\n"
        return OriginResponse(body[first : last + 1], content_type, 206, extent)
    return OriginResponse(body, content_type)


def answer(request: OriginRequest) -> OriginResponse | None:
    base = f"http://{request.host}"
    if request.target.startswith("/oembed"):  # The provider of /video/N.
        video = _ROUTE.search(unquote(request.target))
        if not video:
            return NOT_FOUND
        return OriginResponse(content.oembed(int(video[3]), base), "application/json")
    route = _ROUTE.match(request.target)
    if not route:
        return NOT_FOUND
    large, kind, number = bool(route[1]), route[2], int(route[3])
    match kind:
        case "page" | "bare" | "slow" | "video":
            return OriginResponse(
                content.page(number, base, gzip=request.gzip, large=large, bare=kind == "bare"),
                headers=GZIPPED if request.gzip else "",
                delay_seconds=SLOW_SECONDS if kind == "slow" else 0,
            )
        case "image":
            return image(request)
        case "photo":
            return image(request, 4000, 3000)
        case "feed":
            feed = content.feed(number, base, 2000 if large else 20)
            return OriginResponse(feed, "application/rss+xml")
        case "pdf":
            return OriginResponse(content.pdf(number, 500 if large else 5), "application/pdf")
        case "dead":
            return None
    return NOT_FOUND


async def serve(also: Callable[[Listen], Awaitable[None]] | None = None) -> None:
    """The child's side of `running_origin`. It ends with its input, so it outlives no parent."""
    delay_seconds, keep_alive = float(sys.argv[1]) / 1000, sys.argv[2] == "True"

    def listen(answerer: Answerer) -> Callable[[], OriginConnection]:
        return lambda: OriginConnection(answerer, delay_seconds, keep_alive)

    loop = asyncio.get_running_loop()
    servers = [await loop.create_server(listen(answer), "127.0.0.1", 0, backlog=4096)]
    port = servers[0].sockets[0].getsockname()[1]
    with suppress(OSError):  # macOS has only the one address.
        while len(servers) < _HOSTS:
            host = f"127.0.0.{len(servers) + 1}"
            servers.append(await loop.create_server(listen(answer), host, port, backlog=4096))
    content.prepare()
    if also:
        await also(listen)
    print(port, len(servers), flush=True)
    await asyncio.to_thread(os.read, sys.stdin.fileno(), 1)


@contextmanager
def running_origin(
    delay_ms: float = 0,
    *,
    keep_alive: bool = True,
    module: str = "unfurld.ops.load.origin",
    arguments: Sequence[str] = (),
) -> Iterator[Origin]:
    """`module` is one that calls `serve` when it is run, and may read `arguments`."""
    command = [sys.executable, "-m", module, str(delay_ms), str(keep_alive), *arguments]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
    ) as child:
        try:
            assert child.stdout
            if not (ready := child.stdout.readline().split()):
                raise OperatorError("the loopback origin did not start")
            yield Origin(int(ready[0]), int(ready[1]), child.pid)
        finally:
            child.kill()


if __name__ == "__main__":
    uvloop.run(serve())
