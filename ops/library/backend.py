"""The interface of what answers a call: this process, several worker processes, or a farm."""

from typing import Literal, Protocol

from msgspec import Struct

from unfurld.errors import Cause, Failure
from unfurld.wire import SuppliedPage

EndpointName = Literal["oembed", "extract"]


class Call(Struct, frozen=True, array_like=True):
    """One request to an endpoint, without HTTP."""

    endpoint: EndpointName
    url: str
    query: str = ""  # This holds the other arguments, percent-encoded.
    page: SuppliedPage | None = None
    isolated: bool = False  # The call may have crashed a process, so it is parsed in the pool.

    def __post_init__(self) -> None:
        try:
            str.encode(self.url)
        except TypeError, UnicodeError:
            raise Failure(Cause.BAD_URL, f"{self.url!a:.100} is not a URL") from None


class Backend(Protocol):
    async def send(self, call: Call) -> bytes:
        """Return the endpoint's reply as JSON, or raise `Failure`."""

    async def aclose(self) -> None:
        """End every process, thread and connection that the backend has started."""


class FarmUnreachable(Failure):
    """The farm gave no usable reply, which says nothing about the URL."""
