"""ZeroMQ sockets on an asyncio event loop. They cost a fifth as much as `zmq.asyncio`."""

import asyncio
import logging
from collections.abc import Callable

import zmq
from msgspec import DecodeError, msgpack

log = logging.getLogger(__name__)

_MAX_MESSAGES_PER_ITERATION = 64


class Receiver:
    def __init__(self, socket: zmq.Socket[bytes], deliver: Callable[[bytes], None]) -> None:
        self._socket, self._deliver = socket, deliver
        self._loop = asyncio.get_running_loop()
        self._loop.add_reader(socket.fileno(), self.drain)

    def drain(self) -> None:
        """Also call this after any other use of the socket, which can consume its read event."""
        if self._socket.closed:
            return
        for _ in range(_MAX_MESSAGES_PER_ITERATION):
            try:
                message = self._socket.recv(zmq.NOBLOCK)
            except zmq.Again:
                return
            try:
                self._deliver(message)
            except DecodeError, UnicodeDecodeError:
                log.warning("Dropped an unreadable message; do two releases share a state folder?")
            except Exception:  # If draining stopped here, no read event would ever come again.
                log.exception("Could not act on a message")
        self._loop.call_soon(self.drain)  # The descriptor is edge-triggered, so it won't fire.

    def close(self, linger_ms: int = 0) -> None:
        self._loop.remove_reader(self._socket.fileno())
        self._socket.close(linger_ms)


class BatchSender[T]:
    """Sends one batch per loop iteration, because each send wakes three threads, which is slow."""

    def __init__(
        self,
        socket: zmq.Socket[bytes],
        topic: bytes = b"",
        on_dropped: Callable[[list[T]], object] = len,
    ) -> None:
        self._socket, self._topic, self._on_dropped = socket, topic, on_dropped
        self._items: list[T] = []

    def put(self, item: T) -> None:
        if not self._items:
            asyncio.get_running_loop().call_soon(self.flush)
        self._items.append(item)

    def flush(self) -> None:
        items, self._items = self._items, []
        try:
            if items:
                self._socket.send(self._topic + msgpack.encode(items), zmq.NOBLOCK)
        except zmq.ZMQError:
            self._on_dropped(items)
