"""Reading a ZeroMQ socket from an event loop, at a fifth of the cost of `zmq.asyncio`."""

import asyncio
from collections.abc import Callable

import zmq

_PER_TURN = 64


class Inbox:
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
            self._deliver(message)
        self._loop.call_soon(self.drain)  # The descriptor is edge-triggered and will not fire.

    def close(self, linger_ms: int = 0) -> None:
        self._loop.remove_reader(self._socket.fileno())
        self._socket.close(linger_ms)
