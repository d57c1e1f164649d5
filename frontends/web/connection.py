"""One client's HTTP/1 connection. It uses Tornado's parser but skips the slow `RequestHandler`."""

import asyncio
import socket
from collections.abc import Callable, Mapping
from contextlib import suppress
from time import monotonic
from typing import Any, cast

from tornado import httputil
from tornado.http1connection import HTTP1Connection, HTTP1ConnectionParameters
from tornado.iostream import IOStream, StreamClosedError, UnsatisfiableReadError

from unfurld.errors import Cause, Failure
from unfurld.frontends.web.formats import Format, error_reply
from unfurld.frontends.web.reply import serialise

Headers = Mapping[str, str]  # Names are in Http-Header-Case.
OnRequest = Callable[["ClientConnection", str, str, Headers], None]  # With method and target.

_MAX_HEADERS = 200
_TORNADO_400 = b"HTTP/1.1 400 Bad Request\r\n\r\n"  # Tornado's reply to malformed HTTP.
_MALFORMED_MESSAGE = (
    "The request is not valid HTTP: check for a raw space in its URL, a broken header, "
    f"over {_MAX_HEADERS} headers, or too long a body"
)


def _bad_request(message: str) -> bytes:
    reply = error_reply(Failure(Cause.BAD_REQUEST, message), Format())
    _, head, body = serialise(reply, {}, "Connection: close\r\n", "private")
    return head + body


class _SocketStream(IOStream):
    oversized_socket: socket.socket | None = None  # It stays open so that we can send the error.
    streaming = False  # The reply lasts until the client disconnects.
    _half_closed = False
    on_hang_up: Callable[[], None]

    @property
    def buffered_bytes(self) -> int:
        return 0 if self.closed() else len(self._read_buffer) + len(self._write_buffer)

    def write(self, data: bytes | memoryview) -> "asyncio.Future[None]":
        return super().write(_bad_request(_MALFORMED_MESSAGE) if data == _TORNADO_400 else data)

    def read_from_fd(self, buf: bytearray | memoryview) -> int | None:
        """Allow a half-close, which Tornado would otherwise treat as a disconnection."""
        count = super().read_from_fd(buf)
        self._half_closed = count == 0 and not (self.reading() or self.streaming)
        if self._half_closed:
            self.on_hang_up()
        return None if self._half_closed else count

    def _handle_events(self, fd: Any, events: int) -> None:
        super()._handle_events(fd, events)
        if self._half_closed and self._state and not self.reading():
            self._state &= ~self.io_loop.READ  # Otherwise EOF would cause a busy loop.
            self.io_loop.update_handler(self.fileno(), self._state)

    def set_nodelay(self, value: bool) -> None:
        """Leave TCP_NODELAY on. Tornado would toggle it with two system calls per request."""

    def close(self, exc_info: Any = False) -> None:
        if isinstance(exc_info, UnsatisfiableReadError) and not self.closed():
            with suppress(OSError):
                self.oversized_socket = self.socket.dup()
        super().close(exc_info)


class _Exchange(HTTP1Connection):
    def _parse_headers(self, data: bytes) -> tuple[str, httputil.HTTPHeaders]:
        """Reuse the previous request's headers if they match, because parsing them is slow."""
        connection = cast(ClientConnection, self.context)
        line, _, block = data.lstrip(b"\r\n").partition(b"\n")
        if connection.parsed_headers and block == connection.raw_headers:
            return line.rstrip(b"\r").decode("latin-1"), connection.parsed_headers
        if data.count(b"\n") > _MAX_HEADERS:
            raise httputil.HTTPInputError("too many headers")
        connection.raw_headers = block
        return super()._parse_headers(data)


class ClientConnection(httputil.HTTPMessageDelegate):
    """Reads requests one at a time and passes each to `on_request`, which must reply to it."""

    def __init__(self, client: socket.socket, peer: str, on_request: OnRequest, max_bytes: int):
        self.peer = peer
        self.idle_since = monotonic()
        self.had_request = self.busy = self.close_after_reply = False
        self.on_close: Callable[[], None] | None = None
        self.raw_headers = b""
        self.parsed_headers: httputil.HTTPHeaders | None = None
        self.stream = _SocketStream(client, max_buffer_size=4 * max_bytes + 131_072)
        self.stream.on_hang_up = self._hang_up
        self._hang_up_callbacks: list[Callable[[], None]] | None = []
        self._limits = HTTP1ConnectionParameters(max_header_size=max_bytes, max_body_size=max_bytes)
        self._on_request = on_request
        self._exchange: _Exchange | None = None
        self._method = self._target = self._version = ""
        self._headers: dict[str, str] = {}

    async def serve(self) -> None:
        try:
            while not self.stream.closed():
                self._exchange = _Exchange(self.stream, False, self._limits, self)
                if not await self._exchange.read_response(self):
                    break
                await asyncio.sleep(0)  # Otherwise a pipelining client would starve the others.
        except (OSError, UnsatisfiableReadError):
            pass  # The client has disconnected. StreamClosedError is an OSError.
        finally:
            self.close()
            self._hang_up()
            self._exchange = None  # This breaks a reference cycle, to free memory at once.
            if self.on_close:
                self.on_close()
        if self.stream.oversized_socket:
            await self._refuse_oversized(self.stream.oversized_socket)

    def headers_received(self, start_line: Any, headers: httputil.HTTPHeaders) -> None:
        self._method, self._target, self._version = start_line
        if headers is not self.parsed_headers:
            self.parsed_headers, self._headers = headers, dict(headers)

    def finish(self) -> None:
        header = self._headers.get("Connection", "").lower()
        if "close" in header if self._version == "HTTP/1.1" else header != "keep-alive":
            self.close_after_reply = True
        self.had_request = self.busy = True
        self._on_request(self, self._method, self._target, self._headers)

    def on_hang_up(self, callback: Callable[[], None]) -> None:
        """Call this if the client stops sending before the present request has its reply."""
        if self._hang_up_callbacks is None:
            callback()
        else:
            self._hang_up_callbacks.append(callback)

    def _hang_up(self) -> None:
        callbacks, self._hang_up_callbacks = self._hang_up_callbacks, None
        for callback in callbacks or ():
            callback()

    def connection_header(self) -> str:
        if self.close_after_reply:
            return "Connection: close\r\n"
        return "" if self._version == "HTTP/1.1" else "Connection: keep-alive\r\n"

    def respond(self, data: bytes) -> None:
        """Send a whole reply. For backpressure, no request is read until it has been written."""
        self.busy, self.idle_since = False, monotonic()
        if self._hang_up_callbacks:
            self._hang_up_callbacks.clear()
        if self._exchange is None or self.stream.closed():
            return
        end = self.close if self.close_after_reply else self._exchange.finish
        written = self.stream.write(data)
        if self.stream.writing():
            written.add_done_callback(lambda _: self.stream.closed() or end())
        else:
            end()

    def send(self, data: bytes) -> None:
        """Send one part of a streaming reply."""
        with suppress(StreamClosedError):
            self.stream.write(data)

    @property
    def memory_bytes(self) -> int:
        """The memory that this client occupies, by sending slowly or by not reading."""
        return self.stream.buffered_bytes + len(self._target) + 3 * len(self.raw_headers)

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
