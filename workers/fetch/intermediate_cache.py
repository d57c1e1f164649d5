"""Downloads and keeps the intermediate certificates of servers that do not send them."""

import time
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress
from functools import partial

from cachetools import LRUCache

from unfurld.errors import Failure
from unfurld.urls import web_url
from unfurld.workers.fetch.client import HttpClient
from unfurld.workers.queueing.ticket import Ticket

_MAX_CERTIFICATE_BYTES, _MAX_CERTIFICATE_REDIRECTS = 32_000, 2
_KEEP_SECONDS, _MAX_BYTES = 3600, 4_000_000


class IntermediateCache:
    def __init__(self, client: HttpClient, trust_bundle: str | None) -> None:
        self._client, self._trust_bundle = client, trust_bundle
        # For each server, this has its certificates and the time at which the entry expires.
        self._entries: LRUCache[str, tuple[bytes, float]] = LRUCache(
            _MAX_BYTES, getsizeof=lambda entry: len(entry[0])
        )

    def get(self, server: str) -> bytes | None:
        certificates, expires_at = self._entries.get(server, (None, 0))
        return certificates if expires_at > time.monotonic() else None

    async def refresh(
        self, ticket: Ticket, server: str, read_sent: Callable[[], Awaitable[bytes]]
    ) -> bool:
        """Fetch what the server's chain lacks, and return whether to try the request again.

        `read_sent` returns the certificates that the server does send.
        """
        from unfurld.workers.fetch.intermediates import complete_chain  # It is slow to import.

        had_some = self._entries.pop(server, None)  # The server's issuer may have changed.
        download = partial(self._download, ticket)
        if found := await complete_chain(await read_sent(), self._trust_bundle, download):
            self._entries[server] = found, time.monotonic() + _KEEP_SECONDS
        return bool(found or had_some)

    async def _download(self, ticket: Ticket, reference: str) -> bytes:
        """Download a certificate. If that fails, the TLS error is the one worth reporting."""
        url = web_url(reference, reference)
        with suppress(Failure):
            for _ in range(1 + _MAX_CERTIFICATE_REDIRECTS):
                if url is None:
                    break
                reply = await self._client.open(ticket, url, {}, completes_chain=False)
                with closing(reply):
                    if reply.status == 200:
                        return await reply.read(_MAX_CERTIFICATE_BYTES)
                    url = web_url(url, reply.headers.get("location", ""))
        return b""
