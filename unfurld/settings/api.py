"""The public HTTP interface."""

from typing import Annotated

from unfurld.settings.base import Section, about


class ApiSettings(Section, frozen=True, kw_only=True):
    max_url_bytes: Annotated[int, about("Longest URL to accept.", gt=0)] = 8192
    max_batch_urls: Annotated[int, about("Most URLs in one request.", gt=0)] = 20
