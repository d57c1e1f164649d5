"""The HTTP server. It accepts connections, limits their time and memory, and drains them."""

import asyncio
import heapq
import logging
import resource
import socket
from collections.abc import Sequence
from contextlib import suppress
from time import monotonic

from unfurld.frontends.web.connection import ClientConnection, OnRequest
from unfurld.runtime.tasks import BackgroundTasks
from unfurld.settings.api import ApiSettings

log = logging.getLogger(__name__)

_ACCEPT_BATCH = 8  # It is small so that frontends on one socket share a burst evenly.
_GRACE_SECONDS = 2.0  # In a drain, keep-alive clients have this long to send a last request.


class HttpServer:
    """A periodic sweep enforces the timeouts, because a timer for each request is too slow."""

    def __init__(
        self, settings: ApiSettings, sockets: Sequence[socket.socket], on_request: OnRequest
    ) -> None:
        self.settings = settings
        self.connections: set[ClientConnection] = set()
        self._sockets, self._on_request = sockets, on_request
        self._opening = BackgroundTasks()

    def start(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._max_files = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
        self._sweeper = self._loop.create_task(self._sweep())
        self._listen()

    async def drain(self, seconds: float) -> None:
        """Wait for requests in progress, for at most `seconds` plus the grace period."""
        self._sweeper.cancel()
        for listener in self._sockets:
            # Closing an unshared socket resets its backlog, so those clients are accepted first.
            self._accept(listener, socket.SOMAXCONN)
            self._loop.remove_reader(listener.fileno())
            listener.close()
        deadline = monotonic() + _GRACE_SECONDS + seconds
        while self.connections:
            now = monotonic()
            for connection in list(self.connections):
                connection.close_after_reply = True
                idle = not connection.busy and not connection.writing
                if connection.streaming or now > deadline:
                    connection.close()
                elif idle and now - connection.idle_since > _GRACE_SECONDS:
                    _close_if_idle(connection)
            await asyncio.sleep(0.02)

    def _listen(self) -> None:
        for listener in self._sockets:
            listener.setblocking(False)
            self._loop.add_reader(listener.fileno(), self._accept, listener, _ACCEPT_BATCH)

    def _accept(self, listener: socket.socket, limit: int) -> None:
        for _ in range(limit):
            try:
                client, address = listener.accept()
            except BlockingIOError:
                return
            except ConnectionError:
                continue
            except OSError as error:
                log.warning("cannot accept connections for now: %s", error.strerror)
                self._pause_accepting(listener)
                self._evict_idle()
                return
            capacity = min(self.settings.max_connections, self._max_files * 3 // 4)
            if len(self.connections) < capacity or self._evict_idle():
                self._serve(client, address[0])
            else:
                client.close()
                self._pause_accepting(listener)
                return

    def _pause_accepting(self, listener: socket.socket) -> None:
        """Until the next sweep, new clients wait in the backlog or go to another frontend."""
        self._loop.remove_reader(listener.fileno())

    def _serve(self, client: socket.socket, peer: str) -> None:
        with suppress(OSError):  # The client may have gone already.
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        client.setblocking(False)
        max_bytes, on_lost = self.settings.max_request_bytes, self.connections.discard
        connection = ClientConnection(client, peer, self._on_request, on_lost, max_bytes)
        self.connections.add(connection)
        self._opening.start(self._open(connection, client))

    async def _open(self, connection: ClientConnection, client: socket.socket) -> None:
        try:
            await self._loop.connect_accepted_socket(lambda: connection, client)
        except OSError:
            self.connections.discard(connection)
            client.close()

    def _evict_idle(self) -> bool:
        idle = [each for each in self.connections if not (each.busy or each.closed)]
        count = len(idle) // 16 + 1
        for connection in heapq.nsmallest(count, idle, key=lambda each: each.idle_since):
            connection.close()
        return bool(idle)

    async def _sweep(self) -> None:
        while True:
            await asyncio.sleep(1)
            self._listen()
            now, settings = monotonic(), self.settings
            for connection in self.connections:
                limit = (
                    settings.idle_seconds if connection.had_request else settings.request_seconds
                )
                if not connection.busy and now - connection.idle_since > limit:
                    _close_if_idle(connection)
            self._enforce_memory_limit()

    def _enforce_memory_limit(self) -> None:
        usage = {connection: connection.memory_bytes for connection in self.connections}
        excess = sum(usage.values()) - self.settings.max_buffered_bytes
        if excess > 0:
            for connection in sorted(usage, key=usage.__getitem__, reverse=True):
                connection.close()
                if (excess := excess - usage[connection]) <= 0:
                    return


def _close_if_idle(connection: ClientConnection) -> None:
    """If this process has stalled, a client that seems idle may have sent a request meanwhile."""
    if connection.writing or not connection.has_unread_bytes():
        connection.close()
