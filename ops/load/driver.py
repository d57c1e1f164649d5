"""Closed-loop and open-loop load drivers for a service on loopback. They check every reply.

A run ends after `seconds`, or when `requests` runs out, and then waits for outstanding replies.
"""

import asyncio
import math
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple, cast

import httptools

from unfurld.ops.load.traffic import LoadRequest, Outcome, classify_reply
from unfurld.runtime.tasks import BackgroundTasks

_TIMEOUT_SECONDS = 30
_TIMER_SLACK_SECONDS = 0.002  # Timers fire this late anyway, so it does not count as latency.
_MAX_RECORDED_FAULTS = 100_000


class FailedRequest(NamedTuple):
    sent: float  # This is a reading of time.monotonic().
    request: LoadRequest
    outcome: Outcome
    detail: str
    milliseconds: float


@dataclass
class LoadStats:
    seconds: float = 0
    outcomes: Counter[Outcome] = field(default_factory=Counter)  # This counts requests.
    urls: Counter[str] = field(default_factory=Counter)  # This counts good URLs, by label.
    milliseconds: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    faults: list[FailedRequest] = field(default_factory=list)

    def rate(self, label: str | None = None) -> float:
        """Return the number of correctly answered URLs per second."""
        return (self.urls.total() if label is None else self.urls[label]) / self.seconds

    def percentile(self, percent: float, label: str | None = None) -> float:
        """Return a latency percentile in milliseconds. Failed requests count too."""
        groups = (times for name, times in self.milliseconds.items() if label in (None, name))
        times = sorted(each for group in groups for each in group)
        return times[max(math.ceil(len(times) * percent / 100) - 1, 0)] if times else math.nan

    @property
    def success_ratio(self) -> float:
        return self.outcomes["good"] / max(self.outcomes.total(), 1)

    def add(self, request: LoadRequest, sent: float, outcome: Outcome, detail: object = "") -> None:
        self.outcomes[outcome] += 1
        latency = (time.monotonic() - sent) * 1000
        if outcome != "unsent":
            self.milliseconds[request.label].append(latency)
        if outcome == "good":
            self.urls[request.label] += len(request.markers)
        elif len(self.faults) < _MAX_RECORDED_FAULTS:
            self.faults.append(FailedRequest(sent, request, outcome, repr(detail)[:300], latency))


class _Connection(asyncio.Protocol):
    def __init__(self, stats: LoadStats) -> None:
        self._stats = stats
        self._parser = httptools.HttpResponseParser(self)
        self._body: list[bytes] = []
        self._reply: asyncio.Future[tuple[int, bytes]] | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def connection_lost(self, error: Exception | None) -> None:
        if self._reply and not self._reply.done():
            self._reply.set_exception(ConnectionError(f"closed before the reply ended: {error}"))

    def data_received(self, data: bytes) -> None:
        try:
            self._parser.feed_data(data)
        except httptools.HttpParserError:
            self.transport.abort()

    def on_body(self, part: bytes) -> None:
        self._body.append(part)

    def on_message_complete(self) -> None:
        if self._reply and not self._reply.done():
            self._reply.set_result((self._parser.get_status_code(), b"".join(self._body)))
        else:
            self._stats.add(LoadRequest("", ()), time.monotonic(), "wrong", "a reply to no request")
        self._body = []
        if not self._parser.should_keep_alive():
            self.transport.close()

    async def get(self, path: str) -> tuple[int, bytes]:
        loop = asyncio.get_running_loop()
        self._reply = loop.create_future()
        self.transport.write(f"GET {path} HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n".encode())
        timeout = loop.call_later(_TIMEOUT_SECONDS, self.transport.abort)
        try:
            return await self._reply
        finally:
            timeout.cancel()


class _Session:
    """A pool of keep-alive connections. It never retries, because that would hide failures."""

    def __init__(self, port: int) -> None:
        self._port = port
        self._idle: list[_Connection] = []
        self.stats = LoadStats()
        self.start = time.monotonic()

    async def _connection(self) -> _Connection:
        while self._idle:
            if not (connection := self._idle.pop()).transport.is_closing():
                return connection
        protocol = partial(_Connection, self.stats)
        opening = asyncio.get_running_loop().create_connection(protocol, "127.0.0.1", self._port)
        return (await asyncio.wait_for(opening, _TIMEOUT_SECONDS))[1]

    async def send(self, request: LoadRequest, sent: float) -> Outcome:
        try:
            connection = await self._connection()
            reply = await connection.get(request.path)
        except OSError as error:
            self.stats.add(request, sent, "broken", error)
            return "broken"
        self._idle.append(connection)
        outcome = classify_reply(request, *reply)
        self.stats.add(request, sent, outcome, reply)
        return outcome

    def finish(self) -> LoadStats:
        self.stats.seconds = time.monotonic() - self.start
        for connection in self._idle:
            connection.transport.close()
        return self.stats


async def closed_loop(
    port: int, requests: Iterator[LoadRequest], *, clients: int = 32, seconds: float = math.inf
) -> LoadStats:
    """Each client sends its next request as soon as it has a reply, which finds peak throughput."""
    session = _Session(port)
    end = session.start + seconds

    async def client() -> None:
        while (now := time.monotonic()) < end and (request := next(requests, None)):
            if await session.send(request, now) in ("broken", "shed"):
                await asyncio.sleep(0.05)  # This avoids a busy loop while the service is down.

    await asyncio.gather(*(client() for _ in range(clients)))
    return session.finish()


async def open_loop(
    port: int,
    requests: Iterator[LoadRequest],
    *,
    rate: float,
    seconds: float = math.inf,
    max_in_flight: int = 2000,
) -> LoadStats:
    """Send `rate` requests a second however slow the replies, timing each from when it was due."""
    session, in_flight = _Session(port), BackgroundTasks()
    for index, request in enumerate(requests):
        if index >= rate * seconds:
            break
        due = session.start + index / rate
        if due > time.monotonic() or index % 64 == 0:
            await asyncio.sleep(max(due - time.monotonic(), 0.001))
        if len(in_flight) < max_in_flight:
            sent = min(due + _TIMER_SLACK_SECONDS, time.monotonic())
            in_flight.start(session.send(request, sent))
        else:
            session.stats.add(request, due, "unsent")
    await asyncio.gather(*in_flight)
    return session.finish()
