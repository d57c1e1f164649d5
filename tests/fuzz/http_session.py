"""Feeds bytes to a real connection and router, with a transport that records what is written."""

import asyncio
import re
import socket

from unfurld.frontends.access.api_keys import ApiKeyAuth
from unfurld.frontends.router import Route, Router
from unfurld.frontends.web.connection import ClientConnection
from unfurld.frontends.web.reply import json_reply
from unfurld.settings.api import ApiSettings

MAX_HEAD_BYTES, MAX_BODY_BYTES = 1024, 2000

_VARYING = re.compile(rb"(?m)^(?:Date|X-Request-Id): [^\r]*\r\n")


class _Transport(asyncio.Transport):
    def __init__(self, connection):
        super().__init__()
        self.written, self.paused, self.ended = b"", False, False
        self._connection = connection

    def set_write_buffer_limits(self, high=None, low=None):
        pass

    def write(self, data):
        assert not self.ended
        self.written += data

    def pause_reading(self):
        self.paused = True

    def resume_reading(self):
        self.paused = False

    def close(self):
        if not self.ended:
            self.ended = True
            asyncio.get_running_loop().call_soon(self._connection.connection_lost, None)

    abort = write_eof = close


def _echo(request):
    seen = request.method, request.query, request.headers, request.body.decode("latin-1")
    return json_reply(seen)


async def _echo_later(request):
    await asyncio.sleep(0)
    return _echo(request)


async def _session(parts):
    routes = {
        "/echo": Route(_echo, ("GET", "POST"), max_body_bytes=MAX_BODY_BYTES),
        "/later": Route(_echo_later, ("GET", "POST")),
    }
    router = Router(routes, ApiKeyAuth(ApiSettings(cors=True), None, None), 0, log_requests=False)
    with socket.socket() as unused:
        connection = ClientConnection(unused, "::1", router.handle, id, MAX_HEAD_BYTES)
        transport = _Transport(connection)
        connection.connection_made(transport)
        for part in filter(None, parts):
            await _wait_for(lambda: transport.ended or not transport.paused)
            if not transport.ended:
                connection.data_received(part)
                await asyncio.sleep(0)
        await _wait_for(lambda: transport.ended or not transport.paused)
        if not (transport.ended or connection.eof_received()):
            transport.close()
        await _wait_for(lambda: transport.ended)
    return _VARYING.sub(b"", transport.written)


async def _wait_for(condition):
    for _ in range(100_000):
        if condition():
            return
        await asyncio.sleep(0)
    raise AssertionError("the connection has stalled")


def replies_to(*parts):
    """Send each part as one read, then half-close, and return all that the server wrote."""
    return asyncio.run(_session(parts))
