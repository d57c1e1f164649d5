"""The library's exception."""

from unfurld.errors import Cause, Failure
from unfurld.frontends.web.formats import without_credentials


class Error(Exception):
    """A URL could not be unfurled.

    `status` is the HTTP status that a farm gives for it, and `cause` is a word such as "timeout".
    `retry_after` is the number of seconds that the site or the farm asked us to wait, if it did.
    """

    __module__ = "unfurld"  # Tracebacks then show the name by which it is caught.

    def __init__(
        self, message: str, status: int, cause: Cause, url: str, retry_after: float | None = None
    ) -> None:
        super().__init__(message, status, cause, url, retry_after)  # These let it be pickled.
        self.message, self.status, self.cause = message, status, cause
        self.url, self.retry_after = url, retry_after

    def __str__(self) -> str:
        return self.message


def error_for(failure: Failure, url: object) -> Error:
    shown = without_credentials(str(url))
    return Error(failure.message, failure.status, failure.cause, shown, failure.retry_after)
