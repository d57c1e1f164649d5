"""The load origin, and beside it a corpus under its pages' own names, over HTTP and HTTPS.

Any other URL is a picture, unless it names oEmbed. It runs only in the offline namespace.
"""

import asyncio
import gzip
import re
import struct
import sys
from pathlib import Path
from typing import cast
from urllib.parse import unquote

import uvloop

from unfurld.ops.bench.pages import Corpus
from unfurld.ops.load.http_server import GZIPPED, NOT_FOUND, OriginRequest, OriginResponse
from unfurld.ops.load.origin import Listen, image, serve
from unfurld.ops.local_servers.certificates import Authority


class _Dns(asyncio.DatagramProtocol):
    """Every name is at 127.0.0.1."""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.DatagramTransport, transport)

    def datagram_received(self, data: bytes, address: tuple[str, int]) -> None:
        question = data[12 : data.index(0, 12) + 5]
        wants_ipv4 = question[-4:-2] == b"\0\1"
        header = data[:2] + struct.pack("!5H", 0x8180, 1, wants_ipv4, 0, 0)
        record = b"\xc0\x0c" + struct.pack("!HHIH4B", 1, 1, 60, 4, 127, 0, 0, 1)
        self._transport.sendto(header + question + record * wants_ipv4, address)


def _key(address: str) -> str:
    return unquote(re.sub(r"[?&]lap=\d+$|#.*", "", address)).rstrip("/?").lower()


async def _serve_corpus(listen: Listen) -> None:
    folder, bundle = map(Path, sys.argv[-2:])
    pages = {_key(page.url.partition("://")[2]): page for page in Corpus(folder).saved}

    def answer(request: OriginRequest) -> OriginResponse:
        address = _key(request.host + request.target)
        if page := pages.get(address):
            if request.gzip:
                return OriginResponse(page.gzipped, page.content_type, headers=GZIPPED)
            return OriginResponse(gzip.decompress(page.gzipped), page.content_type)
        if "oembed" in address:
            return NOT_FOUND
        return image(request, form="PNG" if ".png" in address else "JPEG")

    loop = asyncio.get_running_loop()
    await loop.create_datagram_endpoint(_Dns, ("127.0.0.1", 53))
    for port, tls in ((80, None), (443, Authority(bundle).listener())):
        await loop.create_server(listen(answer), "127.0.0.1", port, backlog=4096, ssl=tls)


if __name__ == "__main__":
    uvloop.run(serve(_serve_corpus))
