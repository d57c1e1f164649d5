"""Error types: every cause of failure, the class that it belongs to, and its HTTP status."""

from enum import StrEnum


class Cause(StrEnum):
    BAD_REQUEST = "bad_request"
    BAD_URL = "bad_url"
    BAD_FORMAT = "bad_format"
    WRONG_KEY = "wrong_key"
    FORBIDDEN = "forbidden"
    RATE_LIMITED = "rate_limited"
    NO_ROUTE = "no_route"
    BAD_METHOD = "bad_method"
    REFUSED = "refused"  # Our own fetch policy forbids the URL.
    MALWARE = "malware"  # The URL is on a blocklist of malware.
    PHISHING = "phishing"  # The URL is on a blocklist of phishing.
    ROBOTS = "robots"
    DNS = "dns"
    NOT_FOUND = "not_found"
    PRIVATE = "private"
    INTERSTITIAL = "wall"  # The site sent a bot challenge or a consent page.
    NEEDS_BROWSER = "needs_browser"  # The page is an empty shell that script fills in.
    CONNECT = "connect"
    TLS = "tls"
    TIMEOUT = "timeout"
    REDIRECTS = "redirects"
    ORIGIN = "origin"
    NOT_AN_IMAGE = "not_an_image"
    TOO_LARGE = "too_large"
    POISON = "poison"  # Parsing the URL's content crashes the process.
    OVERLOADED = "overloaded"
    UNAVAILABLE = "unavailable"
    INTERNAL = "internal"

    @property
    def is_transient(self) -> bool:
        """The site failed in a way that a retry may soon fix."""
        return self in (Cause.DNS, Cause.CONNECT, Cause.TLS, Cause.TIMEOUT, Cause.ORIGIN)

    @property
    def is_permanent(self) -> bool:
        """Fetching the URL again soon would fail in the same way."""
        return self.is_gone or self in (
            Cause.INTERSTITIAL,
            Cause.NEEDS_BROWSER,
            Cause.ROBOTS,
            Cause.REDIRECTS,
            Cause.NOT_AN_IMAGE,
            Cause.TOO_LARGE,
            Cause.POISON,
        )

    @property
    def is_gone(self) -> bool:
        """The page was withdrawn or found harmful, so an earlier record must not be served."""
        return self in (Cause.NOT_FOUND, Cause.PRIVATE) or self.is_unsafe

    @property
    def is_unsafe(self) -> bool:
        return self in (Cause.MALWARE, Cause.PHISHING)

    @property
    def is_ours(self) -> bool:
        """The farm could not do the work, which says nothing about the URL."""
        return self in (Cause.OVERLOADED, Cause.UNAVAILABLE)

    @property
    def is_bad_argument(self) -> bool:
        """The request is wrong in something other than its URL."""
        return self in (Cause.BAD_REQUEST, Cause.BAD_FORMAT)


_STATUSES = {
    Cause.BAD_REQUEST: 400,
    Cause.BAD_URL: 400,
    Cause.NOT_AN_IMAGE: 400,
    Cause.WRONG_KEY: 401,
    Cause.PRIVATE: 401,
    Cause.INTERSTITIAL: 401,
    Cause.NEEDS_BROWSER: 401,
    Cause.ROBOTS: 401,
    Cause.FORBIDDEN: 403,
    Cause.NO_ROUTE: 404,
    Cause.REFUSED: 404,
    Cause.MALWARE: 404,
    Cause.PHISHING: 404,
    Cause.DNS: 404,
    Cause.NOT_FOUND: 404,
    Cause.BAD_METHOD: 405,
    Cause.RATE_LIMITED: 429,
    Cause.BAD_FORMAT: 501,
    Cause.OVERLOADED: 503,
    Cause.UNAVAILABLE: 503,
}


class Failure(Exception):
    """An expected failure. Its message is shown to the caller, so it must hold no secret."""

    def __init__(
        self,
        cause: Cause,
        message: str,
        retry_after: float | None = None,
        hops: tuple[str, ...] = (),
    ) -> None:
        super().__init__(cause, message, retry_after, hops)
        self.hops = hops  # The URL redirected to each of these before it failed.
        self.cause = cause
        self.message = message
        self.retry_after = retry_after

    def __str__(self) -> str:
        return self.message

    @property
    def status(self) -> int:
        return _STATUSES.get(self.cause, 500)

    def copy(self) -> Failure:
        """Raise a copy of a shared failure, because each raise lengthens the traceback."""
        return Failure(*self.args)


class OperatorError(Exception):
    """A mistake in settings or in a command, shown as one message with no traceback."""
