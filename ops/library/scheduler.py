"""Sends a stream of URLs to a backend concurrently, and yields their results in input order.

The URLs that have been read and not yet yielded form a sliding window, which is bounded in both
count and bytes. Within it each host has a queue, so that a slow host holds up no other.
"""

import asyncio
import time
from collections import defaultdict, deque
from collections.abc import AsyncGenerator, AsyncIterable
from contextlib import suppress
from dataclasses import dataclass, field

from unfurld.errors import Cause, Failure
from unfurld.ops.library.backend import Backend, Call, EndpointName, FarmUnreachable
from unfurld.runtime.tasks import BackgroundTasks
from unfurld.urls import host_of, parse_target

# The window holds this many URLs for each concurrent call, so that work goes on behind a slow URL.
_WINDOW_PER_CALL = 16
_MAX_BUFFERED_BYTES = 32_000_000
# A URL that a busy or restarting farm refuses is sent again for this long.
_RETRY_SECONDS = 120
# A site that asks for a longer pause than this would stall the run, so its URL fails instead.
_MAX_PAUSE_SECONDS = 60
# These would be the same for every URL, so they end the run.
_FATAL_CAUSES = Cause.WRONG_KEY, Cause.FORBIDDEN, Cause.NO_ROUTE, Cause.BAD_METHOD


@dataclass(slots=True, eq=False)
class _Item:
    url: str
    result: bytes | Exception | None = None


@dataclass(slots=True)
class _Host:
    queue: deque[tuple[_Item, Call]] = field(default_factory=deque)
    tasks: int = 0  # Each task sends this host's URLs one at a time.
    paused_until: float = 0


class CallScheduler:
    """Each stream of URLs has its own."""

    def __init__(
        self, backend: Backend, endpoint: EndpointName, query: str, concurrency: int, per_host: int
    ) -> None:
        self._backend, self._endpoint, self._query = backend, endpoint, query
        self._slots, self._per_host = asyncio.Semaphore(concurrency), per_host
        self._window: deque[_Item] = deque()
        self._max_window = concurrency * _WINDOW_PER_CALL
        self._buffered_bytes = 0
        self._hosts: defaultdict[str, _Host] = defaultdict(_Host)
        self._tasks = BackgroundTasks()
        self._result_ready, self._window_moved = asyncio.Event(), asyncio.Event()
        self._is_stopped = False

    async def results(
        self, urls: AsyncIterable[str]
    ) -> AsyncGenerator[tuple[str, bytes | Failure]]:
        """Yield each URL with its reply or failure. Raise a failure that is not about one URL."""
        window, reading = self._window, self._tasks.start(self._read(urls))
        reading.add_done_callback(lambda _: self._result_ready.set())
        try:
            while window or not reading.done():
                if self._is_stopped:
                    raise RuntimeError("The client was closed before all results were read")
                if not window or (result := window[0].result) is None:
                    self._result_ready.clear()
                    await self._result_ready.wait()
                    continue
                url = window.popleft().url
                if isinstance(result, bytes):
                    self._buffered_bytes -= len(result)
                elif not isinstance(result, Failure) or _is_fatal(result):
                    raise result
                self._window_moved.set()
                yield url, result
            reading.result()  # An error in the input is raised after the results that precede it.
        finally:
            await self.stop()

    async def stop(self) -> None:
        self._is_stopped = True
        self._result_ready.set()
        self._tasks.cancel()
        await self._tasks.wait()

    async def _read(self, urls: AsyncIterable[str]) -> None:
        async for url in urls:
            self._window.append(item := _Item(url))
            try:
                call = Call(self._endpoint, url, self._query)
            except Failure as failure:
                self._finish(item, failure)
            else:
                await self._enqueue(item, call)
            while len(self._window) >= self._max_window:
                await self._wait_for_window()

    async def _enqueue(self, item: _Item, call: Call) -> None:
        name = ""
        with suppress(Failure):  # The backend reports a bad URL.
            name = host_of(parse_target(call.url).url)
        host = self._hosts[name]
        host.queue.append((item, call))
        if host.tasks < self._per_host:
            host.tasks += 1
            await self._slots.acquire()
            self._tasks.start(self._serve(name, host))

    async def _serve(self, name: str, host: _Host) -> None:
        while host.queue:
            # When the buffer is full, only the URL that all the others wait for may start.
            is_first = host.queue[0][0] is self._window[0]
            if self._buffered_bytes > _MAX_BUFFERED_BYTES and not is_first:
                await self._wait_for_window()
                continue
            item, call = host.queue.popleft()
            try:
                self._finish(item, await self._send_with_retries(call, host))
            except Failure as failure:
                self._finish(item, failure.with_traceback(None))  # Its frames may hold the page.
            except Exception as error:
                self._finish(item, error)
        self._slots.release()
        host.tasks -= 1
        if not host.tasks:
            del self._hosts[name]

    async def _send_with_retries(self, call: Call, host: _Host) -> bytes:
        give_up_at, has_paused = None, False
        while True:
            while (pause := host.paused_until - time.monotonic()) > 0:
                await asyncio.sleep(pause)
            try:
                return await self._backend.send(call)
            except Failure as failure:
                now, seconds = time.monotonic(), failure.retry_after
                give_up_at = give_up_at or now + _RETRY_SECONDS
                if not seconds:
                    raise
                if failure.cause is Cause.RATE_LIMITED or (
                    failure.cause.is_ours and now < give_up_at
                ):
                    await asyncio.sleep(seconds)
                elif failure.cause is Cause.ORIGIN and seconds <= _MAX_PAUSE_SECONDS:
                    # The site sent Retry-After, which applies to all of its URLs.
                    host.paused_until = max(host.paused_until, now + seconds)
                    if has_paused:
                        raise
                    has_paused = True
                else:
                    raise

    async def _wait_for_window(self) -> None:
        self._window_moved.clear()
        await self._window_moved.wait()

    def _finish(self, item: _Item, result: bytes | Exception) -> None:
        item.result = result
        if isinstance(result, bytes):
            self._buffered_bytes += len(result)
        if item is self._window[0]:
            self._result_ready.set()


def _is_fatal(failure: Failure) -> bool:
    cause = failure.cause
    return isinstance(failure, FarmUnreachable) or cause.is_bad_argument or cause in _FATAL_CAUSES
