"""ZeroMQ sockets on an event loop, at a fifth of the cost of `zmq.asyncio`."""

import asyncio
import logging
from collections.abc import Callable
from typing import Generic, TypeVar

import zmq
from msgspec import DecodeError, msgpack

T = TypeVar("T")
log = logging.getLogger(__name__)

_PER_TURN = 64


class Receiver:
    def __init__(self, socket: "zmq.Socket[bytes]", deliver: Callable[[bytes], None]) -> None:
        self._socket, self._deliver = socket, deliver
        self._loop = asyncio.get_running_loop()
        self._loop.add_reader(socket.fileno(), self.drain)

    def drain(self) -> None:
        """Also call this after any other use of the socket, which can swallow its wake-up."""
        if self._socket.closed:
            return
        for _ in range(_PER_TURN):
            try:
                message = self._socket.recv(zmq.NOBLOCK)
            except zmq.Again:
                return
            try:
                self._deliver(message)
            except (DecodeError, UnicodeDecodeError):
                log.warning("Dropped an unreadable message; do two releases share a state folder?")
            except Exception:  # Stopping short would leave the socket with no wake-up, for good.
                log.exception("Could not act on a message")
        self._loop.call_soon(self.drain)  # The descriptor is edge-triggered and will not fire.

    def close(self, linger_ms: int = 0) -> None:
        self._loop.remove_reader(self._socket.fileno())
        self._socket.close(linger_ms)


class BatchSender(Generic[T]):
    """Sends one list for each turn of the loop. Each send wakes three threads, which costs most."""

    def __init__(
        self,
        socket: "zmq.Socket[bytes]",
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
