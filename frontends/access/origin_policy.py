"""What keeps a website that someone happens to visit from reading through their farm."""

import re
from collections.abc import Mapping

from unfurld.errors import Cause, Failure
from unfurld.frontends.web.request import Request
from unfurld.settings.api import ApiSettings
from unfurld.urls import host_of, parse_target

FRAME_PATH = "/1/frame"

# No stranger's DNS has a say in where these lead.
_FIXED_HOST = re.compile(r"[\d.]+|\[.*]|(?:.+\.)?localhost")
_NOT_SHARED = "Other websites may not use this service: configure api.keys, or set api.cors = true"


class CrossSiteFailure(Failure):
    """Its reply is never JSONP, which is the very thing refused."""


def _authority(url: str) -> str:
    return parse_target(url).url.split("/")[2]


def _from_browser(headers: Mapping[str, str]) -> bool:
    # A script can neither set Sec-Fetch-* nor remove Accept-Language. Node's fetch sends the
    # mode without the site. Browsers send neither over plain HTTP, except to localhost.
    if "Sec-Fetch-Mode" in headers:
        return "Sec-Fetch-Site" in headers
    return "Accept-Language" in headers or headers.get("User-Agent", "").startswith("Mozilla/")


class OriginPolicy:
    def __init__(self, settings: ApiSettings) -> None:
        self.cors = bool(settings.keys) if settings.cors is None else settings.cors
        self._any_host = settings.open_to_all or bool(settings.keys)
        self._public_host = settings.public_url and host_of(parse_target(settings.public_url).url)
        self._frame_authority = settings.frame_url and _authority(settings.frame_url)

    def in_frame_origin(self, request: Request) -> bool:
        return request.headers.get("Host", "").lower() == self._frame_authority

    def keep_frames_apart(self, request: Request) -> None:
        if self._frame_authority and self.in_frame_origin(request) and request.path != FRAME_PATH:
            raise Failure(Cause.NO_ROUTE, "This host is api.frame_url, and serves only frames")

    def refuse_cross_site(self, request: Request) -> None:
        """Refuse a browser that acts for another website, unless that is allowed."""
        if self.cors:
            return
        headers = request.headers
        site = headers.get("Sec-Fetch-Site")
        if site == "cross-site" and headers.get("Sec-Fetch-Dest") != "document":
            raise CrossSiteFailure(Cause.FORBIDDEN, _NOT_SHARED)
        if site is None and not _from_browser(headers):
            return
        # Another port or subdomain is the same site, and only JSONP lets it read a reply.
        if site in (None, "same-site") and request.arguments.get("callback"):
            raise CrossSiteFailure(Cause.FORBIDDEN, _NOT_SHARED)
        host = host_of("http://" + headers.get("Host", "").lower())
        if self._any_host or host == self._public_host or _FIXED_HOST.fullmatch(host):
            return
        raise CrossSiteFailure(
            Cause.FORBIDDEN,
            "With no API keys, a browser may use this host name only if it is api.public_url",
        )
