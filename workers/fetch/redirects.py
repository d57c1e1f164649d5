"""Follows a URL through its redirects to a good reply."""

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

_REDIRECTS = frozenset((301, 302, 303, 307, 308))
_CAUSES = {
    401: Cause.PRIVATE,
    403: Cause.PRIVATE,
    404: Cause.NOT_FOUND,
    410: Cause.NOT_FOUND,
    451: Cause.PRIVATE,
}
_CHALLENGE_HEADERS = ("cf-mitigated", "x-amzn-waf-action", "x-vercel-mitigated")
_ASCII = bytes(range(32, 127))
_LONGEST_LOCATION = 16_384


class RedirectChain:
    """Close it when the reply has been read. It knows how far it got, even after a failure."""

    def __init__(
        self,
        client: HttpClient,
        url: str,
        headers: Mapping[str, str],
        max_redirects: int,
        *,
        known: Conditional | None = None,
        permit: Callable[[str], Awaitable[None]] | None = None,
    ) -> None:
        self.url = url
        self.hops: list[str] = []
        self.status = 0
        self.shareable = True  # Would a direct request for `url` be the very same request?
        self._client, self._headers, self._max_redirects = client, headers, max_redirects
        self._known, self._permit = known, permit
        self._cookies = Cookies()
        self._visited: set[str] = set()
        self._download: Download | None = None

    async def open(self) -> Download:
        while True:
            if self._permit:
                await self._permit(self.url)
            self._visited.add(self.url)
            download = self._download = await self._client.open(self.url, self._next_headers())
            self.status = download.status
            if download.status in _REDIRECTS and "location" in download.headers:
                self.turn_to(_location(download))
                continue
            if not (download.status == 304 and self._is_known()):
                _check_status(download)
            return download

    def turn_to(self, reference: str) -> None:
        """Leave the present reply for the URL that it points at, to be fetched by `open`."""
        if self._download:
            self._cookies.keep(self._download)
        self.close()
        if len(self.hops) >= self._max_redirects:
            raise Failure(Cause.REDIRECTS, f"More than {self._max_redirects} redirects")
        hop = web_url(self.url, reference)
        if hop is None or len(hop) > _LONGEST_LOCATION:
            raise Failure(Cause.REDIRECTS, "Redirected to something that is not an http(s) URL")
        self.hops.append(hop)
        target = split_target(hop)
        self.url = target.url
        if target.tracking and target.url in self._visited:  # The site insists on them.
            self.url, self.shareable = hop.partition("#")[0], False

    def close(self) -> None:
        if self._download:
            self._download.close()
            self._download = None

    def _is_known(self) -> bool:
        return self._known is not None and self._known.url == self.url

    def _next_headers(self) -> dict[str, str]:
        headers = dict(self._headers)
        if cookies := self._cookies.header_for(self.url):
            headers["cookie"], self.shareable = cookies, False
        if self._known and self._is_known():
            if etag := self._known.validators.etag:
                headers["if-none-match"] = etag
            if last_modified := self._known.validators.last_modified:
                headers["if-modified-since"] = last_modified
        return headers


def _location(download: Download) -> str:
    """Like browsers, pass the header's bytes on as they are, whatever their encoding."""
    line = next(
        line for line in reversed(download.header_lines) if line[:9].lower() == b"location:"
    )
    return quote_from_bytes(line.partition(b":")[2].strip(), _ASCII)


def _check_status(download: Download) -> None:
    status, headers = download.status, download.headers
    if any(name in headers for name in _CHALLENGE_HEADERS):
        raise Failure(Cause.INTERSTITIAL, "The site answered with a bot challenge, not the page")
    if not 200 <= status < 300:
        wait = headers.get("retry-after", "")
        raise Failure(
            _CAUSES.get(status, Cause.ORIGIN),
            f"HTTP {status}: {responses.get(status, 'Unknown status')}",
            _seconds(wait),
        )


def _seconds(retry_after: str) -> float | None:
    if retry_after.isdecimal():
        return float(retry_after[:9])
    when = parsedate_tz(retry_after)
    try:
        return max(0, mktime_tz(when) - time.time()) if when else None
    except (OverflowError, ValueError):
        return None
