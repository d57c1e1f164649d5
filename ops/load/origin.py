"""A synthetic origin server for load tests. It runs as a subprocess, on many loopback addresses.

with running_origin(delay_ms=200) as origin:
    origin.url("page", 7)  # The title of this page contains content.marker(7).
"""

import asyncio
import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Literal, NamedTuple
from urllib.parse import unquote

import uvloop

from unfurld.errors import OperatorError
from unfurld.ops.load import content, http_server
from unfurld.ops.load.http_server import GZIPPED, NOT_FOUND, OriginRequest, OriginResponse

UrlKind = Literal[
    "page", "large-page", "bare", "slow", "silent", "dead", "missing", "image", "photo",
    "large-photo", "feed", "large-feed", "pdf", "large-pdf", "video",
]  # fmt: skip

_SLOW_SECONDS = 2
_HOSTS = 64  # Workers limit concurrent fetches per host, so a heavy load needs many hosts.
_ROUTE = re.compile(r"/(large-)?([a-z]+)/([0-9]{1,12})")
_RANGE = re.compile(r"bytes=([0-9]+)-([0-9]+)")


class Origin(NamedTuple):
    port: int
    hosts: int
    pid: int = 0

    def url(self, kind: UrlKind, number: int) -> str:
        return f"http://127.0.0.{1 + number % self.hosts}:{self.port}/{kind}/{number}"


def image(
    request: OriginRequest, width: int = 1200, height: int = 630, kind: str = "JPEG"
) -> OriginResponse:
    body, content_type = content.image_bytes(width, height, kind), f"image/{kind.lower()}"
    if wanted := _RANGE.fullmatch(request.range):
        first, last = int(wanted[1]), min(int(wanted[2]), len(body) - 1)
        content_range = f"Content-Range: bytes {first}-{last}/{len(body)}\r\n"
        return OriginResponse(body[first : last + 1], content_type, 206, content_range)
    return OriginResponse(body, content_type)


def _handle(request: OriginRequest) -> OriginResponse | None:
    base = f"http://{request.host}"
    if request.target.startswith("/oembed"):  # This is the oEmbed provider for /video/N.
        if not (video := _ROUTE.search(unquote(request.target))):
            return NOT_FOUND
        return OriginResponse(content.oembed(int(video[3]), base), "application/json")
    if not (route := _ROUTE.match(request.target)):
        return NOT_FOUND
    large, kind, number = bool(route[1]), route[2], int(route[3])
    match kind:
        case "page" | "bare" | "slow" | "video":
            return OriginResponse(
                content.page(number, base, gzip=request.gzip, large=large, bare=kind == "bare"),
                headers=GZIPPED if request.gzip else "",
                delay_seconds=_SLOW_SECONDS if kind == "slow" else 0,
            )
        case "image":
            return image(request)
        case "photo":
            return (
                OriginResponse(content.huge_png(), "image/png")
                if large
                else image(request, 4000, 3000)
            )
        case "feed":
            feed = content.feed(number, base, 2000 if large else 20)
            return OriginResponse(feed, "application/rss+xml")
        case "pdf":
            return OriginResponse(content.pdf(number, 500 if large else 5), "application/pdf")
        case "silent":
            return NOT_FOUND._replace(delay_seconds=3600)
        case "dead":
            return None
    return NOT_FOUND


def protocol_factory(handler: http_server.OriginHandler) -> Callable[[], asyncio.Protocol]:
    """Serve with the options that `running_origin` put at the end of the command line."""
    delay_seconds, keep_alive = float(sys.argv[-2]) / 1000, sys.argv[-1] == "True"
    return lambda: http_server.OriginConnection(handler, delay_seconds, keep_alive)


async def serve() -> None:
    """Serve until standard input closes, so that this process never outlives its parent."""
    loop, protocol = asyncio.get_running_loop(), protocol_factory(_handle)
    servers = [await loop.create_server(protocol, "127.0.0.1", 0, backlog=4096)]
    port = servers[0].sockets[0].getsockname()[1]
    with suppress(OSError):  # macOS has only one loopback address.
        while len(servers) < _HOSTS:
            host = f"127.0.0.{len(servers) + 1}"
            servers.append(await loop.create_server(protocol, host, port, backlog=4096))
    content.pregenerate()
    print(port, len(servers), flush=True)
    await asyncio.to_thread(os.read, sys.stdin.fileno(), 1)


@contextmanager
def running_origin(
    delay_ms: float = 0, *, keep_alive: bool = True, module: Sequence[str] = (__name__,)
) -> Iterator[Origin]:
    """`module` is the name of a module that calls `serve`, followed by its own arguments."""
    command = [sys.executable, "-m", *module, str(delay_ms), str(keep_alive)]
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
