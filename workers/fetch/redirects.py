"""Follows HTTP redirects to a successful response, and turns any other status into a failure."""

import time
from collections.abc import Awaitable, Callable, Mapping
from email.utils import mktime_tz, parsedate_tz
from http.client import responses
from urllib.parse import quote_from_bytes

from unfurld.errors import Cause, Failure
from unfurld.urls import split_target, web_url
from unfurld.wire import Conditional
from unfurld.workers.fetch.client import HttpClient
from unfurld.workers.fetch.cookies import Cookies
from unfurld.workers.fetch.download import Download
from unfurld.workers.queueing.ticket import Ticket

_REDIRECTS = frozenset((301, 302, 303, 307, 308))
_CAUSES = {
    401: Cause.PRIVATE,
    403: Cause.PRIVATE,
    404: Cause.NOT_FOUND,
    407: Cause.REFUSED,  # This is how a proxy refuses an http URL.
    410: Cause.NOT_FOUND,
    451: Cause.PRIVATE,
}
_CHALLENGE_HEADERS = frozenset(("cf-mitigated", "x-amzn-waf-action", "x-vercel-mitigated"))
_ASCII = bytes(range(32, 127))
_MAX_LOCATION_LENGTH = 16_384


class RedirectChain:
    """Close it when the reply has been read. It knows how far it got, even after a failure."""

    def __init__(
        self,
        client: HttpClient,
        ticket: Ticket,
        url: str,
        headers: Mapping[str, str],
        conditional: Conditional | None = None,
        check_url: Callable[[Ticket, str], Awaitable[None]] | None = None,
        large: bool = False,
    ) -> None:
        self.url = url
        self.hops: list[str] = []
        self.status = 0
        self.shareable = True  # A direct request for `url` would be this very same request.
        self._client, self._ticket, self._headers = client, ticket, headers
        self._conditional, self._check_url, self._large = conditional, check_url, large
        self._cookies = Cookies()
        self._earlier_urls: tuple[str, ...] = ()
        self._download: Download | None = None

    async def open(self) -> Download:
        while True:
            if self._check_url:
                await self._check_url(self._ticket, self.url)
            headers = self._next_headers()
            download = await self._client.open(self._ticket, self.url, headers, self._large)
            self._download, self.status = download, download.status
            download.redirected_from = self._earlier_urls
            if download.status in _REDIRECTS and "location" in download.headers:
                self.follow(_location(download))
                continue
            if not (download.status == 304 and self._is_conditional()):
                check_status(download)
            return download

    def follow(self, reference: str) -> None:
        """Leave the present reply for the URL that it points at, to be fetched by `open`."""
        if self._download:
            self._cookies.store(self._download)
        self.close()
        if len(self.hops) >= (limit := self._client.settings.max_redirects):
            raise Failure(Cause.REDIRECTS, f"More than {limit} redirects")
        hop = web_url(self.url, reference)
        if hop is None or len(hop) > _MAX_LOCATION_LENGTH:
            raise Failure(Cause.REDIRECTS, "Redirected to something that is not an http(s) URL")
        self.hops.append(hop)
        self._earlier_urls += (self.url,)
        target = split_target(hop)
        self.url = target.url
        # A site that redirects to put its tracking arguments back would otherwise loop for ever.
        if target.tracking and target.url in self._earlier_urls:
            self.url, self.shareable = hop.partition("#")[0], False

    def detach(self) -> Download:
        """Hand over the present reply, which the caller must then close."""
        download, self._download = self._download, None
        assert download
        return download

    def close(self) -> None:
        if self._download:
            self._download.close()
            self._download = None

    def _is_conditional(self) -> bool:
        return self._conditional is not None and self._conditional.url == self.url

    def _next_headers(self) -> dict[str, str]:
        headers = dict(self._headers)
        if cookies := self._cookies.header_for(self.url):
            headers["cookie"], self.shareable = cookies, False
        if self._conditional and self._is_conditional():
            if etag := self._conditional.validators.etag:
                headers["if-none-match"] = etag
            if last_modified := self._conditional.validators.last_modified:
                headers["if-modified-since"] = last_modified
        return headers


def _location(download: Download) -> str:
    """Like browsers, pass the header's bytes on as they are, whatever their encoding."""
    line = next(
        line for line in reversed(download.header_lines) if line[:9].lower() == b"location:"
    )
    return quote_from_bytes(line.partition(b":")[2].strip(), _ASCII)


def check_status(download: Download) -> None:
    status, headers = download.status, download.headers
    if not _CHALLENGE_HEADERS.isdisjoint(headers):
        raise Failure(Cause.INTERSTITIAL, "The site answered with a bot challenge, not the page")
    if not 200 <= status < 300:
        raise Failure(
            _CAUSES.get(status, Cause.ORIGIN),
            f"HTTP {status}: {responses.get(status, 'Unknown status')}",
            _retry_after_seconds(headers.get("retry-after", "")),
        )


def _retry_after_seconds(retry_after: str) -> float | None:
    if retry_after.isdecimal():
        return float(retry_after[:9])
    when = parsedate_tz(retry_after)
    try:
        return max(0, mktime_tz(when) - time.time()) if when else None
    except OverflowError, ValueError:
        return None
