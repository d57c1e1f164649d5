"""Every way in which a request or a URL can fail, and the status that each one gets."""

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
    REFUSED = "refused"  # By our own fetch policy.
    ROBOTS = "robots"
    DNS = "dns"
    NOT_FOUND = "not_found"
    PRIVATE = "private"
    WALL = "wall"  # A bot challenge, consent wall or login page.
    CONNECT = "connect"
    TLS = "tls"
    TIMEOUT = "timeout"
    REDIRECTS = "redirects"
    ORIGIN = "origin"
    NOT_AN_IMAGE = "not_an_image"
    TOO_LARGE = "too_large"
    POISON = "poison"  # Reading the URL kills the process that tries.
    OVERLOADED = "overloaded"
    UNAVAILABLE = "unavailable"
    INTERNAL = "internal"


_STATUSES = {
    Cause.BAD_REQUEST: 400,
    Cause.BAD_URL: 400,
    Cause.NOT_AN_IMAGE: 400,
    Cause.WRONG_KEY: 401,
    Cause.PRIVATE: 401,
    Cause.WALL: 401,
    Cause.ROBOTS: 401,
    Cause.FORBIDDEN: 403,
    Cause.NO_ROUTE: 404,
    Cause.REFUSED: 404,
    Cause.DNS: 404,
    Cause.NOT_FOUND: 404,
    Cause.BAD_METHOD: 405,
    Cause.RATE_LIMITED: 429,
    Cause.BAD_FORMAT: 501,
    Cause.OVERLOADED: 503,
    Cause.UNAVAILABLE: 503,
}


class Failure(Exception):
    """An expected failure. Its message is shown to the caller, so it holds no secret."""

    def __init__(self, cause: Cause, message: str, retry_after: float | None = None) -> None:
        super().__init__(cause, message, retry_after)
        self.cause = cause
        self.message = message
        self.retry_after = retry_after

    def __str__(self) -> str:
        return self.message

    @property
    def status(self) -> int:
        return _STATUSES.get(self.cause, 500)


class OperatorError(Exception):
    """A mistake in settings or in a command, shown as one message with no traceback."""
