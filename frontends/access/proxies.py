"""Finds who sent a request, and to which origin, when it may have passed a reverse proxy.

Anyone can send `X-Forwarded-*` headers, so they count only if they come from a trusted proxy.
"""

import re
from ipaddress import ip_address

from unfurld.errors import Cause, Failure
from unfurld.frontends.access.allow_lists import allows_address
from unfurld.frontends.web.request import Request

_MAX_PROXIES = 16
_HOST_AND_PORT = re.compile(r"(?:[a-z0-9._-]{1,253}|\[[0-9a-f:.]{2,45}])(?::[0-9]{1,5})?")


def client_address(request: Request, trusted_proxies: tuple[str, ...]) -> str:
    """Return the nearest hop that is not a trusted proxy. Earlier hops can be forged."""
    address = _peer(request)
    header = request.headers.get("X-Forwarded-For")
    forwarded = header.split(",")[-_MAX_PROXIES:] if header else []
    while forwarded and allows_address(address, trusted_proxies):
        try:
            address = str(ip_address(forwarded.pop().strip().removeprefix("::ffff:")))
        except ValueError:
            return "unknown"
    return address.partition("%")[0]


def requested_origin(request: Request, trusted_proxies: tuple[str, ...]) -> str:
    """Return the scheme, host and port that the caller sent the request to."""
    headers = request.headers
    scheme, host = "http", headers.get("Host", "").lower()
    if trusted_proxies and allows_address(_peer(request), trusted_proxies):
        host = _first_value(headers.get("X-Forwarded-Host", "")) or host
        if _first_value(headers.get("X-Forwarded-Proto", "")) == "https":
            scheme = "https"
    if not _HOST_AND_PORT.fullmatch(host):
        message = "Image URLs need this service's address: send a valid Host, or set api.public_url"
        raise Failure(Cause.BAD_REQUEST, message)
    return f"{scheme}://{host}"


def _peer(request: Request) -> str:
    return request.connection.peer.removeprefix("::ffff:")


def _first_value(header: str) -> str:
    """Each proxy of a chain may append a value, and the first is the one that the caller used."""
    return header.partition(",")[0].strip().lower()
