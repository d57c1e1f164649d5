"""Checks the URL that a caller asks about, for every endpoint and for the library."""

from unfurld.errors import Cause, Failure
from unfurld.settings.api import ApiSettings
from unfurld.urls import Target, parse_target


def checked_target(url: str, settings: ApiSettings) -> Target:
    if len(url.encode()) > settings.max_url_bytes:
        raise Failure(Cause.BAD_URL, f"The URL is longer than {settings.max_url_bytes} bytes")
    return parse_target(url)
