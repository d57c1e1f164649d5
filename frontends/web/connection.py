"""One client's HTTP/1 connection. It serves one request at a time, and applies backpressure."""

import asyncio
import socket
from collections.abc import Callable
from time import monotonic
from typing import cast

from tornado.httputil import HTTPMessageDelegate

from unfurld.errors import Failure
from unfurld.frontends.web.formats import Format, error_reply
from unfurld.frontends.web.parser import BodyParser, HeadParser
from unfurld.frontends.web.reply import serialise

# It returns the handler that is to receive the body and reply, or None if it has replied itself.
OnRequest = Callable[["ClientConnection", HeadParser], HTTPMessageDelegate | None]

_LINGER_SECONDS = 1
_BODY_PARTS_PER_TURN = 64


class ClientConnection(asyncio.Protocol):
    def __init__(
        self,
        client: socket.socket,
        peer: str,
        on_request: OnRequest,
        on_lost: Callable[[ClientConnection], None],
        max_bytes: int,
    ) -> None:
        self.peer = peer
        self.idle_since = monotonic()
        self.had_request = self.close_after_reply = self.closed = False
        self.busy = False  # A whole request has arrived, and its reply has not been sent.
        self.writing = False  # The client has yet to read a part of what it was sent.
        self.max_body_bytes = max_bytes  # A handler may raise it for the present request.
        self.connection_header = ""  # The header line that the present request's reply needs.
        self._socket, self._max_bytes = client, max_bytes
        self._on_request, self._on_lost = on_request, on_lost
        self.loop = asyncio.get_running_loop()
        self._transport: asyncio.Transport | None = None
        self._buffer = bytearray()
        self._head = HeadParser(max_bytes)
        self._body: tuple[BodyParser, HTTPMessageDelegate] | None = None
        self._body_bytes = 0
        self._hang_up_callbacks: list[Callable[[], None]] = []
        self._on_stream_end: Callable[[], None] | None = None
        self._hung_up = self._reading_paused = self._turn_scheduled = False
        self._finished = False  # The last reply has been sent, so further input is discarded.

    @property
    def streaming(self) -> bool:
        return self._on_stream_end is not None

    @property
    def unsent_bytes(self) -> int:
        return self._transport.get_write_buffer_size() if self._transport else 0

    @property
    def memory_bytes(self) -> int:
        """The memory that this client occupies, by sending slowly or by not reading."""
        # A head is held as text, and again in the parts that it was split into.
        return len(self._buffer) + self.unsent_bytes + 3 * self._head.size + self._body_bytes

    def respond(self, data: bytes) -> None:
        """Send a whole reply. For backpressure, no request is read until it has been written."""
        self.busy, self.idle_since = False, monotonic()
        if self._hang_up_callbacks:
            self._hang_up_callbacks = []
        if not (transport := self._transport):
            return
        transport.write(data)
        if self.close_after_reply:
            self._finished = True
            transport.close()
        elif self._buffer or self._hung_up:
            self._schedule_turn()

    def begin_stream(self, head: bytes, on_end: Callable[[], None]) -> None:
        """Begin a reply that lasts until either side closes the connection."""
        if self.closed:
            on_end()
            return
        self._on_stream_end = on_end
        self.send(head)
        if self._hung_up:
            self.close()

    def send(self, data: bytes) -> None:
        """Send one part of a streaming reply."""
        if self._transport:
            self._transport.write(data)

    def on_hang_up(self, callback: Callable[[], None]) -> None:
        """Call this if the client stops sending before the present request has its reply."""
        if self._hung_up:
            callback()
        else:
            self._hang_up_callbacks.append(callback)

    def has_unread_bytes(self) -> bool:
        if self._turn_scheduled:
            return True
        try:
            return not self.closed and bool(self._socket.recv(1, socket.MSG_PEEK))
        except OSError:
            return False

    def close(self) -> None:
        """Close at once, and drop whatever the client has not read."""
        transport, self._transport = self._transport, None
        self.closed = self._finished = True
        if transport:
            transport.abort()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._transport.set_write_buffer_limits(0)
        if self.closed:
            self.close()

    def data_received(self, data: bytes) -> None:
        if self._finished:
            return
        if not (self._buffer or self.busy or self.writing or self._body):
            try:
                if self._head.read_whole(data):
                    self._begin_request()
                    return
            except Failure as failure:
                self._refuse(failure)
                return
        self._buffer += data
        # Reading goes on until the buffer is full, so that we notice if the client hangs up.
        if len(self._buffer) > self._max_bytes and self._transport:
            self._reading_paused = True
            self._transport.pause_reading()
        if not self._turn_scheduled:
            self._take_turn()

    def eof_received(self) -> bool:
        """Allow a half-close. The client still gets the replies to what it has sent."""
        self._hang_up()
        if self.streaming:
            self.close()
        elif not self._turn_scheduled:
            self._take_turn()
        return not self._finished

    def pause_writing(self) -> None:
        self.writing = True

    def resume_writing(self) -> None:
        self.writing = False
        self._schedule_turn()

    def connection_lost(self, exc: Exception | None) -> None:
        self._transport = self._body = None
        self.closed = self._finished = True
        self._buffer.clear()
        self._head.close()
        self._on_lost(self)
        self._hang_up()
        on_end, self._on_stream_end = self._on_stream_end, None
        if on_end:
            on_end()

    def _schedule_turn(self) -> None:
        """Other clients are served between two pipelined requests, so that none is starved."""
        if not self._turn_scheduled:
            self._turn_scheduled = True
            self.loop.call_soon(self._take_turn)

    def _take_turn(self) -> None:
        """Read the next request from the buffer, or more of the present one's body."""
        self._turn_scheduled = False
        if self.busy or self.writing or self._finished:
            return
        try:
            if not self._body and self._head.read(self._buffer):
                self._begin_request()
            elif not (self._body and self._read_body(*self._body)):
                self._wait_for_bytes()
        except Failure as failure:
            self._refuse(failure)

    def _wait_for_bytes(self) -> None:
        if self._hung_up:
            self.close()
        else:
            self._resume_reading()

    def _resume_reading(self) -> None:
        if self._reading_paused and self._transport:
            self._reading_paused = False
            self._transport.resume_reading()

    def _begin_request(self) -> None:
        head = self._head
        if self._reading_paused and len(self._buffer) <= self._max_bytes:
            self._resume_reading()
        if not head.keep_alive:
            self.close_after_reply = True
        self.connection_header = "Connection: keep-alive\r\n" if head.is_http_1_0 else ""
        self.had_request = True
        if head.has_body:
            self._begin_body()
            return
        self.busy = True
        if handler := self._on_request(self, head):
            handler.finish()

    def _begin_body(self) -> None:
        head, self.max_body_bytes = self._head, self._max_bytes
        handler = self._on_request(self, head)
        assert handler, "only a request without a body is answered at once"
        self._body = BodyParser(head.headers, self.max_body_bytes, handler.data_received), handler
        if head.headers.get("Expect", "").lower() == "100-continue" and not head.is_http_1_0:
            self.send(b"HTTP/1.1 100 Continue\r\n\r\n")
        self._schedule_turn()

    def _read_body(self, body: BodyParser, handler: HTTPMessageDelegate) -> bool:
        """Return False if nothing more can be done until the client sends more."""
        for _ in range(_BODY_PARTS_PER_TURN):
            if body.complete:
                self._body, self._body_bytes, self.busy = None, 0, True
                self._resume_reading()
                handler.finish()
                return True
            if not body.read(self._buffer):
                return False
            self._body_bytes = body.size
        self._schedule_turn()
        return True

    def _hang_up(self) -> None:
        callbacks, self._hang_up_callbacks = self._hang_up_callbacks, []
        self._hung_up = True
        for callback in callbacks:
            callback()

    def _refuse(self, failure: Failure) -> None:
        """Send an error and close, since we cannot tell where the next request would begin."""
        self._finished, self._body = True, None
        self._buffer.clear()
        if not (transport := self._transport):
            return
        _, head, body = serialise(error_reply(failure, Format()), {}, "private")
        transport.write(f"{head}Connection: close\r\n\r\n".encode("latin-1") + body)
        if self._hung_up:
            transport.close()
            return
        # Closing with bytes unread would reset the connection, and lose the reply.
        transport.write_eof()
        self._resume_reading()
        self.loop.call_later(_LINGER_SECONDS, self.close)
