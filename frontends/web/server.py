"""Accepting connections, closing those that waste our time, and draining."""

import asyncio
import heapq
import logging
import resource
import socket
from collections.abc import Callable, Sequence
from contextlib import suppress
from time import monotonic

from unfurld.frontends.web.connection import Connection
from unfurld.frontends.web.request import Request
from unfurld.settings.api import ApiSettings

log = logging.getLogger(__name__)

_ACCEPTS_AT_ONCE = 8  # Few, so that the frontends that share a socket also share a burst.
_GRACE_SECONDS = 2.0  # For a kept-alive client to send a request and be told to move on.


class Server:
    """One sweep keeps every connection's time limit: a timer for each request is costly."""

    def __init__(
        self,
        settings: ApiSettings,
        sockets: Sequence[socket.socket],
        handle: Callable[[Request], None],
    ) -> None:
        self.settings = settings
        self.connections: dict[Connection, asyncio.Task[None]] = {}
        self._sockets = sockets
        self._handle = handle

    def start(self) -> None:
        # Below a warning, Tornado quotes malformed headers, which may hold credentials.
        logging.getLogger("tornado.general").setLevel(logging.WARNING)
        self._loop = asyncio.get_running_loop()
        self._most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
        self._sweeper = self._loop.create_task(self._sweep())
        self._listen()

    async def drain(self, seconds: float) -> None:
        """Let requests in hand be answered, for at most `seconds` past the grace."""
        self._sweeper.cancel()
        for listener in self._sockets:
            # A socket of our own would reset the connections that are queued on it.
            self._accept(listener, socket.SOMAXCONN)
            self._loop.remove_reader(listener.fileno())
            listener.close()
        deadline = monotonic() + _GRACE_SECONDS + seconds
        while self.connections:
            now = monotonic()
            for connection in list(self.connections):
                connection.last_reply = True
                idle = not connection.working and not connection.stream.writing()
                if connection.stream.endless or now > deadline:
                    connection.close()
                elif idle and now - connection.since > _GRACE_SECONDS:
                    _close_if_silent(connection)
            await asyncio.wait(self.connections.values(), timeout=0.05)

    def _listen(self) -> None:
        for listener in self._sockets:
            listener.setblocking(False)
            self._loop.add_reader(listener.fileno(), self._accept, listener, _ACCEPTS_AT_ONCE)

    def _accept(self, listener: socket.socket, most: int) -> None:
        for _ in range(most):
            try:
                client, address = listener.accept()
            except BlockingIOError:
                return
            except ConnectionError:
                continue
            except OSError as error:
                log.warning("cannot accept connections for now: %s", error.strerror)
                self._loop.remove_reader(listener.fileno())  # The next sweep listens again.
                self._make_room()
                return
            full = min(self.settings.max_connections, self._most_files * 3 // 4)
            if len(self.connections) < full or self._make_room():
                self._serve(client, address[0])
            else:
                client.close()

    def _serve(self, client: socket.socket, peer: str) -> None:
        with suppress(OSError):  # The client may have gone already.
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection = Connection(client, peer, self._handle, self.settings.max_request_bytes)
        task = self.connections[connection] = self._loop.create_task(connection.serve())
        task.add_done_callback(lambda _: self.connections.pop(connection))

    def _make_room(self) -> bool:
        idle = [each for each in self.connections if not each.working]
        for connection in heapq.nsmallest(len(idle) // 16 + 1, idle, key=lambda each: each.since):
            connection.close()
        return bool(idle)

    async def _sweep(self) -> None:
        while True:
            await asyncio.sleep(1)
            self._listen()
            now, settings = monotonic(), self.settings
            for connection in self.connections:
                limit = settings.idle_seconds if connection.used else settings.request_seconds
                if not connection.working and now - connection.since > limit:
                    _close_if_silent(connection)
            self._free_memory()

    def _free_memory(self) -> None:
        held = {connection: connection.held_bytes for connection in self.connections}
        excess = sum(held.values()) - self.settings.max_buffered_bytes
        if excess > 0:
            for connection in sorted(held, key=held.__getitem__, reverse=True):
                connection.close()
                if (excess := excess - held[connection]) <= 0:
                    return


def _close_if_silent(connection: Connection) -> None:
    """After a stall of our own, a request may be waiting that we have not yet read."""
    if connection.stream.writing() or not connection.has_unread_bytes():
        connection.close()
