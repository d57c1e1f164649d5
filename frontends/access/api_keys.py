"""API keys: who is calling, from where, and how often."""

from ipaddress import ip_address

from unfurld.errors import Cause, Failure
from unfurld.frontends.access.allow_lists import allows_address, allows_referrer
from unfurld.frontends.access.origin_policy import OriginPolicy
from unfurld.frontends.access.rate_limits import RateLimiter
from unfurld.frontends.access.signed_urls import Signer
from unfurld.frontends.web.request import Request
from unfurld.metrics.names import KEY_URLS
from unfurld.settings.api import ApiSettings

_MOST_PROXIES = 16


class ApiKeyAuth:
    def __init__(self, limits: RateLimiter) -> None:
        self._limits = limits

    def apply(self, settings: ApiSettings, signer: Signer) -> None:
        self._signer = signer
        self.origins = OriginPolicy(settings)
        # A shared cache would answer without asking us, and so get round a key's rules.
        self.audience = "private" if settings.keys else "public"
        self.names = {key.name for key in settings.keys} or {""}
        self._max_urls = settings.max_batch_urls
        # Python's string hash is keyed, so the time that a look-up takes tells nothing of a key.
        self._keys = {key.key: key for key in settings.keys}
        self._proxies = settings.trusted_proxies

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
        request.key_name, headers = key.name, request.headers
        if key.addresses and not allows_address(self.address_of(request), key.addresses):
            raise Failure(Cause.FORBIDDEN, "This key may not be used from your address")
        if key.referrers and not allows_referrer(
            headers.get("Referer") or headers.get("Origin", ""), key.referrers
        ):
            raise Failure(Cause.FORBIDDEN, "This key may not be used from this referrer")
        urls = len(request.raw_urls)
        if urls > self._max_urls:
            urls = 0  # The request will be refused whole.
        if key.urls_per_second:
            self._limits.spend(key, urls or 1)
        KEY_URLS.add(key.name, urls)

    def admit_signed(self, request: Request) -> None:
        """These come from readers' browsers, to which a key's lists and limit do not apply."""
        arguments = request.arguments
        if len(request.raw_urls) != 1 or not self._signer.verifies(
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
        header = request.headers.get("X-Forwarded-For")
        forwarded = header.split(",")[-_MOST_PROXIES:] if header else []
        while forwarded and allows_address(address, self._proxies):
            try:
                address = str(ip_address(forwarded.pop().strip().removeprefix("::ffff:")))
            except ValueError:
                return "unknown"
        return address.partition("%")[0]
