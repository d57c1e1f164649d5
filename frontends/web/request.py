"""An HTTP request. Its query is decoded lazily, because a cache hit needs only the raw text."""

from time import perf_counter

from unfurld.frontends.web.connection import ClientConnection, Headers
from unfurld.frontends.web.query import Arguments, decode, parse_arguments, split_query


class Request:
    key_name = ""  # It is set once an API key has been accepted.

    def __init__(self, client: ClientConnection, method: str, target: str, headers: Headers):
        self.started_at = perf_counter()
        self.connection, self.method, self.headers = client, method, headers
        self.path, _, self.query = target.partition("?")
        self.raw_urls, self.is_batch, self.raw_arguments = split_query(self.query)

    @property
    def arguments(self) -> Arguments:
        """Every argument except `url` and `urls`, decoded."""
        return parse_arguments(self.raw_arguments)

    @property
    def urls(self) -> list[str]:
        return [decode(raw_url) for raw_url in self.raw_urls]
