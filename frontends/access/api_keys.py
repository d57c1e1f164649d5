"""API key authentication. It also applies each key's allow-lists, rate limit and defaults."""

from ipaddress import ip_network

from unfurld.errors import Cause, Failure
from unfurld.frontends.access import proxies
from unfurld.frontends.access.allow_lists import allows_address, allows_referrer
from unfurld.frontends.access.origin_policy import OriginPolicy
from unfurld.frontends.access.rate_limits import RateLimiter
from unfurld.frontends.access.signed_urls import Signer
from unfurld.frontends.resolve.lookup import Caller
from unfurld.frontends.web.parser import Headers
from unfurld.frontends.web.query import memoised, parse_arguments, parse_seconds
from unfurld.frontends.web.request import Request
from unfurld.metrics.names import KEY_URLS
from unfurld.settings.api import ApiSettings
from unfurld.wire import MAX_WAIT_SECONDS

_KEY_HEADERS = "Authorization", "X-Api-Key"


class ApiKeyAuth:
    def __init__(self, settings: ApiSettings, signer: Signer, rate_limiter: RateLimiter) -> None:
        self._settings, self._signer, self._rate_limiter = settings, signer, rate_limiter
        self.origins = OriginPolicy(settings)
        self._key_names = {key.name for key in settings.keys} or {""}
        # Python randomises string hashes, so a dictionary lookup is safe from timing attacks.
        self._keys = {key.key: key for key in settings.keys}
        self._defaults = {key.name: key.default_query for key in settings.keys}

    def authorise(self, request: Request) -> None:
        """Raise unless the request may use the API. Set its `key_name`, and add the defaults."""
        self.origins.refuse_cross_site(request)
        if not self._keys:
            return
        given = request.target_key or _header_key(request.headers)
        if not given:
            raise Failure(Cause.FORBIDDEN, "This service needs an API key: add key=")
        key = self._keys.get(given)
        if key is None:
            raise Failure(Cause.WRONG_KEY, "The API key is not valid")
        request.key_name, headers = key.name, request.headers
        if key.addresses and not allows_address(self.client_address(request), key.addresses):
            raise Failure(Cause.FORBIDDEN, "This key may not be used from your address")
        if key.referrers and not allows_referrer(
            headers.get("Referer") or headers.get("Origin", ""), key.referrers
        ):
            raise Failure(Cause.FORBIDDEN, "This key may not be used from this referrer")
        url_count = len(request.raw_urls)
        if url_count > self._settings.max_batch_urls:
            url_count = 0  # The endpoint will reject the whole batch, so its URLs are not counted.
        if key.urls_per_second:
            self._rate_limiter.charge(key, url_count or 1)
        KEY_URLS.add(key.name, url_count)
        if key.defaults:
            request.raw_arguments = _with_defaults(request.raw_arguments, self._defaults[key.name])
            request.arguments = parse_arguments(request.raw_arguments)

    def authorise_signed(self, request: Request) -> None:
        """End users' browsers request signed URLs, so the key's restrictions do not apply."""
        arguments = request.arguments
        if len(request.raw_urls) != 1 or "sig" not in arguments:
            raise Failure(Cause.FORBIDDEN, "The URL's signature is missing or wrong")
        self._signer.check(request.path, {**arguments, "url": request.urls[0]})
        name = arguments.get("by", "")
        if name not in self._key_names:
            raise Failure(Cause.WRONG_KEY, "The key that this URL was signed for is gone")
        if name:
            request.key_name = name
            KEY_URLS.add(name)

    def caller(self, request: Request) -> Caller:
        """Identify an authorised request for fair queueing: by its key, or else by its address."""
        name = f"key {request.key_name}" if request.key_name else self.client_address(request)
        if ":" in name and not request.key_name:  # One IPv6 client has a whole /64 to choose from.
            name = str(ip_network((name, 64), strict=False))
        wait = parse_seconds(request.arguments, "wait", MAX_WAIT_SECONDS)
        return Caller(name, wait, request.connection.on_hang_up)

    def client_address(self, request: Request) -> str:
        return proxies.client_address(request, self._settings.trusted_proxies)

    def requested_origin(self, request: Request) -> str:
        return proxies.requested_origin(request, self._settings.trusted_proxies)

    def cache_policy(self, request: Request) -> tuple[str, tuple[str, ...]]:
        """Return the scope for the reply's Cache-Control header, and the headers for its Vary."""
        # A shared HTTP cache would reply without asking us. That would bypass a key's restrictions,
        # and a cache that ignores the Host header would give one caller's origin to another.
        scope = "private" if self._keys or request.origin else "public"
        # A browser caches replies by URL, and must not reuse one for another API key.
        return scope, _KEY_HEADERS if request.key_name and not request.target_key else ()


def _header_key(headers: Headers) -> str:
    if key := headers.get("X-Api-Key"):
        return key
    scheme, _, token = headers.get("Authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


@memoised
def _with_defaults(raw_arguments: str, defaults: str) -> str:
    """Append each default that the caller has left unset."""
    given = parse_arguments(raw_arguments)
    unset = [pair for pair in defaults.split("&") if not given.get(pair.partition("=")[0])]
    return "&".join([raw_arguments, *unset])
