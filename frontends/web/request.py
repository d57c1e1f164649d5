"""A request as handlers see it."""

from collections.abc import Mapping
from time import perf_counter
from typing import TYPE_CHECKING

from unfurld.frontends.web.query import Arguments, decode, parse_arguments, split_query

if TYPE_CHECKING:
    from unfurld.frontends.web.connection import Connection


class Request:
    body = b""
    key_name = ""  # Set once a key has been accepted.

    def __init__(
        self, connection: "Connection", method: str, target: str, headers: Mapping[str, str]
    ) -> None:
        self.started = perf_counter()
        self.connection = connection
        self.method = method
        self.headers = headers  # Names are in Http-Header-Case.
        self.path, _, self.query = target.partition("?")
        # `pieces` are the values of `url` or `urls`, still encoded. `options` is the rest.
        self.raw_urls, self.batch, self.options = split_query(self.query)

    @property
    def arguments(self) -> Arguments:
        """Every argument but `url` and `urls`, decoded."""
        return parse_arguments(self.options)

    @property
    def urls(self) -> list[str]:
        return [decode(piece) for piece in self.raw_urls]
