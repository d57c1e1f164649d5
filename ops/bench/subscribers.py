"""Measures fan-out latency: how long a change takes to reach each of many subscribers."""

import asyncio
import time
from functools import partial
from statistics import median, quantiles
from urllib.parse import urlencode

from unfurld.errors import OperatorError
from unfurld.ops.bench.harness import Row
from unfurld.ops.load.http_server import NOT_FOUND, OriginConnection, OriginRequest, OriginResponse
from unfurld.ops.local_servers.processes import Service, http_status

_TIMEOUT_SECONDS = 60


class _Site:
    version = 0

    def answer(self, request: OriginRequest) -> OriginResponse:
        if not request.target.startswith("/page/"):
            return NOT_FOUND
        return OriginResponse(b"<title>Edition %d</title><p>Tide tables.</p>" % self.version)


class _Client(asyncio.Protocol):
    """It only records when events arrive, so that thousands of clients add little load."""

    def __init__(self) -> None:
        self.expect(b"event: ready")

    def expect(self, text: bytes) -> None:
        self._text, self._tail = text, b""
        self.arrival: asyncio.Future[float] = asyncio.get_running_loop().create_future()

    def data_received(self, data: bytes) -> None:
        data, self._tail = self._tail + data, data[-len(self._text) :]
        if self._text in data and not self.arrival.done():
            self.arrival.set_result(time.perf_counter())


async def _arrivals(clients: list[_Client]) -> list[float]:
    try:
        async with asyncio.timeout(_TIMEOUT_SECONDS):
            return [await client.arrival for client in clients]
    except TimeoutError:
        raise OperatorError("A subscriber never got its event") from None


async def time_delivery(
    work: str, source: Service, sink: Service, subscribers: int, pages: int, rounds: int, query: str
) -> Row:
    """Time from a forced fetch through `source` until each client of `sink` has the event."""
    loop, site = asyncio.get_running_loop(), _Site()
    origin = await loop.create_server(
        partial(OriginConnection, site.answer, 0, True), "127.0.0.1", 0
    )
    base = f"http://127.0.0.1:{origin.sockets[0].getsockname()[1]}/page"
    url_args = [urlencode({"url": f"{base}/{number}"}) for number in range(pages)]
    clients, transports, delays = [], [], []
    try:
        for number in range(subscribers):
            transport, client = await loop.create_connection(_Client, "127.0.0.1", sink.port)
            target = f"/1/live?{url_args[number % pages]}&interval=3600&{query}"
            transport.write(f"GET {target} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
            transports.append(transport)
            clients.append(client)
            if number % 20 == 0:
                await _arrivals([client])
        await _arrivals(clients)
        for site.version in range(1, rounds + 1):
            # The pause varies, so that rounds do not fall into step with the farm's timers.
            await asyncio.sleep(0.2 + site.version * 0.37 % 1)
            recipients = clients[site.version % pages :: pages]
            for client in recipients:
                client.expect(b"Edition %d" % site.version)
            force = f"/1/extract?force=true&{url_args[site.version % pages]}"
            began = time.perf_counter()
            await asyncio.to_thread(http_status, source.port, force)
            delays += [(arrival - began) * 1000 for arrival in await _arrivals(recipients)]
        megabytes = sink.megabytes()
    finally:
        for transport in transports:
            transport.close()
        origin.close()
    p99 = quantiles(delays, n=100, method="inclusive")[-1]
    work = f"change to client, {subscribers:,} subscribers of {pages} URLs, {work}"
    return Row(work, "ms", median(delays), note=f"p99 {p99:.0f}; the box holds {megabytes:.0f} MB")
