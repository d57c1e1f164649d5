"""The load origin, plus a DNS and web server that serve a corpus under its original URLs.

Any other URL is an image, unless it names oEmbed. This runs only in the offline namespace.
"""

import asyncio
import gzip
import re
import sys
from pathlib import Path
from urllib.parse import unquote

import certifi
import uvloop

from unfurld.ops.bench.pages import Corpus
from unfurld.ops.load.http_server import GZIPPED, NOT_FOUND, OriginRequest, OriginResponse
from unfurld.ops.load.origin import image, protocol_factory, serve
from unfurld.ops.local_servers.certificates import CertificateAuthority
from unfurld.ops.local_servers.dns import DnsServer


def _lookup_key(address: str) -> str:
    return unquote(re.sub(r"[?&]lap=\d+$|#.*", "", address)).rstrip("/?").lower()


async def _serve_corpus(corpus: Path, scratch: Path) -> None:
    pages = {_lookup_key(page.url.partition("://")[2]): page for page in Corpus(corpus).saved}

    def handle(request: OriginRequest) -> OriginResponse:
        address = _lookup_key(request.host + request.target)
        if page := pages.get(address):
            if request.gzip:
                return OriginResponse(page.gzipped, page.content_type, headers=GZIPPED)
            return OriginResponse(gzip.decompress(page.gzipped), page.content_type)
        if "oembed" in address:
            return NOT_FOUND
        return image(request, kind="PNG" if ".png" in address else "JPEG")

    # The bundle includes the public CAs, because loading them is part of a real client's cost.
    authority = CertificateAuthority(scratch, certifi.contents().encode())
    loop = asyncio.get_running_loop()
    for port, tls in ((80, None), (443, authority.context_for_any_host())):
        await loop.create_server(protocol_factory(handle), "127.0.0.1", port, backlog=4096, ssl=tls)
    with DnsServer(53, ttl_seconds=60):
        await serve()


if __name__ == "__main__":
    uvloop.run(_serve_corpus(*map(Path, sys.argv[1:3])))
