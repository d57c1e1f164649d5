"""A minimal HTTP server. It must use little CPU, because it shares the box with the farm."""

import asyncio
from collections.abc import Callable
from typing import NamedTuple, cast

import httptools


class OriginRequest(NamedTuple):
    host: str
    target: str
    gzip: bool
    range: str


class OriginResponse(NamedTuple):
    body: bytes
    content_type: str = "text/html; charset=utf-8"
    status: int = 200
    headers: str = ""  # These are complete header lines, each ending in CRLF.
    delay_seconds: float = 0


GZIPPED = "Content-Encoding: gzip\r\n"
NOT_FOUND = OriginResponse(b"Not found", "text/plain", 404)

# A handler returns None to close the connection without a reply.
OriginHandler = Callable[[OriginRequest], OriginResponse | None]


class OriginConnection(asyncio.Protocol):
    def __init__(self, handler: OriginHandler, delay_seconds: float, keep_alive: bool) -> None:
        self._handler, self._delay_seconds, self._keep_alive = handler, delay_seconds, keep_alive
        self._parser = httptools.HttpRequestParser(self)
        self._target = b""
        self._headers: dict[bytes, bytes] = {}

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        try:
            self._parser.feed_data(data)
        except httptools.HttpParserError, httptools.HttpParserUpgrade:
            self._transport.abort()

    def on_url(self, part: bytes) -> None:
        self._target += part

    def on_header(self, name: bytes, value: bytes) -> None:
        self._headers[name.lower()] = value

    def on_message_complete(self) -> None:
        target, headers = self._target, self._headers
        self._target, self._headers = b"", {}
        response = self._handler(
            OriginRequest(
                headers.get(b"host", b"").decode("latin-1"),
                target.decode(errors="replace"),
                b"gzip" in headers.get(b"accept-encoding", b""),
                headers.get(b"range", b"").decode("latin-1"),
            )
        )
        if response is None:
            self._transport.abort()
            return
        keep_alive = self._keep_alive and self._parser.should_keep_alive()
        head = (
            f"HTTP/1.1 {response.status} -\r\nContent-Type: {response.content_type}\r\n"
            f"Content-Length: {len(response.body)}\r\n{response.headers}"
            f"Connection: {'keep-alive' if keep_alive else 'close'}\r\n\r\n"
        ).encode()
        reply = head if self._parser.get_method() == b"HEAD" else head + response.body
        if delay := self._delay_seconds + response.delay_seconds:
            asyncio.get_running_loop().call_later(delay, self._send, reply, keep_alive)
        else:
            self._send(reply, keep_alive)

    def _send(self, reply: bytes, keep_alive: bool) -> None:
        if not self._transport.is_closing():
            self._transport.write(reply)
            if not keep_alive:
                self._transport.close()
