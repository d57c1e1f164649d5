"""Cross-origin checks, which stop other websites from using a farm via a visitor's browser."""

import re
from collections.abc import Mapping

from unfurld.errors import Cause, Failure
from unfurld.frontends.web.request import Request
from unfurld.settings.api import ApiSettings
from unfurld.urls import host_of, parse_url

FRAME_PATH = "/1/frame"

# IP addresses and localhost are not looked up in DNS, so they are safe from DNS rebinding.
_IP_OR_LOCALHOST = re.compile(r"[\d.]+|\[.*]|(?:.+\.)?localhost")
CORS_IS_OFF = "Other websites may not use this service: configure api.keys, or set api.cors = true"
_UNKNOWN_HOST = "With no API keys, a browser may use this host name only if it is api.public_url"


class CrossSiteFailure(Failure):
    """Its error reply is never JSONP, because the other website would be able to read that."""


def _authority(url: str) -> str:
    return parse_url(url).split("/")[2]


def _is_browser(headers: Mapping[str, str]) -> bool:
    # A script can neither set Sec-Fetch-* nor remove Accept-Language. Node's fetch sends only
    # Sec-Fetch-Mode. Browsers send no Sec-Fetch-* over plain HTTP, except to localhost.
    if "Sec-Fetch-Mode" in headers:
        return "Sec-Fetch-Site" in headers
    return "Accept-Language" in headers or headers.get("User-Agent", "").startswith("Mozilla/")


class OriginPolicy:
    def __init__(self, settings: ApiSettings) -> None:
        self.cors = bool(settings.keys) if settings.cors is None else settings.cors
        self._allow_any_host = settings.open_to_all or bool(settings.keys)
        self._public_host = settings.public_url and host_of(parse_url(settings.public_url))
        self._frame_authority = settings.frame_url and _authority(settings.frame_url)

    def is_frame_host(self, request: Request) -> bool:
        return request.headers.get("Host", "").lower() == self._frame_authority

    def refuse_api_on_frame_host(self, request: Request) -> None:
        """Embeds run their scripts on the frame host, so the API must not be same-origin there."""
        if self._frame_authority and self.is_frame_host(request) and request.path != FRAME_PATH:
            raise Failure(Cause.NO_ROUTE, "This host is api.frame_url, and serves only frames")

    def refuse_cross_site(self, request: Request) -> None:
        """Refuse a browser that acts for another website, unless that is allowed."""
        if self.cors:
            return
        headers = request.headers
        site = headers.get("Sec-Fetch-Site")
        if site == "cross-site" and headers.get("Sec-Fetch-Dest") != "document":
            raise CrossSiteFailure(Cause.FORBIDDEN, CORS_IS_OFF)
        if site is None and not _is_browser(headers):
            return
        # Another port or subdomain counts as same-site, but can read a reply only through JSONP.
        if site in (None, "same-site") and request.arguments.get("callback"):
            raise CrossSiteFailure(Cause.FORBIDDEN, CORS_IS_OFF)
        host = host_of("http://" + headers.get("Host", "").lower())
        known_host = host == self._public_host or _IP_OR_LOCALHOST.fullmatch(host)
        if not (known_host or self._allow_any_host):
            raise CrossSiteFailure(Cause.FORBIDDEN, _UNKNOWN_HOST)
