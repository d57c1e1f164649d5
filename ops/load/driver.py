"""A light load driver for a service on loopback. It judges every answer.

A run ends after `seconds`, or sooner if `asks` runs out, and then waits for what is in hand.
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

from unfurld.ops.load.traffic import Ask, Outcome, judge

_REPLY_SECONDS = 30
_TIMER_SECONDS = 0.002  # How late a timer may fire with nobody to blame.
_MOST_FAULTS = 100_000


class Fault(NamedTuple):
    sent: float  # By time.monotonic().
    ask: Ask
    outcome: Outcome
    detail: str
    milliseconds: float


@dataclass
class Tally:
    seconds: float = 0
    outcomes: Counter[Outcome] = field(default_factory=Counter)  # Requests.
    urls: Counter[str] = field(default_factory=Counter)  # URLs answered well, by label.
    milliseconds: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    faults: list[Fault] = field(default_factory=list)

    def rate(self, label: str | None = None) -> float:
        """URLs answered well, per second."""
        return (self.urls.total() if label is None else self.urls[label]) / self.seconds

    def percentile(self, percent: float, label: str | None = None) -> float:
        """Of the time to a reply, good or not, in milliseconds."""
        times = sorted(
            each for name, of in self.milliseconds.items() if label in (None, name) for each in of
        )
        return times[max(math.ceil(len(times) * percent / 100) - 1, 0)] if times else math.nan

    @property
    def good_share(self) -> float:
        return self.outcomes["good"] / max(self.outcomes.total(), 1)

    def note(self, ask: Ask, sent: float, outcome: Outcome, detail: object = "") -> None:
        self.outcomes[outcome] += 1
        milliseconds = (time.monotonic() - sent) * 1000
        if outcome != "unsent":
            self.milliseconds[ask.label].append(milliseconds)
        if outcome == "good":
            self.urls[ask.label] += len(ask.marks)
        elif len(self.faults) < _MOST_FAULTS:
            self.faults.append(Fault(sent, ask, outcome, repr(detail)[:300], milliseconds))


class _Connection(asyncio.Protocol):
    def __init__(self, tally: Tally) -> None:
        self._tally = tally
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
            self._tally.note(Ask("", ()), time.monotonic(), "wrong", "a reply to no request")
        self._body = []
        if not self._parser.should_keep_alive():
            self.transport.close()

    async def get(self, path: str) -> tuple[int, bytes]:
        loop = asyncio.get_running_loop()
        self._reply = loop.create_future()
        self.transport.write(f"GET {path} HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n".encode())
        deadline = loop.call_later(_REPLY_SECONDS, self.transport.abort)
        try:
            return await self._reply
        finally:
            deadline.cancel()


class _Run:
    """Connections are kept alive and shared. No request is ever sent twice."""

    def __init__(self, port: int) -> None:
        self._port = port
        self._idle: list[_Connection] = []
        self.tally = Tally()
        self.start = time.monotonic()

    async def _connection(self) -> _Connection:
        while self._idle:
            if not (connection := self._idle.pop()).transport.is_closing():
                return connection
        protocol = partial(_Connection, self.tally)
        opening = asyncio.get_running_loop().create_connection(protocol, "127.0.0.1", self._port)
        return (await asyncio.wait_for(opening, _REPLY_SECONDS))[1]

    async def send(self, ask: Ask, sent: float) -> Outcome:
        try:
            connection = await self._connection()
            reply = await connection.get(ask.path)
        except OSError as error:
            self.tally.note(ask, sent, "broken", error)
            return "broken"
        self._idle.append(connection)
        outcome = judge(ask, *reply)
        self.tally.note(ask, sent, outcome, reply)
        return outcome

    def finish(self) -> Tally:
        self.tally.seconds = time.monotonic() - self.start
        for connection in self._idle:
            connection.transport.close()
        return self.tally


async def closed_loop(
    port: int, asks: Iterator[Ask], *, clients: int = 32, seconds: float = math.inf
) -> Tally:
    """Each client asks again as soon as it is answered. This finds the most a service can do."""
    run = _Run(port)

    async def client() -> None:
        while (now := time.monotonic()) < run.start + seconds and (ask := next(asks, None)):
            if await run.send(ask, now) in ("broken", "shed"):
                await asyncio.sleep(0.05)  # Or it would spin on a service that is down.

    await asyncio.gather(*(client() for _ in range(clients)))
    return run.finish()


async def open_loop(
    port: int, asks: Iterator[Ask], *, rate: float, seconds: float = math.inf, most: int = 2000
) -> Tally:
    """Ask at `rate` a second however slow the answers, and time each from when it was due."""
    run = _Run(port)
    in_hand: set[asyncio.Task[Outcome]] = set()
    for index, ask in enumerate(asks):
        if index >= rate * seconds:
            break
        due = run.start + index / rate
        if due > time.monotonic() or index % 64 == 0:
            await asyncio.sleep(max(due - time.monotonic(), 0.001))
        if len(in_hand) >= most:
            run.tally.note(ask, due, "unsent")
            continue
        task = asyncio.create_task(run.send(ask, min(due + _TIMER_SECONDS, time.monotonic())))
        in_hand.add(task)
        task.add_done_callback(in_hand.discard)
    await asyncio.gather(*in_hand)
    return run.finish()
