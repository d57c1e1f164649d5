"""One client's connection, on Tornado's HTTP/1 machinery and below `RequestHandler`."""

import asyncio
import socket
from collections.abc import Callable
from contextlib import suppress
from time import monotonic
from typing import Any, cast

from tornado import httputil
from tornado.http1connection import HTTP1Connection, HTTP1ConnectionParameters
from tornado.iostream import IOStream, StreamClosedError, UnsatisfiableReadError

from unfurld.errors import Cause, Failure
from unfurld.frontends.web.formats import Format, error_reply
from unfurld.frontends.web.reply import serialise
from unfurld.frontends.web.request import Request

_MOST_HEADERS = 200
_BARE_REFUSAL = b"HTTP/1.1 400 Bad Request\r\n\r\n"  # All that Tornado says of malformed HTTP.
_MALFORMED = (
    "The request is not valid HTTP: check for a raw space in its URL, a broken header, "
    f"over {_MOST_HEADERS} headers, or too long a body"
)


def _bad_request(message: str) -> bytes:
    reply = error_reply(Failure(Cause.BAD_REQUEST, message), Format())
    _, head, body = serialise(reply, {}, "Connection: close\r\n", "private")
    return head + body


class _Stream(IOStream):
    oversized: socket.socket | None = None  # Kept open, to say why the request was dropped.
    endless = False  # The reply lasts until the client closes.
    _half_closed = False

    @property
    def buffered(self) -> int:
        return 0 if self.closed() else len(self._read_buffer) + len(self._write_buffer)

    def write(self, data: bytes | memoryview) -> "asyncio.Future[None]":
        return super().write(_bad_request(_MALFORMED) if data == _BARE_REFUSAL else data)

    def read_from_fd(self, buf: bytearray | memoryview) -> int | None:
        """A client may stop sending and still await its reply. Tornado takes that for a hang-up."""
        count = super().read_from_fd(buf)
        self._half_closed = count == 0 and not (self.reading() or self.endless)
        return None if self._half_closed else count

    def _handle_events(self, fd: Any, events: int) -> None:
        super()._handle_events(fd, events)
        if self._half_closed and self._state and not self.reading():
            self._state &= ~self.io_loop.READ  # Or the end of input would wake us without pause.
            self.io_loop.update_handler(self.fileno(), self._state)

    def set_nodelay(self, value: bool) -> None:
        """It stays on. Tornado would spend two system calls a request on toggling it."""

    def close(self, exc_info: Any = False) -> None:
        if isinstance(exc_info, UnsatisfiableReadError) and not self.closed():
            with suppress(OSError):
                self.oversized = self.socket.dup()
        super().close(exc_info)


class _Exchange(HTTP1Connection):
    def _parse_headers(self, data: bytes) -> tuple[str, httputil.HTTPHeaders]:
        """A client tends to repeat its headers, and parsing them is much of what a hit costs."""
        connection = cast(Connection, self.context)
        line, _, block = data.lstrip(b"\r\n").partition(b"\n")
        if connection.parsed and block == connection.block:
            return line.rstrip(b"\r").decode("latin-1"), connection.parsed
        if data.count(b"\n") > _MOST_HEADERS:
            raise httputil.HTTPInputError("too many headers")
        connection.block = block
        return super()._parse_headers(data)


class Connection(httputil.HTTPMessageDelegate):
    """Reads requests one at a time, and hands each to `handle`, which must answer it."""

    def __init__(
        self, client: socket.socket, peer: str, handle: Callable[[Request], None], max_bytes: int
    ) -> None:
        self.peer = peer
        self.since = monotonic()  # When it last became our turn to wait for the client.
        self.used = False
        self.working = False
        self.last_reply = False  # The next reply closes the connection.
        self.on_close: Callable[[], None] | None = None
        self.block = b""
        self.parsed: httputil.HTTPHeaders | None = None
        self.stream = _Stream(client, max_buffer_size=4 * max_bytes + 131_072)
        self._limits = HTTP1ConnectionParameters(max_header_size=max_bytes, max_body_size=max_bytes)
        self._handle = handle
        self._exchange: _Exchange | None = None
        self._method = self._target = self._version = ""
        self._headers: dict[str, str] = {}
        self._body = bytearray()

    async def serve(self) -> None:
        try:
            while not self.stream.closed():
                self._exchange = _Exchange(self.stream, False, self._limits, self)
                if not await self._exchange.read_response(self):
                    break
                await asyncio.sleep(0)  # Or a client that pipelines would starve the others.
        except (OSError, UnsatisfiableReadError):
            pass  # The client has gone; StreamClosedError is an OSError.
        finally:
            self.close()
            self._exchange = None  # It refers back to us: a cycle that would wait for the GC.
            if self.on_close:
                self.on_close()
        if self.stream.oversized:
            await self._refuse_oversized(self.stream.oversized)

    def headers_received(self, start_line: Any, headers: httputil.HTTPHeaders) -> None:
        self._method, self._target, self._version = start_line
        if headers is not self.parsed:
            self.parsed, self._headers = headers, dict(headers)

    def data_received(self, chunk: bytes) -> None:
        self._body += chunk

    def finish(self) -> None:
        wish = self._headers.get("Connection", "").lower()
        if "close" in wish if self._version == "HTTP/1.1" else wish != "keep-alive":
            self.last_reply = True
        request = Request(self, self._method, self._target, self._headers)
        if self._body:
            request.body, self._body = bytes(self._body), bytearray()
        self.used = self.working = True
        self._handle(request)

    def persistence(self) -> str:
        """The header line that says whether the connection outlives the next reply."""
        if self.last_reply:
            return "Connection: close\r\n"
        return "" if self._version == "HTTP/1.1" else "Connection: keep-alive\r\n"

    def respond(self, data: bytes) -> None:
        """Send a whole reply. The next request is not read until the client has taken it."""
        self.working, self.since = False, monotonic()
        if self._exchange is None or self.stream.closed():
            return
        end = self.close if self.last_reply else self._exchange.finish
        written = self.stream.write(data)
        if self.stream.writing():
            written.add_done_callback(lambda _: self.stream.closed() or end())
        else:
            end()

    def send(self, data: bytes) -> None:
        """Send a part of a reply that lasts until the connection closes."""
        with suppress(StreamClosedError):
            self.stream.write(data)

    @property
    def held_bytes(self) -> int:
        """What the client keeps in our memory, by sending slowly or by not reading."""
        last_head = len(self._target) + 3 * len(self.block)
        return self.stream.buffered + len(self._body) + last_head

    def has_unread_bytes(self) -> bool:
        try:
            return not self.stream.closed() and bool(self.stream.socket.recv(1, socket.MSG_PEEK))
        except OSError:
            return False

    def close(self) -> None:
        if self._exchange:
            self._exchange.close()
        self.stream.close()

    async def _refuse_oversized(self, client: socket.socket) -> None:
        message = f"The request is longer than {self._limits.max_header_size} bytes"
        loop = asyncio.get_running_loop()
        with client, suppress(OSError):
            client.send(_bad_request(message))
            client.shutdown(socket.SHUT_WR)
            # Closing with bytes unread would reset the connection, and lose the reply.
            async with asyncio.timeout(1):
                while await loop.sock_recv(client, 65_536):
                    await asyncio.sleep(0)
