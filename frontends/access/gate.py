"""API keys: who is calling, from where, and how often."""

import re
from collections.abc import Iterable
from contextlib import suppress
from fnmatch import translate
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network

from unfurld.errors import Cause, Failure
from unfurld.frontends.access.limits import Limits
from unfurld.frontends.access.signing import Signer
from unfurld.frontends.access.sites import Sites
from unfurld.frontends.web.query import memoised
from unfurld.frontends.web.request import Request
from unfurld.metrics.names import KEY_URLS
from unfurld.settings.api import ApiSettings, KeySettings
from unfurld.urls import host_of, origin_of, web_url


def _globs(patterns: Iterable[str]) -> re.Pattern[str]:
    """Only `*` is special."""
    literal = (re.sub(r"[\[?]", r"[\g<0>]", pattern) for pattern in patterns)
    return re.compile("|".join(map(translate, literal)) or "(?!)", re.IGNORECASE)


def _within(address: str, networks: list[IPv4Network | IPv6Network]) -> bool:
    with suppress(ValueError):
        parsed = ip_address(address)
        return any(parsed in network for network in networks)
    return False


class _Key:
    def __init__(self, settings: KeySettings) -> None:
        self.settings = settings
        self._referrers = _globs(settings.referrers)
        self._addresses = _globs(entry for entry in settings.addresses if "*" in entry)
        self._networks = [
            ip_network(entry, strict=False) for entry in settings.addresses if "*" not in entry
        ]

    def allows_address(self, address: str) -> bool:
        return bool(self._addresses.match(address)) or _within(address, self._networks)

    def allows_referrer(self, referrer: str) -> bool:
        # Any site can put our name in its own path or query, so a glob must match without them.
        url = web_url(referrer, referrer)
        if url is None:
            return False
        origin = origin_of(url)
        spellings = (host_of(url), origin.partition("//")[2], origin, origin + "/")
        return any(map(self._referrers.match, spellings))


class Gate:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits

    def apply(self, settings: ApiSettings, signer: Signer) -> None:
        self._signer = signer
        self.sites = Sites(settings)
        # A shared cache would answer without asking us, and so get round a key's rules.
        self.audience = "private" if settings.keys else "public"
        self.names = {key.name for key in settings.keys} or {""}
        self._max_urls = settings.max_batch_urls
        # Python's string hash is keyed, so the time that a look-up takes tells nothing of a key.
        self._keys = {key.key: _Key(key) for key in settings.keys}
        proxies = [ip_network(proxy, strict=False) for proxy in settings.trusted_proxies]
        self._trusts = memoised(lambda address: _within(address, proxies))

    def admit(self, request: Request) -> None:
        """Set the request's `key_name`, or raise."""
        if not self._keys:
            return
        given = request.arguments.get("key")
        if not given:
            raise Failure(Cause.FORBIDDEN, "This service needs an API key: add key=")
        key = self._keys.get(given)
        if key is None:
            raise Failure(Cause.WRONG_KEY, "The API key is not valid")
        settings, headers = key.settings, request.headers
        request.key_name = settings.name
        if settings.addresses and not key.allows_address(self.address_of(request)):
            raise Failure(Cause.FORBIDDEN, "This key may not be used from your address")
        if settings.referrers and not key.allows_referrer(
            headers.get("Referer") or headers.get("Origin", "")
        ):
            raise Failure(Cause.FORBIDDEN, "This key may not be used from this referrer")
        urls = len(request.pieces)
        if urls > self._max_urls:
            urls = 0  # The request will be refused whole.
        if settings.urls_per_second:
            self._limits.spend(settings, urls or 1)
        KEY_URLS.add(settings.name, urls)

    def admit_signed(self, request: Request) -> None:
        """These come from readers' browsers, to which a key's lists and limit do not apply."""
        arguments = request.arguments
        if len(request.pieces) != 1 or not self._signer.verifies(
            request.path, {**arguments, "url": request.urls[0]}
        ):
            raise Failure(Cause.FORBIDDEN, "The URL's signature is missing or wrong")
        name = arguments.get("by", "")
        if name not in self.names:
            raise Failure(Cause.WRONG_KEY, "The key that this URL was signed for is gone")
        if name:
            request.key_name = name
            KEY_URLS.add(name)

    def address_of(self, request: Request) -> str:
        """The nearest address that is not one of our own proxies. Beyond it, anyone can lie."""
        address = request.connection.peer.removeprefix("::ffff:")
        forwarded = request.headers.get("X-Forwarded-For", "").split(",")
        while forwarded and self._trusts(address):
            try:
                address = str(ip_address(forwarded.pop().strip().removeprefix("::ffff:")))
            except ValueError:
                return "unknown" if "X-Forwarded-For" in request.headers else address
        return address.partition("%")[0]
